#!/usr/bin/env python3
"""Times the programs `elastic` and `turbulence` beside Devito, on the CPU.

    bench/devito_programs.py [PROGRAM ...] [--size CELLS] [--steps N]

Both codes have zeros beyond the faces and no source, start from the same values, and must agree on a sum.
HALOCLINE names the program.
"""

import argparse
import math
import statistics
import sys
import time
from typing import Any

import numpy
from built_program import bench_rate, last_diagnostics, sets
from peer_codes import import_devito, tuned_blocks

Fields = dict[str, Any]
#: Each field starts as base + scale * PATTERN.
PATTERN = "((7 * ix + 13 * iy + 29 * iz) % 101 / 128)"
STARTS = {
    "elastic": {f"v{axis}": (0.0, 1.0) for axis in "xyz"}
    | {"buoyancy": (0.25, 0.25), "lame": (3, 2), "shear": (2, 2)},
    "turbulence": dict.fromkeys("suvw", (0.0, 0.125)),
}


def elastic(devito: Any, size: int) -> tuple[Fields, list[Any]]:
    grid = devito.Grid(shape=(size,) * 3, extent=(10 * (size - 1),) * 3, dtype=numpy.float32)
    axes = dict(zip("zyx", grid.dimensions, strict=True))
    names = [f"v{a}" for a in "xyz"] + [f"t{a}{b}" for a in "xyz" for b in "xyz" if a <= b]
    f = {name: devito.TimeFunction(name=name, grid=grid, space_order=4) for name in names}
    f |= {name: devito.Function(name=name, grid=grid) for name in ("buoyancy", "lame", "shear")}

    def diff(field: Any, axis: str, is_above: bool) -> Any:
        at = [field.shift(axes[axis], (k + is_above) * axes[axis].spacing) for k in (-2, -1, 0, 1)]
        return 9 / 80 * (at[2] - at[1]) - 1 / 240 * (at[3] - at[0])

    def stress(a: str, b: str) -> Any:
        return f["t" + min(a, b) + max(a, b)]

    changes = {f"v{a}": f["buoyancy"] * sum(diff(stress(a, b), b, a == b) for b in "xyz") for a in "xyz"}
    slope = {(a, b): diff(f[f"v{a}"].forward, b, a != b) for a in "xyz" for b in "xyz"}
    swell = f["lame"] * sum(slope[a, a] for a in "xyz")
    for a, b in (tuple(name[1:]) for name in names[3:]):
        changes[f"t{a}{b}"] = f["shear"] * (slope[a, b] + slope[b, a]) + (swell if a == b else 0)
    return f, [devito.Eq(f[name].forward, f[name] + change) for name, change in changes.items()]


def turbulence(devito: Any, size: int) -> tuple[Fields, list[Any]]:
    spacing = 2 * math.pi / size
    grid = devito.Grid(shape=(size,) * 3, extent=(spacing * (size - 1),) * 3, dtype=numpy.float64)
    # Devito's x is the slowest axis.
    along = dict(zip("uvw", "zyx", strict=True))

    def diff(field: Any, of: str, order: str = "") -> Any:
        return getattr(field, f"d{along[of]}{order}")

    def rates(f: Fields) -> Fields:
        found = {name: -sum(f[a] * diff(f[name], a) for a in along) for name in f}
        found["s"] -= sum(diff(f[a], a) for a in along)
        for a in along:
            swell = sum(diff(f[a], a, "2") if a == b else diff(diff(f[b], b), a) for b in along)
            found[a] += 0.005 * (f[a].laplace + swell / 3) - diff(f["s"], a)
        return found

    state = {name: devito.TimeFunction(name=name, grid=grid, space_order=6) for name in "suvw"}
    stages = [{n: devito.Function(name=f"{n}{k}", grid=grid, space_order=6) for n in state} for k in (1, 2)]
    stages.append({name: field.forward for name, field in state.items()})
    equations = []
    for share, old, new in zip((1, 1 / 4, 2 / 3), [state, *stages], stages, strict=False):
        for name, rate in rates(old).items():
            value = (1 - share) * state[name] + share * (old[name] + spacing / 5 * rate)
            equations.append(devito.Eq(new[name], value))
    return state, equations


def run_devito(name: str, size: int, steps: int) -> tuple[float, float]:
    devito = import_devito()
    fields, equations = {"elastic": elastic, "turbulence": turbulence}[name](devito, size)
    operator = devito.Operator(equations)
    blocks = tuned_blocks(operator, time_M=20)
    z, y, x = numpy.indices((size,) * 3, sparse=True)
    for field in fields.values():
        base, scale = STARTS[name].get(field.name, (0, 0))
        field.data[:] = base + scale * ((7 * x + 13 * y + 29 * z) % 101 / 128)

    def timed(first: int) -> float:
        start = time.perf_counter()
        operator.apply(time_m=first, time_M=first + steps - 1, **blocks)
        return time.perf_counter() - start

    timed(0)
    total = float(numpy.square(numpy.asarray(fields[min(STARTS[name], key=len)].data[steps % 2], "f8")).sum())
    return size**3 * steps / statistics.median(timed(k * steps) for k in (1, 2, 3)) / 1e9, total


def run_halocline(name: str, size: int, steps: int) -> tuple[float, float]:
    values = [f"parameters.n={size}", f"time.steps={steps}", "grid.boundary={constant=0}", "sources=[]"]
    values += [
        f"fields.{field}.initial={base} + {scale} * {PATTERN}"
        for field, (base, scale) in STARTS[name].items()
    ]
    values += ["probes={}", f"diagnostics.total=sum({min(STARTS[name], key=len)}^2)"]
    flags = ["--backend=cpu", *sets(*values)]
    total = last_diagnostics(name, flags)["total"]
    return bench_rate(name, [*flags, "--seconds=100"]), total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*", default=list(STARTS))
    parser.add_argument("--size", type=int, default=192, help="the cells along each axis")
    parser.add_argument("--steps", type=int, default=6)
    options = parser.parse_args()
    print(f"{'Gcell/s':<11} {'halocline':>9} {'devito':>9} {'our lead':>8} {'differs by':>10}")
    errors = []
    for name in options.programs:
        (ours, expected), (theirs, total) = (
            run(name, options.size, options.steps) for run in (run_halocline, run_devito)
        )
        errors.append(abs(total / expected - 1))
        print(f"{name:<11} {ours:>9.4g} {theirs:>9.4g} {ours / theirs:>8.2f} {errors[-1]:>10.0e}", flush=True)
    sys.exit(0 if all(error < 1e-5 for error in errors) else "the results disagree")


if __name__ == "__main__":
    main()
