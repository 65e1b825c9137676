"""The job scripts and `submit`, under a real Slurm."""

import json
import subprocess
from pathlib import Path

import h5py
import pytest
from conftest import PROGRAM, ROOT, assert_same_results, report, sets, write_program
from waiting import wait_for

JOBS = ROOT / "jobs"
AWKWARD = "a b'c\"d$(touch made)`touch made`\\\n#SBATCH %j é"


def logs():
    return "".join(path.read_text() for pattern in ("slurm-*.out", "*.log") for path in Path().glob(pattern))


def test_the_cpu_script_runs_on_three_ranks(halocline, slurm):
    job = slurm.submit("--ntasks=3", JOBS / "cpu.sbatch", "ripples.toml")
    halocline("run", "ripples.toml", "-o", "alone")
    assert slurm.outcome(job) == ["COMPLETED"], logs()
    assert report("ripples.out")["ranks"] == 3
    assert_same_results("ripples.out", "alone")


@pytest.mark.parametrize("way", ["script", "submit"])
def test_a_signalled_job_checkpoints_requeues_and_finishes(halocline, slurm, way):
    # It cannot finish before the signal, and is cut short for its second turn.
    case = (
        Path("ripples.toml").read_text().replace("= 50\n", "= 100000\n").replace("every = 9", "every = 900")
    )
    Path("ripples.toml").write_text(case.replace("length = 300", "length = 100000000"))
    if way == "script":
        job = slurm.submit("--ntasks=2", JOBS / "long.sbatch", "ripples.toml")
    else:
        job = slurm(PROGRAM, "submit", "ripples.toml", "--ntasks=2", "--requeue", "--overwrite").split()[3]
    wait_for(Path("ripples.out/snapshot_00000000.h5").exists)
    slurm("scancel", "--signal=USR1", job)
    wait_for(Path("ripples.out/run.json").exists)
    step = report("ripples.out")["steps"]
    Path("ripples.toml").write_text(case.replace("length = 300", f"length = {step + 100}"))
    halocline("run", "ripples.toml", "-o", "unbroken")
    assert slurm.outcome(job) == ["COMPLETED"], logs()
    assert slurm.field(job, "RestartCnt") == ["1"] and "stopped by SIGUSR1" in logs()
    assert report("ripples.out")["first_step"] == step
    assert_same_results("ripples.out", "unbroken")


def test_a_cancelled_job_checkpoints_and_stays_cancelled(halocline, slurm):
    endless = sets("time.steps=1000000000", "output.snapshot_every=1000000000", "diagnostics={}")
    job = slurm.submit("--ntasks=2", JOBS / "long.sbatch", "heat.toml", *endless)
    wait_for(Path("heat.out/snapshot_00000000.h5").exists)
    slurm("scancel", job)
    assert slurm.outcome(job) == ["CANCELLED"]
    assert report("heat.out")["stopped_by"] == "signal" and any(Path("heat.out").glob("checkpoint_*.h5"))


def test_a_sweep_is_an_array(halocline, slurm):
    job = slurm.submit(JOBS / "sweep.sbatch", "heat.toml", "time.steps", 3, "2 * 2", 5)
    assert slurm.outcome(job) == ["COMPLETED"] * 3, logs()
    assert [report(f"heat.sweep/{task}")["steps"] for task in range(3)] == [3, 4, 5]


def test_the_gpu_scripts_start_a_rank_for_each_gpu(halocline, slurm):
    write_program("spy", 'echo "$SLURM_GPUS_ON_NODE GPUs: $*"')
    for script in ("gpu-node.sbatch", "gpu-nodes.sbatch"):
        job = slurm.submit("--nodes=1", JOBS / script, "heat.toml", HALOCLINE="./spy")
        assert slurm.outcome(job) == ["COMPLETED"], logs()
    assert sorted(logs().splitlines()) == [
        f"{n} GPUs: run heat.toml --resume --backend cuda" for n in (1, 4, 4, 4, 4)
    ]


def test_srun_without_mpi_is_explained(halocline, slurm):
    words = ["srun", "--mpi=none", "--ntasks=3", PROGRAM, "run", "heat.toml"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=120, env=slurm.environment)
    assert result.returncode == 2 and result.stderr.count("--mpi=pmix") == 1
    assert not Path("heat.out").exists()
    slurm("srun", "--mpi=none", "--ntasks=1", PROGRAM, "run", "heat.toml")


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_awkward_paths_and_values_stay_text(halocline, slurm, monkeypatch, launcher):
    Path(AWKWARD).mkdir()
    Path("heat.toml").rename(Path(AWKWARD, AWKWARD + ".toml"))
    monkeypatch.chdir(AWKWARD)
    Path("site.toml").write_text(f"""
        launcher = "{launcher}"
        sbatch_flags = [{json.dumps("--comment=" + AWKWARD.replace(chr(10), ""))}]
        setup = ['printf %s "$NOTE" >note']
        environment = {{ NOTE = {json.dumps(AWKWARD)} }}""")
    update = "u = u + 1  # it's $HOME\nu = 2 * u"
    flags = ["--ntasks=2", "--time=30", "--partition=all", "--profile=site.toml", "-o", AWKWARD, "--quiet"]
    job = slurm(PROGRAM, "submit", AWKWARD + ".toml", *flags, *sets(f"model.update={update}")).split()[-1]
    assert slurm.outcome(job) == ["COMPLETED"], logs()
    assert report(AWKWARD)["ranks"] == 2 and Path("note").read_text() == AWKWARD and not Path("made").exists()
    assert " ".join(slurm.field(job, "Comment")) == AWKWARD.replace("\n", "")
    with h5py.File(Path(AWKWARD, "final.h5")) as file:
        assert update in file["case"][()].decode()
    subprocess.run(["shellcheck", *Path().glob("*.sbatch")], check=True)
    assert "has results already" in halocline("submit", AWKWARD + ".toml", "-o", AWKWARD, status=2).stderr


def test_a_dry_run_prints_the_script_and_writes_nothing(halocline):
    Path("site.toml").write_text((JOBS / "site.toml").read_text().replace("\n# ", "\n")[1:].split("\n", 1)[1])
    flags = ["--nodes=2", "--gpus-per-node=4", "--time=1-2", "--account=my lab", "--requeue", "--dry-run"]
    script = halocline("submit", "heat.toml", *flags, HALOCLINE_PROFILE="site.toml").stdout
    for line in (
        "--ntasks=8",
        "--time=26:00:00",
        '--account="my lab"',
        "--partition=gpu",
        "--signal=USR1@300",
    ):
        assert f"\n#SBATCH {line}\n" in script
    assert "\nmodule load cuda/12.4 " in script and " --backend cuda " in script
    subprocess.run(["shellcheck", "--exclude=SC1091", "-"], input=script, text=True, check=True)
    assert sorted(path.name for path in Path().iterdir()) == ["heat.toml", "ripples.toml", "site.toml"]
    assert "line break" in halocline("submit", "heat.toml", "--partition=a\nb", status=2).stderr
    assert "cannot start sbatch" in halocline("submit", "heat.toml", status=1, PATH="/nonexistent").stderr
