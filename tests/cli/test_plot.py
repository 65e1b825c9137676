"""Pictures, as Pillow reads them."""

import re
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from conftest import diagnostics_table, sets
from drawing import Drawing
from PIL import Image, ImageSequence
from scipy import ndimage

LARGEST = np.finfo(float).max


def write_case(
    initial, update="u = u", axes="x = { cells = 40, range = [1, 3] }\ny = { cells = 20, range = [0, 1] }"
):
    Path("case.toml").write_text(
        f"[grid]\n{axes}\n[fields.u]\ninitial = '{initial}'\n"
        f"[model]\nupdate = '{update}'\n[time]\nsteps = 2\n"
    )


def lightness(colours):
    """CIE L*, which is not the space that the maps are made in."""
    share = colours / 255
    light = np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)
    return 116 * np.cbrt(light @ [0.2126, 0.7152, 0.0722]) - 16


def coloured_areas(picture):
    """The field and the colour bar, as the two largest patches that are not grey."""
    pixels = np.array(picture.convert("RGB")).astype(int)
    boxes = ndimage.find_objects(ndimage.label(np.ptp(pixels, axis=2) > 8)[0])
    return sorted((pixels[box] for box in boxes), key=lambda area: -area.size)[:2]


def grey_levels(values, lo, hi):
    return 255 * np.clip((values - lo) / (hi - lo), 0, 1)


def write_probe(samples, times, **coordinates):
    with h5py.File("probes.h5", "w") as file:
        probe = file.create_dataset("p", data=samples)
        for name, values in {"time": times, **coordinates}.items():
            probe.dims[int(name != "time")].attach_scale(file.create_dataset(f"p_{name}", data=values))


def test_every_value_is_drawn_at_its_coordinate(halocline):
    write_case("x + 3 * y")
    halocline("run", "case.toml")
    drawing = Drawing(halocline, "case.out")
    values, x, y = drawing.field()
    np.testing.assert_allclose(x[0], 1.025 + 0.05 * np.arange(40), atol=1e-3)
    np.testing.assert_allclose(y[:, 0], 0.975 - 0.05 * np.arange(20), atol=1e-3)
    np.testing.assert_allclose(values, x + 3 * y, atol=0.04)
    assert {"u at step 2, t = 2", "x", "y", "u"} <= set(drawing.texts)

    bar = lightness(drawing.image(1)[0][::-1, 0])
    assert np.abs(bar - np.linspace(bar[0], bar[-1], len(bar))).max() < 3 and bar[-1] - bar[0] > 70

    halocline("plot", "case.out/", ranks=2)
    picture = Image.open("case.png")
    assert picture.size == tuple(2 * int(drawing.root.get(key)) for key in ("width", "height"))
    field, _ = coloured_areas(picture)
    assert field.shape[1] / field.shape[0] == pytest.approx(2, rel=0.01)
    sampled = field[field.shape[0] // 40 :][(np.arange(20) * field.shape[0]) // 20][
        :, ((np.arange(40) + 0.5) * field.shape[1] / 40).astype(int)
    ]
    np.testing.assert_array_equal(sampled, drawing.image(0)[0])
    # Each label has left ink where the SVG has it.
    ink = np.array(picture.convert("L")) < 100
    for _, anchor, x, y in drawing.labels:
        middle = int(2 * x) + {"start": 8, "middle": 0, "end": -8}[anchor]
        assert ink[int(2 * y) - 12 : int(2 * y) + 12, middle - 8 : middle + 8].any()


def test_signed_values_diverge_about_zero(halocline):
    np.save("signed.npy", [[-1, 0, 1, 4], [np.nan, 0, 0, np.inf]])
    colours = Drawing(halocline, "signed.npy").image()[0]
    blue, white, red, darker = colours[0]
    assert blue[2] > blue[0] + 20 and red[0] > red[2] + 20 and white.min() > 240
    assert lightness(blue) == pytest.approx(lightness(red), abs=3) and lightness(darker) < lightness(red) - 30
    assert tuple(colours[1, 0]) == (130, 130, 130) and tuple(colours[1, 3]) == tuple(darker)
    np.save("rounded.npy", [[-1e-17, 0], [1, 2]])
    assert lightness(Drawing(halocline, "rounded.npy").image()[0][0, 1]) < 30


def test_slices_of_a_volume(halocline):
    write_case(
        "x + 2 * y + 4 * z",
        axes="x = { points = 9, range = [0, 2] }\ny = 7\nz = { cells = 5, range = [1, 2] }",
    )
    halocline("run", "case.toml")
    for flags, label, truth in [
        ([], "z = 1.5", lambda x, y: x + 2 * y + 6),
        (["--slice", "y=2.4"], "y = 2.5", lambda x, z: x + 5 + 4 * z),
        (["--slice", "ix=8"], "x = 2", lambda y, z: 2 + 2 * y + 4 * z),
    ]:
        drawing = Drawing(halocline, "case.out/final.h5:u", *flags)
        values, across, up = drawing.field()
        np.testing.assert_allclose(values, truth(across, up), atol=0.12)
        assert drawing.texts[0].endswith(label)
    ((y, values),) = Drawing(halocline, "case.out", "--slice", "iz=0,x=1").curves()
    np.testing.assert_allclose([y, values], [np.arange(7) + 0.5, 5.4 + 2 * y], atol=0.02)


@pytest.mark.parametrize("kind", ["h5", "gzip", "npy", "fortran", "tiff"])
def test_large_arrays_are_shrunk_alike_in_every_format(halocline, kind):
    values = (np.arange(3)[:, None, None] * 900 + np.arange(2100)[:, None] + 2 * np.arange(1100)).astype("u2")
    with open("big", "w+b") as file:
        if kind in ("h5", "gzip"):
            with h5py.File(file, "w") as root:
                root.create_dataset("v", data=values, compression="gzip" if kind == "gzip" else None)
        elif kind == "tiff":
            tifffile.imwrite(file, values, photometric="minisblack", compression="zlib")
        else:
            np.save(file, np.asfortranarray(values) if kind == "fortran" else values)
    drawn, x, y = Drawing(halocline, "big").field()
    assert drawn.shape == (700, 550) and y[0] < y[-1]
    np.testing.assert_allclose(drawn, 900 + y + 2 * x, atol=35)
    drawn, y, z = Drawing(halocline, "big", "--slice", "ix=7").field()
    np.testing.assert_allclose(drawn, 900 * z + y + 14, atol=35)


def test_only_the_slice_is_read_and_a_vast_one_is_sampled(halocline):
    # Neither would fit in memory, and neither takes room on the disk.
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("volume", (8000, 8000, 8000), "f8", chunks=(1, 500, 500), fillvalue=2)[
            4000, :500, :500
        ] = 1
        line = file.create_dataset("line", (1 << 36,), "f4", chunks=(1 << 24,))
        line.dims[0].attach_scale(file.create_dataset("x", (1 << 36,), "f8", chunks=(1 << 24,)))
    drawn, x, y = Drawing(halocline, "huge.h5:volume").field()
    assert np.abs(drawn - np.where((x < 499) & (y < 499), 1, 2)).mean() < 0.01
    assert "one cell in 262144" in Drawing(halocline, "huge.h5:line").texts[0]


def test_an_animation_keeps_one_scale(halocline):
    write_case("1", "u = u + 1")
    halocline("run", "case.toml", *sets("output.snapshot_every=1"))
    assert "3 frames" in halocline("plot", "case.out", "-o", "run.gif", "--fps", 4).stdout
    movie = Image.open("run.gif")
    assert (movie.n_frames, movie.info["duration"], movie.info["loop"]) == (3, 250, 0)
    areas = [coloured_areas(frame) for frame in ImageSequence.Iterator(movie)]
    for (field, bar), share in zip(areas, (1, 0.5, 0), strict=True):
        np.testing.assert_array_equal(bar, areas[0][1])
        assert np.abs(field[50, 50] - bar[round(share * (len(bar) - 1)), 5]).max() < 12
    assert len(np.unique(areas[0][1][:, 5], axis=0)) > 100
    assert "u at step 1, t = 1" in Drawing(halocline, "case.out", "--step", 1).texts


def test_diagnostics_and_probes_are_lines(halocline):
    halocline("run", "ripples.toml")
    table = diagnostics_table("ripples.out")
    ((time, total),) = Drawing(halocline, "ripples.out/diagnostics.csv", "--field", "total").curves()
    np.testing.assert_allclose(time, table["time"], atol=0.2)
    np.testing.assert_allclose(total, table["total"], atol=np.ptp(total) / 300)
    assert {"total", "change"} <= set(Drawing(halocline, "ripples.out/diagnostics.csv").texts)

    with h5py.File("ripples.out/probes.h5") as file:
        samples = file["line"][...]
    drawing = Drawing(halocline, "ripples.out/probes.h5:line", "--points", "0,6")
    assert {"x = 1, y = 40", "x = 90, y = 40"} <= set(drawing.texts)
    np.testing.assert_allclose(
        [y for _, y in drawing.curves()], samples.T[[0, 6]], atol=np.ptp(samples) / 200
    )
    halocline("plot", "ripples.out/probes.h5")
    assert len(Image.open("probes.png").getcolors(1 << 20)) > 50


def test_a_gather_has_position_across_and_time_down(halocline):
    write_case("x + y", "u = 2 * u - 3")
    lattice = "{ x = { range = [1.2, 2.8], count = 5 }, y = [0.25, 0.75] }"
    halocline("run", "case.toml", *sets(f"probes.net={{ value = 'u', at = {lattice} }}"))
    with h5py.File("case.out/probes.h5") as file:
        samples = file["net"][...]
    for flags, title, across, chosen in [
        (["--slice", "y=0.7"], "x", np.linspace(1.2, 2.8, 5), samples[:, 5:]),
        (["--slice", "ix=1"], "y", [0.25, 0.75], samples[:, 1::5]),
        (["--points", "0,2,9"], "trace", range(3), samples[:, [0, 2, 9]]),
        ([], "point", range(10), samples),
    ]:
        drawing = Drawing(halocline, "case.out", "--gather", *flags)
        values, x, time = drawing.field()
        np.testing.assert_allclose(values, chosen, atol=0.06)
        np.testing.assert_allclose(x[0], across, atol=0.01)
        np.testing.assert_allclose(time[:, 0], range(3), atol=0.01)
        np.testing.assert_allclose(drawing.limits(), np.abs(chosen).max() * np.array([-1, 1]), atol=0.01)
        assert {title, "time"} <= set(drawing.texts)


def test_a_gather_puts_uneven_points_and_times_where_they_belong(halocline):
    random = np.random.default_rng(1)
    times, along = np.cumsum(np.linspace(0.1, 1, 3000)), np.r_[0, random.permutation(np.arange(1, 40) ** 1.5)]
    write_probe(times[:, None] / 10 - along, times, x=7 + 0.6 * along, y=-0.8 * along)
    drawing = Drawing(halocline, "probes.h5", "--gather", "--grey")
    levels, x, y = drawing.image()
    nearest = along[np.abs(drawing.scale("middle")(x)[:, None] - along).argmin(axis=1)]
    truth = grey_levels(drawing.scale("end")(y)[:, None] / 10 - nearest, *drawing.limits())
    assert np.abs(levels[..., 0] - truth).mean() < 0.5 and "distance along the line" in drawing.texts


def test_a_large_gather_is_averaged_and_clipped_about_zero(halocline):
    samples = np.random.default_rng(2).normal(1, 2, (30, 1100))
    write_probe(samples, np.arange(30.0), x=-np.arange(1100.0))
    means = samples[:, ::-1].reshape(30, 550, 2).mean(axis=2)
    for flag, size in [("90", np.percentile(np.abs(means), 90)), ("5,95", np.percentile(means, 95))]:
        levels = Drawing(halocline, "probes.h5", "--gather", "--grey", "--percentile", flag).image()[0]
        np.testing.assert_allclose(levels[..., 0], grey_levels(means, -size, size), atol=0.501)


def test_grey_levels_are_those_of_the_picture(halocline):
    picture = np.random.default_rng(3).permutation(256).reshape(16, 16).astype("u1")
    tifffile.imwrite("picture.tif", picture)
    drawing = Drawing(halocline, "picture.tif", "--grey")
    np.testing.assert_array_equal(drawing.image()[0], np.dstack([picture] * 3))
    np.save("signed.npy", [[-1, 0], [4, np.nan]])
    colours = Drawing(halocline, "signed.npy", "--gray").image()[0].reshape(4, 3)
    assert colours[:3, 0].tolist() == [96, 128, 255] and np.ptp(colours[3]) > 100


@pytest.mark.parametrize("kind", ["few", "close", "counts"])
def test_percentiles_are_those_of_numpy(halocline, kind):
    random = np.random.default_rng(4)
    values = {
        "few": random.standard_cauchy((5, 6)),
        "close": 1 + 1e-9 * random.random((40, 50)),
        "counts": random.poisson(3, (40, 50)) - 9.0,
    }[kind]
    values[0, :3] = np.nan, np.inf, 1e30
    np.save("values.npy", values)
    is_finite = np.isfinite(values)
    levels = Drawing(halocline, "values.npy", "--grey", "--percentile", "12.5,90").image()[0][..., 0]
    truth = grey_levels(values, *np.percentile(values[is_finite], [12.5, 90]))
    np.testing.assert_allclose(levels[is_finite], truth[is_finite], atol=0.501)


def test_percentiles_of_one_sign_of_logarithms_of_lines_and_of_equal_values(halocline):
    values = np.random.default_rng(5).lognormal(size=(20, 30))
    np.save("values.npy", values)
    limits = Drawing(halocline, "values.npy", "--percentile", 90).limits()
    np.testing.assert_allclose(limits, [values.min(), np.percentile(values, 90)], atol=0.002)
    np.save("values.npy", np.vstack([values, -values]))
    levels = Drawing(halocline, "values.npy", "--grey", "--log", "--percentile", "5,95").image()[0]
    truth = grey_levels(np.log(values), *np.log(np.percentile(values, [5, 95])))
    np.testing.assert_allclose(levels[:20, :, 0], truth, atol=0.501)

    np.save("line.npy", np.arange(101.0) ** 2)
    ((x, _),) = Drawing(halocline, "line.npy", "--percentile", "10,80").curves()
    np.testing.assert_allclose(x, np.arange(10, 81), atol=0.05)
    np.save("sparse.npy", np.eye(30) * 1e-6)
    assert "leaves no range" in halocline("plot", "sparse.npy", "--percentile", "5,95").stderr
    limits = Drawing(halocline, "sparse.npy", "--percentile", "5,95").limits()
    np.testing.assert_allclose(limits, [0, 1e-6], atol=1e-9)


def test_the_percentiles_of_an_animation_are_over_all_frames(halocline):
    frames = np.random.default_rng(6).random((3, 8, 8)) * np.array([1, 5, 2])[:, None, None]
    frames[2, 4, 4] = np.nan
    Path("run").mkdir()
    for step, frame in enumerate(frames):
        with h5py.File(f"run/snapshot_{step:08}.h5", "w") as file:
            file["u"] = frame
    halocline("plot", "run", "-o", "run.gif", "--grey", "--percentile", "10,90")
    _, x, y = Drawing(halocline, "run").image()
    middles = np.ix_(y.astype(int), x.astype(int))
    drawn = np.array(
        [np.array(frame.convert("RGB"))[middles] for frame in ImageSequence.Iterator(Image.open("run.gif"))]
    )
    is_nan = np.isnan(frames)
    truth = grey_levels(frames, *np.nanpercentile(frames, [10, 90]))
    np.testing.assert_allclose(drawn[~is_nan][:, 0], truth[~is_nan], atol=1.501)
    assert np.ptp(drawn[is_nan]) > 100


def test_a_calibrated_tiff_is_the_same_way_up_as_a_plain_one(halocline):
    stack = np.random.default_rng(7).integers(0, 999, (5, 6, 7), "u2")
    tifffile.imwrite("plain.tif", stack)
    sizes = {"axes": "ZYX", "unit": "um", "spacing": 3}
    tifffile.imwrite("imagej.tif", stack, imagej=True, resolution=(2, 2), metadata=sizes)
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3}
    tifffile.imwrite("sized.ome.tif", stack, metadata=sizes)
    for cut, plane, down in [("iz=1", stack[1], 0.5 * np.arange(6)), ("iy=2", stack[:, 2], 3 * np.arange(5))]:
        for name in ("plain.tif", "imagej.tif", "sized.ome.tif"):
            drawing = Drawing(halocline, name, "--grey", "--range", "0,999", "--slice", cut)
            np.testing.assert_allclose(drawing.image()[0][..., 0], grey_levels(plane, 0, 999), atol=0.501)
        np.testing.assert_allclose(drawing.field()[2][:, 0], down, atol=0.01)
    for spacing in (10, -10):
        tags = [(33550, "d", 3, (10, spacing, 0)), (33922, "d", 6, (0, 0, 0, 500, 900, 0))]
        tifffile.imwrite("map.tif", stack[0], extratags=tags)
        north = Drawing(halocline, "map.tif").field()[2]
        assert north[0] > north[-1]


def test_an_axis_points_down_if_it_is_told_to_or_is_a_depth(halocline):
    with netCDF4.Dataset("sea.nc", "w") as file:
        for name, values in {"depth": [30, 20, 10], "height": [10, 20, 30], "x": [0, 10]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", (name,))[:] = values
        file["depth"].positive = "down"
        for name, axis in {"water": "depth", "air": "height"}.items():
            file.createVariable(name, "f4", (axis, "x"))[:] = file[axis][:][:, None] + file["x"][:]
    for arguments, top in [
        ("sea.nc:air --vertical down", 10),
        ("sea.nc:water", 10),
        ("sea.nc:water --vertical up", 30),
    ]:
        values, x, y = Drawing(halocline, *arguments.split()).field()
        np.testing.assert_allclose(values, x + y, atol=0.2)
        assert y[0, 0] == pytest.approx(top, abs=0.01)
    drawing = Drawing(halocline, "sea.nc:air", "--slice", "x=0", "--vertical", "down")
    np.testing.assert_allclose(drawing.curves(), [[[10, 20, 30]] * 2], atol=0.02)
    assert drawing.scale("end")(1) > drawing.scale("end")(0)


@pytest.mark.filterwarnings("ignore:Mean of empty slice")
@pytest.mark.parametrize("kind", ["fortran", "tiles"])
def test_a_shrunk_field_has_the_means_of_its_bins(halocline, kind):
    values = np.random.default_rng(8).random((1025, 2051), "f4")
    values[values < 0.1] = values[:4, :6] = np.nan
    with open("big", "w+b") as file:
        if kind == "tiles":
            tifffile.imwrite(file, values, tile=(112, 112))
        else:
            np.save(file, np.asfortranarray(values))
    means = np.nanmean(np.pad(values, (0, 1), constant_values=np.nan).reshape(513, 2, 684, 3), axis=(1, 3))
    for flags, note, truth in [
        ([], "(means of 3 x 2)", means),
        (["--shrink", "skip"], "(one cell in 3)", values[::2, ::3]),
    ]:
        drawing = Drawing(halocline, "big", "--grey", "--range", "0,1", *flags)
        colours = drawing.image()[0]
        levels = np.where(colours[..., 0] == colours[..., 2], colours[..., 0], np.nan)
        np.testing.assert_allclose(levels, 255 * truth, atol=0.501)
        assert drawing.texts[0].endswith(note)


def test_stripes_finer_than_a_pixel_or_a_point_give_their_mean(halocline):
    np.save("stripes.npy", np.tile([-1.0, 1.0], (1024, 512)))
    halocline("plot", "stripes.npy", "-o", "stripes.gif")
    assert np.array(Image.open("stripes.gif").convert("RGB"))[100:500, 100:500].min() > 240
    np.save("line.npy", np.tile([0.0, 2.0], 200_000) + np.arange(400_000) / 1e5)
    ((x, y),) = Drawing(halocline, "line.npy").curves()
    np.testing.assert_allclose(y, 1 + x / 1e5, atol=0.01)


def test_time_is_found_in_any_letter_case(halocline):
    Path("log.csv").write_text("STEP;Mass;Time\n0;4;0\n10;5;0,5\n20;7;1\n")
    (curve,) = Drawing(halocline, "log.csv").curves()
    np.testing.assert_allclose(curve, [[0, 0.5, 1], [4, 5, 7]], atol=0.02)


def test_a_long_curve_keeps_its_spike_and_a_logarithm_straightens_a_decay(halocline):
    np.save("spike.npy", np.arange(200_000) == 123_457)
    ((x, y),) = Drawing(halocline, "spike.npy").curves()
    assert y.max() == pytest.approx(1, abs=0.01) and x[y.argmax()] == pytest.approx(123_457, abs=200)
    Path("decay.csv").write_text("n;r\n" + "".join(f"{n};1e-{n}\n" for n in range(12)) + "12;0\n13;nan\n")
    drawing = Drawing(halocline, "decay.csv", "--log")
    ((x, y),) = drawing.curves()
    assert len(x) == 12 and np.corrcoef(x, y)[0, 1] < -0.9999 and "1e-10" in drawing.texts
    np.save("flat.npy", [0.31, 0.311, 0.312])
    assert Drawing(halocline, "flat.npy", "--log").curves()[0][1] == pytest.approx(
        [0.31, 0.311, 0.312], abs=1e-3
    )


def test_names_and_units_stay_text_and_north_is_up(halocline):
    with netCDF4.Dataset("map.nc", "w") as file:
        for name, values in {"lat": [60, 50, 40], "lon": [0, 10]}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", (name,))[:] = values
        variable = file.createVariable("θ<b>&", "f4", ("lat", "lon"))
        variable[:], variable.units = [[6, 6], [5, 5], [4, 4]], "°C</text>"
    drawing = Drawing(halocline, "map.nc")
    values, _, latitude = drawing.field()
    np.testing.assert_allclose(values[:, :1], latitude / 10, atol=0.02)
    assert latitude[0] > latitude[-1] and {"θ<b>& (°C</text>)", "lat", "lon"} <= set(drawing.texts)
    halocline("plot", "map.nc")


@pytest.mark.parametrize(
    "values",
    [[7.0], [0.0] * 2, [np.nan] * 2, [LARGEST, -LARGEST], [LARGEST] * 2, [-LARGEST] * 2]
    + [[5e-324, LARGEST], [5e-324, 0], [np.inf, np.nan]],
)
@pytest.mark.parametrize("axes", [1, 2])
def test_odd_values_still_give_a_picture(halocline, values, axes):
    np.save("odd.npy", values if axes == 1 else [values] * len(values))
    for flags in ([], ["--log"]):
        texts = Drawing(halocline, "odd.npy", *flags).texts
        assert not re.search(r"\b(nan|inf)\b", re.sub('base64[^"]*', "", Path("plot.svg").read_text()))
        assert len(texts) > 5
        halocline("plot", "odd.npy", *flags)


def test_mistakes_are_explained_and_no_file_is_lost(halocline):
    halocline("run", "heat.toml")
    Path("photo.png").write_text("mine")
    Path("empty").mkdir()
    write_probe([[0.0, 1.0]], [0.0], x=[1.0, 2.0])
    for arguments, cause in [
        ("heat.out -o photo.png", "--overwrite"),
        ("heat.out -o heat.out/final.h5", ".png"),
        ("heat.out -o absent/a.png", "No such file"),
        ("absent.h5", "No such file"),
        ("empty", "no snapshots"),
        ("heat.toml", "heat.toml"),
        ("heat.out --field v", "the choices are /u"),
        ("heat.out --step 24", "the nearest is 25"),
        ("heat.out --slice z=0", "no axis z"),
        ("heat.out --slice x=7", "runs from 1.05556 to 1.94444"),
        ("heat.out --slice w=1", "no axis w, only y, x"),
        ("heat.out --slice ix=1,iy=1", "only one cell"),
        ("heat.out --points 1", "no probe"),
        ("heat.out --range 2,1", "a higher one"),
        ("heat.out --range 0,1 --log", "above 0"),
        ("heat.out --percentile 99,1", "two rising numbers"),
        ("heat.out --percentile 101", "from 0 to 100"),
        ("heat.out --percentile 99 --range 0,1", "give one of them"),
        ("heat.out --slice ix=1 --grey", "drawn as a line"),
        ("heat.out --gather", "has no probes.h5"),
        ("heat.out/final.h5 --gather", "is none"),
        ("probes.h5 --gather --points 1", "two points or more"),
        ("probes.h5 --gather --slice x=9", "runs from 1 to 2"),
        ("probes.h5 --gather --slice z=0", "no coordinate z"),
        ("probes.h5 --gather", "two or more rising times"),
        ("heat.out/diagnostics.csv:totl", "did you mean 'total'"),
    ]:
        assert cause in halocline("plot", *arguments.split(), status=2).stderr
    assert Path("photo.png").read_text() == "mine" and not Path("heat.png").exists()
    halocline("plot", "heat.out", "-o", "photo.png", "--overwrite")
    halocline("plot", "heat.out", "-o", "photo.png", "--range", "-1,1")
    assert Image.open("photo.png").format == "PNG"
