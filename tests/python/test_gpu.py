"""Views of a GPU's memory, with CuPy, PyTorch and JAX."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import DRIFT, RIPPLES, command, drifted, quick_solver, same_bits, stored

import halocline

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = pytest.mark.usefixtures("gpu")

CUBE = {
    "precision": "f32",
    "grid": {"x": 37, "y": 21, "z": 9, "boundary": "periodic"},
    "fields": {"u": {"initial": "random()"}},
    "model": {"update": "u = u + 0.125 * laplace(u)"},
}


def on_gpu(case, **options):
    return halocline.Solver(case, backend="cuda", **options)


def test_results_have_the_bits_of_the_command():
    command("run", "ripples.toml", "--backend", "reference")
    solver = on_gpu(RIPPLES, depth=2)
    solver.advance(60)
    assert solver.backend == "cuda" and same_bits(solver["u"], stored("ripples.out/final.h5", "u"))
    assert same_bits(solver.probes()["line"], stored("ripples.out/probes.h5", "line"))
    halocline.run(RIPPLES, backend="cuda", depth=2)
    assert same_bits(stored("case.out/final.h5", "u"), solver["u"])


def test_a_pytorch_view_changes_the_next_step():
    torch = pytest.importorskip("torch")
    solver = on_gpu(DRIFT)
    u, k = torch.from_dlpack(solver.view("u")), torch.from_dlpack(solver.view("k"))
    assert u.is_cuda and u.data_ptr() == torch.as_tensor(solver.view("u"), device="cuda").data_ptr()
    for steps in (1, 1, 2):
        u[0] += steps
        k[0] *= 2
        expected = drifted(u.cpu().numpy(), k.cpu().numpy(), steps=steps)
        solver.advance(steps)
        assert np.array_equal(u.cpu().numpy(), expected) and np.array_equal(solver["u"], expected)
    solver["u"] = torch.arange(84, device="cuda").reshape(12, 7).T
    assert np.array_equal(solver["u"], np.arange(84).reshape(12, 7).T)


def test_a_step_waits_for_a_write_that_is_queued_on_the_callers_stream():
    torch = pytest.importorskip("torch")
    solver = on_gpu(DRIFT)
    solver.advance()
    k = solver["k"]
    with torch.cuda.stream(torch.cuda.Stream()):
        u = torch.from_dlpack(solver.view("u"))
        for value in (3.0, 5.0):
            torch.cuda._sleep(10**8)
            u.fill_(value)
            solver.advance()
            assert np.array_equal(u.cpu().numpy(), drifted(np.full((7, 12), value), k))
        torch.cuda._sleep(10**8)
        u.fill_(2.0)
        del u
        assert solver.diagnostics()["total"] == 2 * 84


@pytest.mark.parametrize("transport", ["auto", "nccl"])
def test_cupy_views_hold_through_deep_passes_graphs_and_new_parameters(transport):
    cupy = pytest.importorskip("cupy")
    rare_samples = {"probes": {"line": {"value": "u", "at": {"x": 3, "y": 3}, "every": 100}}}
    viewed = on_gpu(RIPPLES, set=rare_samples, depth=2, transport=transport)
    assigned = quick_solver(RIPPLES, rare_samples)
    with cupy.cuda.Stream(non_blocking=True):
        views = {name: cupy.from_dlpack(viewed.view(name)) for name in ("u", "u[t-1]", "c")}
    for turn, steps in enumerate((1, 200, 200, 201, 200, 2)):
        for name, view in views.items():
            view *= 0.75
            assigned[name] *= 0.75
        for solver in (viewed, assigned):
            if turn == 4:
                solver.parameters["damping"] = 0.9
            solver.advance(steps)
        assert all(same_bits(view.get(), assigned[name]) for name, view in views.items())
    assert same_bits(viewed.probes()["line"], assigned.probes()["line"])


def test_a_new_parameter_compiles_nothing(monkeypatch):
    monkeypatch.setenv("HALOCLINE_CACHE", os.path.abspath("cache"))
    solver = on_gpu(DRIFT, set={"fields.k.initial": "4 * gain"}, depth=1)
    solver.advance()
    kernels, before = sorted(Path("cache").iterdir()), solver["u"]
    solver.parameters["gain"] = 2
    solver.advance()
    assert np.array_equal(solver["u"], drifted(before, np.full((7, 12), 8), gain=2))
    assert kernels and sorted(Path("cache").iterdir()) == kernels


def test_a_view_outlives_its_solver_and_can_be_copied():
    cupy = pytest.importorskip("cupy")
    solver = on_gpu(CUBE)
    expected = quick_solver(CUBE)["u"][::-1]
    solver["u"] = cupy.asarray(solver.view("u"))[::-1]
    view = solver.view("u")
    del solver
    gc.collect()
    assert same_bits(cupy.from_dlpack(view).get(), expected) and same_bits(view.to_numpy(), expected)
    with pytest.raises(TypeError, match="to_numpy"):
        np.asarray(view)


def test_jax_gets_the_field_on_the_gpu():
    jnp = pytest.importorskip("jax.numpy")
    solver = on_gpu(CUBE)
    before, array = solver["u"], jnp.from_dlpack(solver.view("u"))
    solver.advance()
    assert array.devices().pop().platform == "gpu" and same_bits(np.asarray(array), before)
    solver["u"] = array
    assert same_bits(solver["u"], before)


def test_threads_step_their_own_solvers_with_views_open():
    def work(_):
        solver = on_gpu(CUBE)
        view = solver.view("u")
        for _ in range(20):
            solver.advance(30)
        return view.to_numpy()

    alone = work(0)
    with ThreadPoolExecutor(3) as pool:
        assert all(same_bits(result, alone) for result in pool.map(work, range(3)))
