"""Checks the arguments that `Solver` and `run` share."""

import hashlib
import numbers
import os
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

from . import _mpi
from ._arrays import Described
from ._case import CaseWriter
from ._errors import InputError

Case: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Backend: TypeAlias = Literal["auto", "cuda", "cpu", "reference"]
Transport: TypeAlias = Literal["auto", "nccl", "mpi"]


class Setup(NamedTuple):
    """python/src/arguments.cpp reads this."""

    source: bytes
    is_text: bool
    overrides: list[bytes]
    arrays: dict[str, Described]
    communicator: int | None
    backend: int
    transport: int
    split: list[int]
    depth: int
    threads: int
    device: int

    def digest(self) -> str:
        """Of all that must be the same on every rank."""
        arrays = [(name, array.shape) for name, array in self.arrays.items()]
        digest = hashlib.sha256(repr(self._replace(arrays={}, communicator=0, device=0, threads=0)).encode())
        digest.update(repr(arrays).encode())
        for name, array in self.arrays.items():
            # Of initial values, each rank reads its own part alone.
            if not name.startswith("<fields."):
                digest.update(array.owner.tobytes())
        return digest.hexdigest()


def whole_number(value: object, name: str, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is a whole number from {least} to {most}, and not {value!r:.60}")
    return int(value)


def path_bytes(path: object, name: str) -> bytes:
    if not isinstance(path, str | bytes | os.PathLike) or not (raw := os.fsencode(path)) or b"\0" in raw:
        raise InputError(f"{name} is a path, and not {path!r:.60}")
    return raw


def checked_name(name: object) -> str:
    if not isinstance(name, str) or not name.isprintable():
        raise InputError(f"a name is a string of printable characters, and not {name!r:.60}")
    return name


def _choice(value: object, name: str, choices: tuple[str, ...]) -> int:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is one of {', '.join(choices)}, and not {value!r:.60}")
    return choices.index(value)


def _utf8(text: str) -> bytes:
    """What is not valid is left for the TOML reader to place."""
    return text.encode(errors="surrogatepass")


def _is_text(case: str) -> bool:
    return "\n" in case or ("=" in case and not case.endswith(".toml") and not os.path.exists(case))


def _source(case: object, writer: CaseWriter) -> tuple[bytes, bool]:
    if isinstance(case, Mapping):
        return _utf8(writer.document(case)), True
    if isinstance(case, str) and _is_text(case):
        return _utf8(case), True
    if not isinstance(case, str | bytes | os.PathLike):
        raise InputError(f"a case is a path, TOML text or a dict, and not {case!r:.60}")
    return path_bytes(case, "the case"), False


def _overrides(values: object, writer: CaseWriter) -> list[bytes]:
    if values is None:
        return []
    if not isinstance(values, Mapping) or not all(isinstance(key, str) and "=" not in key for key in values):
        raise InputError(f"set is a dict such as {{'time.steps': 10}}, and not {values!r:.60}")
    return [_utf8(f"{key}={writer.value(value, key)}") for key, value in values.items()]


def _split(parts: object) -> list[int]:
    if parts is None:
        return [0, 0, 0]
    if not isinstance(parts, Mapping) or not parts.keys() <= {"x", "y", "z"}:
        raise InputError(f"split is a dict such as {{'x': 2, 'y': 4}}, and not {parts!r:.60}")
    return [whole_number(parts[axis], f"split['{axis}']", 1) if axis in parts else 0 for axis in "xyz"]


def checked_setup(
    case: object,
    overrides: object,
    comm: object,
    backend: object,
    device: object,
    transport: object,
    split: object,
    depth: object,
    threads: object,
) -> Setup:
    writer = CaseWriter()
    source, is_text = _source(case, writer)
    return Setup(
        source,
        is_text,
        _overrides(overrides, writer),
        writer.arrays,
        _mpi.handle_of(comm),
        _choice(backend, "backend", ("auto", "cuda", "cpu", "reference")),
        _choice(transport, "transport", ("auto", "nccl", "mpi")),
        _split(split),
        0 if depth is None else whole_number(depth, "depth", 0),
        0 if threads is None else whole_number(threads, "threads", 0),
        -1 if device is None else whole_number(device, "device", 0),
    )
