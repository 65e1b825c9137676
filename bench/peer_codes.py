"""The standard cases as JAX, PyTorch, CuPy and Devito run them, for peers.py.

Each takes a stencil and its fields with a halo of zeros, and returns a function that takes some steps and one
that fetches u.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Runner = tuple[Callable[[int], None], Callable[[], Any]]


@dataclass(frozen=True)
class Stencil:
    """u = sum of taps, or, for a wave, u = 2 u - u[t-1] + m * that sum. Offsets are in array order."""

    taps: dict[tuple[int, ...], float]
    is_wave: bool = False

    @property
    def reach(self) -> int:
        return max(max(offset) for offset in self.taps)

    @property
    def centre(self) -> tuple[int, ...]:
        return (0,) * len(next(iter(self.taps)))

    def update(self, at: Callable[[tuple[int, ...]], Any], previous: Any, m: Any) -> Any:
        total: Any = 0
        for weight in dict.fromkeys(self.taps.values()):
            total += weight * sum(at(offset) for offset, other in self.taps.items() if other == weight)
        return 2 * at(self.centre) - previous + m * total if self.is_wave else total

    def view(self, array: Any, offset: tuple[int, ...] | None = None) -> Any:
        reach, offset = self.reach, offset or self.centre
        return array[tuple(slice(reach + d, n - reach + d) for d, n in zip(offset, array.shape, strict=True))]

    def on_arrays(self, u: Any, previous: Any, m: Any) -> Any:
        return self.update(lambda offset: self.view(u, offset), self.view(previous), self.view(m))


def jax_runner(stencil: Stencil, u: Any, m: Any) -> Runner:
    import jax

    jax.config.update("jax_enable_x64", True)

    def step(u: Any, previous: Any, m: Any) -> Any:
        return jax.numpy.pad(stencil.on_arrays(u, previous, m), stencil.reach)

    def two_steps(state: Any, m: Any) -> Any:
        middle = step(state[0], state[1], m)
        return step(middle, state[0], m), middle if stencil.is_wave else state[1]

    loop = jax.jit(lambda state, m, pairs: jax.lax.fori_loop(0, pairs, lambda _, s: two_steps(s, m), state))
    state, m = [jax.device_put((u, u))], jax.device_put(m)

    def advance(steps: int) -> None:
        state[0] = jax.block_until_ready(loop(state[0], m, steps // 2))

    return advance, lambda: stencil.view(jax.device_get(state[0][0]))


def torch_runner(stencil: Stencil, u: Any, m: Any) -> Runner:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    u, previous, m = (torch.tensor(array, device=device) for array in (u, u, m))
    state = [u, previous]
    margins = (stencil.reach,) * 2 * u.ndim
    step = torch.compile(
        lambda u, previous: torch.nn.functional.pad(stencil.on_arrays(u, previous, m), margins)
    )

    def advance(steps: int) -> None:
        for _ in range(steps):
            state[:] = step(*state), state[0]
        state[0].flatten()[0].item()  # waits for the device

    return advance, lambda: stencil.view(state[0].cpu().numpy())


def cupy_runner(stencil: Stencil, u: Any, m: Any) -> Runner:
    import cupy

    state, m = [cupy.array(u), cupy.array(u)], cupy.array(m)

    def fused(out: Any, m: Any, *views: Any) -> None:
        out[...] = stencil.update(dict(zip(stencil.taps, views, strict=True)).__getitem__, out, m)

    step = cupy.fuse(fused)

    def advance(steps: int) -> None:
        for _ in range(steps):
            step(
                stencil.view(state[1]), stencil.view(m), *(stencil.view(state[0], at) for at in stencil.taps)
            )
            state.reverse()
        cupy.cuda.Device().synchronize()

    return advance, lambda: stencil.view(state[0].get())


def import_devito() -> Any:
    import devito

    devito.configuration["language"] = "openmp"
    devito.configuration["log-level"] = "ERROR"
    return devito


def tuned_blocks(operator: Any, **times: int) -> dict[str, int]:
    """The block sizes that Devito's tuner finds, as arguments for `operator.apply`."""
    tuned = operator.arguments(**times, autotune=("aggressive", "preemptive"))
    return {name: size for name, size in tuned.items() if name.endswith("_size") and "_blk" in name}


def devito_runner(stencil: Stencil, u: Any, m: Any) -> Runner:
    devito = import_devito()
    grid = devito.Grid(shape=stencil.view(u).shape, dtype=u.dtype.type)
    field = devito.TimeFunction(
        name="u", grid=grid, space_order=2 * stencil.reach, time_order=1 + stencil.is_wave
    )
    speed = devito.Function(name="m", grid=grid)
    field.data[:], speed.data[:] = stencil.view(u), stencil.view(m)

    def at(offset: tuple[int, ...]) -> Any:
        return field.subs(
            {axis: axis + d * axis.spacing for axis, d in zip(grid.dimensions, offset, strict=True)}
        )

    operator = devito.Operator(devito.Eq(field.forward, stencil.update(at, field.backward, speed)))
    time = [1]
    blocks = tuned_blocks(operator, time_m=1, time_M=20)

    def advance(steps: int) -> None:
        operator.apply(time_m=time[0], time_M=time[0] + steps - 1, **blocks)
        time[0] += steps

    return advance, lambda: field.data[time[0] % len(field.data)].view(type(u))


#: By the module that each needs.
RUNNERS = {"jax": jax_runner, "torch": torch_runner, "cupy": cupy_runner, "devito": devito_runner}
