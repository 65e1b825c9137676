#!/usr/bin/env python3
"""Times Halocline beside JAX, torch.compile, CuPy and Devito, whichever are installed, on the same device.

    bench/peers.py [CASE ...] [--cpu] [--peers NAME,NAME] [--size CELLS] [--seconds S]

All start from the same values, and must agree on three sums of the result. HALOCLINE names the program.
"""

import argparse
import importlib.util
import itertools
import math
import multiprocessing
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy
from built_program import bench_rate, last_diagnostics, sets
from peer_codes import RUNNERS, Stencil

CHECKED_STEPS = 24
#: Exact in any precision, and different along each axis.
PATTERN = "(7 * ix + 13 * iy{}) % 101 / 128"
SUMS = "{total = 'sum(u)', energy = 'sum(u^2)', corner = 'sum(u * (ix < 3 and iy < 3))'}"


def star(dims: int, weights: list[float]) -> dict[tuple[int, ...], float]:
    offsets = itertools.product(range(1 - len(weights), len(weights)), repeat=dims)
    return {at: weights[abs(sum(at))] for at in offsets if at.count(0) >= dims - 1}


def box(dims: int, first: int, total: int) -> dict[tuple[int, ...], float]:
    offsets = itertools.product((-1, 0, 1), repeat=dims)
    return {at: round((first + k) / total, 4) for k, at in enumerate(offsets)}


#: The stencil, its type, and the cells along an axis on a GPU and on a CPU.
CASES = {
    "star2d": (Stencil(star(2, [0.16, 0.21])), "f8", 16384, 8192),
    "box2d": (Stencil(box(2, 10, 126)), "f8", 16384, 8192),
    "star3d": (Stencil(star(3, [0.4, 0.1])), "f8", 640, 384),
    "box3d": (Stencil(box(3, 10, 621)), "f8", 640, 384),
    "wave3d": (
        Stencil(star(3, [-3 * 205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560]), is_wave=True),
        "f4",
        640,
        384,
    ),
}


def run_halocline(name: str, size: int, options: argparse.Namespace) -> tuple[float, list[float]]:
    stencil = CASES[name][0]
    axes = "xyz"[: len(stencil.centre)]
    pattern = PATTERN.format(" + 29 * iz" if "z" in axes else "")
    values = [*(f"grid.{axis}={size}" for axis in axes), f"fields.u.initial={pattern}"]
    values += [f"fields.m.initial=(1 + {pattern}) / 32"] if stencil.is_wave else []
    flags = [*sets(*values), "--backend", "cpu" if options.cpu else "cuda"]
    sums = last_diagnostics(name, flags + sets(f"diagnostics={SUMS}", f"time.steps={CHECKED_STEPS}"))
    rate = bench_rate(name, [*flags, f"--seconds={options.seconds}"])
    return rate, [sums[key] for key in ("total", "energy", "corner")]


def run_peer(peer: str, name: str, size: int, seconds: float) -> tuple[float, list[float]]:
    stencil, dtype = CASES[name][:2]
    indices = numpy.indices((size,) * len(stencil.centre), dtype="i4", sparse=True)[::-1]
    whole = sum(k * index for k, index in zip((7, 13, 29), indices, strict=False))
    pattern = numpy.asarray(whole % 101, dtype) / 128
    u = numpy.pad(pattern, stencil.reach)
    advance, fetch = RUNNERS[peer](stencil, u, (1 + u) / 32 if stencil.is_wave else u)
    advance(CHECKED_STEPS)
    result = fetch()
    sums = [float(part.sum(dtype="f8")) for part in (result, result * result, result[..., :3, :3])]

    def timed(steps: int) -> float:
        start = time.perf_counter()
        advance(steps)
        return (time.perf_counter() - start) / steps

    steps = 2 * max(2, round(seconds / timed(4) / 2))
    return pattern.size / statistics.median(timed(steps) for _ in range(3)) / 1e9, sums


def in_new_process(*arguments: Any) -> tuple[float, list[float]]:
    """So that a peer's memory and threads are gone before the next one starts."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(run_peer, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["star2d", "star3d", "wave3d"], help=", ".join(CASES))
    parser.add_argument("--cpu", action="store_true", help="on the CPU's cores, and not on a GPU")
    parser.add_argument("--peers", default=",".join(RUNNERS))
    parser.add_argument("--size", type=int, help="the cells along each axis")
    parser.add_argument("--seconds", type=float, default=1, help="for each of three repeats")
    options = parser.parse_args()
    if options.cpu:
        os.environ.update(CUDA_VISIBLE_DEVICES="", JAX_PLATFORMS="cpu")
    unsuited = "cupy" if options.cpu else "devito"
    peers = [peer for peer in options.peers.split(",") if peer != unsuited and importlib.util.find_spec(peer)]

    all_agree = True
    print(f"{'case':<8} {'code':<10} {'Gcell/s':>8} {'our lead':>8} {'differs by':>10}")
    for name in options.cases:
        _, dtype, on_gpu, on_cpu = CASES[name]
        size = options.size or (on_cpu if options.cpu else on_gpu)
        ours, expected = run_halocline(name, size, options)
        print(f"{name:<8} {'halocline':<10} {ours:>8.4g}", flush=True)
        for peer in peers:
            rate, sums = in_new_process(peer, name, size, options.seconds)
            error = math.fsum(abs(a / b - 1) for a, b in zip(sums, expected, strict=True))
            agrees = error < (1e-11 if dtype == "f8" else 1e-4)
            all_agree &= agrees
            verdict = "" if agrees else "  DISAGREES"
            print(
                f"{name:<8} {peer:<10} {rate:>8.4g} {ours / rate:>8.2f} {error:>10.0e}{verdict}", flush=True
            )
    sys.exit(0 if all_agree else 1)


if __name__ == "__main__":
    main()
