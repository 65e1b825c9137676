"""Under mpirun, with mpi4py and without."""

import errno
import os
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM, quick_run, quick_solver, same_bits, script, stored


def test_ranks_and_groups_of_them_have_the_bits_of_one():
    script(
        """
        import halocline, numpy as np
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        start = np.random.default_rng(1).random((33, 40))

        def refusal(call, *arguments):
            try:
                call(*arguments)
            except halocline.InputError as error:
                return str(error)

        for name, comm in (("world", None), (f"group{world.rank % 2}", world.Split(world.rank % 2))):
            solver = halocline.Solver("ripples.toml", comm=comm, backend="reference")
            solver["u"] = start[solver.block]
            solver.advance(5)
            # Only the rank with this cell has a view.
            if all(part.start <= 16 < part.stop for part in solver.block):
                view = np.asarray(solver.view("u"))
                view[16 - solver.block[0].start, 16 - solver.block[1].start] = 9
            solver.advance(3)
            solver.parameters["damping"] = 0.9
            solver.advance(3)
            solver.write_snapshot(name + ".h5")
            np.save(f"{name}-{world.rank}", solver.probes()["line"])

        solver = halocline.Solver("drift.toml", {"grid.y": 2}, backend="reference", split={"y": 3})
        assert solver["u"].size == solver.view("u").to_numpy().size == (24 // 2, 24 // 2, 0)[world.rank]
        wrong = solver["u"] + (1j if world.rank == 1 else 0)
        assert "rank 1: the array for 'u' holds complex" in refusal(solver.__setitem__, "u", wrong)
        assert "different values" in refusal(solver.parameters.update, {"gain": world.rank})
        for own in ({"parameters.gain": world.rank}, {"tables.a": np.full(3, world.rank)}):
            assert "different cases" in refusal(halocline.Solver, "drift.toml", own)
        assert "MPI_COMM_NULL" in refusal(halocline.Solver, "drift.toml", None, MPI.COMM_NULL)

        def interrupt(progress):
            if world.rank == 1:
                raise KeyboardInterrupt
        solver.parameters["gain"] = 0
        try:
            solver.advance(10**12, progress=interrupt)
        except KeyboardInterrupt:
            assert len(set(world.allgather(solver.step))) == 1
        halocline.run("ripples.toml", "spread", set={"fields.u.initial": start}, backend="reference")
        MPI.Finalize()
        assert "MPI_Finalize" in refusal(solver.advance)
        """,
        ranks=3,
    )
    start = np.random.default_rng(1).random((33, 40))
    solver = quick_solver("ripples.toml")
    solver["u"] = start
    solver.advance(5)
    np.asarray(solver.view("u"))[16, 16] = 9
    solver.advance(3)
    solver.parameters["damping"] = 0.9
    solver.advance(3)
    for name in ("world", "group0", "group1"):
        assert same_bits(stored(name + ".h5", "u"), solver["u"])
    assert [same_bits(np.load(path), solver.probes()["line"]) for path in Path().glob("*.npy")] == [True] * 6
    quick_run("ripples.toml", set={"fields.u.initial": start})
    assert same_bits(stored("spread/final.h5", "u"), stored("ripples.out/final.h5", "u"))


@pytest.mark.parametrize(
    ("first", "failure", "status"),
    [
        ("sys", "1 / 0", 1),
        ("mpi4py.MPI", "1 / 0", 1),
        ("sys", "sys.exit(4)", 4),
        ("sys", "solver.advance()", 0),
    ],
)
def test_a_rank_that_fails_ends_the_job(first, failure, status):
    result = script(
        f"""
        import {first}, halocline
        solver = halocline.Solver("drift.toml", backend="reference", split={{"x": 2}})
        {failure} if solver.block[1].start > 0 else solver.advance()
        """,
        ranks=2,
        status=status,
    )
    assert ("ZeroDivisionError" in result.stderr) == (status == 1)


def test_copies_from_the_launcher_of_another_mpi_are_refused():
    result = script("import halocline; halocline.Solver('drift.toml')", status=1, MV2_COMM_WORLD_SIZE="4")
    assert "4 separate copies" in result.stderr


@pytest.mark.parametrize("first", ["halocline", "mpi4py.MPI"])
def test_a_write_that_fails_on_one_rank_is_an_error_on_all(first):
    disk = Path(PROGRAM).with_name("stand_in_disk.so")
    if not disk.exists():
        pytest.skip(f"this build has no {disk.name}")
    os.mkdir("out")
    result = script(
        f"""
        import {first}, halocline
        try:
            halocline.Solver("ripples.toml", backend="reference").write_snapshot("out/u.h5")
        except halocline.RunError as error:
            print(error)
        """,
        ranks=3,
        LD_PRELOAD=str(disk),
        STAND_IN_RECORDS=os.getcwd(),
        STAND_IN_DISK=os.path.abspath("out"),
        STAND_IN_FAULT="refused",
        STAND_IN_ERRNO=str(errno.ENOSPC),
        STAND_IN_VICTIM="1",
        STAND_IN_FIRST="0",
        STAND_IN_CALLS="1000",
    )
    assert result.stdout.count(os.strerror(errno.ENOSPC)) == 3 and not os.listdir("out")
