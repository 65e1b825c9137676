"""Runs on two hosts, under mpirun and under a Slurm of two nodes."""

import os
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, assert_same_results, newest_checkpoint, report, sets
from scipy import ndimage
from waiting import wait_for

OUT = Path("ripples.out")
SPARSE = sets("output.snapshot_every=100000", "output.diagnostics_every=900", "probes.line.every=50")


def across(hosts, *arguments, status=0, slots=(2, 2), **environment):
    words = hosts.mpirun(PROGRAM, *arguments, "--threads", 1, slots=slots)
    result = subprocess.run(words, capture_output=True, text=True, timeout=240, env=os.environ | environment)
    assert result.returncode == status, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("io", ["ompio", "^ompio"])
def test_a_run_with_checkpoints_has_the_same_bytes_and_makes_no_other_files(halocline, hosts, io):
    run = ["run", "ripples.toml", *sets("time.steps=100", "output.checkpoint_every=40")]
    halocline(*run, "-o", "alone")
    OUT.mkdir()
    seen = set()
    words = hosts.mpirun(PROGRAM, *run, "--threads", 1, slots=(2, 1))
    with subprocess.Popen(words, env=os.environ | {"OMPI_MCA_io": io}) as job:
        wait_for(lambda: seen.update(os.listdir(OUT)) or job.poll() is not None, 240)
    assert job.returncode == 0 and report(OUT)["hosts"] == ["first", "first", "second"]
    assert_same_results(OUT, "alone")
    for name in ("final.h5", "checkpoint_00000100.h5"):
        assert (OUT / name).read_bytes() == Path("alone", name).read_bytes()
    assert not [name for name in seen if ".data." in name or ".metadata." in name]


def test_ranks_that_are_dealt_out_in_turn_get_neighbours_on_their_own_host(halocline, hosts):
    run = ["run", "ripples.toml", *sets("time.steps=40", "output.checkpoint_every=40")]
    halocline(*run, "-o", "alone")
    across(hosts, *run, "--split", "x=4", OMPI_MCA_rmaps_base_mapping_policy="node")
    assert report(OUT)["hosts"] == ["first", "second"] * 2 and report(OUT)["host_split"] == {"x": 2, "y": 1}
    assert all(link["bytes_per_second"] > 0 for link in report(OUT)["links"].values())
    assert_same_results(OUT, "alone")
    across(hosts, *run, "--resume", *sets("time.steps=50"), OMPI_MCA_rmaps_base_mapping_policy="node")
    halocline(*run, "-o", "alone", "--resume", *sets("time.steps=50"))
    assert (OUT / "final.h5").read_bytes() == Path("alone/final.h5").read_bytes()


def test_a_run_whose_far_rank_is_killed_resumes(halocline, hosts):
    run = ["run", "ripples.toml", "--resume", *SPARSE, *sets("output.checkpoint_every=30")]
    with subprocess.Popen(hosts.mpirun(PROGRAM, *run, "--threads", 1, *sets("time.steps=100000000"))) as job:
        wait_for(lambda: newest_checkpoint(OUT) >= 90)
        far = ["pgrep", "--ns", str(hosts.second.holder), "--nslist", "uts", "--exact", "halocline"]
        os.kill(int(subprocess.check_output(far).split()[0]), signal.SIGKILL)
        assert job.wait(timeout=120) != 0
    step = newest_checkpoint(OUT)
    across(hosts, *run, *sets(f"time.steps={step + 40}"), slots=(1, 2))
    halocline(*run, *sets(f"time.steps={step + 40}"), "-o", "unbroken")
    assert report(OUT)["first_step"] == step
    assert_same_results(OUT, "unbroken")


def test_convolve_agrees_with_scipy(halocline, hosts):
    volume = np.random.default_rng(3).random((20, 30, 40))
    np.save("in.npy", volume)
    across(hosts, "convolve", "in.npy", "out.h5", "--gaussian", 1.5)
    with h5py.File("out.h5") as file:
        assert np.allclose(file["data"], ndimage.gaussian_filter(volume, 1.5), rtol=0, atol=1e-13)


def test_a_directory_that_is_not_shared_is_refused_at_the_start(halocline, hosts):
    np.save("in.npy", np.ones((8, 8)))
    Path("scratch").mkdir()
    halocline("run", "heat.toml", "-o", "scratch/earlier")
    earlier = sorted(Path("scratch").rglob("*"))
    hosts.second.call("mount", "-t", "tmpfs", "none", Path("scratch").absolute())
    hosts.second.call("mkdir", "scratch/earlier")
    endless = sets("time.steps=1000000000")
    for arguments in (
        ["run", "heat.toml", *endless, "-o", "scratch/new/out"],
        ["run", "heat.toml", *endless, "-o", "scratch/earlier", "--overwrite"],
        ["convolve", "in.npy", "scratch/out.h5", "--box", 3],
    ):
        message = across(hosts, *arguments, status=2).stderr
        assert message.count("not shared, since second does not see a file that first") == 1
        assert sorted(Path("scratch").rglob("*")) == earlier
    only_diagnostics = across(hosts, "run", "heat.toml", *sets("output.fields=[]"), "-o", "scratch/sums")
    assert "warning" in only_diagnostics.stderr and report("scratch/sums")["steps"] == 25


def test_a_job_on_two_nodes_requeues_and_finishes(halocline, two_node_slurm):
    slurm = two_node_slurm
    case = Path("ripples.toml").read_text()
    Path("ripples.toml").write_text(case.replace("length = 300", "length = 100000000"))
    Path("site.toml").write_text('sbatch_flags = ["--ntasks-per-node=2"]')
    flags = ["--nodes=2", "--profile=site.toml", "--requeue", *SPARSE]
    job = slurm(PROGRAM, "submit", "ripples.toml", *flags).split()[3]
    wait_for((OUT / "snapshot_00000000.h5").exists)
    slurm("scancel", "--signal=USR1", job)
    wait_for((OUT / "run.json").exists)
    step = report(OUT)["steps"]
    Path("ripples.toml").write_text(case.replace("length = 300", f"length = {step + 100}"))
    halocline("run", "ripples.toml", *SPARSE, "-o", "unbroken")
    assert slurm.outcome(job) == ["COMPLETED"], Path(f"ripples-{job}.log").read_text()
    assert slurm.field(job, "RestartCnt") == ["1"]
    assert (report(OUT)["first_step"], report(OUT)["hosts"]) == (step, ["first", "first", "second", "second"])
    assert_same_results(OUT, "unbroken")
