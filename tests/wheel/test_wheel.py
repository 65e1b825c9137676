"""The binary wheel, as a user meets it."""

import json
import os
import re
import resource
import subprocess
import time
import zipfile

import h5py
import numpy as np
import pytest
from conftest import ORDINARY, SOURCES, WHEEL, Place
from PIL import Image

ON_TWO_RANKS = """
import sys
if sys.argv[1] == "first":
    from mpi4py import MPI
import halocline, numpy
from mpi4py import MPI

solver = halocline.Solver("spread.toml", comm=MPI.COMM_WORLD, set={"grid.x.cells": 32, "grid.y.cells": 64})
solver.advance(5)
blocks = MPI.COMM_WORLD.gather(solver["u"])
if blocks:
    alone = halocline.Solver("spread.toml", comm=MPI.COMM_SELF, set={"grid.x.cells": 32, "grid.y.cells": 64})
    alone.advance(5)
    assert len(blocks) == 2 and numpy.concatenate(blocks).tobytes() == alone["u"].tobytes()
halocline.run("spread.toml", directory=sys.argv[1])
"""

# Each of them has an HDF5 or an OpenMP of its own.
AMONG_OTHERS = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
import h5py, halocline, netCDF4, numpy, scipy.ndimage

start = numpy.random.default_rng(1).random((20, 30))
with h5py.File("start.h5", "w") as file:
    file["u"] = start
with netCDF4.Dataset("start.nc", "w") as file:
    axes = [file.createDimension(*axis) for axis in zip("yx", start.shape)]
    file.createVariable("u", "f8", axes, compression="zlib")[:] = start
for name in ("start.h5", "start.nc"):
    case = {"grid": {"x": 30, "y": 20, "boundary": "periodic"}, "fields": {"u": {"initial": {"file": name}}},
            "model": {"update": "u = laplace(u)"}, "time": {"steps": 1}}
    directory = "-".join([name, *sys.argv[1:]])
    halocline.run(case, directory=directory)
    for reader in (h5py.File, netCDF4.Dataset):
        with reader(directory + "/final.h5") as file:
            assert numpy.allclose(file["u"][:], scipy.ndimage.laplace(start, mode="wrap"))
if "torch" in sys.modules:
    assert sys.modules["torch"].ones(999, 999).sum() == 999 * 999
"""


def field(path):
    with h5py.File(path) as file:
        return file["u"][...].tobytes()


def report(directory):
    return json.loads((directory / "run.json").read_text())


def test_the_root_is_bare(bare_root):
    names = [path.name for path in (bare_root / "usr").rglob("*")]
    assert "libc.so.6" in names
    assert not [name for name in names if re.match(r"lib(mpi|hdf5|gomp|cuda|nvrtc)|mpiexec|(.*\+\+$)", name)]


def test_from_pip_install_to_a_picture(tmp_path, bare_root, expected):
    place = Place(tmp_path, bare_root)
    start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    place.run("pip", "install", "--no-cache-dir", WHEEL)
    ran = place.run("halocline", "run", "spread.toml")
    place.run("halocline", "plot", "spread.out")
    seconds, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{seconds:.1f} s, with {sum(after[:2]) - sum(before[:2]):.1f} s of CPU, to {tmp_path}/spread.png")
    assert "no C++ compiler was found" in ran.stderr
    assert field(tmp_path / "spread.out" / "final.h5") == field(expected)
    subprocess.run(
        [ORDINARY, "plot", expected.parent], cwd=expected.parents[1], check=True, capture_output=True
    )
    pictures = [Image.open(folder / "spread.png") for folder in (tmp_path, expected.parents[1])]
    assert np.array_equal(*pictures) and len(pictures[0].getcolors(2**24)) > 100


@pytest.mark.parametrize(("where", "backend"), [("bare", "reference"), ("host", "cpu")])
def test_the_command_on_two_ranks(request, expected, where, backend):
    place = request.getfixturevalue(where)
    place.run("mpiexec", "-n", 2, "halocline", "run", "spread.toml", "-o", "two", CUDA_VISIBLE_DEVICES="")
    ending = report(place.folder / "two")
    assert (ending["ranks"], ending["backend"]) == (2, backend)
    assert ending["versions"]["mpi"].startswith("MPICH")
    assert field(place.folder / "two" / "final.h5") == field(expected)


@pytest.mark.parametrize(("where", "mpi4py"), [("bare", "first"), ("host", "last")])
def test_python_on_two_ranks(request, expected, where, mpi4py):
    place = request.getfixturevalue(where)
    place.run("mpiexec", "-n", 2, "python", "-c", ON_TWO_RANKS, mpi4py)
    assert report(place.folder / mpi4py)["ranks"] == 2
    assert field(place.folder / mpi4py / "final.h5") == field(expected)


def test_python_says_that_there_is_no_compiler(bare):
    said = bare.run("python", "-c", "import halocline; halocline.Solver('spread.toml').advance(1)").stderr
    assert "no C++ compiler was found" in said


def test_a_filter_needs_no_compiler(bare):
    line = "import halocline.ndimage, numpy; print(halocline.ndimage.laplace(numpy.array([0, 1, 0])))"
    result = bare.run("python", "-c", line)
    assert (result.stdout, result.stderr) == ("[ 1 -2  1]\n", "")


def test_a_clusters_own_mpi_is_used(tmp_path, expected):
    """The MPICH that the wheel was built with stands in for it."""
    own = SOURCES / "build-wheel" / "prefix"
    place = Place(tmp_path)
    place.run("pip", "install", "--no-compile", WHEEL, "mpi4py")
    launch, path = [own / "bin" / "mpiexec", "-n", 2], {"LD_LIBRARY_PATH": str(own / "lib")}
    place.run(*launch, "halocline", "run", "spread.toml", **path)
    place.run("pip", "uninstall", "--yes", "mpich")
    place.run(*launch, "python", "-c", ON_TWO_RANKS, "first", **path)
    for directory in (tmp_path / "spread.out", tmp_path / "first"):
        assert (report(directory)["ranks"], report(directory)["versions"]["mpi"]) == (2, "MPICH 3.4.3")
        assert field(directory / "final.h5") == field(expected)


def test_it_runs_from_the_users_own_folder(tmp_path, bare_root):
    place = Place(tmp_path, bare_root)
    settings = tmp_path / "venv" / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("packages = false", "packages = true"))
    place.run("pip", "install", "--no-compile", "--ignore-installed", "--user", WHEEL)
    assert "MPICH" in place.run(".local/bin/halocline", "--version").stdout
    place.run("python", "-c", "import halocline; halocline.Solver('spread.toml').advance(1)")


@pytest.mark.parametrize("order", ["halocline h5py netCDF4 scipy", "netCDF4 h5py scipy halocline"])
def test_beside_other_packages(host, order):
    host.run("python", "-c", AMONG_OTHERS, *order.split())


@pytest.mark.parametrize(
    ("python", "files"),
    [("/usr/bin/python3", "cli/test_formats.py"), ("python", "python/test_process.py python/test_ranks.py")],
    ids=["formats", "package"],
)
def test_the_ordinary_tests_pass_with_its_libraries_and_mpi(host, python, files):
    tests = [SOURCES / "tests" / name for name in files.split()]
    programs = host.folder / "venv" / "bin"
    host.run(
        *[python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests],
        HALOCLINE=str(programs / "halocline"),
        HALOCLINE_TEST_MPIEXEC=str(programs / "mpiexec"),
    )


@pytest.mark.skipif(not os.environ.get("HALOCLINE_TEST_FULL"), reason="it takes --full")
def test_the_cuda_extra_beside_pytorch_and_cupy(tmp_path, bare_root):
    place = Place(tmp_path, bare_root)
    place.run("pip", "install", "--no-compile", f"{WHEEL}[cuda]")
    assert "nccl" in place.run("halocline", "--version").stdout
    assert "registers" in place.run("halocline", "check", "spread.toml", "--backend", "cuda").stdout
    place.run("pip", "install", "--no-compile", "torch", "cupy-cuda13x", "h5py", "netCDF4", "scipy")
    for order in ("halocline torch cupy", "cupy torch halocline"):
        place.run("python", "-c", AMONG_OTHERS, *order.split())


def test_it_asks_for_no_later_glibc_than_that_of_rhel_9():
    assert "manylinux_2_34_" in WHEEL.name


def test_what_is_bundled_has_its_licence():
    with zipfile.ZipFile(WHEEL) as wheel:
        names = wheel.namelist()
        (summary,) = [name for name in names if name.endswith("licenses/bundled/README.txt")]
        rows = wheel.read(summary).decode().rpartition("\n\n")[2].splitlines()
        texts = {row.split()[0]: wheel.read(summary.replace("README", row.split()[0])) for row in rows}
    assert {"hdf5", "netcdf", "tiff", "nanobind", "nvidia-cuda-runtime"} <= texts.keys()
    assert all(len(text) > 500 for text in texts.values())
    assert all("WITH GCC-exception" in row for row in rows if "GPL" in row)
    assert not [name for name in names if re.search(r"lib(jbig|curl|gnutls|mpi|icu|nvrtc|nccl)", name)]
