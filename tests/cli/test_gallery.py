"""Each example against its stated truth. They run on a GPU if there is one.

HALOCLINE_TEST_RANKS sets the ranks, and HALOCLINE_TEST_ELECTRODE names TauFactor's 256^3 electrode in HDF5.
"""

import csv
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import IS_FULL, ROOT, sets
from scipy import ndimage, optimize

RANKS = int(os.environ.get("HALOCLINE_TEST_RANKS", "2"))


class Result:
    def __init__(self, directory):
        self.fields = self.arrays(directory / "final.h5")
        self.probes = self.arrays(directory / "probes.h5")
        rows = list(csv.DictReader((directory / "diagnostics.csv").read_text().splitlines()))
        self.diagnostics = {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}

    @staticmethod
    def arrays(path):
        if not path.exists():
            return {}
        with h5py.File(path) as file:
            return {name: file[name][...] for name in file}


@pytest.fixture
def example(halocline):
    def run(name, *overrides, ranks=RANKS):
        case = ROOT / "examples" / f"{name}.toml"
        result = halocline("run", case, "-o", "out", "--overwrite", *sets(*overrides), ranks=ranks)
        assert "warning" not in result.stderr
        return Result(Path("out"))

    return run


def measured_order(coarse, fine):
    return np.log2(np.abs(coarse).max() / np.abs(fine).max())


def test_heat_decays_at_the_analytic_rate(example):
    fields = (result := example("heat")).fields
    x, y, rate = fields["x"], fields["y"][:, None], 0.01 * np.pi**2 * result.diagnostics["time"][-1]
    slow, fast = np.sin(np.pi * y), np.cos(4 * np.pi * x) * np.sin(3 * np.pi * y)
    np.testing.assert_allclose(fields["u"], slow * np.exp(-rate) + fast * np.exp(-25 * rate), atol=1e-4)


@pytest.mark.parametrize("order", range(2, 17, 2))
def test_heat_converges_in_space_at_each_order(example, order):
    # About 12 cells to a wavelength: with more, the error of order 16 is lost in rounding.
    errors = []
    lengths = np.array([23, 25])
    for cells in lengths:
        grid = f"grid={{ x = {{ cells = {cells}, range = [0, 1] }} }}"
        field = "fields.u={ initial = 'cos(4 * pi * x)', boundary = 'periodic' }"
        exact = "derived.exact=cos(4 * pi * x) * exp(-16 * alpha * pi^2 * t)"
        timing = [
            "model.integrator=rk4",
            "time.dt=2e-4",
            "time.steps=200",
            "diagnostics={ error = 'maximum(abs(u - exact))' }",
        ]
        errors.append(
            example("heat", grid, field, exact, f"model.order={order}", *timing, ranks=1).diagnostics[
                "error"
            ][-1]
        )
    # Central differences are series in sin(k h / 2), which here is not quite in proportion to h.
    h = np.sin(2 * np.pi / lengths)
    assert np.log(errors[0] / errors[1]) / np.log(h[0] / h[1]) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize("kind", ["cells", "points"])
@pytest.mark.parametrize(
    ("integrator", "order"), [("euler", 1), ("heun", 2), ("ssprk3", 3), ("rk4", 4), ("leapfrog", 2)]
)
def test_heat_converges_in_time_with_a_moving_edge(example, kind, integrator, order):
    grid = f"grid={{ x = {{ cells = 4, range = [0, 1] }}, y = {{ {kind} = 6, range = [0, 0.5] }} }}"
    model = ["model.equations=d2/dt2 u = alpha * laplace(u)"] if integrator == "leapfrog" else []
    model += [f"model.integrator={integrator}", "fields.u.boundary.y_min.dirichlet=sin(3 * t)", "time.end=1"]
    u = [example("heat", grid, *model, f"time.dt=1 / {steps}").fields["u"] for steps in (40, 80, 160)]
    assert measured_order(u[0] - u[1], u[1] - u[2]) == pytest.approx(order, abs=0.2)


def test_the_seismic_shot_has_devitos_receiver_norms(example):
    assert np.linalg.norm(example("seismic").probes["receivers"]) == pytest.approx(369.955, rel=1e-3)
    buried = ["grid.z.points=n + 2 * layer", "grid.z.origin=-layer * h", "grid.boundary={ constant = 0 }"]
    assert np.linalg.norm(example("seismic", *buried).probes["receivers"]) == pytest.approx(
        459.1678, rel=1e-3
    )


def test_the_seismic_shot_takes_its_velocity_and_wavelet_from_files(example, tmp_path):
    with h5py.File("v.h5", "w") as file:
        file["v"] = np.repeat([1.5, 2.5, 3.5], 4)[:, None, None] * np.ones((12, 5, 5))
    phase = (np.pi * 0.01 * (2.588 * np.arange(200) - 100)) ** 2
    np.savetxt("wavelet.csv", (1 - 2 * phase) * np.exp(-phase), header="amplitude", comments="")
    small = ["parameters.n=12", "parameters.layer=6", "time.steps=100"]
    from_files = [
        f"fields.v.initial={{ file = '{tmp_path}/v.h5', resample = 'linear' }}",
        "fields.v.initial.pad={ default = 'layer', z_min = 0 }",
        f"tables.recorded={{ file = '{tmp_path}/wavelet.csv' }}",
        "derived.wavelet=recorded(t + dt)",
    ]
    built_in = example("seismic", *small)
    assert np.abs(built_in.probes["receivers"]).max() > 1
    assert not built_in.fields["p"][0].any()
    np.testing.assert_allclose(
        example("seismic", *small, *from_files).probes["receivers"], built_in.probes["receivers"], atol=1e-10
    )


def test_spinodal_decomposition_has_pfhubs_energy_and_keeps_its_composition(example):
    diagnostics = example("spinodal", "time.end=10").diagnostics
    assert diagnostics["energy"][0] == pytest.approx(319.043, rel=2e-5)  # FiPy and MMSP: 319.040 and 319.045
    assert diagnostics["energy"][-1] == pytest.approx(304.27767759, rel=1e-8)  # NumPy, on this grid
    assert (np.diff(diagnostics["energy"]) < 0).all()
    assert np.ptp(diagnostics["composition"]) < 1e-14


@pytest.mark.parametrize("start", ["1 - z / nz", "0"])
def test_a_straight_channel_has_tortuosity_1(example, start):
    channel = "fields.phase.initial=(x - 9)^2 + (y - 7)^2 > 30"
    result = example("conduction", "parameters.n=20", channel, f"fields.u.initial='{start}'")
    assert result.diagnostics["tortuosity"][-1] == pytest.approx(1, abs=1e-9)


def test_a_lattice_of_spheres_conducts_nearly_as_maxwell_says(example):
    diagnostics = example("conduction").diagnostics
    # The staircase of voxels resists a little more than smooth spheres do.
    assert diagnostics["tortuosity"][-1] == pytest.approx(
        1 + (1 - diagnostics["porosity"][-1]) / 2, rel=0.025
    )


@pytest.mark.skipif(
    "HALOCLINE_TEST_ELECTRODE" not in os.environ, reason="HALOCLINE_TEST_ELECTRODE is not set"
)
def test_the_electrode_has_taufactors_tortuosity(example):
    scan = f"fields.phase.initial={{ file = '{os.environ['HALOCLINE_TEST_ELECTRODE']}' }}"
    result = example("conduction", "parameters.n=256", scan)
    assert result.diagnostics["tortuosity"][-1] == pytest.approx(2.0772, abs=1e-4)
    assert result.diagnostics["iterations"][-1] <= 40


def test_poisson_finds_the_manufactured_solution_at_second_order(example):
    errors = []
    for points in (65, 129):
        fields = (result := example("poisson", f"parameters.n={points}")).fields
        x, y = fields["x"], fields["y"][:, None]
        errors.append(fields["u"] - np.exp(x) * np.sin(np.pi * y) - x**3 * y)
        assert result.diagnostics["iterations"][-1] <= 14
    assert np.abs(errors[1]).max() < 1e-4
    assert measured_order(*errors) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("rayleigh", "cells", "nusselt"),
    [
        (1e4, 48, 2.243),
        pytest.param(1e5, 96, 4.519, marks=pytest.mark.skipif(not IS_FULL, reason="it is long")),
    ],
)
def test_the_heated_cavity_has_de_vahl_davis_nusselt_number(example, rayleigh, cells, nusselt):
    result = example("convection", f"parameters.rayleigh={rayleigh}", f"parameters.n={cells}")
    assert result.diagnostics["nusselt"][-1] == pytest.approx(nusselt, rel=0.01)


def test_the_vortex_loses_the_energy_that_incompact3d_finds(example):
    diagnostics = example("taylor_green").diagnostics
    assert diagnostics["energy"][0] == pytest.approx(0.125) and diagnostics["time"][-1] == 2
    assert 0.125 - diagnostics["energy"][-1] == pytest.approx(0.125 - 0.1239168, rel=0.03)


def test_the_vortex_breaks_down_when_incompact3d_finds(example, gpu):
    diagnostics = example(
        "taylor_green", "parameters.n=320", "precision=f32", "time.end=10", "output.fields=[]", ranks=1
    ).diagnostics
    fall = -np.gradient(diagnostics["energy"], diagnostics["time"])
    assert fall.max() == pytest.approx(0.012856, rel=0.03)
    assert diagnostics["time"][fall.argmax()] == pytest.approx(8.98, abs=0.3)


def test_crank_and_nicolson_are_of_second_order_far_past_the_explicit_limit(example):
    runs = [
        example("crank_nicolson", f"time={{ dt = '{100 * k} * dx^2 / 4', steps = {32 // k} }}")
        for k in (4, 2, 1)
    ]
    u = [run.fields["u"] for run in runs]
    assert measured_order(*(np.linalg.norm(u[k] - u[k + 1]) for k in (0, 1))) == pytest.approx(2, abs=0.2)
    assert runs[-1].diagnostics["error"].max() < 1e-4


def test_sods_tube_has_the_exact_densities_and_ends_on_time(example):
    result = example("sod")
    assert np.interp([0.59, 0.77], result.fields["x"], result.fields["density"]) == pytest.approx(
        [0.42632, 0.26557], abs=2e-4
    )
    assert result.diagnostics["time"][-1] == 0.2 and np.ptp(result.diagnostics["mass"]) < 1e-14


@pytest.mark.parametrize("face", ["muscl(q, a, s)", None])
def test_euler_has_the_densities_of_sods_tube(example, face):
    result = example("euler", *([f"functions.face(q, a, s)={face}"] if face else []))
    assert np.interp([0.59, 0.77], result.fields["x"], result.fields["rho"]) == pytest.approx(
        [0.42632, 0.26557], rel=0.003
    )
    assert np.ptp(result.diagnostics["energy"]) < 1e-14


# Sedov's radius is (E t^2 / (alpha rho))^(1 / (2 + axes)), with alpha from Kamm and Timmes, LA-UR-07-2849.
@pytest.mark.parametrize(
    ("axes", "cells", "alpha"),
    [
        ("y", 64, 0.984074),
        pytest.param("yz", 64, 0.851072, marks=pytest.mark.skipif(not IS_FULL, reason="it is long")),
    ],
)
def test_eulers_blast_has_sedovs_radius(example, axes, cells, alpha):
    grid = [f"grid.{axis}={{ cells = 'n', range = [0, 1] }}" for axis in axes]
    blast = [f"parameters.blast={0.5 / 2 ** len(axes)}", "functions.face(q, a, s)=muscl(q, a, s)"]
    fields = example("euler", f"parameters.n={cells}", *grid, *blast, "time.end=0.5").fields
    expected = (0.5**2 / alpha) ** (1 / (3 + len(axes)))
    for line, scale in (
        (fields["rho"].reshape(-1, cells)[0], 1),
        (np.einsum("i" * (1 + len(axes)) + "->i", fields["rho"]), np.sqrt(1 + len(axes))),
    ):
        # The shock is smeared over the cells from the peak to just past the steepest fall.
        middle = (line.argmax() + 0.5 + np.diff(line).argmin() + 1) / 2
        assert scale * middle / cells == pytest.approx(expected, rel=0.015)


def test_spheres_have_zick_and_homsys_drag(example):
    assert example("permeability").diagnostics["drag"][-1] == pytest.approx(7.442, rel=0.02)


def test_the_dendrite_keeps_its_enthalpy_and_has_four_arms(example):
    result = example("dendrite", "parameters.n=120", "time.end=0.08")
    assert np.ptp(result.diagnostics["enthalpy"]) < 1e-12
    phase = result.fields["phase"]
    assert np.abs(phase - np.rot90(phase)).max() < 1e-6
    assert phase[60].sum() > 1.2 * np.sqrt(2) * phase.diagonal().sum() > 20


def section_of_ground(example, width, depth, end, *overrides):
    """Plane waves across y, on one periodic cell."""
    thin = ["grid.y.cells=1", "grid.boundary.y=wrap", "fields.py.region.y=0", "fields.qy.region.y=0"]
    sizes = [f"grid.x.cells={width}", f"grid.z.cells={depth}", f"time.end={end}", "output.fields=[]"]
    return example("elastic", *thin, *sizes, *overrides).probes["line"]


def test_rayleighs_wave_has_its_speed(example):
    traces = section_of_ground(example, 400, 80, 2.2)
    near, far = traces[:, 150], traces[:, 350]
    match = np.correlate(far, near, "full")
    delay = (match.argmax() - len(near) + 1) * 0.00125
    assert 2000 / delay == pytest.approx(0.919402 * 2000, rel=0.01)


def test_little_comes_back_from_the_absorbing_layer(example):
    def around_the_source(width, depth):
        line = f"probes.line.at.x={{ range = [{5 * width - 295}, {5 * width + 295}], count = 60 }}"
        return section_of_ground(example, width, depth, 1, line, f"sources[0].at.x={5 * width + 5}")

    small, boundless = around_the_source(100, 60), around_the_source(420, 220)
    assert (np.abs(small - boundless).max(axis=0) < 1e-3 * np.abs(boundless).max(axis=0)).all()


def test_the_cavity_has_the_velocities_of_ghia_ghia_and_shin(example):
    result = example("cavity")
    np.testing.assert_allclose(
        result.probes["centre_line"][-1], [0.84123, 0.23151, -0.13641, -0.21090, -0.06434], atol=0.01
    )
    assert result.fields["density"].mean() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize(("order", "tolerance"), [(2, 2e-3), (4, 1e-5)])
def test_the_metal_box_rings_at_its_resonance(example, order, tolerance):
    dt, errors = 0.01, []
    for cells in (8, 16):
        e = example(
            "maxwell", f"parameters.n={cells}", f"model.order={order}", f"time.dt={dt}", "time.end=2"
        ).probes["antenna"][:, 0]
        # The second difference in time gives the grid's frequency, free of the time step's error.
        frequency = np.sqrt(-np.dot(np.diff(e, 2), e[1:-1]) / np.dot(e[1:-1], e[1:-1])) / dt
        errors.append(frequency / (np.pi * np.linalg.norm([1, 1 / 0.8, 1 / 0.6])) - 1)
    assert abs(errors[1]) < tolerance
    assert measured_order(*errors) == pytest.approx(order, abs=0.2)


def test_the_dam_break_follows_stokers_solution_and_keeps_its_mass(example):
    result = example("dam_break")
    g, high, low = 9.81, 2, 0.5

    def mismatch(h):
        return 2 * (np.sqrt(g * high) - np.sqrt(g * h)) - (h - low) * np.sqrt(g * (h + low) / (2 * h * low))

    middle = optimize.brentq(mismatch, low, high)
    bore = 2 * (np.sqrt(g * high) - np.sqrt(g * middle)) * middle / (middle - low)
    speed = result.fields["x"] / result.diagnostics["time"][-1]
    fan = np.clip((2 * np.sqrt(g * high) - speed) ** 2 / (9 * g), middle, high)
    assert np.abs(result.fields["h"] - np.where(speed < bore, fan, low)).mean() < 3e-3
    assert np.ptp(result.diagnostics["mass"]) < 1e-14 * 125


def test_gray_scott_with_noise_has_the_same_bits_on_1_and_5_ranks(example):
    alone, shared = (example("gray_scott", "time.end=150", ranks=ranks).fields for ranks in (1, 5))
    assert all(alone[name].tobytes() == shared[name].tobytes() for name in "uv")
    assert np.abs(alone["v"] - alone["v"][::-1]).max() > 1e-3  # the noise has broken the symmetry


def test_the_glider_comes_home_on_1_and_5_ranks(example):
    alone, shared = (example("life", ranks=ranks) for ranks in (1, 5))
    assert alone.fields["alive"].tobytes() == shared.fields["alive"].tobytes()
    away = shared.diagnostics["away"]
    assert away[-1] == 0 and away[1:-1].all()
    assert (shared.diagnostics["population"] == 5).all()


def test_the_drum_stays_symmetric(example):
    u = example("wave").fields["u"]
    assert 0.01 < np.abs(u).max() < 1
    np.testing.assert_allclose(u, u[::-1], atol=1e-9)


def test_denoise_is_the_same_scheme_in_scipy_and_beats_any_gaussian(example):
    start = example("denoise", "time.steps=0").fields
    result, u = example("denoise"), start["u"]
    for _ in range(80):
        soft = ndimage.gaussian_filter(u, 1)
        slopes = [ndimage.correlate1d(soft, [-0.5, 0, 0.5], axis) for axis in (0, 1)]
        resistance = np.pad(1 + np.hypot(*slopes) ** 2 / 0.03**2, 1, "edge")
        padded = np.pad(u, 1, "edge")
        for axis in (0, 1):
            flux = (
                2
                * np.diff(padded, axis=axis)
                / np.delete(resistance + np.roll(resistance, -1, axis), -1, axis)
            )
            u = u + 0.15 * np.delete(np.diff(flux, axis=axis), [0, -1], 1 - axis)
    np.testing.assert_allclose(result.fields["u"], u, atol=1e-12, rtol=0)
    assert np.ptp(result.diagnostics["brightness"]) < 1e-14
    assert result.diagnostics["error"][[0, -1]] == pytest.approx([0.2, 0.036], abs=1e-3)
    blurred = [ndimage.gaussian_filter(start["u"], sigma) for sigma in np.arange(0.5, 3, 0.25)]
    assert min(np.std(picture - start["clean"]) for picture in blurred) > 2 * 0.036
