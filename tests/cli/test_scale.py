"""Studies, their reports, and projections."""

import json
import os
import re
import shutil
import signal
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import ROOT, command, report, sets, write_program
from launching import MPIEXEC
from waiting import wait_for


def summary(directory, name="scaling.json"):
    return json.loads((Path(directory) / name).read_text())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href") and value != "data:,"]

    def handle_data(self, data):
        self.text += data


def check_study(directory, kind):
    result = summary(directory)
    assert [(point["ranks"], len(point["samples"])) for point in result["points"]] == [(1, 2), (2, 2)]
    assert result["checksums_agree"] is (True if kind == "strong" else None)
    runs = [summary(Path(directory, "runs"), f"ranks{ranks}_1.json") for ranks in (1, 2)]
    assert [run["grid"] for run in runs] == [{"x": 9, "y": 7}, {"x": 9, "y": 7 if kind == "strong" else 14}]
    assert all((run["threads"], run["steps"], run["dt"]) == (1, 25, 0.1) for run in runs)
    assert Page(Path(directory, "report.html")).tags.count("svg") == 4


@pytest.mark.parametrize("kind", ["strong", "weak"])
def test_a_study_under_mpirun(halocline, kind):
    shown = halocline("scale", "heat.toml", f"--{kind}", "--ranks", "2,1", "--repeats", 2).stdout
    check_study(f"heat.{kind}", kind)
    assert "too few points" in shown and "efficiency" in shown
    assert shown.index("repeat 1 of 2, 2 ranks") < shown.index("repeat 2 of 2, 1 rank")
    halocline("scale", "report", f"heat.{kind}", "-o", "again")
    assert summary("again") == summary(f"heat.{kind}")


@pytest.mark.parametrize("kind", ["strong", "weak"])
def test_a_study_under_slurm(halocline, slurm, kind):
    job = slurm.submit("--ntasks=2", ROOT / "jobs" / f"{kind}.sbatch", "heat.toml", "--repeats", 2)
    assert slurm.outcome(job) == ["COMPLETED"], Path(f"slurm-{job}.out").read_text()
    check_study(f"heat.{kind}", kind)
    assert summary(f"heat.{kind}")["facts"]["launcher"] == "srun"


def test_a_weak_study_keeps_the_spacing(halocline):
    spacing = sets(
        "grid.y={cells=99, range=[0, 3]}", "fields.u.initial=1 / (abs(dx - 1 / 9) + abs(dy - 3 / 99) == 0)"
    )
    halocline("scale", "heat.toml", "--weak", "--ranks", 2, "--repeats", 1, *spacing)
    assert summary("heat.weak/runs", "ranks2_1.json")["grid"] == {"x": 18, "y": 99}
    np.save("u.npy", np.ones((7, 9)))
    from_file = sets("fields.u.initial={file='u.npy'}")
    assert (
        "cannot grow for 2 ranks"
        in halocline("scale", "heat.toml", "--weak", "--ranks", "1,2", *from_file, status=2).stderr
    )


def test_an_interrupted_study_goes_on_and_shows_what_failed_or_shared(halocline):
    crowd = os.cpu_count() + 1
    refusal = '[ "$2" != 2 ] || { echo "no such host"; exit 9; }'
    mpirun = Path(Path(MPIEXEC).name if MPIEXEC.endswith(".mpich") else "mpirun")
    write_program(mpirun, f'{refusal}\nexec {shutil.which(mpirun)} "$@"')
    path = f"{Path.cwd()}:{os.environ['PATH']}"
    arguments = [
        "scale",
        "heat.toml",
        "--strong",
        "--ranks",
        f"1,2,{crowd}",
        "--repeats",
        2,
        "--backend",
        "cpu",
    ]
    first = Path("heat.strong/runs/ranks1_1.json")
    with subprocess.Popen(command(arguments), env=os.environ | {"PATH": path}) as study:
        wait_for(first.exists)
        study.send_signal(signal.SIGTERM)
    before = first.read_bytes()
    assert study.returncode == 75 and not Path("heat.strong/report.html").exists()
    assert "2 ranks failed: exit status 9: no such host" in halocline(*arguments, status=1, PATH=path).stdout
    assert first.read_bytes() == before
    assert [point["status"] for point in summary("heat.strong")["points"]] == ["ok", "failed", "shared"]
    halocline("scale", "report", "heat.strong/scaling.csv", "--strong", "-o", "again")
    assert [point["status"] for point in summary("again")["points"]] == ["ok", "failed", "shared"]
    assert "another study" in halocline(*arguments, *sets("time.steps=9"), status=2).stderr


def test_a_report_on_any_timings_keeps_names_as_text(halocline):
    title = "<script>alert('Zürich & \"co\"')</script>"
    rows = "".join(
        f"{ranks};{100 * (0.1 + 0.9 / ranks)}\r\n".replace(".", ",") for ranks in (2, 4, 8, 16, 16)
    )
    Path("scaling.csv").write_bytes(f"{title}\r\n\r\nRanks;Seconds\r\n{rows}".encode("cp1252"))
    before = Path("scaling.csv").read_bytes()
    assert "--strong or --weak" in halocline("scale", "report", "scaling.csv", status=2).stderr
    halocline("scale", "report", "scaling.csv", "--strong", "-o", ".")
    assert Path("scaling.csv").read_bytes() == before
    assert summary(".")["amdahl"]["serial_fraction"] == pytest.approx(0.1)
    assert summary(".")["amdahl"]["ceiling"] == pytest.approx(10)
    page = Page("report.html")
    assert title in page.text and "script" not in page.tags and not page.links
    for name in ("speedup", "efficiency", "time"):
        assert ElementTree.parse(f"{name}.svg").getroot().tag.endswith("svg")


def test_phases_add_up_to_the_run(halocline):
    halocline(
        "run",
        "ripples.toml",
        *sets("grid.x=600", "model.update=u = u + c * laplace(u) - mean(u)"),
        "--split",
        "x=2",
        ranks=2,
    )
    facts = report("ripples.out")
    assert all(
        0 < phase["least"] <= phase["mean"] <= phase["most"]
        for name, phase in facts["phases"].items()
        if name not in ("rim", "pack", "wait")
    )
    assert all(0 <= phase["least"] <= phase["mean"] <= phase["most"] for phase in facts["phases"].values())
    # A CPU sends from its arrays, and never overlaps.
    if facts["backend"] == "cpu":
        assert facts["phases"]["rim"]["most"] == facts["phases"]["pack"]["most"] == 0
    spent = {bound: sum(phase[bound] for phase in facts["phases"].values()) for bound in ("least", "most")}
    assert spent["least"] - 1e-9 <= facts["seconds"]["total"] <= spent["most"] + 1e-9


def test_a_projection_follows_from_the_halo_plan_and_is_labelled(halocline):
    grid = sets("grid={x=4096, y=4096, boundary='periodic'}", "time.steps=1000")
    given = ["--backend", "cuda", "--rate", 1e9, "--latency", "10us", "--bandwidth", "8Gb/s", "--depth", 1]
    shown = halocline(
        "scale",
        "predict",
        "heat.toml",
        *grid,
        *given,
        "--split",
        "x=1",
        "--ranks",
        "1,4,4096",
        CUDA_VISIBLE_DEVICES="",
    ).stdout
    points = summary("heat.strong", "projection.json")["points"]
    # A row from each of two neighbours, packed and unpacked. In a large job one of those is on another node.
    row = 4096 * 8 / 1e9
    expected = [1000 * (10e-6 + rows * row + 2 * 3e-6) for rows in (2, 1)]
    assert [point["projected_seconds"] for point in points[1:]] == pytest.approx(expected, rel=0.01)
    assert "projection" in shown and "not a measurement" in Page("heat.strong/projection.html").text
    assert "stroke-dasharray" in Path("heat.strong/projected-time.svg").read_text()

    Path("timings.csv").write_text("ranks,seconds\n1,2\n2,1\n")
    shown = halocline(
        "scale", "predict", "ripples.toml", "--ranks", "1,2,64", "--measured", "timings.csv", ranks=2
    ).stdout
    assert "measured here through mpi" in shown and "largest error" in shown


def test_a_projection_counts_nodes_and_their_hours_on_a_card_that_is_not_here(halocline):
    grid = sets("grid={x=2048, y=2048, z=2048, boundary='periodic'}", "fields.u.initial=0", "time.steps=1000")
    case = ["heat.toml", *grid, *sets("diagnostics={}", "time.dt=0.1", "output={snapshot_every=250}")]

    def project(*flags):
        shown = halocline("scale", "predict", *case, "--ranks", "1,4,16", "--depth", 1, *flags).stdout
        return " ".join(shown.split()), summary("heat.strong", "projection.json")["points"]

    shown, (one, four, sixteen) = project("--device", "a100", "--gpus-per-node", 4)
    assert "an A100 with 80 GB at 2.04 TB/s is assumed" in shown and "320.0 GiB in 5 snapshots" in shown
    assert one["projected_seconds"] is None and (four["nodes"], sixteen["nodes"]) == (1, 4)
    assert sixteen["node_hours"] == pytest.approx(4 * sixteen["projected_seconds"] / 3600)
    assert sixteen["output_bytes"] == 5 * 8 * 2048**3
    # At depth 1 each cell is read and written once, at a little under the card's published rate.
    assert four["projected_seconds"] == pytest.approx(1000 * 16 * 2048**3 / 4 / 2.039e12, rel=0.35)

    # The link between nodes does not slow a job that fits in one.
    _, slow = project("--device", "A100", "--gpus-per-node", 4, "--bandwidth", "10MB/s")
    assert slow[1] == four and slow[2]["projected_seconds"] > 10 * sixteen["projected_seconds"]

    plan = halocline("check", *case, "--ranks=16", "--device=H200", "--gpus-per-node=8", "--depth=1").stdout
    assert "an H200 with 141 GB" in plan and "320.0 GiB in 5 snapshots" in plan and "2 of 8 ranks" in plan
    assert "for the cuda" in halocline("check", *case, "--device=H200", "--backend=cpu", status=2).stderr


def test_the_storage_that_check_gives_is_what_a_run_takes(halocline):
    case = ["ripples.toml", *sets("grid.x=400", "grid.y=300", "time.steps=25", "output.snapshot_every=10")]
    case += sets("output.precision='f32'", "output.checkpoint_every=13")
    said = float(re.search(r"storage +([\d.]+) MiB", halocline("check", *case).stdout)[1])
    halocline("run", *case)
    files = {path.stat().st_ino: path.stat().st_size for path in Path("ripples.out").iterdir()}
    assert sum(files.values()) / 2**20 == pytest.approx(said, rel=0.05)


def test_a_report_reads_what_sacct_prints(halocline):
    rows = [(f"{40 + k}", nodes, f"00:{48 // nodes + 2:02}:00") for k, nodes in enumerate((1, 2, 4, 8))]
    Path("jobs.txt").write_text(
        "JobID          NNodes    Elapsed      State \n------------ -------- ---------- ---------- \n"
        + "".join(
            f"{job + step:12} {1 if step else nodes:8} {time:>10}  COMPLETED \n"
            for job, nodes, time in rows
            for step in ("", ".batch")
        )
    )
    shown = halocline("scale", "report", "jobs.txt", "--strong").stdout
    assert summary("jobs.strong")["amdahl"]["serial_fraction"] == pytest.approx(2 / 50)
    assert "On 8 nodes" in shown and "rank" not in shown + Page("jobs.strong/report.html").text
    halocline("scale", "report", "jobs.strong", "-o", "again")
    assert summary("again")["unit"] == "node"
