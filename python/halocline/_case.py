"""A case's Python values as the TOML that the library reads, and the arrays that stand for its files."""

import json
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._arrays import Described, describe, is_array, on_host
from ._errors import InputError

_DEEPEST = 32
_INITIAL_VALUE = re.compile(r"fields\..*\.(initial|previous)(\[\d+\])?(\.file)?")
_OTHER_FILE = re.compile(r"(tables|kernels)\.[^.\[]*|(sources\[\d+\]|probes\.[^.]*)\.(at|traces)|.*\.file")


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(key: object, place: str) -> str:
    if not isinstance(key, str | numbers.Integral):
        raise InputError(f"{place or 'the case'}: a key is a string, and not {key!r}")
    return str(key) if re.fullmatch(r"[\w-]+", str(key), re.ASCII) else _string(str(key))


class CaseWriter:
    """An array is named after its place, so the text is the same each time, as resuming needs."""

    def __init__(self) -> None:
        self.arrays: dict[str, Described] = {}

    def document(self, case: Mapping[str, Any]) -> str:
        sections = {name: value for name, value in case.items() if isinstance(value, Mapping)}
        lines = self._assignments({name: case[name] for name in case if name not in sections}, "", 0)
        for name, section in sections.items():
            lines += ["", f"[{_key(name, '')}]", *self._assignments(section, str(name), 1)]
        return "\n".join(lines).lstrip("\n") + "\n"

    def value(self, value: object, place: str, depth: int = 0) -> str:
        if depth > _DEEPEST:
            raise InputError(f"{place:.60}...: this is nested more than {_DEEPEST} deep")
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if isinstance(value, numbers.Integral):
            return str(int(value))
        if isinstance(value, numbers.Real):
            return repr(float(value))
        if isinstance(value, str | os.PathLike):
            return _string(os.fsdecode(value))
        if isinstance(value, Mapping):
            return "{ " + ", ".join(self._assignments(value, place, depth + 1)) + " }"
        if isinstance(value, list | tuple | range):
            return (
                "[" + ", ".join(self.value(v, f"{place}[{k}]", depth + 1) for k, v in enumerate(value)) + "]"
            )
        if is_array(value) and not isinstance(value, np.generic):
            return self._array(value, place, depth)
        raise InputError(f"{place}: a case cannot hold {value!r:.60}")

    def _assignments(self, table: Mapping[Any, Any], place: str, depth: int) -> list[str]:
        lines = []
        for key, value in table.items():
            if "components" in table and key in ("initial", "previous") and is_array(value):
                whole = on_host(value, f"{place}.{key}")
                value = list(whole) if whole.ndim > 0 else whole
            lines.append(f"{_key(key, place)} = {self.value(value, f'{place}.{key}'.lstrip('.'), depth)}")
        return lines

    def _array(self, value: object, place: str, depth: int) -> str:
        array = on_host(value, place)
        is_initial = _INITIAL_VALUE.fullmatch(place)
        if array.ndim == 0 or not (is_initial or _OTHER_FILE.fullmatch(place)):
            return self.value(array.tolist(), place, depth + 1)
        name = f"<{place.removesuffix('.file')}>"
        # New parameters have the tables read again, and the caller's may have changed by then.
        self.arrays[name] = describe(array if is_initial else array.copy())
        return _string(name) if place.endswith(".file") else f"{{ file = {_string(name)} }}"
