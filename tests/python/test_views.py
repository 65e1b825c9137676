"""A view is the field's own memory, on the host."""

import gc

import numpy as np
import pytest
from conftest import DRIFT, RIPPLES, drifted, quick_solver, same_bits

import halocline


@pytest.mark.parametrize("backend", ["reference", "cpu"])
def test_a_view_shows_the_field_after_any_number_of_steps_and_writes_count(backend):
    solver = halocline.Solver(DRIFT, backend=backend, depth=2)
    u, k = np.asarray(solver.view("u")), np.asarray(solver.view("k"))
    for steps in (1, 2, 3, 4, 1):
        u[0] += steps
        k[0] = 2.0**steps
        expected = drifted(u, k, steps=steps)
        assert solver.diagnostics()["total"] == u.sum()
        solver.advance(steps)
        assert np.array_equal(u, expected) and np.array_equal(solver["u"], expected)
    assert np.shares_memory(u, np.from_dlpack(solver.view("u")))


@pytest.mark.parametrize("names", [["u"], ["u[t-1]", "energy"], ["u", "u[t-1]", "c", "energy"]])
def test_writing_through_views_is_as_assigning(names):
    viewed, assigned = (halocline.Solver(RIPPLES, backend="cpu", depth=3) for _ in range(2))
    views = {name: np.asarray(viewed.view(name)) for name in names}
    for steps in (1, 1, 2, 7, 3):
        for name, view in views.items():
            view *= 0.75
            assigned[name] *= 0.75
        viewed.advance(steps)
        assigned.advance(steps)
        assert all(same_bits(view, assigned[name]) for name, view in views.items())
        assert all(same_bits(viewed[name], assigned[name]) for name in assigned)
    assert same_bits(viewed.probes()["line"], assigned.probes()["line"])


def test_a_write_counts_though_its_view_has_gone():
    solver = quick_solver(DRIFT)
    solver.advance()
    np.asarray(solver.view("k"))[0] = 8
    expected = drifted(solver["u"], solver["k"])
    solver.advance()
    assert np.array_equal(solver["u"], expected)


def test_a_solve_sees_a_coefficient_that_was_written_through_a_view():
    solvers = [quick_solver(DRIFT, {"model.update": "solve u: u - div_grad(k, u) = ix"}) for _ in range(2)]
    k = np.asarray(solvers[0].view("k"))
    for solver in solvers:
        solver.advance()
    k[2:4] = 1000
    solvers[1]["k"] = k
    for solver in solvers:
        solver.advance()
    assert same_bits(solvers[0]["u"], solvers[1]["u"])


def test_a_field_can_be_assigned_its_own_view():
    solver = quick_solver(DRIFT)
    before = solver["u"]
    solver["u"] = np.asarray(solver.view("u"))[::-1]
    solver["k"] = solver.view("u")
    assert np.array_equal(solver["k"], before[::-1])


def test_a_view_outlives_its_solver():
    # Memory of this size goes back to the system when it is freed.
    solver = quick_solver(DRIFT, {"grid.x": 1000, "grid.y": 300})
    expected, shared = solver["u"], np.from_dlpack(solver.view("u"))
    del solver
    gc.collect()
    assert np.array_equal(shared, expected)


@pytest.mark.parametrize("grid", [{"x": 9}, {"x": 9, "y": 5}, {"x": 9, "y": 5, "z": 3}])
def test_copies_are_packed_and_aligned(grid):
    case = {
        "precision": "f32",
        "grid": grid | {"boundary": "periodic"},
        "fields": {"u": {"initial": "random()"}},
        "model": {"update": "u = u + laplace(u)"},
    }
    solver = quick_solver(case)
    view = solver.view("u")
    assert (view.shape, view.dtype, view.device) == (solver.shape, np.float32, None)

    class Copying:
        __dlpack_device__ = view.__dlpack_device__

        def __dlpack__(self, **ignored):
            return view.__dlpack__(copy=True)

    for copy in (view.to_numpy(), np.from_dlpack(Copying())):
        assert same_bits(copy, solver["u"]) and not np.shares_memory(copy, np.asarray(view))
        assert copy.flags.c_contiguous and copy.ctypes.data % 256 == 0
    with pytest.raises(BufferError):
        view.__dlpack__(dl_device=(2, 0))


def test_a_field_with_a_region_has_no_view():
    solver = quick_solver(DRIFT, {"grid.boundary": "reflect", "fields.k.region": {"x": 2}})
    with pytest.raises(halocline.InputError, match="region"):
        solver.view("k")


def test_pytorch_shares_the_memory():
    torch = pytest.importorskip("torch")
    solver = quick_solver(DRIFT)
    u = torch.from_dlpack(solver.view("u"))
    u[0] = 5
    expected = drifted(u.numpy(), solver["k"])
    solver.advance()
    assert np.array_equal(u.numpy(), expected)
    for kind in (torch.bfloat16, torch.float32):
        solver["u"] = torch.arange(84.0, dtype=kind, requires_grad=True).reshape(12, 7).T
        assert np.array_equal(u.numpy(), np.arange(84).reshape(12, 7).T)


def test_jax_gets_an_array_that_never_changes():
    jnp = pytest.importorskip("jax.numpy")
    solver = quick_solver(DRIFT, {"precision": "f32"})
    before, array = solver["u"], jnp.from_dlpack(solver.view("u"))
    solver.advance(2)
    assert same_bits(np.asarray(array), before)
    solver["u"] = jnp.ones((7, 12), jnp.bfloat16)
    assert solver.diagnostics()["total"] == 84
