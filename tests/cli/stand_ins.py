"""Runs the program with libraries of tests/stand_ins, and reads what they record."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from conftest import BUILD, PROGRAM
from launching import launcher


def run_with(libraries, *arguments, ranks=1, program=PROGRAM, **settings):
    """`libraries` are words. The result has `records`: for each rank, its lines as lists of words."""
    paths = [BUILD / f"stand_in_{library}.so" for library in libraries.split()]
    if not paths[0].exists():
        pytest.skip(f"this build has no {paths[0].name}")
    with tempfile.TemporaryDirectory() as records:
        preloaded = " ".join([*map(str, paths), os.environ.get("LD_PRELOAD", "")])
        variables = {"LD_PRELOAD": preloaded, "STAND_IN_RECORDS": records} | settings
        words = ["env", *(f"{name}={value}" for name, value in variables.items()), program, *arguments]
        words = [*(launcher(ranks) if ranks > 1 else []), *map(str, words)]
        result = subprocess.run(
            ["timeout", "-k", "5", "240", *words], capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        files = [Path(records, str(rank)) for rank in range(ranks)]
        result.records = [
            [line.split() for line in file.read_text().splitlines()] if file.exists() else []
            for file in files
        ]
    return result


def on_watched_disk(directory, *arguments, **settings):
    return run_with("disk", *arguments, STAND_IN_DISK=os.path.abspath(directory), **settings)


def lines_of(result, kind):
    return [line[1:] for lines in result.records for line in lines if line[0] == kind]
