"""The scripts that collect timings and fit the cost model to them."""

import csv
import importlib
import subprocess
import sys

import pytest
from conftest import ROOT


@pytest.fixture
def cost_fit(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("cost_fit")


def some_samples(cost_fit, device, backend):
    timings = cost_fit.read_timings(ROOT / f"bench/costs/{device}.csv")
    return [cost_fit.count_work(timing, backend) for timing in timings[:: len(timings) // 15]]


@pytest.mark.parametrize(("device", "backend"), [("h100", "cuda"), ("cpu", "cpu")])
def test_the_fit_has_the_planners_formula_and_finds_a_changed_price(cost_fit, device, backend):
    samples = some_samples(cost_fit, device, backend)
    prices, roles = (samples[0].counted[key] for key in ("prices", "roles"))
    for sample in samples:
        assert sample.counted["depth"] == sample.timing.depth
        for run in sample.counted["passes"]:
            assert cost_fit.nanoseconds(run["work"], roles, prices) == pytest.approx(run["nanoseconds"])

    # A device that is half as fast in every way.
    slower = []
    for sample in samples:
        rate = sample.counted["cells"] / sample.modelled(prices) / 2
        slower.append(cost_fit.Sample(cost_fit.Timing("", 1, 1, 1, "", rate), sample.counted))
    fitted = cost_fit.fit(slower * 10, prices)
    assert cost_fit.log_errors(slower, fitted) == pytest.approx([0] * len(slower), abs=0.05)


def script(name, *words):
    return subprocess.check_output([sys.executable, "-B", ROOT / "bench" / name, *words], text=True)


def test_only_the_named_case_is_timed():
    table = script("cost_timings.py", "--backend", "cpu", "--trials", "1", "small2d")
    assert [row["case"] for row in csv.DictReader(table.splitlines())] == ["small2d"]


def test_timings_are_collected_as_the_fit_reads_them(tmp_path):
    table = script("cost_timings.py", "--backend", "cpu", "--shrink", "4", "--trials", "3", "small-2d")
    rows = list(csv.DictReader(table.splitlines()))
    assert len(rows) == 4 and all(float(row["gcells_per_second"]) > 0 for row in rows)
    (tmp_path / "own.csv").write_text(table)
    assert "over 4 timings" in script("cost_fit.py", tmp_path / "own.csv", "--backend", "cpu")
