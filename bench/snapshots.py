#!/usr/bin/env python3
"""What snapshots cost a run, when they come as often as the disk can take at half load.

    bench/snapshots.py DIRECTORY [--case bench/star3d.toml] [--count 6] [FLAGS OF RUN]

HALOCLINE names the program, and may begin with a launcher.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from built_program import BENCH, HALOCLINE, sets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", help="on the disk to be measured")
    parser.add_argument("--case", default=BENCH / "star3d.toml")
    parser.add_argument("--count", type=int, default=6, help="snapshots to time")
    options, flags = parser.parse_known_args()

    def run(*overrides: str) -> Any:
        with tempfile.TemporaryDirectory(dir=options.directory) as out:
            command = [*HALOCLINE, "run", options.case, "-o", out, "--quiet", *flags, *sets(*overrides)]
            subprocess.run(command, check=True)
            return json.loads(Path(out, "run.json").read_text())

    first = run("output={}")
    writing = first["seconds"]["writing"]
    every = (
        max(1, round(2 * writing / first["seconds"]["stepping"] * first["steps"] / first["depth"]))
        * first["depth"]
    )
    steps = f"time.steps={every * options.count}"
    without = run(steps, "output={fields=[]}")["seconds"]
    with_them = run(steps, f"output={{snapshot_every={every}}}")["seconds"]

    # The last snapshot has no steps to hide behind.
    plain = without["stepping"] + without["diagnostics"] + without["output"]
    loaded = with_them["stepping"] + with_them["diagnostics"] + with_them["output"] - with_them["closing"]
    print(
        f"{first['devices'][0]}: a snapshot takes {writing:.2f} s to write, and one comes every {every} steps"
    )
    print(f"the disk was busy for {with_them['writing'] / (loaded + with_them['closing']):.0%} of the run")
    print(f"{plain:.2f} s without snapshots, {loaded:.2f} s with them: a loss of {1 - plain / loaded:.1%}")


if __name__ == "__main__":
    main()
