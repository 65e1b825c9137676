#!/usr/bin/env python3
"""Whether a change has cost speed: times `halocline bench` of two builds, case by case and in turns.

    bench/two_builds.py OLD NEW [--cases star3d,wave3d] [--turns N] [FLAGS OF BENCH]

Rates drift by a few percent from run to run, so two whole runs of `bench` cannot tell.
"""

import argparse
import statistics
import subprocess

from built_program import bench_rows

STANDARD = (
    "box2d,box3d,small2d,star2d,star3d,wave3d,"
    "conv3x3,conv7x7,conv15x15,conv31x31,conv3x3x3,conv7x7x7,gaussian3d"
)


def rate(program: str, case: str, flags: list[str]) -> float:
    [row] = bench_rows(subprocess.check_output([program, "bench", case, *flags], text=True)).values()
    return row.rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--cases", default=STANDARD)
    parser.add_argument("--turns", type=int, default=6)
    options, flags = parser.parse_known_args()
    print(f"{'median Gcell/s':<16} {'old':>8} {'new':>8} {'ratio':>6}  each turn's ratio")
    for case in options.cases.split(","):
        old: list[float] = []
        new: list[float] = []
        builds = [(options.old, old), (options.new, new)]
        for _ in range(options.turns):
            for program, rates in builds:
                rates.append(rate(program, case, flags))
            builds.reverse()
        ratios = [after / before for before, after in zip(old, new, strict=True)]
        print(
            f"{case:<16} {statistics.median(old):>8.4g} {statistics.median(new):>8.4g}",
            f"{statistics.median(ratios):>6.3f}  {min(ratios):.3f} to {max(ratios):.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
