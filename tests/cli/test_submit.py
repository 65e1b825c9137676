"""What `submit` and `scale` make of a site's profile."""

import json
import os
import re
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, ROOT, report, sets, write_program
from scipy import ndimage


def dry_run(halocline, profile, *words, **more):
    Path("site.toml").write_text(profile)
    return halocline("submit", *words, "--profile=site.toml", "--dry-run", **more)


def directives(script):
    pairs = re.findall(r"^#SBATCH --([\w-]+)=?(.*)$", script, re.M)
    assert len(dict(pairs)) == len(pairs), script
    return dict(pairs)


@pytest.mark.parametrize(
    "site, flags, ranks, per_node, cores, kept",
    [
        ("--ntasks-per-node=4 --gpus-per-task=1", "--nodes=2", 8, 4, 4, {"gpus-per-task": "1"}),
        ("--ntasks-per-node=3", "--nodes=2", 6, 3, 1, {}),
        ("--ntasks-per-node=4", "--ntasks=8", 8, 4, 1, {"nodes": "2"}),
        ("--ntasks-per-node=4 --gpus-per-node=4", "--gpus-per-node=2", 2, 2, 4, {"gpus-per-node": "2"}),
        ("--gres=gpu:4 --cpus-per-task=3", "--nodes=2", 8, 4, 3, {"gres": "gpu:4"}),
        ("--gres=gpu:4", "--nodes=2 --gpus-per-node=1", 2, 1, 4, {"gres": "gpu:1"}),
        ("--exclusive", "--nodes=2 --gpus-per-node=2", 4, 2, 4, {"exclusive": ""}),
    ],
)
def test_slurm_starts_the_ranks_that_the_profile_asks_for(
    halocline, two_node_slurm, site, flags, ranks, per_node, cores, kept
):
    write_program("spy", 'echo "$SLURMD_NODENAME $SLURM_CPUS_PER_TASK"')
    profile = f"sbatch_flags = {json.dumps(site.split())}\nprogram = './spy'"
    script = dry_run(halocline, profile, "heat.toml", *flags.split()).stdout
    assert directives(script).items() >= kept.items()
    job = two_node_slurm(PROGRAM, "submit", "heat.toml", "--profile=site.toml", *flags.split()).split()[3]
    assert two_node_slurm.outcome(job) == ["COMPLETED"]
    lines = [line.split() for line in Path(f"heat-{job}.log").read_text().splitlines()]
    assert len(lines) == ranks and {count for _, count in lines} == {str(cores)}
    assert lines.count(lines[0]) == per_node


def test_flags_overrule_the_profile(halocline):
    profile = 'qos = "normal"\nconstraint = "a100"\nsbatch_flags = ["--mem-per-cpu=1G", "--comment=site"]'
    flags = ["--qos=debug", "--constraint=gpu&big", "--mem=64G", "--sbatch=--comment=mine", "--sbatch=--hold"]
    given = directives(dry_run(halocline, profile, "heat.toml", *flags).stdout)
    wanted = {"qos": "debug", "constraint": "gpu&big", "mem": "64G", "comment": "mine", "hold": ""}
    assert given.items() >= wanted.items() and "mem-per-cpu" not in given
    assert directives(dry_run(halocline, profile, "heat.toml").stdout)["qos"] == "normal"


def test_a_profile_sets_the_job_up_in_order_and_wraps_the_program(halocline, slurm):
    write_program("wrap", 'printf "%s\\n" "$1" "$LIBRARIES" "$FRESH" >>notes; shift; exec "$@"')
    Path("site.toml").write_text(f"""
        before_modules = ['module() {{ echo "$*" >>{Path.cwd()}/notes; }}', "module purge",
                          "export LIBRARIES=/old"]
        modules = ["mpi/1.0"]
        prepend_path = {{ LIBRARIES = ["/a b", "$HOME/lib"], FRESH = "/only" }}
        wrapper = ["./wrap", "two words"]""")
    assert (
        halocline("submit", "heat.toml", "--profile=site.toml", "--dry-run").stderr.count("$ stays text") == 1
    )
    job = slurm(PROGRAM, "submit", "heat.toml", "--profile=site.toml").split()[3]
    assert slurm.outcome(job) == ["COMPLETED"] and report("heat.out")["steps"] == 25
    notes = ["purge", "load mpi/1.0", "two words", "/a b:$HOME/lib:/old", "/only"]
    assert Path("notes").read_text().splitlines() == notes


@pytest.mark.parametrize("path", sorted((ROOT / "jobs" / "sites").iterdir()), ids=lambda path: path.stem)
def test_the_profiles_of_public_sites_give_a_rank_to_each_gpu(halocline, path):
    result = dry_run(halocline, path.read_text(), "heat.toml", "--nodes=2")
    assert result.stderr == "" and "Untried" in path.read_text()
    given = directives(result.stdout)
    assert (given["ntasks"], given["ntasks-per-node"]) == ("8", "4") and int(given["cpus-per-task"]) >= 4
    subprocess.run(["shellcheck", "-"], input=result.stdout, text=True, check=True)


def test_too_little_gpu_memory_and_too_few_cores_are_warned_of(halocline):
    # Two arrays of 29 GB.
    case = ["heat.toml", *sets("grid.x=60000", "grid.y=60000")]
    assert dry_run(halocline, "", *case, "--gpus-per-node=1").stderr == ""
    small = 'gpu_memory = "40G"'
    assert "does not fit in GPU memory" in dry_run(halocline, small, *case, "--gpus-per-node=1").stderr
    assert dry_run(halocline, small, *case, "--gpus-per-node=2").stderr == ""
    larger = [*case, *sets("grid.y=600000"), "--gpus-per-node=4"]
    assert "an H100, which is assumed" in dry_run(halocline, "", *larger).stderr
    starved = dry_run(halocline, "", "heat.toml", "--gpus-per-node=1", "--cpus-per-task=1")
    assert "--cpus-per-task 4" in starved.stderr


def test_convolve_is_checked_and_queued(halocline, slurm):
    volume = np.random.default_rng(5).random((12, 30))
    np.save("in.npy", volume)
    words = ["submit", "convolve", "in.npy", "smooth.h5", "--gaussian", 2, "--ntasks=2"]
    assert slurm.outcome(slurm(PROGRAM, *words).split()[3]) == ["COMPLETED"]
    with h5py.File("smooth.h5") as file:
        assert np.allclose(file["data"], ndimage.gaussian_filter(volume, 2), rtol=0, atol=1e-13)
    assert "--overwrite" in halocline(*words, status=2).stderr
    assert "absent.npy" in halocline("submit", "convolve", "absent.npy", "o.h5", "--box=3", status=2).stderr


def test_a_study_is_queued_and_follows_the_profile(halocline, slurm):
    write_program("wrap", 'echo "$SLURM_NTASKS $NOTE" >>notes; exec "$@"')
    Path("site.toml").write_text('wrapper = ["./wrap"]\nprepend_path.NOTE = "once"')
    words = ["submit", "scale", "heat.toml", "--strong", "--ranks=1,2", "--repeats=1", "--profile=site.toml"]
    assert slurm.outcome(slurm(PROGRAM, *words).split()[3]) == ["COMPLETED"]
    assert json.loads(Path("heat.strong/scaling.json").read_text())["checksums_agree"]
    assert set(Path("notes").read_text().splitlines()) == {"1 once", "2 once"}
    assert "the study goes up to 2" in halocline(*words, "--overwrite", "--ntasks=1", status=2).stderr


@pytest.mark.parametrize("backend, cores", [("cuda", 4), ("cpu", 1)])
def test_scale_gives_a_gpu_rank_several_cores(halocline, backend, cores):
    write_program("srun", 'echo "$NOTE $*" >>notes; exit 1')
    Path("site.toml").write_text(
        'launcher = "srun"\nlauncher_flags = ["--mpi=own"]\nenvironment.NOTE = "set"'
    )
    words = ["scale", "heat.toml", "--strong", "--ranks=2", "--profile=site.toml", f"--backend={backend}"]
    halocline(*words, status=1, PATH=f"{Path.cwd()}:{os.environ['PATH']}")
    assert (
        Path("notes").read_text().startswith(f"set --ntasks=2 --cpus-per-task={cores} --wait=60 --mpi=own ")
    )
