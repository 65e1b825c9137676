"""The package as a part of a process: signals, threads, forks, other libraries, and the end."""

import json
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import RIPPLES, quick_run, quick_solver, same_bits, script, script_words, stored


def test_importing_starts_no_mpi_and_solvers_may_live_to_the_end():
    result = script("""
        import os, subprocess, sys, threading
        import halocline
        assert not halocline._core.has_mpi_started() and "xarray" not in sys.modules
        solver = halocline.Solver("drift.toml", {"parameters.gain": 0}, backend="reference")
        view = solver.view("u")
        # These would keep an mpirun that is started from here from finding its ranks.
        assert not subprocess.getoutput("env | grep -e OMPI_MCA_btl -e OMPI_MCA_ess -e PMIX_")
        from mpi4py import MPI
        assert MPI.COMM_WORLD.size == 1
        stepping = threading.Event()
        progress = lambda progress: stepping.set()
        threading.Thread(target=lambda: solver.advance(10**12, progress=progress), daemon=True).start()
        stepping.wait()
    """)
    assert result.stderr == ""


def test_hdf5_lives_beside_those_of_h5py_and_netcdf4():
    body = """
        with netCDF4.Dataset("in.nc", "w") as file:
            file.createDimension("y", 7), file.createDimension("x", 12)
            file.createVariable("u", "f8", ("y", "x"))[:] = 3
        with h5py.File("other.h5", "w") as other:
            start = {"fields.u.initial": {"file": "in.nc"}, "fields.k.initial": 1}
            halocline.run("drift.toml", "d" * 250, set=start, backend="reference", overwrite=True)
            other["u"] = netCDF4.Dataset("d" * 250 + "/final.h5")["u"][:]
            assert other["u"][0, 0] == 3 * 2.0**-8
    """
    for modules in ("mpi4py.MPI, h5py, netCDF4, halocline", "halocline, netCDF4, h5py"):
        script(f"\n        import {modules}" + body)


def interrupted(text, number):
    """The script prints a line when it is stepping."""
    with subprocess.Popen(
        script_words(text), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        run.stdout.readline()
        run.send_signal(number)
        try:
            return run.communicate(timeout=100)[1], run.returncode
        finally:
            run.kill()


def test_ctrl_c_stops_advance_after_a_whole_step():
    assert interrupted(
        """
        import signal, threading
        import halocline, numpy as np
        signal.signal(signal.SIGINT, signal.default_int_handler)
        solver, unbroken = (halocline.Solver("ripples.toml", backend="reference") for _ in range(2))
        view = np.asarray(solver.view("energy"))
        # This thread can speak only if stepping lets it.
        threading.Timer(0.2, lambda: print(flush=True)).start()
        try:
            solver.advance(10**12)
        except KeyboardInterrupt:
            unbroken.advance(solver.step)
        assert np.array_equal(view, unbroken["energy"])
        """,
        signal.SIGINT,
    ) == ("", 0)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 9), (signal.SIGTERM, 75), (signal.SIGUSR1, 75)]
)
def test_a_signal_stops_run_with_a_checkpoint(number, status):
    errors, found = interrupted(
        """
        import signal, sys
        import halocline
        signal.signal(signal.SIGINT, signal.default_int_handler)
        handlers = lambda: [signal.getsignal(number) for number in signal.Signals]
        before = handlers()
        endless = {"time.steps": 10**9, "output.snapshot_every": 10**9}
        try:
            speak = lambda progress: print(flush=True)
            halocline.run("ripples.toml", set=endless, backend="reference", progress=speak)
        except KeyboardInterrupt:
            sys.exit(9)
        finally:
            assert handlers() == before
        """,
        number,
    )
    assert found == status, errors
    end = {"time.steps": json.loads(Path("ripples.out/run.json").read_text())["steps"] + 3}
    assert list(Path("ripples.out").glob("checkpoint_*.h5"))
    quick_run("ripples.toml", set=end, resume=True)
    solver = quick_solver("ripples.toml")
    solver.advance(end["time.steps"])
    assert same_bits(stored("ripples.out/final.h5", "u"), solver["u"])


def test_threads_may_share_a_solver_or_have_their_own():
    shared, alone = quick_solver(RIPPLES), quick_solver(RIPPLES)
    alone.advance(60)

    def work(number):
        for _ in range(5):
            shared.advance(3)
            shared.diagnostics()
        own = quick_solver(RIPPLES)
        own.advance(60)
        return own["u"], stored(Path(quick_run(RIPPLES, str(number)), "final.h5"), "u")

    with ThreadPoolExecutor(4) as pool:
        results = [array for pair in pool.map(work, range(4)) for array in pair]
    assert all(same_bits(array, alone["u"]) for array in [shared["u"], *results])


def test_forked_workers_step_after_their_parent_has():
    script("""
        import multiprocessing
        import halocline
        def total(gain):
            changes = {"parameters.gain": gain, "grid.y": 700}
            solver = halocline.Solver("drift.toml", changes, backend="reference", threads=2)
            solver.advance(3)
            return solver.diagnostics()["total"]
        first = total(1)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(total, [1, 2]) == [first, 8 * first]
        assert total(1) == first
    """)
