#!/usr/bin/env python3
"""Whether the speed of the standard cases holds for other sizes, edges and programs.

    bench/generality.py [--shrink N] [--seconds S] [FLAGS OF BENCH]

HALOCLINE names the program, and may begin with a launcher. --shrink divides each axis, for a CPU.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from built_program import HALOCLINE, BenchRow, bench_rows


@dataclass(frozen=True)
class Case:
    size: tuple[int, ...]
    model: str
    fields: str = "u"
    boundary: str = "{ constant = 0 }"
    precision: str = "f64"

    def text(self, shrink: int) -> str:
        axes = "".join(
            f"{axis} = {length // shrink}\n" for axis, length in zip("xyz", self.size, strict=False)
        )
        fields = "".join(f"{name}.initial = 'random()'\n" for name in self.fields)
        return (
            f"precision = '{self.precision}'\n[grid]\n{axes}boundary = {self.boundary}\n"
            f"[fields]\n{fields}[model]\n{self.model}\n"
            "[time]\ndt = 0.1\nsteps = 720\n[output]\nfields = []\n"
        )


STARS = {
    "2d": Case((16384, 16384), "update = 'u = 0.16 * u + 0.21 * (u[x-1] + u[x+1] + u[y-1] + u[y+1])'"),
    "3d": Case(
        (640, 640, 640),
        "update = 'u = 0.4 * u + 0.1 * (u[x-1] + u[x+1] + u[y-1] + u[y+1] + u[z-1] + u[z+1])'",
    ),
}
AWKWARD = {"2d": (16381, 12289), "3d": (601, 643, 587)}
EDGES = {"periodic": "'periodic'", "neumann": "{ neumann = 0.5 }", "dirichlet": "{ dirichlet = 0.5 }"}
GRAY_SCOTT = """integrator = 'euler'
equations = '''
d/dt u = 0.2 * laplace(u) - u * v^2 + 0.035 * (1 - u)
d/dt v = 0.1 * laplace(v) + u * v^2 - 0.1 * v
'''"""
PROGRAMS = {
    "radius-2": ("u", "order = 4\nupdate = 'u = u + 0.1 * laplace(u)'"),
    "coefficient": ("uk", "update = 'u = u + 0.1 * k * laplace(u)'"),
    "gray-scott": ("uv", GRAY_SCOTT),
    "ssprk3": ("u", "integrator = 'ssprk3'\nequations = 'd/dt u = laplace(u)'"),
    "rk4": ("u", "integrator = 'rk4'\nequations = 'd/dt u = laplace(u)'"),
}


def measure(cases: dict[str, Case], shrink: int, flags: list[str], **variables: str) -> dict[str, BenchRow]:
    """`variables` are added to the environment."""
    if not cases:
        return {}  # `bench` would take its standard ones
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name + ".toml") for name in cases]
        for path, case in zip(paths, cases.values(), strict=True):
            path.write_text(case.text(shrink))
        command = [*HALOCLINE, "bench", *map(str, paths), *flags]
        table = subprocess.check_output(command, text=True, env=os.environ | variables)
    print(table.splitlines()[0])
    return bench_rows(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shrink", type=int, default=1)
    options, flags = parser.parse_known_args()
    stars = {f"star-{dims}": star for dims, star in STARS.items()}
    variants: dict[str, Case] = {}
    programs: dict[str, Case] = {}
    for dims, star in STARS.items():
        variants[f"awkward-{dims}"] = replace(star, size=AWKWARD[dims])
        variants |= {f"{name}-{dims}": replace(star, boundary=rule) for name, rule in EDGES.items()}
        programs |= {
            f"{name}-{dims}": Case(star.size, model, fields) for name, (fields, model) in PROGRAMS.items()
        }

    chosen = measure(stars | variants | programs, options.shrink, flags)
    shallow = measure(programs, options.shrink, [*flags, "--depth", "1"])
    print(f"{'case':<16} {'depth':>5} {'Gcell/s':>8} {'ratio':>6}")
    for name, (depth, rate) in chosen.items():
        basis = "depth 1" if name in programs else f"star-{name[-2:]}"
        base = shallow[name] if name in programs else chosen[basis]
        print(f"{name:<16} {depth:>5} {rate:>8g} {rate / base.rate:>6.2f} of {basis}")


if __name__ == "__main__":
    main()
