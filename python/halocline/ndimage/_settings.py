"""What a filter may take of the host."""

import contextlib
import contextvars
import operator
from collections.abc import Iterator
from typing import NamedTuple

from .._errors import InputError


class Settings(NamedTuple):
    memory: float = 512 << 20
    threads: int = 0


_DEFAULT = Settings()
current = contextvars.ContextVar("halocline.ndimage.settings", default=_DEFAULT)


@contextlib.contextmanager
def settings(*, memory: float | None = None, threads: int | None = None) -> Iterator[None]:
    """Limits the filters that this thread calls within a `with` block. Neither changes a result.

    `memory` is in bytes, for the pieces of an array on the host: 512 MiB by default. `threads` is by default
    OMP_NUM_THREADS, or else the number of cores.
    """
    chosen = current.get()
    if memory is not None:
        if isinstance(memory, str) or not memory > 0:
            raise InputError(f"memory is a number of bytes, such as 2e9, and not {memory!r}")
        chosen = chosen._replace(memory=memory)
    if threads is not None:
        if not 1 <= operator.index(threads) <= 1024:
            raise InputError(f"threads is from 1 to 1024, and not {threads}")
        chosen = chosen._replace(threads=operator.index(threads))
    token = current.set(chosen)
    try:
        yield
    finally:
        current.reset(token)
