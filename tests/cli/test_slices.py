"""Folders and patterns of numbered slices, as input."""

import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from conftest import command, sets

VOLUME = np.random.default_rng(0).integers(0, 60000, (12, 7, 9), dtype="u2")


def save_slices(pattern, volume=VOLUME, first=1, **options):
    for number, plane in enumerate(volume, first):
        path = Path(pattern.format(number))
        path.parent.mkdir(exist_ok=True)
        tifffile.imwrite(path, plane, **options)


def add_clutter():
    for name in ("scan_rec.log", "Thumbs.db", "._scan2_1.tif", "._scan2_2.tif", "scan2_1.xml", "scan2_2.xml"):
        Path("scan", name).write_text("not a picture")
    for name in ("scan2_spr.tif", "preview_1.tif", "preview_2.tif", "scan3_1.tif"):
        tifffile.imwrite(Path("scan", name), np.zeros((3, 3), "u1"))
    Path("scan/scan2_13.tif.d").mkdir()


@pytest.mark.parametrize("name", ["scan", "scan/", "scan/scan2_*.tif", "scan/*.tif", "scan/scan2_%d.tif"])
def test_slices_are_read_in_natural_order_among_other_files(read, name):
    save_slices("scan/scan2_{}.tif")
    add_clutter()
    np.testing.assert_array_equal(read(name), VOLUME)


@pytest.mark.parametrize(
    "pattern", ["{:04}.TIFF", "img_z{:03}_ch00.tif", "t{0}7_{0}.tif", "scan.{:03}", "Ä [{}].tif"]
)
def test_the_number_may_be_anywhere_in_the_name(read, pattern):
    save_slices("scan/" + pattern, first=95)
    np.testing.assert_array_equal(read("scan"), VOLUME)


def test_slices_may_be_stored_in_different_ways(read):
    save_slices("scan/s{}.tif")
    tifffile.imwrite("scan/s3.tif", VOLUME[2], compression="zlib", byteorder=">")
    tifffile.imwrite("scan/s4.tif", VOLUME[3:4], tile=(16, 16))
    Path("scan/s5.tif").rename("scan/s5.tiff")
    np.testing.assert_array_equal(read("scan"), VOLUME)


def test_slices_in_other_formats(read):
    Path("scan").mkdir()
    for number, plane in enumerate(VOLUME):
        np.save(f"scan/s{number}.npy", [plane, np.asfortranarray(plane), plane.astype(">u2")][number % 3])
        plane.tofile(f"s{number}.raw")
        with h5py.File(f"s{number}.h5", "w") as file:
            file["a"], file["b"] = plane, plane + 1
    np.testing.assert_array_equal(read("scan"), VOLUME)
    np.testing.assert_array_equal(read("s*.raw", "--raw-shape", "7,9", "--raw-dtype", "u16"), VOLUME)
    np.testing.assert_array_equal(read("s*.h5:b"), VOLUME + 1)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "gap between s_09.tif and s_11.tif: s_10.tif is missing"),
        (
            lambda path: path.with_name("s_010.tif").write_bytes(path.read_bytes()),
            "s_010.tif and s_10.tif have the same",
        ),
        (
            lambda path: tifffile.imwrite(path, VOLUME[0].T),
            "s_10.tif has shape (9, 7), but s_01.tif has (7, 9)",
        ),
        (
            lambda path: tifffile.imwrite(path, VOLUME[0].astype("i2")),
            "s_10.tif holds i16, but s_01.tif holds u16",
        ),
        (lambda path: path.with_name("s_13.tif").touch(), "s_13.tif: the file is empty"),
        (lambda path: path.with_name("s_00.tif").write_text("?"), "s_00.tif: this is not"),
        (lambda path: path.with_name("s_13.tif").symlink_to("gone"), "s_13.tif: No such file"),
        (
            lambda path: save_slices("scan/proj{}.tif", VOLUME[:5]),
            "of s_01.tif and of proj1.tif; choose one with a pattern, as in 'scan/s_*.tif'",
        ),
    ],
)
def test_a_series_that_is_not_whole_is_refused_by_name(halocline, spoil, cause):
    save_slices("scan/s_{:02}.tif")
    spoil(Path("scan/s_10.tif"))
    assert cause in halocline("convolve", "scan", "out.h5", "--box", 1, status=2).stderr
    assert not list(Path().glob("*out*"))


def test_channels_in_the_names_are_chosen_with_a_pattern(halocline, read):
    save_slices("scan/z{}_c0.tif")
    save_slices("scan/z{}_c1.tif", VOLUME + 1)
    assert "more than one series" in halocline("info", "scan", status=2).stderr
    np.testing.assert_array_equal(read("scan/z*_c1.tif"), VOLUME + 1)
    assert "no numbered file matches" in halocline("info", "scan/z*_c2.tif", status=2).stderr
    assert "no numbered slices" in halocline("info", ".", status=2).stderr


@pytest.mark.parametrize(
    ("options", "facts"),
    [
        (
            {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um", "spacing": 3}},
            "z from 0 to 33 um; y from 0 to 3 um; x from 0 to 2 um",
        ),
        (
            {"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeZ": 5, "PhysicalSizeZUnit": "nm"}},
            "z from 0 to 55 nm; x from 0 to 16 um",
        ),
        (
            {"resolution": (5000, 5000), "resolutionunit": "CENTIMETER"},
            "y from 0 to 12 um; x from 0 to 16 um",
        ),
        ({"resolution": (72, 72), "resolutionunit": "INCH"}, ""),
    ],
)
def test_voxel_sizes_come_from_the_slices(halocline, options, facts):
    save_slices("scan/{}.tif", **options)
    lines = halocline("info", "scan").stdout.splitlines()
    assert "12 slices in TIFF, from 1.tif to 12.tif" in lines[1]
    assert lines[-1].strip() == f"axes z, y, x; {facts}".rstrip("; ")


def test_slices_with_colours_and_numbered_volumes(halocline, read):
    colours = np.stack([VOLUME] * 3, -1)
    save_slices("rgb/{}.tif", colours, photometric="rgb")
    np.testing.assert_array_equal(read("rgb"), colours)
    save_slices("times/t{}.tif", [VOLUME, VOLUME + 1], imagej=True, metadata={"axes": "ZYX"})
    np.testing.assert_array_equal(read("times"), [VOLUME, VOLUME + 1])
    assert "axes time, z, y, x" in halocline("info", "times").stdout


def test_the_folder_of_an_ome_set_is_that_set(halocline, read):
    names = [(z, c, f"z{z}_c{c}.ome.tif") for z in range(3) for c in range(2)]
    places = "".join(
        f'<TiffData FirstZ="{z}" FirstC="{c}" IFD="0"><UUID FileName="{name}">urn:{name}</UUID></TiffData>'
        for z, c, name in names
    )
    pixels = (
        f'<Pixels DimensionOrder="XYCZT" SizeX="9" SizeY="7" SizeZ="3" SizeC="2" SizeT="1">{places}</Pixels>'
    )
    Path("set").mkdir()
    for z, c, name in names:
        text = f'<OME UUID="urn:{name}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(f"set/{name}", VOLUME[2 * z + c], description=text, metadata=None)
    np.testing.assert_array_equal(read("set"), VOLUME[:6].reshape(3, 2, 7, 9))
    assert "which has z0_c0.ome.tif too" in halocline("info", "set/*c1.ome.tif", status=2).stderr
    np.testing.assert_array_equal(read("set/*c1.ome.tif:pages"), VOLUME[1:6:2])


def test_every_command_and_a_case_take_a_folder(halocline):
    save_slices("scan/s{}.tif")
    np.save("whole.npy", VOLUME)
    halocline("diff", "scan", "whole.npy")
    halocline("plot", "scan/s*.tif")
    Path("scan.png").unlink()
    halocline("plot", "scan/")
    assert Path("scan.png").exists()
    script = halocline("submit", "convolve", "scan", "soft/", "--box", 3, "--dry-run").stdout
    assert "--job-name=soft" in script
    case = ["grid={ boundary = 'mirror' }", "fields.u.initial={ file = 'scan/s*.tif' }", "time.steps=0"]
    halocline("run", "heat.toml", "--backend", "reference", *sets(*case), ranks=2)
    with h5py.File("heat.out/final.h5") as file:
        np.testing.assert_array_equal(file["u"], VOLUME)


def test_thousands_of_slices_go_in_and_out_with_few_open_files(halocline):
    volume = np.arange(2000 * 6, dtype="f4").reshape(-1, 2, 3)
    np.save("whole.npy", volume)
    for names in (["whole.npy", "scan/"], ["scan", "copy.h5"]):
        subprocess.run(
            command(["convolve", *names, "--box", 1, "--backend", "reference"]),
            check=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
        )
    with h5py.File("copy.h5") as file:
        np.testing.assert_array_equal(file["data"], volume)
