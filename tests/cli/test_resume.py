"""Runs that are stopped, killed or damaged come out as if they had never been."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, assert_same_results, checkpoint_steps, command, datasets, ranks_of, report, sets
from launching import launcher
from waiting import wait_for

OUT = Path("ripples.out")
ENDLESS = sets("time.steps=100000000", "output.snapshot_every=100000000", "output.diagnostics_every=1000")


def contents():
    return {path.name: path.read_bytes() for path in OUT.iterdir()}


def blocking(signals):
    # mpirun passes on no signal that whatever started the tests has blocked.
    return lambda: signal.pthread_sigmask(signal.SIG_SETMASK, signals)


def start(*arguments, ranks=1, blocked=(), **environment):
    words = command(["run", "ripples.toml", "--resume", *arguments], ranks)
    return subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | environment,
        preexec_fn=blocking(blocked),
    )


def unfinish():
    for name in ("final.h5", "run.json"):
        (OUT / name).unlink()


def being_written(kind, before):
    return any(name.startswith("." + kind) and name not in before for name in os.listdir(OUT))


def test_fifty_kills_lose_and_double_nothing(halocline):
    dice = random.Random(5)
    options = sets("time.steps=1200", "output.checkpoint_every=4", "output.snapshot_every=6")
    kills = torn = 0
    halocline("run", "ripples.toml", "-o", "unbroken", *options)
    while kills < 50:
        OUT.mkdir(exist_ok=True)
        before = set(os.listdir(OUT))
        ranks, pause = dice.choice([1, 1, 2, 3]), dice.uniform(0, 0.03)
        moment = dice.choice(
            ["checkpoint", "snapshot", "probes", "diagnostics", "snapshots.xmf", "any", "any"]
        )
        with start(
            *options, "--threads", 1, "--backend", dice.choice(["auto", "reference"]), ranks=ranks
        ) as run:
            # Diagnostics are rewritten only while a run takes over from the one before.
            if moment != "diagnostics":
                assert "ripples:" in "".join(
                    iter(lambda: (line := run.stdout.readline()) * ("back end" not in line), "")
                )
                time.sleep(pause)
            victims = ranks_of(run, ranks)
            deadline = time.monotonic() + 0.5
            while moment != "any" and not being_written(moment, before) and time.monotonic() < deadline:
                pass
            for process in dice.sample(victims, ranks):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            run.communicate(timeout=120)
        if (OUT / "final.h5").exists():
            assert_same_results(OUT, "unbroken")
            shutil.rmtree(OUT)
            continue
        kills += 1
        torn += being_written("checkpoint", before) or being_written("snapshot_", before)
        for path in [*OUT.glob("checkpoint_*.h5"), *OUT.glob("probes.h5")]:
            assert datasets(path)
    assert torn >= 5 and checkpoint_steps(OUT)
    assert "damaged" not in halocline("run", "ripples.toml", "--resume", *options, ranks=2).stderr
    assert_same_results(OUT, "unbroken")
    assert sorted(os.listdir(OUT)) == sorted(os.listdir("unbroken"))
    for name in ("final.h5", "checkpoint_00001200.h5"):
        assert datasets(OUT / name) == datasets(Path("unbroken") / name)


def test_a_finished_run_is_left_alone_or_taken_further(halocline):
    every = sets("output.checkpoint_every=40")
    halocline("run", "ripples.toml", "-o", "unbroken")
    halocline("run", "ripples.toml", "--resume", *every, *sets("parameters.length=131"), ranks=3)
    assert checkpoint_steps(OUT) == [120, 131]
    before = contents()
    (OUT / "final.h5").unlink()
    again = halocline("run", "ripples.toml", "--resume", *sets("time.steps=131"), HALOCLINE_CXX="false")
    assert "already finished" in again.stdout and again.stderr == ""
    shorter = halocline("run", "ripples.toml", "--resume", *sets("time.steps=130"), status=2)
    assert "has reached step 131" in shorter.stderr
    assert contents() == before

    halocline("run", "ripples.toml", "--resume", *every, "--backend", "reference", ranks=2)
    assert (report(OUT)["first_step"], report(OUT)["steps"], checkpoint_steps(OUT)) == (131, 300, [280, 300])
    assert_same_results(OUT, "unbroken")
    assert (OUT / "snapshot_00000131.h5").read_bytes() == before["snapshot_00000131.h5"]
    longer = halocline("run", "ripples.toml", "-o", "unbroken", "--resume", *sets("time.steps=301"), status=2)
    assert "left no checkpoint" in longer.stderr


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_run_moves_between_gpu_and_cpu(halocline, gpu, precision):
    run = ["run", "ripples.toml", "--resume", *sets("output.checkpoint_every=1h", f"precision={precision}")]
    halocline(*run, "-o", "unbroken", "--backend", "reference")
    for first, last, backend, ranks in [(0, 100, "cuda", 1), (100, 200, "cpu", 3), (200, 300, "cuda", 2)]:
        halocline(*run, *sets(f"time.steps={last}"), "--backend", backend, ranks=ranks)
        assert (report(OUT)["first_step"], report(OUT)["backend"]) == (first, backend)
    assert_same_results(OUT, "unbroken")


@pytest.mark.parametrize("labels", ["uint8", "float32"])
def test_a_run_with_a_mask_and_a_hoisted_coefficient_resumes(halocline, labels):
    solid = np.random.default_rng(3).choice([0, 0, 1, 255], size=(30, 41)).astype(labels)
    np.save("solid.npy", solid)
    Path("pores.toml").write_text("""
        grid = { x = 41, y = 30, boundary = "periodic" }
        fields = { u.initial = "ix", k.initial = "iy / 30 + ix / 41", solid.initial = { file = "solid.npy" } }
        model.update = "u = where(solid[x+1], solid[x+1] / 7, u[y+1]) * exp(-k * dt)"
        time = { steps = 9, dt = 0.5 }
        output = { fields = ["u", "solid"], checkpoint_every = 2 }""")
    halocline("run", "pores.toml", "-o", "unbroken")
    halocline("run", "pores.toml", *sets("time.steps=5"))
    halocline("run", "pores.toml", "--resume", ranks=2)
    y, u = np.indices(solid.shape, dtype=float)
    decay, beside = np.exp(-(y / 30 + u / 41) / 2), np.roll(solid, -1, axis=1).astype(float)
    for _ in range(9):
        u = np.where(beside, beside / 7, np.roll(u, -1, axis=0)) * decay
    with h5py.File("pores.out/final.h5") as resumed, h5py.File("unbroken/final.h5") as unbroken:
        assert np.array_equal(resumed["u"], unbroken["u"]) and np.array_equal(resumed["solid"], solid)
        assert resumed["u"][:] == pytest.approx(u, rel=1e-13)


def test_a_run_that_its_condition_stopped_goes_on_only_under_another(halocline):
    options = ["run", "ripples.toml", "--resume", *sets("output.checkpoint_every=1h")]
    halocline(*options, *sets("time.stop=t > 20"))
    assert "already finished" in halocline(*options, *sets("time.stop=t > 20", "time.steps=900")).stdout
    halocline(*options, *sets("time.stop=t > 40"))
    assert (report(OUT)["first_step"], report(OUT)["steps"]) == (27, 45)


def test_changed_physics_is_refused_by_its_key(halocline):
    np.save("c.npy", np.full((80, 96), 0.2))
    Path("w.txt").write_text("1 2 3")
    base = sets("fields.c.initial={file='c.npy'}", "tables.w={file='w.txt'}", "output.checkpoint_every=5")
    halocline("run", "ripples.toml", *base, *sets("time.steps=10"))
    before = contents()

    def refusal(*overrides):
        message = halocline("run", "ripples.toml", "--resume", *base, *sets(*overrides), status=2).stderr
        assert contents() == before
        return message

    assert "parameters.damping has changed from '0.99' to '0.9'" in refusal("parameters.damping=0.9")
    for override in [
        "seed=8",
        "precision=f32",
        "time.dt=0.5",
        "grid.boundary.y=reflect",
        "sources[0].value=1",
        "probes.rare.every=8",
        "diagnostics.more=sum(u)",
        "output.fields=['u']",
        "output.precision=f32",
    ]:
        assert ": " + override.split("=")[0] + " has " in refusal(override)
    Path("w.txt").write_text("1 2 4")
    assert "tables.w" in refusal()
    Path("w.txt").write_text("1\n2\n3.0\n")
    np.save("c.npy", np.full((80, 96), 0.21))
    assert "fields.c.initial" in refusal()

    np.save("c.npy", np.full((80, 96), 0.2))
    Path("ripples.toml").write_text(Path("ripples.toml").read_text().replace("u^2", "u ^ 2  # why not\n"))
    halocline(
        "run", "ripples.toml", "--resume", *base, *sets("output.compression=true", "parameters.length=20")
    )
    assert report(OUT)["first_step"] == 10


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_finished_run_notices_a_changed_input(halocline, ranks):
    run = [
        "run",
        "heat.toml",
        "--resume",
        *sets("fields.u.initial={file='u.npy'}", "tables.w={file='w.csv'}"),
    ]
    run += sets("model.update=u = u + alpha * w(t)")
    values = np.ones((7, 9))
    np.save("u.npy", values)
    Path("w.csv").write_text("1\n2\n3\n")
    halocline(*run)
    assert "already finished" in halocline(*run, ranks=ranks).stdout
    Path("w.csv").write_text("1\n2\n4\n")
    assert "tables.w" in halocline(*run, ranks=ranks, status=2).stderr
    Path("w.csv").write_text("1\n2\n3\n")
    values[6, 8] = 2
    np.save("u.npy", values)
    assert "fields.u" in halocline(*run, ranks=ranks, status=2).stderr


@pytest.mark.parametrize("name", ["snapshot_00000025.h5", "final.h5", "probes.h5"])
def test_starting_again_spares_an_input_that_is_named_like_a_result(halocline, name):
    path = Path("heat.out", name)
    path.parent.mkdir()
    with h5py.File(path, "w") as file:
        file["u"] = np.ones((7, 9))
    before = path.read_bytes()
    halocline("run", "heat.toml", "--resume", *sets(f"fields.u.initial={{file='{path}'}}"), status=2)
    assert path.read_bytes() == before


def test_a_damaged_checkpoint_falls_back_to_the_one_before(halocline):
    arguments = ["run", "ripples.toml", "--resume", *sets("output.checkpoint_every=30", "time.steps=60")]
    halocline(*arguments, "-o", "unbroken")
    newest = OUT / "checkpoint_00000060.h5"
    sound = Path("unbroken", newest.name).read_bytes()
    with h5py.File(Path("unbroken", newest.name)) as file:
        data = [
            file[name].id.get_offset() + 7
            for name in ("case", "snapshots", "fields/u", "previous/u", "fields/c")
        ]
    structure = [
        20,
        sound.index(b"step") + 1,
        sound.index(b"diagnostics_rows") + 40,
        sound.rindex(b"checksum") + 30,
    ]
    flipped = [
        sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]
        for at in [data[0], data[1] - 7, *data[2:], *structure]
    ]
    for number, damaged in enumerate([b"", sound[:-1], sound[: len(sound) // 2], *flipped]):
        shutil.rmtree(OUT, ignore_errors=True)
        shutil.copytree("unbroken", OUT)
        unfinish()
        newest.write_bytes(damaged)
        warning = halocline(*arguments, ranks=3 if number in (1, 5) else 1).stderr
        assert warning.count(f"warning: {newest} is damaged") == 1 and report(OUT)["first_step"] == 30
        assert_same_results(OUT, "unbroken")

    unfinish()
    for path in OUT.glob("checkpoint_*"):
        path.write_bytes(sound[:100])
    before = contents()
    assert "none of its checkpoints is sound" in halocline(*arguments, status=2).stderr
    assert contents() == before
    newest.write_bytes(sound)
    with h5py.File(newest, "r+") as file:
        file.attrs["format_version"] = 99
    assert "format version 99" in halocline(*arguments, status=2).stderr


def test_a_checkpoint_alone_is_enough_to_go_on(halocline):
    halocline("run", "ripples.toml", "-o", "unbroken", *sets("output.checkpoint_every=200"))
    OUT.mkdir()
    shutil.copy("unbroken/checkpoint_00000200.h5", OUT)
    warnings = halocline("run", "ripples.toml", "--resume").stderr
    assert "diagnostics.csv lacks 23 rows" in warnings and "probes.h5 lacks 229 rows" in warnings
    halocline("diff", OUT, "unbroken")
    with h5py.File(OUT / "probes.h5") as file, h5py.File("unbroken/probes.h5") as whole:
        assert np.isnan(file["line"][:200]).all() and (file["line"][200:] == whole["line"][200:]).all()


def test_checksums_follow_the_documented_formula(halocline):
    halocline(
        "run", "ripples.toml", *sets("output.checkpoint_every=5", "time.steps=5", "precision=f32"), ranks=3
    )
    with h5py.File(OUT / "checkpoint_00000005.h5") as file:
        word = file["previous/u"][...].astype("f8").view("u8").ravel()
        word += np.arange(1, word.size + 1, dtype="u8") * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            word = (word ^ word >> np.uint64(shift)) * np.uint64(factor)
        assert word.sum() == file["previous/u"].attrs["checksum"]


def assert_goes_on_from_where_it_stopped(halocline):
    step = report(OUT)["steps"]
    assert step > 0 and checkpoint_steps(OUT)[-1] == step and not (OUT / "final.h5").exists()
    further = [*ENDLESS, *sets(f"time.steps={step + 20}")]
    halocline("run", "ripples.toml", "--resume", *further)
    halocline("run", "ripples.toml", "-o", "unbroken", *further)
    assert report(OUT)["first_step"] == step
    assert_same_results(OUT, "unbroken")


def mpirun_forwards(name):
    """Asked of a plain shell, so that the answer does not depend on the program."""
    script = f"trap 'echo caught; exit' {name}; echo ready; sleep 5 & wait"
    words = [*launcher(1), "bash", "-c", script]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, preexec_fn=blocking([])) as shell:
        shell.stdout.readline()
        shell.send_signal(signal.Signals[name])
        return "caught" in shell.stdout.read()


@pytest.mark.parametrize(
    ("name", "ranks", "target"),
    [
        ("SIGINT", 1, "rank"),
        ("SIGTERM", 3, "rank"),
        ("SIGUSR1", 1, "masked rank"),
        ("SIGUSR1", 2, "rank"),
        ("SIGUSR1", 2, "launcher"),
    ],
)
def test_a_signal_stops_all_ranks_at_one_checkpoint(halocline, name, ranks, target):
    if target == "launcher" and not mpirun_forwards(name):
        pytest.skip(f"this mpirun passes {name} on to no program")
    blocked = [signal.Signals[name]] if target == "masked rank" else []
    with start(*ENDLESS, "--threads", 1, ranks=ranks, blocked=blocked) as run:
        try:
            wait_for((OUT / "snapshot_00000000.h5").exists)
            os.kill(run.pid if target == "launcher" else ranks_of(run, ranks)[-1], signal.Signals[name])
            assert run.communicate(timeout=60)[0].count(f"stopped by {name}") == 1
        finally:
            run.terminate()
    assert run.returncode == 75 and report(OUT)["stopped_by"] == "signal"
    assert_goes_on_from_where_it_stopped(halocline)


THIEF = """
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>
static void swallow(int) {}
extern "C" int MPI_Init_thread(int* count, char*** words, int wanted, int* given) {
  signal(SIGUSR1, swallow);
  if (EARLY) kill(getpid(), SIGUSR1);
  return ((decltype(&MPI_Init_thread))dlsym(RTLD_NEXT, "MPI_Init_thread"))(count, words, wanted, given);
}
"""


@pytest.mark.parametrize("early", [0, 1])
def test_a_library_that_mpi_loads_cannot_take_the_signal(halocline, early):
    compiler = ["c++", "-shared", "-fPIC", f"-DEARLY={early}", "-o", "thief.so", "-xc++", "-"]
    subprocess.run(compiler, input=THIEF, text=True, check=True)
    with start(*ENDLESS, "--threads", 1, LD_PRELOAD=os.path.abspath("thief.so")) as run:
        try:
            if not early:
                wait_for((OUT / "snapshot_00000000.h5").exists)
                run.send_signal(signal.SIGUSR1)
            assert "stopped by SIGUSR1" in run.communicate(timeout=60)[0]
        finally:
            run.kill()


@pytest.mark.parametrize("source", ["flag", "slurm"])
def test_a_run_stops_before_its_time_is_up(halocline, source):
    flags = ["--walltime", "1s"] if source == "flag" else []
    end = str(int(time.time()) + (3 if source == "slurm" else 9999))
    halocline("run", "ripples.toml", *ENDLESS, *flags, ranks=2, status=75, SLURM_JOB_END_TIME=end)
    assert report(OUT)["stopped_by"] == "walltime"
    assert_goes_on_from_where_it_stopped(halocline)


def test_one_run_at_a_time_and_a_killed_one_blocks_none(halocline):
    with start(*ENDLESS, *sets("output.checkpoint_every=0.05s"), "--threads", 1) as run:
        wait_for(lambda: len(checkpoint_steps(OUT)) >= 2)
        second = halocline("run", "ripples.toml", "--overwrite", status=2)
        assert f"another run is writing there (process {run.pid} on " in second.stderr
        run.kill()
    halocline("run", "ripples.toml", "--overwrite")
    assert not checkpoint_steps(OUT) and not list(OUT.glob(".*"))


def test_the_files_of_format_1_still_open(halocline):
    stored = ROOT / "tests" / "fixtures" / "format1"
    OUT.mkdir()
    shutil.copy(stored / "checkpoint_00000010.h5", OUT)
    with h5py.File(stored / "snapshot_00000020.h5") as file:
        Path("ripples.toml").write_bytes(file["case"][()])
    halocline("run", "ripples.toml", "--resume", ranks=2)
    assert report(OUT)["first_step"] == 10
    halocline("diff", OUT, stored / "snapshot_00000020.h5")
