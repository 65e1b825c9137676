"""Bad input ends every rank with one message, and nothing is written."""

import re
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import PROGRAM, command, sets


def refusal(halocline, *arguments, ranks=1, **environment):
    message = halocline(*arguments, ranks=ranks, status=2, **environment).stderr
    assert message.count("halocline: error: ") == 1
    assert not Path("heat.out").exists()
    return message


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
        ("info heat.toml", "this is not an HDF5, netCDF-4"),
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
        file.create_dataset("u", data=np.ones((7, 9)), compression="lzf")
    arguments = ["run", "heat.toml", *sets("fields.u.initial={file = 'in.h5'}")]
    assert "filter 'lzf'" in refusal(halocline, *arguments, HDF5_PLUGIN_PATH=".")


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
