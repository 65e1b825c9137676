"""Runs the built program for the other scripts. HALOCLINE names it, and may begin with a launcher."""

import csv
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

BENCH = Path(__file__).resolve().parent
HALOCLINE = shlex.split(os.environ.get("HALOCLINE", "")) or [str(BENCH.parent / "build" / "halocline")]


def sets(*overrides: str) -> list[str]:
    return [f"--set={override}" for override in overrides]


def bench_rate(case: str, flags: list[str]) -> float:
    """In Gcell/s, of a case in this folder."""
    table = subprocess.check_output([*HALOCLINE, "bench", BENCH / f"{case}.toml", *flags], text=True)
    return float(table.splitlines()[-1].split()[5])


def last_diagnostics(case: str, flags: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*HALOCLINE, "run", BENCH / f"{case}.toml", "-o", out, "--quiet", *flags], check=True)
        rows = list(csv.DictReader(Path(out, "diagnostics.csv").read_text().splitlines()))
    return {name: float(value) for name, value in rows[-1].items()}
