"""A filter on arrays that are in memory. A complex one is a sum of real filters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._errors import InputError
from . import _settings
from ._places import Place, type_name, workable
from ._spec import Kind, Spec

Piece = tuple[Sequence[int], Sequence[int]]


class Term(NamedTuple):
    """From a part of the input to a part of the output: 0 is the real one, and 1 the imaginary."""

    spec: Spec
    source: int = 0
    target: int = 0
    adds: bool = False


def _terms(spec: Spec, is_complex: bool) -> list[Term]:
    if isinstance(spec.cval, complex | np.complexfloating) and not is_complex:
        raise InputError("Cannot provide a complex-valued cval when the input is real")
    cval = complex(spec.cval)
    weights = spec.weights.conj() if spec.kind == Kind.CORRELATE else spec.weights

    def real(values: Any, outside: float) -> Spec:
        return spec._replace(weights=np.ascontiguousarray(values, np.float64), cval=outside)

    terms = [Term(real(weights.real, cval.real))]
    if weights.dtype.kind == "c":
        terms.append(Term(real(weights.imag, cval.real), 0, 1))
        if is_complex:
            terms.append(Term(real(-weights.imag, cval.imag), 1, 0, True))
    if is_complex:
        terms.append(Term(real(weights.real, cval.imag), 1, 1, weights.dtype.kind == "c"))
    return terms


class Work:
    def __init__(
        self, spec: Spec, place: Place, shape: tuple[int, ...], given: np.dtype[Any], made: np.dtype[Any]
    ) -> None:
        self.place = place
        self.given, self.made, self.wanted = workable(given), workable(made), made
        self.terms = _terms(spec, given.kind == "c")
        self.zeroes_imaginary = made.kind == "c" and len(self.terms) == 1
        setup = (
            shape,
            type_name(self.given),
            type_name(self.made),
            place.device,
            _settings.current.get().threads,
        )
        self.filters = [_core.Filter(term.spec, *setup, term.adds) for term in self.terms]

    @property
    def mixes_parts(self) -> bool:
        """Whether it reads a part of the input after it has written that of the output."""
        return self.zeroes_imaginary or any(term.adds for term in self.terms)

    def workspace_bytes(self, source: Any, target: Any) -> int:
        given, made = self.place.cells(source), self.place.cells(target)
        return max(
            one.workspace_bytes(given.part(term.source), made.part(term.target))
            for term, one in zip(self.terms, self.filters, strict=True)
        )

    def run(self, source: Any, target: Any, piece: Piece | None = None) -> bool:
        """The target must be workable. False asks for all pieces again, as `ArrayFilter::run` does."""
        place = self.place
        if not place.is_workable(source):
            source = place.converted(source, workable(place.dtype(source)))
        if self.zeroes_imaginary:
            place.assign(target, 0)
        given, made = place.cells(source), place.cells(target)
        return all(
            one.run(given.part(term.source), made.part(term.target), piece, place.stream(), place.workspace)
            for term, one in zip(self.terms, self.filters, strict=True)
        )
