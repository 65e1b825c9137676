"""A disk that fails publishes nothing wrong and loses no run, and one that works gets no needless work."""

import errno
import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import IS_FULL, assert_same_results, command, datasets, newest_checkpoint, report, sets
from stand_ins import lines_of, on_watched_disk
from waiting import wait_for

OUT = Path("ripples.out")
FIRST_SEED, SEEDS = map(
    int,
    os.environ.get("HALOCLINE_TEST_DISK_FAULTS", "0,200" if IS_FULL else "0,24").split(","),
)
MPI_IO = {"ompio": {"OMPI_MCA_io": "ompio"}, "romio": {"OMPI_MCA_io": "^ompio"}}
QUICK = ["--backend", "reference", "--threads", 1, "--quiet"]


def whole_contents(path):
    """Each object's values and attributes, and the names of its dimension scales."""

    def describe(item):
        plain = {key: repr(value) for key, value in item.attrs.items() if not key.endswith("_LIST")}
        if isinstance(item, h5py.Group):
            return plain, {name: describe(member) for name, member in item.items()}
        return plain, np.array(item[()]).tobytes(), [axis.keys() for axis in item.dims]

    with h5py.File(path) as file:
        return describe(file)


def draw_fault(dice, ranks):
    victim = dice.choice([-1, *range(ranks)])
    return {
        "STAND_IN_FAULT": dice.choice(["refused", "refused", "short", "late", "silent"]),
        "STAND_IN_ERRNO": dice.choice([errno.ENOSPC, errno.EDQUOT, errno.EIO]),
        "STAND_IN_VICTIM": victim,
        # The root writes all the small files too.
        "STAND_IN_FIRST": dice.randrange(150 if victim == 0 or ranks == 1 else 25),
        "STAND_IN_CALLS": dice.choice([1, 1, 3, 10**9]),
    }


@pytest.mark.parametrize("batch", range(FIRST_SEED, FIRST_SEED + SEEDS, 8))
def test_seeded_faults_publish_no_wrong_byte_and_lose_no_run(halocline, batch):
    timetable = ["output.snapshot_every=10", "output.checkpoint_every=12", "output.diagnostics_every=5"]
    run = ["run", "ripples.toml", *QUICK, *sets("time.steps=36", *timetable)]
    packings = {"plain": [], "gzip": sets("output.compression=gzip")}
    for name, flags in packings.items():
        halocline(*run, *flags, "-o", name)
    noticed = 0
    for seed in range(batch, batch + 8):
        dice = random.Random(seed)
        ranks, io, packing = 1 + seed % 5, list(MPI_IO)[seed % 2], dice.choice(["plain", "plain", "gzip"])
        fault = draw_fault(dice, ranks)
        split = ["--split", f"{dice.choice('xy')}={ranks}"]
        shutil.rmtree(OUT, ignore_errors=True)
        result = on_watched_disk(OUT, *run, *packings[packing], *split, ranks=ranks, **fault, **MPI_IO[io])
        story = f"seed {seed}, {ranks} ranks, {io}, {packing}, {fault}: {result.stderr}"
        assert result.returncode in ([0, 1] if lines_of(result, "fault") else [0]), story
        if result.returncode == 1:
            noticed += 1
            is_lost = fault["STAND_IN_FAULT"] in ("silent", "late") or "only a part" in result.stderr
            assert os.strerror(fault["STAND_IN_ERRNO"]) in result.stderr or (
                is_lost and "halocline: error: " in result.stderr
            ), story

        snapshots = sorted(OUT.glob("snapshot_*.h5"))
        for path in snapshots:
            assert whole_contents(path) == whole_contents(Path(packing, path.name)), story
        checkpoint = newest_checkpoint(OUT)
        reached = int(snapshots[-1].stem[-8:]) if snapshots else 0
        assert checkpoint >= reached // 12 * 12, story
        if not (OUT / "run.json").exists():
            resumed = halocline(*run, *packings[packing], "--resume")
            assert "damaged" not in resumed.stderr and "lacks" not in resumed.stderr, story
            assert report(OUT)["first_step"] == checkpoint, story
        else:
            halocline(*run, *packings[packing], "--resume")
        assert_same_results(OUT, packing)
        assert not list(OUT.glob(".*")), story
    assert noticed >= 3


@pytest.mark.parametrize("fault", ["refused", "short"])
@pytest.mark.parametrize("output", ["out.h5", "out.h5 --compress", "out.tif", "out/"])
def test_a_fault_on_one_rank_of_convolve_ends_all_and_leaves_nothing(halocline, fault, output):
    np.save("in.npy", np.ones((6, 60, 50)))
    Path("disk").mkdir()
    cue = {"STAND_IN_FAULT": fault, "STAND_IN_VICTIM": 2, "STAND_IN_CALLS": 1, "STAND_IN_ERRNO": errno.EDQUOT}
    arguments = f"convolve in.npy disk/{output} --box 3".split()
    result = on_watched_disk("disk", *arguments, *QUICK, ranks=3, **cue)
    assert result.returncode == 1 and "quota" in result.stderr and os.listdir("disk") == []


@pytest.mark.parametrize("io", MPI_IO)
def test_a_colon_in_the_path_is_no_obstacle(halocline, io):
    halocline("run", "ripples.toml", *QUICK, "-o", "plain")
    halocline(
        "run", "ripples.toml", *QUICK, "-o", "run:12:00/a", ranks=3, HALOCLINE_STRIPES="2", **MPI_IO[io]
    )
    assert Path("run:12:00/a/final.h5").read_bytes() == Path("plain/final.h5").read_bytes()


def test_large_files_are_striped_as_they_are_created_and_aligned(halocline):
    size = sets("grid.x=8200", "grid.y=8200", "time.steps=0", "diagnostics={}")
    large = on_watched_disk("heat.out", "run", "heat.toml", *size, ranks=2)
    assert [stripes for name, stripes in lines_of(large, "create")] == ["2"], large.stderr
    with h5py.File("heat.out/final.h5") as file:
        assert file["u"].id.get_offset() % 2**20 == 0
    shutil.rmtree("heat.out")
    np.save("in.npy", np.ones((6, 5)))
    asked = on_watched_disk(".", "convolve", "in.npy", "out.h5", "--box", 3, HALOCLINE_STRIPES=7)
    assert [stripes for name, stripes in lines_of(asked, "create")] == ["7"] and asked.stderr == ""
    assert "HALOCLINE_STRIPES" in halocline("run", "heat.toml", status=2, HALOCLINE_STRIPES="many").stderr
    assert not Path("heat.out").exists()


def test_ten_times_the_steps_cost_ten_times_the_output(halocline):
    line = "probes.line.at={x={range=[1, 90], count=500}, y=4}"
    case = sets("grid.y=8", "sources=[]", line, "output.checkpoint_every=10", "output.snapshot_every=10")
    costs = []
    for steps in (100, 1000):
        result = on_watched_disk(
            OUT, "run", "ripples.toml", *QUICK, "--overwrite", *case, *sets(f"time.steps={steps}")
        )
        assert result.returncode == 0, result.stderr
        costs.append(sum(int(size) for name, size in lines_of(result, "write")))
        shutil.rmtree(OUT)
    assert costs[1] < 14 * costs[0]


def test_checkpoints_do_not_list_the_directory(halocline):
    entries = []
    for every in (100, 1):
        only_checkpoints = sets("output.fields=[]", "time.steps=200", f"output.checkpoint_every={every}")
        result = on_watched_disk("heat.out", "run", "heat.toml", *QUICK, *only_checkpoints)
        entries.append(len(lines_of(result, "list")))
        shutil.rmtree("heat.out")
    assert entries[0] == entries[1] > 0


def test_a_resume_and_an_input_are_read_once_in_long_stretches(halocline):
    with h5py.File("in.h5", "w") as file:
        file["u"] = np.random.default_rng(1).random((600, 800))
    start = ["grid.x=800", "grid.y=600", "fields.u.initial={file='in.h5'}", "output.checkpoint_every=2"]
    run = ["run", "heat.toml", *QUICK, *sets(*start)]
    halocline(*run, *sets("time.steps=4"), "-o", "unbroken")
    halocline(*run, *sets("time.steps=2"))
    result = on_watched_disk(".", *run, *sets("time.steps=4"), "--resume", "--split", "x=4", ranks=4)
    for source in ("checkpoint_00000002.h5", "in.h5"):
        reads = [int(size) for name, size in lines_of(result, "read") if name == source]
        assert 1 < sum(reads) / (600 * 800 * 8) < 1.1 and len(reads) < 400, result.stderr
    assert datasets("heat.out/final.h5") == datasets("unbroken/final.h5")


@pytest.mark.parametrize("damage", ["none", "torn", "no probes.h5"])
def test_probes_outlive_a_kill_through_their_journal(halocline, damage):
    run = [
        "run",
        "ripples.toml",
        *QUICK,
        *sets("output.checkpoint_every=50", "output.snapshot_every=1000000"),
    ]
    with subprocess.Popen(command([*run, *sets("time.steps=100000000")])) as first:
        wait_for(lambda: newest_checkpoint(OUT) >= 300)
        first.kill()
    if damage == "torn":
        with open(OUT / "probes.journal", "ab") as journal:
            journal.write(bytes(8) + b"\xff" * 40)
    elif damage == "no probes.h5":
        (OUT / "probes.h5").unlink()
    end = sets(f"time.steps={newest_checkpoint(OUT) + 20}")
    assert halocline(*run, *end, "--resume").stderr == ""
    halocline(*run, *end, "-o", "unbroken")
    assert_same_results(OUT, "unbroken")
    assert not (OUT / "probes.journal").exists()


def test_a_run_whose_directory_was_replaced_leaves_the_new_one_alone(halocline):
    endless = sets("time.steps=1000000000", "output.snapshot_every=20", "output.checkpoint_every=30")
    with subprocess.Popen(
        command(["run", "ripples.toml", *QUICK, *endless]), stderr=subprocess.PIPE, text=True
    ) as first:
        wait_for((OUT / "snapshot_00000040.h5").exists)
        first.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, first.pid, os.WSTOPPED)
        shutil.rmtree(OUT)
        halocline("run", "heat.toml", "-o", OUT)
        before = {path.name: path.read_bytes() for path in OUT.iterdir()}
        first.send_signal(signal.SIGCONT)
        assert "halocline: error: cannot write" in first.communicate(timeout=60)[1]
    assert first.returncode == 1 and {path.name: path.read_bytes() for path in OUT.iterdir()} == before


def test_the_next_convolve_removes_the_file_of_a_killed_one_but_not_of_a_live_one(halocline):
    np.save("in.npy", np.ones((200, 200, 200), "f4"))
    np.save("small.npy", np.ones((5, 5)))
    slow = command(["convolve", "in.npy", "out.h5", "--gaussian", 30, "--method", "separable", *QUICK])
    again = ["convolve", "small.npy", "out.h5", "--box", 3, "--overwrite"]
    with subprocess.Popen(slow) as first:
        (hidden,) = wait_for(lambda: [path for path in Path().glob(".out.h5.*") if path.stat().st_size > 0])
        first.send_signal(signal.SIGSTOP)
        halocline(*again)
        assert hidden.exists()
        first.kill()
    halocline(*again)
    assert not list(Path().glob(".*"))
