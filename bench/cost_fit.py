#!/usr/bin/env python3
"""Fits the prices of src/schedule/cost_model.cpp to timings from cost_timings.py, and judges both sets.

    bench/cost_fit.py bench/costs/h100.csv --backend cuda

It needs NumPy and SciPy, but no GPU: `halocline check --emit work` counts the work of each timed kernel.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from built_program import HALOCLINE
from cost_timings import STEPS, Timing, write_case
from scipy.optimize import least_squares

Prices = dict[str, float]

RATES = ("instructions_per_nanosecond", "bytes_per_nanosecond", "overlap", "launch_nanoseconds")
# These define what an instruction and a byte are.
UNITS = ("arithmetic", "fetched_bytes")
# Doubling a price must explain about as much as one timing that is 15% off. That holds in place the prices
# of terms that few kernels have.
STIFFNESS = 0.2
# With --staged, a case's choice counts as this many timings. A kernel that seems 3% slower than another is
# taken a third as often.
CHOICE_WEIGHT = 60
SHARPNESS = 36


@dataclass(frozen=True)
class Sample:
    timing: Timing
    # What `check --emit work` prints.
    counted: dict[str, Any]

    def measured(self) -> float:
        """Nanoseconds for a step."""
        return float(self.counted["cells"] / self.timing.gcells_per_second)

    def modelled(self, prices: Prices) -> float:
        cells = self.counted["cells"] / self.counted["processors"]
        passes = (
            cells * nanoseconds(one["work"], self.counted["roles"], prices)
            + one["launches"] * prices["launch_nanoseconds"]
            for one in self.counted["passes"]
        )
        return float(sum(passes) / self.counted["depth"])


def nanoseconds(work: dict[str, Any], roles: dict[str, str], prices: Prices) -> Any:
    """As `CostModel::nanoseconds`. The terms may be arrays."""
    total: dict[str, Any] = {"instructions": 0.0, "traffic": 0.0}
    total |= {"instruction_factor": 1.0, "traffic_factor": 1.0, "overlap_factor": 1.0}
    for name, role in roles.items():
        if role.endswith("factor"):
            total[role] *= prices[name] ** work[name]
        else:
            total[role] += prices[name] * work[name]
    computing = total["instructions"] * total["instruction_factor"] / prices["instructions_per_nanosecond"]
    moving = total["traffic"] * total["traffic_factor"] / prices["bytes_per_nanosecond"]
    power = prices["overlap"] * total["overlap_factor"]
    return (computing**power + moving**power) ** (1 / power)


def read_timings(path: Path) -> list[Timing]:
    with path.open() as file:
        rows = list(csv.reader(line for line in file if not line.startswith("#")))[1:]
    return [
        Timing(case, int(shrink), int(threads), int(depth), tile, float(rate))
        for case, shrink, threads, depth, tile, rate in rows
    ]


def count_work(timing: Timing, backend: str) -> Sample:
    flags = ["--backend", backend, "--depth", str(timing.depth), "--threads", str(timing.threads), *STEPS]
    with tempfile.TemporaryDirectory() as directory:
        path = write_case(timing.case, timing.shrink, directory)
        text = subprocess.check_output(
            [*HALOCLINE, "check", str(path), "--emit", "work", *flags],
            env=os.environ | {"HALOCLINE_TILE": timing.tile},
        )
    return Sample(timing, json.loads(text))


def log_errors(samples: list[Sample], prices: Prices) -> list[float]:
    return [float(np.log(one.modelled(prices) / one.measured())) for one in samples]


def terms_in(samples: list[Sample]) -> set[str]:
    return {name for one in samples for run in one.counted["passes"] for name, n in run["work"].items() if n}


def regret(times: Any, modelled: Any) -> float:
    """The share of the best rate that is likely to be lost by choosing among these kernels by the model."""
    odds = (modelled / modelled.min()) ** -SHARPNESS
    return float(np.sum(odds * np.log(times / times.min())) / odds.sum())


def fit(samples: list[Sample], start: Prices, only: set[str] | None = None) -> Prices:
    used = (terms_in(samples) | set(RATES)) - set(UNITS)
    free = [name for name in start if name in (used if only is None else only)]

    def scaled(logs: Any) -> Prices:
        return start | {name: start[name] * float(np.exp(log)) for name, log in zip(free, logs, strict=True)}

    passes = [(k, run["work"]) for k, one in enumerate(samples) for run in one.counted["passes"]]
    work = {name: np.array([terms[name] for _, terms in passes]) for name in passes[0][1]}
    launches = np.array([run["launches"] for one in samples for run in one.counted["passes"]])
    owners = [k for k, _ in passes]
    cells = np.array([one.counted["cells"] / one.counted["processors"] for one in samples])[owners]
    depths = np.array([one.counted["depth"] for one in samples])
    times = np.array([one.measured() for one in samples])
    cases = np.array([one.timing.case for one in samples])
    choices = [] if only is None else [cases == case for case in np.unique(cases)]

    def residuals(logs: Any) -> Any:
        prices = scaled(logs)
        each = cells * nanoseconds(work, samples[0].counted["roles"], prices)
        each += launches * prices["launch_nanoseconds"]
        modelled = np.bincount(owners, each) / depths
        regrets = [regret(times[own], modelled[own]) for own in choices]
        return np.concatenate([np.log(modelled / times), regrets * CHOICE_WEIGHT, STIFFNESS * logs])

    return scaled(least_squares(residuals, np.zeros(len(free)), loss="soft_l1", f_scale=0.1, max_nfev=200).x)


def share_of_best(samples: list[Sample], prices: Prices) -> float:
    """The rate of the kernel that these prices would choose, over that of the fastest."""
    chosen = min(samples, key=lambda one: one.modelled(prices))
    return min(one.measured() for one in samples) / chosen.measured()


def report(samples: list[Sample], built_in: Prices, fitted: Prices) -> None:
    def row(name: str, values: list[float], form: str) -> None:
        print(f"{name:<30}", *(f"{value:>10{form}}" for value in values))

    both = (built_in, fitted)
    print(f"{'price':<30} {'built in':>10} {'fitted':>10}")
    for name in filter(built_in.get, built_in):
        row(name, [prices[name] for prices in both], ".4g")
    print(f"\nover {len(samples)} timings")
    row("median error", [np.expm1(np.median(np.abs(log_errors(samples, prices)))) for prices in both], ".1%")
    print("\nthe chosen kernel's share of the best rate")
    shares = []
    for case in dict.fromkeys(one.timing.case for one in samples):
        own = [one for one in samples if one.timing.case == case]
        shares.append([share_of_best(own, prices) for prices in both])
        row(case, shares[-1], ".2f")
    row("mean", list(np.mean(shares, axis=0)), ".3f")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("timings", type=Path)
    parser.add_argument("--backend", choices=["cuda", "cpu"], required=True)
    parser.add_argument("--staged", action="store_true", help="fit only the staged kernel's own prices")
    options = parser.parse_args()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        samples = list(pool.map(lambda one: count_work(one, options.backend), read_timings(options.timings)))
    built_in = samples[0].counted["prices"]
    others = [one for one in samples if "staged_issue" not in terms_in([one])]
    only = terms_in(samples) - terms_in(others) if options.staged else None
    report(samples, built_in, fit(samples if options.staged else others, built_in, only))


if __name__ == "__main__":
    main()
