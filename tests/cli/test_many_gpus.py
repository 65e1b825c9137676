"""The real program on a stand-in for CUDA and NCCL, with four GPUs a host."""

import collections
import re
import time
from pathlib import Path

import pytest
from conftest import report, sets
from stand_ins import BUILD, lines_of, run_with

CUBE = """\
precision = "f32"
grid = { x = 4096, y = 4096, z = 4096, boundary = "periodic" }
fields.u.initial = "random()"
model.update = "u = u + 0.1 * laplace(u)"
time.steps = 60
diagnostics.total = "sum(u)"
output = { fields = [], diagnostics_every = 30 }
"""


@pytest.fixture
def on_gpus(halocline):
    Path("cube.toml").write_text(CUBE)
    return lambda *flags, **settings: run_with(
        "gpus nccl", "run", "cube.toml", "--overwrite", *flags, **settings
    )


def assert_used_properly(result):
    assert result.returncode == 0, result.stderr
    assert lines_of(result, "misuse") == []
    # A message is known by the group that it is in, since NCCL would wait for ever for one in a later group.
    sent, received = collections.defaultdict(list), collections.defaultdict(list)
    for rank, lines in enumerate(result.records):
        assert [line for line in lines if line[0] == "context"] == [["context", str(rank % 4)]]
        group = 0
        for kind, *rest in lines:
            group += kind == "end"
            if kind == "send":
                sent[rank, int(rest[0])].append((group, int(rest[1])))
            elif kind == "receive":
                received[int(rest[0]), rank].append((group, int(rest[1])))
    assert sent and sent == received
    reductions = [[line for line in lines if line[0] == "reduce"] for lines in result.records]
    assert reductions.count(reductions[0]) == len(reductions)


def test_a_large_job_with_an_hour_left_runs_to_its_end(on_gpus):
    assert_used_properly(on_gpus(ranks=16, SLURM_JOB_END_TIME=int(time.time()) + 3600))
    ending = report("cube.out")
    assert (ending["steps"], ending["stopped_by"], ending["transport"]) == (60, "steps", "nccl")
    assert collections.Counter(ending["hosts"]) == {f"host{number}": 4 for number in range(4)}


def test_thin_halos_of_odd_sizes_are_aligned(on_gpus):
    odd = sets("grid.x=67", "grid.y=45", "grid.z=31", "output.fields=['u']", "output.checkpoint_every=30")
    assert_used_properly(on_gpus(*odd, "--depth", 1, "--split", "x=2,y=2,z=2", ranks=8))


def test_a_grid_fits_only_with_room_for_nccl(on_gpus):
    flags = [*sets("grid.x=1024", "grid.y=1024", "grid.z=1024"), "--depth", 1]
    assert_used_properly(on_gpus(*flags, ranks=4))
    arrays = report("cube.out")["bytes_per_rank"]
    tight = on_gpus(*flags, ranks=4, STAND_IN_MEMORY=arrays + 2**30)
    assert tight.returncode == 2 and "does not fit in memory" in tight.stderr
    assert_used_properly(on_gpus(*flags, ranks=4, STAND_IN_MEMORY=arrays + 2**31))


def test_nccl_failing_to_start_on_one_rank_ends_all_with_its_cause(on_gpus):
    result = on_gpus(ranks=8, STAND_IN_NCCL_FAILS=5)
    assert result.returncode == 1 and "rank 5: NCCL could not connect the ranks from host1" in result.stderr


def test_nccl_that_never_starts_is_given_up(on_gpus):
    result = on_gpus("--stall-timeout", "1s", ranks=4, STAND_IN_NCCL_FAILS=99)
    assert result.returncode == 1 and "for the GPUs and NCCL to start" in result.stderr


def test_a_gpu_that_is_too_old_is_told_its_toolkit(on_gpus, halocline):
    assert "Halocline needs 7.0" in on_gpus(STAND_IN_ARCHITECTURE=60).stderr
    if int(re.search(r"cuda (\d+)", halocline("--version").stdout)[1]) >= 13:
        result = on_gpus(STAND_IN_ARCHITECTURE=70)
        assert result.returncode == 2 and "build Halocline with CUDA 12" in result.stderr


def test_a_gpu_rank_on_one_core_is_warned(halocline):
    words = ["--cpu-list", 0, BUILD / "halocline", "run", "heat.toml"]
    assert "a GPU rank has only 1 core" in run_with("gpus nccl", *words, program="taskset").stderr


def test_the_library_uses_the_device_it_is_given_and_restores_the_callers(halocline):
    result = run_with("gpus nccl", "heat.toml", 1, 3, program=BUILD / "gpu_caller")
    devices = dict(line.split() for line in result.stdout.splitlines())
    assert {"from_file", "destructor", "on_progress", "run"} <= set(devices), result.stderr
    assert all(line.endswith(" 1") for line in result.stdout.splitlines())
    assert lines_of(result, "misuse") == [] and sorted(lines_of(result, "context")) == [["1"], ["2"], ["3"]]
    refused = run_with("gpus nccl", "heat.toml", 0, 4, program=BUILD / "gpu_caller")
    assert refused.stdout == "there is no CUDA device 4: this rank sees 4 GPUs, numbered from 0 0\n"


def hiding(library):
    """The loader gives up at the first file of that name."""
    Path("hidden").mkdir()
    for version in ("2", "11.2", "12", "13"):
        Path("hidden", f"{library}.so.{version}").touch()
    return {"LD_LIBRARY_PATH": Path("hidden").resolve()}


def test_without_nvrtc_a_run_is_on_the_cpu_and_says_why(halocline):
    hidden = hiding("libnvrtc")
    result = run_with("gpus", "run", "heat.toml", **hidden)
    assert result.returncode == 0 and report("heat.out")["backend"] == "cpu"
    assert re.search(r"on the CPU, since .*cannot load libnvrtc.*LD_LIBRARY_PATH", result.stderr)
    refused = run_with("gpus", "run", "heat.toml", "--overwrite", "--backend", "cuda", **hidden)
    assert refused.returncode == 2 and "cannot load libnvrtc" in refused.stderr


def test_without_nccl_halos_go_through_mpi_and_it_says_why(halocline):
    hidden = hiding("libnccl")
    result = run_with("gpus", "run", "heat.toml", ranks=2, **hidden)
    assert result.returncode == 0 and report("heat.out")["transport"] == "mpi"
    assert re.search(r"halos go through MPI.*cannot load libnccl", result.stderr)
    refused = run_with("gpus", "run", "heat.toml", "--overwrite", "--transport", "nccl", ranks=2, **hidden)
    assert refused.returncode == 1 and "cannot load libnccl" in refused.stderr
