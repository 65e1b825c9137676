"""Runs the built program for the other scripts. HALOCLINE names it, and may begin with a launcher."""

import csv
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

BENCH = Path(__file__).resolve().parent
HALOCLINE = shlex.split(os.environ.get("HALOCLINE", "")) or [str(BENCH.parent / "build" / "halocline")]


class BenchRow(NamedTuple):
    depth: int
    rate: float
    """In Gcell/s."""


def sets(*overrides: str) -> list[str]:
    return [f"--set={override}" for override in overrides]


def bench_rows(table: str) -> dict[str, BenchRow]:
    """From what `halocline bench` printed, by the case's name."""
    rows = [line.split() for line in table.splitlines()[2:] if not line.startswith(" ")]
    # A filter's name may be followed by its method, so columns are counted from the end.
    return {row[0]: BenchRow(int(row[-5]), float(row[-4])) for row in rows}


def bench_rate(case: str, flags: list[str]) -> float:
    """Of a case in this folder."""
    table = subprocess.check_output([*HALOCLINE, "bench", BENCH / f"{case}.toml", *flags], text=True)
    return bench_rows(table)[case].rate


def last_diagnostics(case: str, flags: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*HALOCLINE, "run", BENCH / f"{case}.toml", "-o", out, "--quiet", *flags], check=True)
        rows = list(csv.DictReader(Path(out, "diagnostics.csv").read_text().splitlines()))
    return {name: float(value) for name, value in rows[-1].items()}
