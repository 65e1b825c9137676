"""check, info, diff and bench, and how kernels get compiled."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, command, report, sets, write_program


def test_check_prints_the_plan_and_writes_nothing(halocline):
    plan = halocline(
        "check", ROOT / "bench/star3d.toml", "--ranks", "8", "--depth", "3", "--backend", "cuda"
    ).stdout
    for line in (
        "split +x=2, y=2, z=2",
        "block +x=320, y=320, z=320",
        "halo +x=3, y=3, z=3",
        "blocked kernel",
    ):
        assert re.search(line, plan)
    assert 500 < float(re.search(r"memory +([\d.]+) MiB per rank, in 2 arrays", plan)[1]) < 700
    assert sorted(os.listdir()) == ["heat.toml", "ripples.toml"]


def test_check_emits_whole_files(halocline):
    assert "step stage, reach x=1, y=1" in halocline("check", "heat.toml", "--emit", "ir").stdout
    assert "__global__" in halocline("check", "heat.toml", "--emit", "cuda").stdout
    source = halocline("check", "heat.toml", "--emit", "cpp").stdout
    subprocess.run(["c++", "-std=c++17", "-fsyntax-only", "-xc++", "-"], input=source, text=True, check=True)


def counting_compiler():
    write_program("cxx", '[ "$1" = --version ] || echo compiled >> calls\nexec c++ "$@"')
    return {"HALOCLINE_CXX": "./cxx", "HALOCLINE_CACHE": "cache"}


def test_many_ranks_that_start_cold_compile_once(halocline):
    environment = counting_compiler()
    halocline("run", "heat.toml", "--backend", "cpu", ranks=8, **environment)
    halocline("run", "heat.toml", "--backend", "cpu", "-o", "warm", **environment)
    assert Path("calls").read_text() == "compiled\n"


def test_check_fills_the_cache(halocline):
    environment = counting_compiler()
    halocline("check", "heat.toml", "--backend", "cpu", "--compile", **environment)
    Path("calls").unlink()
    halocline("run", "heat.toml", "--backend", "cpu", ranks=2, **environment)
    assert not Path("calls").exists()


def test_a_wrapper_does_not_get_the_kernels_of_the_compiler_behind_it(halocline):
    environment = counting_compiler()
    halocline("run", "heat.toml", "--backend", "cpu", **environment | {"HALOCLINE_CXX": "c++"})
    halocline("run", "heat.toml", "--backend", "cpu", "-o", "wrapped", **environment)
    assert Path("calls").read_text() == "compiled\n"


def test_runs_that_start_cold_together_share_a_cache(halocline):
    environment = os.environ | {"HALOCLINE_CACHE": "cache"}
    runs = [
        subprocess.Popen(command(["run", "heat.toml", "-o", f"out{k}"]), env=environment) for k in range(4)
    ]
    assert [run.wait(timeout=180) for run in runs] == [0] * 4
    assert len({Path(f"out{k}/final.h5").read_bytes() for k in range(4)}) == 1


def test_without_a_compiler_the_reference_evaluator_runs_and_says_so(halocline):
    result = halocline("run", "heat.toml", HALOCLINE_CXX="./absent", CUDA_VISIBLE_DEVICES="")
    assert "no C++ compiler" in result.stderr
    assert json.loads(Path("heat.out/run.json").read_text())["backend"] == "reference"


def test_info_describes_the_machine_and_files(halocline):
    machine = halocline("info", ranks=2).stdout
    assert re.search(r"ranks +2\nrank 0 .*\nrank 1 ", machine) and machine.count("hdf5") == 1
    assert re.search(r"hosts +1: ", machine) and re.search(r"halo test +passed", machine)
    core = max(os.sched_getaffinity(0))
    bound = subprocess.check_output(["taskset", "-c", str(core), *command(["info"])], text=True)
    assert re.search(rf"rank 0 .* core {core}\b", bound)
    halocline("run", "heat.toml")
    listing = halocline("info", "heat.out/final.h5").stdout
    assert re.search(r"step +25\n", listing) and re.search(r"/u +f64 \(7, 9\)\n", listing)
    assert halocline("info", "heat.out").stdout.splitlines()[1:] == listing.splitlines()[1:]


def test_the_halo_test_notices_a_faulty_compiler(halocline):
    damage = 'sed -i "s/lanes::load(row[0-9]* + i + [-0-9]*)/& + 1/" "$1"'
    write_program("cxx", f'[ "$1" = --version ] || {damage}\nexec c++ "$@"')
    result = halocline(
        "info", "--backend", "cpu", ranks=3, status=1, HALOCLINE_CXX="./cxx", HALOCLINE_CACHE="cache"
    )
    assert result.stderr.count("the halo test failed") == 1 and "rank 2 on " in result.stderr


def test_diff_finds_one_bit(halocline):
    values = np.ones((3, 4))
    values[0, 0] = np.nan
    for name, change in {"a.h5": 0, "b.h5": 2**-52}.items():
        values[2, 1] += change
        with h5py.File(name, "w") as file:
            file["u"] = values
    assert "identical" in halocline("diff", "a.h5", "a.h5").stdout
    assert (
        "1 of 12 values differ, by up to 2.22e-16 at x=1, y=2"
        in halocline("diff", "a.h5", "b.h5", status=1).stdout
    )
    halocline("diff", "a.h5", "b.h5", "--tolerance", "1e-15")
    with h5py.File("c.h5", "w") as file:
        file["u"], file["v"] = values.T, values
    differences = halocline("diff", "a.h5", "c.h5", status=1, ranks=2).stdout
    assert "shape (3, 4) against (4, 3)" in differences and differences.count("only in c.h5") == 1
    halocline("diff", "a.h5", "absent.h5", status=2)


def test_bench_relates_each_rate_to_the_copy_rate(halocline):
    small = sets("grid.x=128", "grid.y=128", "grid.z=16", "time.steps=4")
    lines = halocline("bench", "star3d", "wave3d", *small, "--set", "precision=f64").stdout.splitlines()
    bandwidth = float(re.search(r"([\d.]+) GB/s", lines[0])[1])
    for line, least_bytes in zip(lines[2:], (16, 32), strict=True):
        row = dict(zip(lines[1].split(), line.split(), strict=True))
        assert (row["grid"], row["steps"]) == ("128x128x16", "4")
        assert float(row["roofline"]) == pytest.approx(bandwidth / least_bytes, rel=0.01, abs=0.01)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_tuning_is_kept_for_later_runs_and_changes_no_bit(halocline, tmp_path, ranks):
    cache = {"HALOCLINE_CACHE": str(tmp_path / "cache")}
    case = [
        "heat.toml",
        *sets("grid.x.cells=300", "grid.y.points=200", "parameters.alpha=1e-6", "diagnostics={}"),
    ]
    halocline("run", *case, "-o", "before", ranks=ranks, **cache)
    tuned = halocline("bench", "--tune", *case, "--depth", 3, "--seconds", 0.01, ranks=ranks, **cache).stdout
    rates = {what: float(rate) for rate, what in re.findall(r"([\d.]+) Gcell/s with (.*)", tuned)}
    chosen, depth = re.search(r"will take (depth (\d+).*)", tuned).groups()
    assert len(rates) > 5 and rates[chosen] >= 0.98 * max(rates.values()) - 0.01
    halocline("run", *case, "-o", "after", ranks=ranks, **cache)
    assert report("after")["depth"] == int(depth)
    halocline("diff", "before", "after")

    # Neither a flag, nor another grid, nor a damaged file takes it.
    halocline("run", *case, "--depth", 5, "-o", "asked", ranks=ranks, **cache)
    assert report("asked")["depth"] == 5
    assert ("tuned" in halocline("check", *case, **cache).stdout) == (ranks == 1)
    assert "tuned" not in halocline("check", *case, "--set", "grid.x.cells=301", **cache).stdout
    (path,) = (tmp_path / "cache").glob("*.tuning")
    path.write_text("2\ncells=3\n")
    halocline("run", *case, "-o", "damaged", ranks=ranks, **cache)
    # On several ranks the depth follows the links, which each run times anew.
    assert report("damaged")["depth"] != 2 and report("before")["depth"] != 2
    assert ranks > 1 or report("damaged")["depth"] == report("before")["depth"]


def test_check_says_what_a_gpu_kernel_takes(halocline):
    lines = halocline(
        "check", ROOT / "bench" / "star3d.toml", "--backend", "cuda", CUDA_VISIBLE_DEVICES=""
    ).stdout
    assert re.search(r"tiles of \d+ x \d+ cells", lines)
    found = re.search(
        r"(\d+) threads, (\d+) registers.* shared memory; (\d+) block.* (\d+)% occupancy", lines
    )
    if "this build has no CUDA" in lines:
        pytest.skip("this build has no NVRTC")
    threads, registers, blocks, occupancy = map(int, found.groups())
    assert 32 < registers <= 255 and blocks * threads * registers <= 65536
    assert occupancy == 100 * blocks * threads // 2048
