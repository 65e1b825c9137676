"""Bad input and faults end every rank with one message, and nothing is lost."""

import os
import re
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, assert_same_results, command, datasets, ranks_of, report, sets
from waiting import wait_for


def refusal(halocline, *arguments, ranks=1, **environment):
    message = halocline(*arguments, ranks=ranks, status=2, **environment).stderr
    assert message.count("halocline: error: ") == 1
    assert not Path("heat.out").exists()
    return message


def test_runs_without_a_launcher_share_no_session_directory(halocline):
    # A file in its place fails every time, where a race for it fails now and then.
    Path("tmp").mkdir()
    Path(f"tmp/ompi.{socket.gethostname().split('.')[0]}.{os.getuid()}").touch()
    assert "finished 25 steps" in halocline("run", "heat.toml", TMPDIR=str(Path("tmp").absolute())).stdout


def test_a_mistake_is_reported_once(halocline):
    Path("heat.toml").write_text(Path("heat.toml").read_text().replace("+ alpha", "+ alhpa"))
    assert (
        "heat.toml:13: model.update: unknown name 'alhpa'; did you mean 'alpha'?\n"
        '    update = "u = u + alhpa * laplace(u)"\n'
        "                      ^^^^^\n"
    ) in refusal(halocline, "run", "heat.toml", ranks=4)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "no command"),
        ("rnu heat.toml", "did you mean 'run'?"),
        ("heat.toml", "did you mean 'run heat.toml'?"),
        ("run", "case is required"),
        ("run absent.toml", "absent.toml: No such file"),
        ("run .", "Is a directory"),
        ("run heat.toml --dpeth 2", "did you mean '--depth'?"),
        ("run heat.toml --depth 0", "a whole number from 1"),
        ("run heat.toml --backend cdua", "did you mean 'cuda'?"),
        ("run heat.toml --backend cuda", "needs a GPU"),
        ("run heat.toml --backend cpu --transport nccl", "needs the cuda back end"),
        ("run heat.toml --split x=2", "does not fit 1 rank"),
        ("run heat.toml --split 2", "such as x=2,y=2"),
        ("run heat.toml -o heat.toml/out", "is not a directory"),
        ("run heat.toml --walltime 60", "a duration such as 90s"),
        ("run heat.toml --resume --overwrite", "excludes"),
        ("run heat.toml --set output.checkpoint_every=30x", "or a duration such as"),
        ("run heat.toml --set output.compression=zstd", "none, gzip"),
        ("submit heat.toml --set model.update=u=v", "unknown name 'v'"),
        ("submit heat.toml --ntasks 4 --split x=3", "does not fit 4 ranks"),
        ("submit heat.toml --profile heat.toml", "unknown key 'grid'"),
        ("info heat.toml", "this is not an HDF5, netCDF,"),
        ("bench star2", "did you mean 'star2d'?"),
    ],
)
def test_bad_command_lines(halocline, arguments, expected):
    assert expected in refusal(halocline, *arguments.split(), CUDA_VISIBLE_DEVICES="")


def test_a_grid_too_large_is_refused_with_the_need_and_what_there_is(halocline):
    message = refusal(halocline, "run", "heat.toml", *sets("grid.x=1e7", "grid.y=1e7"), ranks=2)
    assert re.search(r"needs 727\.\d TiB a rank .* but [\d.]+ [MGT]iB of \w+ memory is available", message)


def test_bad_input_files(halocline):
    with h5py.File("in.h5", "w") as file:
        file["good"] = np.ones((7, 9))
        file["turned"] = np.ones((9, 7))
        file["complex"] = np.ones((7, 9), complex)
        file["deep"] = np.ones((2, 2, 2, 2))
    Path("cut.h5").write_bytes(Path("in.h5").read_bytes()[:1500])
    for source, expected in {
        "file = 'absent.h5'": "absent.h5: No such file",
        "file = 'cut.h5'": "damaged",
        "file = 'in.h5'": "/deep (2, 2, 2, 2), /good (7, 9), /turned (9, 7)",
        "file = 'in.h5', dataset = 'god'": "did you mean '/good'?",
        "file = 'in.h5', dataset = 'turned'": "has shape (9, 7), but the grid needs (7, 9)",
        "file = 'in.h5', dataset = 'complex'": "not real numbers",
        "file = 'in.h5', dataset = 'deep'": "(2, 2, 2, 2)",
    }.items():
        assert expected in refusal(halocline, "run", "heat.toml", *sets(f"fields.u.initial={{{source}}}"))


def test_a_fault_that_only_one_rank_meets_ends_them_all(halocline):
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("u", data=np.ones((7, 9)), chunks=(1, 9), compression="gzip")
        data.id.write_direct_chunk((6, 0), b"this is no gzip stream")
    arguments = ["run", "heat.toml", "--split", "y=3", *sets("fields.u.initial={file = 'in.h5'}")]
    assert "rank 2: cannot read /u in in.h5" in refusal(halocline, *arguments, ranks=3)


def test_a_missing_filter_is_named(halocline):
    with h5py.File("in.h5", "w") as file:
        array = file.create_dataset("u", (7, 9), chunks=(7, 9), compression=400, allow_unknown_filter=True)
        array.id.write_direct_chunk((0, 0), bytes(9))
    arguments = ["run", "heat.toml", *sets("fields.u.initial={file = 'in.h5'}")]
    assert "(number 400); install that plug-in" in refusal(halocline, *arguments)


def test_a_killed_run_leaves_only_whole_files(halocline):
    overrides = sets("grid.x=600", "grid.y=600", "time.steps=300", "output.snapshot_every=1")
    with subprocess.Popen(command(["run", "heat.toml", "--quiet", *overrides])) as run:
        while run.poll() is None and not any(Path("heat.out").glob(".snapshot_00000?[1-9]?.*")):
            time.sleep(0.0005)
        run.kill()
    assert not Path("heat.out/final.h5").exists()
    snapshots = sorted(Path("heat.out").glob("snapshot_*.h5"))
    assert len(snapshots) >= 10
    for step, path in enumerate(snapshots):
        with h5py.File(path) as file:
            assert file.attrs["step"] == step and (file["u"][...] > 0).all()
    halocline("run", "heat.toml", "--overwrite")
    assert not any(Path("heat.out").glob(".*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_failed_write_is_reported_and_leaves_no_file(halocline, ranks):
    words = command(["run", "heat.toml", *sets("grid.x=2000", "grid.y=2000", "time.steps=1")], ranks)
    at = words.index(PROGRAM)
    words[at:at] = ["prlimit", "--fsize=16000000"]
    result = subprocess.run(words, capture_output=True, text=True, timeout=180)
    assert result.returncode == 1
    assert result.stderr.count("halocline: error: cannot write heat.out/snapshot_00000001.h5") == 1
    assert [path.name for path in Path("heat.out").iterdir()] == ["diagnostics.csv"]


def on_a_small_disk(script):
    """Runs Bash with a private file system of 3 MB at disk/."""
    Path("disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount", "bash", "-c"]
    mount = "mount -t tmpfs -o size=3m none disk"
    if subprocess.run([*private, mount], capture_output=True).returncode != 0:
        pytest.skip("this system lets no process mount a file system of its own")
    return subprocess.run([*private, f"{mount}\n{script}"], capture_output=True, text=True, timeout=180)


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_full_disk_ends_the_run_and_it_resumes_elsewhere(halocline, ranks):
    options = sets("output.snapshot_every=4", "output.checkpoint_every=10")
    endless = command(
        ["run", "ripples.toml", "-o", "disk/out", *options, *sets("time.steps=100000000")], ranks
    )
    result = on_a_small_disk(f"{shlex.join(endless)}; status=$?; cp -a disk/out .; exit $status")
    assert result.returncode == 1 and result.stderr.count("halocline: error: cannot write disk/out/") == 1
    assert not list(Path("out").glob(".*")) and all(datasets(path) for path in Path("out").glob("*.h5"))
    halocline("run", "ripples.toml", "-o", "out", "--resume", *options, *sets("time.steps=100"))
    halocline("run", "ripples.toml", *options, *sets("time.steps=100"))
    assert report("out")["first_step"] > 0
    assert_same_results("out", "ripples.out")


def test_a_read_only_directory_is_refused_unless_the_run_has_finished(halocline):
    run = shlex.join(command(["run", "heat.toml", "-o"]))
    result = on_a_small_disk(
        f"{run} disk/a; mount -o remount,ro,bind disk; {run} disk/a --resume; {run} disk/b"
    )
    assert result.returncode == 2 and "already finished" in result.stdout
    assert "cannot write results to disk/b" in result.stderr and "Read-only file system" in result.stderr


def test_a_directory_that_goes_away_ends_all_ranks(halocline):
    words = command(["run", "heat.toml", *sets("time.steps=1000000000")], 2)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as run:
        wait_for(lambda: Path("heat.out/diagnostics.csv").exists())
        os.rename("heat.out", "gone")
        assert run.communicate(timeout=120)[1].count("halocline: error: ") == 1
    assert run.returncode == 1


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_rank_that_dies_or_stalls_ends_the_others(halocline, fate):
    options = sets("time.steps=1000000000", "output.snapshot_every=1000000000", "diagnostics={}")
    words = command(["run", "heat.toml", "--stall-timeout", "0.5s", *options], 3)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as run:
        wait_for(Path("heat.out/snapshots.xmf").exists)
        os.kill(ranks_of(run, 3)[1], fate)
        message = run.communicate(timeout=120)[1]
    assert run.returncode != 0 and datasets("heat.out/snapshot_00000000.h5")
    assert (
        "a rank, a GPU, the network or the disk has stalled" if fate == signal.SIGSTOP else "signal 9"
    ) in message


def test_a_stalled_nccl_peer_ends_the_others(halocline, gpu):
    if "nccl" not in halocline("info").stdout:
        pytest.skip("this build has no NCCL")
    options = sets("time.steps=1000000000", "output.snapshot_every=1000000000", "diagnostics={}")
    words = command(["run", "heat.toml", "--transport", "nccl", "--stall-timeout", "5s", *options], 2)
    # NCCL accepts ranks on one GPU if they seem to be on different hosts.
    at = words.index(PROGRAM)
    words[at:at] = ["sh", "-c", 'NCCL_SOCKET_IFNAME=lo NCCL_HOSTID=rank$OMPI_COMM_WORLD_RANK exec "$@"', "sh"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as run:
        wait_for(Path("heat.out/snapshots.xmf").exists)
        os.kill(ranks_of(run, 2)[1], signal.SIGSTOP)
        message = run.communicate(timeout=120)[1]
    assert run.returncode != 0 and datasets("heat.out/snapshot_00000000.h5")
    assert "has stalled" in message


def test_a_damaged_kernel_cache_costs_only_time(halocline):
    halocline("run", "heat.toml", "-o", "first", HALOCLINE_CACHE="cache")
    for entry in Path("cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-999] + bytes(999))
    halocline("run", "heat.toml", ranks=2, HALOCLINE_CACHE="cache")
    assert_same_results("heat.out", "first")


def test_separate_copies_from_the_wrong_launcher_are_refused(halocline):
    assert "started 4 separate copies" in refusal(halocline, "run", "heat.toml", PMI_SIZE="4", PMI_RANK="0")
    assert halocline("run", "heat.toml", status=2, PMI_SIZE="4", PMI_RANK="3").stderr == ""
    halocline("run", "heat.toml", PMI_SIZE="4", HALOCLINE_SEPARATE_COPIES="1")


def test_more_threads_than_cores_get_the_flag_that_helps(halocline):
    arguments = ["run", "heat.toml", "--overwrite", "--backend", "cpu", "--threads"]
    assert "use --threads" in halocline(*arguments, os.cpu_count() + 1).stderr
    assert halocline(*arguments, 1, ranks=2).stderr == ""
    if os.cpu_count() > 1:
        bound = [
            "mpirun",
            "--allow-run-as-root",
            "-np",
            "1",
            "--bind-to",
            "hwthread",
            *command([*arguments, 2]),
        ]
        assert "--bind-to none" in subprocess.run(bound, capture_output=True, text=True, timeout=180).stderr
