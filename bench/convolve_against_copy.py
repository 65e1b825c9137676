#!/usr/bin/env python3
"""Times a 3-D Gaussian of sigma 2 from file to file beside a copy of the file.

Usage: convolve_against_copy.py HALOCLINE [FOLDER]. The folder needs 3.3 GB.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

SHAPE = (640, 640, 640)


def least_seconds(action: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def copy_to_disk(source: Path, target: Path) -> None:
    with source.open("rb") as reading, target.open("wb") as writing:
        shutil.copyfileobj(reading, writing, 1 << 20)
        os.fsync(writing.fileno())


def compare_files(halocline: str, folder: Path) -> None:
    source = folder / "in.npy"
    np.save(source, np.random.default_rng(0).random(SHAPE, dtype=np.float32))
    os.sync()
    copying = least_seconds(lambda: copy_to_disk(source, folder / "copy.npy"))
    command = (halocline, "convolve", source, folder / "out.h5", "--gaussian", "2", "--overwrite")
    filtering = least_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    print(
        f"640^3 from file to file: {filtering:.2f} s, a copy {copying:.2f} s, ratio {filtering / copying:.1f}"
    )


def main() -> None:
    halocline, *parent = sys.argv[1:]
    with tempfile.TemporaryDirectory(dir=parent[0] if parent else None) as folder:
        compare_files(halocline, Path(folder))


if __name__ == "__main__":
    main()
