#!/usr/bin/env python3
"""Times many depths and tiles of several programs, for cost_fit.py.

    bench/cost_timings.py --backend cuda > bench/costs/h100.csv
    bench/cost_timings.py --backend cpu --shrink 3 --trials 12 > bench/costs/cpu.csv

HALOCLINE names the program. --shrink divides each axis. The cases may also be files under bench, by name.
"""

import argparse
import csv
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from built_program import BENCH, HALOCLINE
from generality import PROGRAMS, STARS, Case, measure


def box(dims: int) -> str:
    """The update of a full box, in which no two weights are equal."""
    terms = []
    for k, offset in enumerate(itertools.product((-1, 0, 1), repeat=dims)):
        cell = ", ".join(f"{axis}{shift:+}" for axis, shift in zip("xyz", offset, strict=False))
        terms.append(f"{(3**dims + k) / (1.5 * 9**dims):.4f} * u[{cell}]")
    return f"update = 'u = {' + '.join(terms)}'"


def program(name: str, dims: str) -> Case:
    names, model = PROGRAMS[name]
    return Case(STARS[dims].size, model, names)


CASES = {
    "star-2d": STARS["2d"],
    "star-3d": STARS["3d"],
    "star-2d-f32": replace(STARS["2d"], precision="f32"),
    "star-3d-f32": replace(STARS["3d"], precision="f32"),
    "small-2d": replace(STARS["2d"], size=(512, 512)),
    "box-2d": replace(STARS["2d"], model=box(2)),
    "box-3d": replace(STARS["3d"], model=box(3)),
    "wave-3d-f32": Case(
        STARS["3d"].size,
        "order = 8\nupdate = 'u = 2*u - u[t-1] + 0.05 * m * laplace(u)'",
        "um",
        precision="f32",
    ),
    "division-3d": Case(STARS["3d"].size, "update = 'u = u + laplace(u) / (10 + k)'", "uk"),
    "radius-2-3d": program("radius-2", "3d"),
    "coefficient-2d": program("coefficient", "2d"),
    "gray-scott-2d": program("gray-scott", "2d"),
    "gray-scott-3d": program("gray-scott", "3d"),
    "rk4-2d": program("rk4", "2d"),
}
# Nearly every depth divides this, so few kernels are compiled for a shorter last pass.
STEPS = ["--set", "time.steps=720720"]


@dataclass(frozen=True)
class Timing:
    case: str
    shrink: int
    threads: int
    depth: int
    tile: str
    gcells_per_second: float


def write_case(name: str, shrink: int, directory: str) -> Path:
    """A name that is not among `CASES` is that of a file under bench, which cannot shrink.

    With `-walls` after it, mirrors take the place of its periodic edges.
    """
    path = Path(directory, name + ".toml")
    if name in CASES:
        path.write_text(CASES[name].text(shrink))
    else:
        text = next(BENCH.rglob(name.removesuffix("-walls") + ".toml")).read_text()
        path.write_text(text.replace('"periodic"', '"reflect"') if name.endswith("-walls") else text)
    return path


def tuner_trials(path: Path, flags: list[str], most: int) -> Iterator[tuple[int, str, float]]:
    """The first that the tuner times. Later ones vary what the model has no term for."""
    command = [*HALOCLINE, "bench", "--tune", str(path), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tuner:
        assert tuner.stdout
        pattern = r" *(\S+) Gcell/s with depth (\d+), (?:tile (\S+))?"
        trials = filter(None, (re.match(pattern, line) for line in tuner.stdout))
        for trial in itertools.islice(trials, most):
            yield int(trial[2]), trial[3] or "", float(trial[1])
        tuner.kill()
    if tuner.returncode > 0:
        sys.exit(f"{path.stem} did not run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--backend", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--shrink", type=int, default=1)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--trials", type=int, default=20, help="for each case")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    options = parser.parse_args()
    flags = ["--backend", options.backend, "--threads", str(options.threads), *STEPS]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(field.name for field in fields(Timing))

    def record(name: str, depth: int, tile: str, rate: float) -> None:
        table.writerow(astuple(Timing(name, options.shrink, options.threads, depth, tile, rate)))
        sys.stdout.flush()

    # The tuner seldom tries depth 1.
    cases = {name: CASES[name] for name in options.cases if name in CASES}
    shallow = [*flags, "--depth", "1", "--seconds", "0.02"]
    for tile in ["", "general"] if options.backend == "cuda" else [""]:
        with redirect_stdout(sys.stderr):
            rates = measure(cases, options.shrink, shallow, HALOCLINE_TILE=tile)
        for name, (_, rate) in rates.items():
            record(name, 1, tile, rate)
    with tempfile.TemporaryDirectory() as directory:
        for name in options.cases:
            path = write_case(name, options.shrink, directory)
            for trial in tuner_trials(path, [*flags, "--seconds", "0.4"], options.trials):
                record(name, *trial)


if __name__ == "__main__":
    main()
