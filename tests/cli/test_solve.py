"""`solve` against SciPy's sparse direct solver, on matrices made here from the manual's rules."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import report, sets
from scipy import sparse
from scipy.sparse.linalg import spsolve

SEEDS = range(400 if os.environ.get("HALOCLINE_TEST_FULL") else 40)
RULES = {
    "dirichlet": "{ dirichlet = 0.7 }",
    "neumann": "{ neumann = 0.2 }",
    "robin": "{ robin = { a = 2, b = 0.5, c = 1 } }",
    "constant": "{ constant = 0.3 }",
    **{name: f'"{name}"' for name in ("reflect", "mirror", "nearest", "fixed", "periodic")},
}


@dataclass
class Axis:
    size: int
    spacing: float
    points: bool
    rules: tuple[str, str]

    def read(self, index, rules=None):
        """The value at an index as (cell, factor, addend)."""
        if 0 <= index < self.size:
            return index, 1, 0
        rule = (rules or self.rules)[index > 0]
        edge = self.size - 1 if index > 0 else 0
        if rule in ("periodic", "constant", "nearest", "fixed"):
            return {"periodic": (index % self.size, 1, 0), "constant": (edge, 0, 0.3)}.get(rule, (edge, 1, 0))
        about_face = rule == "reflect" or (rule != "mirror" and not self.points)
        image = 2 * edge - index + about_face * (1 if index > 0 else -1)
        h = abs(image - index) * self.spacing
        slope = 0.5 / h
        return image, *{
            "dirichlet": (-1, 1.4),
            "neumann": (1, 0.2 * h),
            "robin": ((slope - 1) / (slope + 1), 1 / (slope + 1)),
        }.get(rule, (1, 0))

    def is_pinned(self, high):
        return self.rules[high] == "fixed" or (self.points and self.rules[high] == "dirichlet")


class Grid:
    """Operators are on the cells in C order, and then one more entry that is 1."""

    def __init__(self, axes):
        self.axes, self.shape = axes, [axis.size for axis in axes[::-1]]
        self.cells = int(np.prod(self.shape))
        self.indices = np.indices(self.shape).reshape(len(axes), -1)[::-1]
        self.same = sparse.eye(self.cells, self.cells + 1, format="csr")

    def shift(self, number, by, rules=None):
        axis, moved = self.axes[number], self.indices.copy()
        reads = np.array([axis.read(index + by, rules) for index in range(axis.size)])[self.indices[number]]
        moved[number] = reads[:, 0]
        columns = [*np.ravel_multi_index(moved[::-1], self.shape), *[self.cells] * self.cells]
        return sparse.csr_matrix(
            (reads[:, 1:].T.ravel(), (np.tile(np.arange(self.cells), 2), columns)), self.same.shape
        )

    def laplace(self, weights=(-2, 1)):
        return sum(
            weights[abs(by)] * self.shift(number, by) / axis.spacing**2
            for number, axis in enumerate(self.axes)
            for by in range(1 - len(weights), len(weights))
        )

    def div_grad(self, k):
        total = 0
        for number, axis in enumerate(self.axes):
            for by in (-1, 1):
                rules = (
                    axis.rules if "periodic" in axis.rules else ("mirror" if axis.points else "reflect",) * 2
                )
                other = self.shift(number, by, rules) @ np.append(k, 1)
                face = 2 * k * other / np.where(k + other > 0, k + other, 1) / axis.spacing**2
                total = total + sparse.diags(face) @ (self.shift(number, by) - self.same)
        return total

    def solve(self, operator, right, start):
        kept, start = start, start.copy()
        pinned = np.zeros(self.cells, bool)
        for number, axis in enumerate(self.axes):
            for high in (0, 1):
                layer = self.indices[number] == high * (axis.size - 1)
                if axis.is_pinned(high):
                    pinned |= layer
                    start[layer] = 0.7 if axis.rules[high] == "dirichlet" else kept[layer]
        matrix, free = operator.tocsc()[:, :-1].tocsr(), ~pinned
        right = right - operator @ np.append(np.where(pinned, start, 0), 1)
        if pinned.any() or abs(matrix.sum(axis=1)).max() > 1e-9:
            start[free] = spsolve(matrix[free][:, free].tocsc(), right[free])
            return start
        # With a border of ones, the right side loses a constant and the solution has a mean of 0.
        ones = np.ones((self.cells, 1))
        return spsolve(sparse.bmat([[matrix, ones], [ones.T, None]], "csc"), np.append(right, 0))[:-1]

    def text(self):
        lines, rules, of_k = ["[grid]"], [], []
        for name, axis in zip("xyz", self.axes, strict=False):
            kind = "points" if axis.points else "cells"
            lines += [f"{name} = {{ {kind} = {axis.size}, spacing = {axis.spacing} }}"]
            rules += [f"{name}_min = {RULES[axis.rules[0]]}", f"{name}_max = {RULES[axis.rules[1]]}"]
            image = "mirror" if axis.points else "reflect"
            of_k += [f"{name} = '{'periodic' if 'periodic' in axis.rules else image}'"]
        return "\n".join(
            [
                *lines,
                f"boundary = {{ {', '.join(rules)} }}",
                f"[fields.k]\nboundary = {{ {', '.join(of_k)} }}",
            ]
        )


def random_grid(dice, is_closed):
    dims, axes = dice.integers(1, 4), []
    kinds = ["neumann", "reflect", "mirror"] if is_closed else [rule for rule in RULES if rule != "periodic"]
    for _ in range(dims):
        rules = ("periodic",) * 2 if dice.random() < 0.25 else tuple(dice.choice(kinds, 2))
        size = dice.integers(3, [300, 45, 14][dims - 1])
        axes.append(Axis(size, dice.choice([1, 1, 0.6, 25]), dice.random() < 0.4, rules))
    return Grid(axes)


def diagnostics(directory="out"):
    rows = list(csv.DictReader(Path(directory, "diagnostics.csv").read_text().splitlines()))
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


def final(name="u"):
    with h5py.File("out/final.h5") as file:
        return file[name][...]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_equations_agree_with_scipy(halocline, seed):
    dice = np.random.default_rng(seed)
    grid = random_grid(dice, seed % 8 < 2 and dice.random() < 0.5)
    f, start = dice.random(grid.cells) - 0.3, dice.random(grid.cells)
    k = 10 ** dice.uniform(-1, 1, grid.cells)
    holes = k * (dice.random(grid.cells) < 0.7)
    dx = grid.axes[0].spacing
    upwind = (grid.same - grid.shift(0, -1)) / dx
    central = (grid.shift(0, 1) - grid.shift(0, -1)) / (2 * dx)
    fourth_order = grid.laplace((-5 / 2, 4 / 3, -1 / 12))
    equation, operator, k = [
        ("laplace(u)", grid.laplace(), k),
        ("div_grad(k, u)", grid.div_grad(k), k),
        ("u - 40 * div_grad(k, u)", grid.same - 40 * grid.div_grad(holes), holes),
        ("k * u / 50 - laplace(u)", sparse.diags(k / 50) @ grid.same - grid.laplace(), k),
        ("u - 9 * k * laplace(u)", grid.same - sparse.diags(9 * k) @ grid.laplace(), k),
        (
            "u / 5 + upwind(k, u, x) - laplace(u)",
            grid.same / 5 + sparse.diags(k) @ upwind - grid.laplace(),
            k,
        ),
        ("u / 9 + diff(u, x) / 20 - laplace(u)", grid.same / 9 + central / 20 - grid.laplace(), k),
        ("u / 9 - laplace(u)", grid.same / 9 - fourth_order, k),
    ][seed % 8]
    with h5py.File("in.h5", "w") as file:
        for name, values in {"f": f, "k": k, "u": start}.items():
            file[name] = values.reshape(grid.shape)
    files = [f"fields.{name}.initial={{ file = 'in.h5', dataset = '{name}' }}" for name in "fku"]
    model = f"[model]\norder = {4 if seed % 8 == 7 else 2}\nupdate = 'solve u: {equation} = f'"
    Path("case.toml").write_text(f"{grid.text()}\n{model}\n[fields.u.solver]\ntolerance = 1e-12")
    halocline("run", "case.toml", "-o", "out", "--backend", "reference", *sets(*files))
    expected = grid.solve(operator, f, start)
    np.testing.assert_allclose(final().ravel(), expected, atol=1e-7 * abs(expected).max())


BOX = """
parameters.n = 32
grid = { x = "n", y = "n", z = "n", boundary = { neumann = 0 } }
fields.k.initial = 1
fields.f.initial = 0
fields.u.boundary = { z_min = { dirichlet = 1 }, z_max = { dirichlet = 0 } }
model.update = "solve u: div_grad(k, u) = f"
diagnostics = { work = "iterations(u)", left = "residual(u)", true = "sqrt(sum((div_grad(k, u) - f)^2))" }
"""


@pytest.fixture
def box(halocline):
    Path("box.toml").write_text(BOX)

    def run(*overrides, **options):
        return halocline(
            "run",
            "box.toml",
            "-o",
            "out",
            "--overwrite",
            "--backend",
            "reference",
            *sets(*overrides),
            **options,
        )

    return run


@pytest.mark.parametrize(
    ("most", "overrides"),
    [
        (10, ["fields.f.initial=random()"]),
        (11, ["grid.x=61", "grid.y=37", "grid.z=53", "fields.f.initial=random()"]),
        (13, ["grid.z={ cells = 'n', spacing = 0.04 }", "fields.f.initial=random()"]),
        (13, ["grid.x={ cells = 'n', spacing = 0.04 }", "fields.f.initial=random()"]),
        (25, ["fields.k.initial=where((x - 15)^2 + (y - 17)^2 + (z - 14)^2 < 80, 1e6, 1)"]),
        (25, ["fields.k.initial=where(iz % 11 == 5, 1e-6, 1)"]),
        (40, ["fields.k.initial=random() < 0.6"]),
    ],
)
def test_real_grids_take_few_iterations_and_the_residual_is_the_true_one(box, most, overrides):
    box(*overrides)
    found = diagnostics()
    assert 0 < found["work"][-1] <= most and found["left"][-1] <= 1e-8
    assert found["true"][-1] / found["true"][0] == pytest.approx(found["left"][-1], rel=0.05)


MIXTURE = ["fields.k.initial=where(random() < 0.25, 1e6, 1)", "fields.f.initial=random()"]


@pytest.mark.parametrize("rule", ["dirichlet", "periodic"])
@pytest.mark.parametrize("sizes", [(701,), (83, 71), (19, 23, 17)])
@pytest.mark.parametrize("drift", [0, 0.5])
def test_many_good_conductors_in_a_poor_one_agree_with_scipy(halocline, sizes, rule, drift):
    dice = np.random.default_rng(1)
    grid = Grid([Axis(size, 1, False, (rule, rule)) for size in sizes])
    f, k = dice.random(grid.cells), np.where(dice.random(grid.cells) < 0.7 / len(sizes), 1e6, 1)
    with h5py.File("in.h5", "w") as file:
        file["f"], file["k"] = f.reshape(grid.shape), k.reshape(grid.shape)
    files = [f"fields.{name}.initial={{ file = 'in.h5', dataset = '{name}' }}" for name in "fk"]
    left = "div_grad(k, u) - u / 1e4" + (f" - {drift} * (u - u[x-1])" if drift else "")
    model = f"[model]\nupdate = 'solve u: {left} = f'\n[fields.u.solver]\ntolerance = 1e-12"
    Path("case.toml").write_text(f"{grid.text()}\n{model}")
    halocline("run", "case.toml", "-o", "out", "--backend", "reference", *sets(*files))
    operator = grid.div_grad(k) - grid.same / 1e4 - drift * (grid.same - grid.shift(0, -1))
    expected = grid.solve(operator, f, f)
    np.testing.assert_allclose(final().ravel(), expected, atol=1e-5 * abs(expected).max())


def test_later_solves_begin_with_aggregates_also_after_a_restart(box, halocline):
    case = [*MIXTURE, "fields.u.boundary={ dirichlet = 0 }", "output.diagnostics_every=1"]
    case += ["model.update=solve u: div_grad(k, u) = f + step * x", "output.checkpoint_every=1"]
    box(*case, "time.steps=3")
    first, *later = diagnostics()["work"][1:]
    assert 40 < first <= 150 and max(later) <= 30
    Path("out").rename("unbroken")
    box(*case, "time.steps=1")
    halocline("run", "box.toml", "-o", "out", "--resume", *sets(*case, "time.steps=3"), ranks=3)
    halocline("diff", "out", "unbroken")
    assert diagnostics()["work"].tolist() == diagnostics("unbroken")["work"].tolist()


@pytest.mark.parametrize(
    "drift", ["upwind(9, u, z)", "upwind(y - 16, u, x) - upwind(16 - x, u, y)", "1.5 * diff(u, z)"]
)
def test_a_strong_drift_takes_few_iterations(box, drift):
    box(f"model.update=solve u: laplace(u) - {drift} = f", "fields.f.initial=random()")
    assert diagnostics()["work"][-1] <= 22


def test_a_cell_that_nothing_ties_keeps_its_value_and_a_closed_pore_levels_out(box):
    box("fields.k.initial=abs(max(abs(x - 16), abs(y - 16), abs(z - 16)) - 5) > 1", "fields.u.initial=7 + x")
    u = final()
    assert u[16, 16, 10] == 7 + 10.5 and np.ptp(u[12:20, 12:20, 12:20]) < 1e-6
    assert 0 < u[-1, 0, 0] < u[0, 0, 0] < 1


def test_a_coefficient_that_is_not_mirrored_with_its_field_is_named_as_a_cause(box):
    case = [*MIXTURE, "fields.u.boundary=mirror", "parameters.n=12", "fields.u.solver.max_iterations=3"]
    assert "the rule 'mirror'" in box(*case, "fields.k.boundary=reflect", status=1).stderr
    assert "the rule 'mirror'" not in box(*case, "fields.k.boundary=mirror", status=1).stderr


def test_a_source_in_a_closed_pore_is_named_as_a_cause(box):
    message = box("fields.k.initial=random() < 0.5", "fields.f.initial=1", "parameters.n=12", status=1).stderr
    assert "a pore is cut off from the rest" in message


def test_a_solve_starts_from_the_present_values(box):
    box("time.steps=2", "output.diagnostics_every=1")
    assert diagnostics()["work"].tolist()[::2] == [0, 0] and diagnostics()["work"][1] > 0


@pytest.mark.parametrize("right", [0, 3.3])
@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_a_closed_box_with_nothing_but_a_mean_is_0(box, right, precision):
    box("fields.u={ initial = 'random()' }", f"fields.f.initial={right}", f"precision={precision}")
    assert abs(final()).max() < 1e-3 and abs(final().mean()) < 1e-7


def test_an_operator_that_changes_is_built_again(box):
    box(
        "model.update=solve u: where(step == 0, 1, 0) * diff(u, x, 2) + diff(u, z, 2) - step * u = f",
        "time.steps=2",
    )
    assert diagnostics()["work"][-1] <= 8


def test_a_solve_that_does_not_converge_ends_the_run_and_keeps_its_results(box):
    message = box("fields.u.solver.max_iterations=2", status=1, ranks=2).stderr
    assert "the solve for 'u' did not converge in step 1: after 2 iterations its residual is 0.0" in message
    assert report("out")["stopped_by"] == "no-convergence" and not Path("out/final.h5").exists()
    assert diagnostics()["step"].tolist() == [0]
    assert "non-finite" in box("model.update=solve u: laplace(u) = 1 / f", status=3).stderr


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("solve u: laplace(u) - u^3 = f", "this term is not linear in 'u'"),
        ("solve u: div_grad(u, u) = f", "this term is not linear in 'u'"),
        ("solve u: laplace(u) + mean(u) = f", "this term is a reduction of 'u'"),
        ("old = u\nsolve u: old = f", "this equation has no term in 'u'"),
        ("solve w: laplace(w) = f", "only a field can be solved for"),
        ("solve u laplace(u) = f", "write 'solve p: laplace(p) = f'"),
        ("solve u: laplace(u)", "write the whole equation"),
        ("u = 1", "expected the name of a field that the model solves for"),
        ("repeat 3\nu = 1", "this 'repeat' has no 'end'"),
        ("u = 1\nend", "this 'end' has no 'repeat'"),
        ("repeat until sum(u) > 1\nu = 1\nend", "expected the most rounds"),
        ("repeat 2.5\nu = 1\nend", "a whole number of at least 1"),
        ("repeat 2 until u > 1\nu = 1\nend", "'until' tests one number"),
        ("a = u\nrepeat 2\na = a + u\nend\nu = a", "make it a field"),
    ],
)
def test_a_mistake_is_named(box, model, words):
    assert words in box(f"model.update={model}", status=2).stderr


def test_the_term_that_is_not_linear_is_pointed_at(halocline):
    Path("box.toml").write_text(BOX.replace("div_grad(k, u) = f", "laplace(u) + 2 * exp(u) = f", 1))
    text, marks = halocline("check", "box.toml", status=2).stderr.splitlines()[-2:]
    assert text[marks.index("^") : len(marks)] == "exp(u)"


@pytest.mark.parametrize(
    ("equation", "method"),
    [
        ("div_grad(k, u) - k * u", "conjugate gradients with a multigrid cycle that is built once"),
        (
            "diff(x[x+1/2] * diff(u, x+1/2), x-1/2) + t * laplace(u)",
            "conjugate gradients with a multigrid cycle that is built for each solve",
        ),
        ("k * laplace(u)", "BiCGStab"),
        ("laplace(u) + diff(u, x)", "BiCGStab"),
    ],
)
def test_check_names_the_method(halocline, equation, method):
    Path("box.toml").write_text(BOX)
    assert method in halocline("check", "box.toml", *sets(f"model.update=solve u: {equation} = f")).stdout
