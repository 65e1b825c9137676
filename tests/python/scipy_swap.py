"""A pytest plug-in that puts Halocline's filters in the place of SciPy's, for SciPy's own tests.

pytest -p scipy_swap --pyargs scipy.ndimage.tests.test_filters
"""

import pytest
from scipy import ndimage

import halocline

SWAPPED = [name for name in halocline.ndimage.__all__ if hasattr(ndimage, name)]
# Newer releases look up each function under test, to see which array libraries it takes.
try:
    from scipy._lib._array_api import xp_capabilities_table as capabilities
except ImportError:
    capabilities = {}
calls = []


def counted(ours, theirs):
    def call(*arguments, **keywords):
        calls.append(None)
        return ours(*arguments, **keywords)

    call.__name__ = theirs.__name__
    if theirs in capabilities:
        capabilities[call] = capabilities[theirs]
    return call


for name in SWAPPED:
    setattr(ndimage, name, counted(getattr(halocline.ndimage, name), getattr(ndimage, name)))


@pytest.hookimpl
def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"Halocline's filters were called {len(calls)} times")
