"""What `convolve` writes besides plain HDF5, as tifffile, h5py and libtiff read it."""

import os
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from conftest import command
from scipy import ndimage
from waiting import wait_for

NAMES = {"X": "x", "Y": "y", "Z": "z", "T": "time", "C": "channel", "S": "colour", "A": "angle", "R": "tile"}
LENGTHS = {"X": 9, "Y": 7, "Z": 5, "T": 4, "C": 2, "S": 3, "A": 6, "R": 2}
SIZES = {"X": (0.25, "um"), "Y": (0.3, "um"), "Z": (1.5, "um"), "T": (2.5, "min")}
OUTPUTS = [["out.tif"], ["out.ome.tif"], ["out/"], ["out.h5", "--compress"]]


def save(letters, sizes=SIZES):
    """Writes in.h5, with these axes."""
    array = np.random.default_rng(0).integers(0, 100, [LENGTHS[letter] for letter in letters], dtype="u1")
    with h5py.File("in.h5", "w") as file:
        file["data"] = array
        for axis, letter in zip(file["data"].dims, letters, strict=True):
            axis.label = NAMES[letter]
            if letter in sizes:
                scale = file.create_dataset(axis.label, data=sizes[letter][0] * np.arange(LENGTHS[letter]))
                scale.attrs["units"] = sizes[letter][1]
                scale.make_scale(axis.label)
                axis.attach_scale(scale)
    return array


def sizes_in(file):
    if file.is_ome:
        assert "&#" not in file.ome_metadata  # Bio-Formats would drop all the metadata
        pixels = ET.fromstring(file.ome_metadata).find(".//{*}Pixels").attrib
        keys = {"T": "TimeIncrement"} | {letter: "PhysicalSize" + letter for letter in "XYZ"}
        return {
            letter: (float(pixels[key]), pixels[key + "Unit"].replace("µ", "u"))
            for letter, key in keys.items()
            if key in pixels
        }
    notes, tags = file.imagej_metadata, file.pages[0].tags
    spacings = {"Z": notes.get("spacing"), "T": notes.get("finterval")}
    for letter in "XY":
        if tag := tags.get(letter + "Resolution"):
            spacings[letter] = tag.value[1] / tag.value[0]
    return {
        letter: (spacing, notes.get(letter.lower() + "unit", "s" if letter == "T" else notes.get("unit")))
        for letter, spacing in spacings.items()
        if spacing
    }


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def copy(halocline):
    def run(source, *arguments, **options):
        return halocline(
            "convolve", source, *arguments, "--box", 1, "--backend", "reference", **options
        ).stderr

    return run


def facts(halocline, name):
    return halocline("info", name).stdout.splitlines()[-1].strip()


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
@pytest.mark.parametrize(
    "letters", ["YX", "ZYX", "TYX", "TZCYX", "CZTYX", "ZYXS", "ZSYX", "CYXS", "ZAYX", "RTYX"]
)
def test_a_tiff_keeps_axes_and_sizes(halocline, copy, name, letters):
    array = save(letters)
    warnings = copy("in.h5", name, "--dtype", "u8")
    fits_imagej = letters in ("YX", "ZYX", "TYX", "TZCYX", "ZYXS")
    assert ("gets OME metadata" in warnings) == (name == "out.tif" and not fits_imagej)
    with tifffile.TiffFile(name) as file:
        assert file.is_imagej == (name == "out.tif" and fits_imagej) != file.is_ome
        assert not file.is_bigtiff
        assert file.series[0].axes == letters
        np.testing.assert_array_equal(file.asarray(), array, strict=True)
        assert sizes_in(file) == {letter: SIZES[letter] for letter in letters if letter in SIZES}
    assert facts(halocline, name) == facts(halocline, "in.h5:data")
    halocline("diff", name, "in.h5:data")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type_is_read_back_by_tifffile_and_by_libtiff(copy, dtype):
    array = save("ZCYX").astype(dtype)
    for name in ("out.tif", "out.ome.btf"):
        warnings = copy("in.h5", name, "--dtype", array.dtype.name)
        assert ("Fiji" in warnings) == (
            dtype in ("u8", "i8") or (dtype in ("i1", "f8") and name == "out.tif")
        )
        with tifffile.TiffFile(name) as file:
            assert (file.series[0].axes, file.is_bigtiff) == ("ZCYX", name.endswith("btf"))
            np.testing.assert_array_equal(file.asarray(), array, strict=True)
        if shutil.which("tiffcp"):
            assert subprocess.run(["tiffcp", name, "copy.tif"], check=True, capture_output=True).stderr == b""
            np.testing.assert_array_equal(tifffile.imread("copy.tif", key=range(10)).ravel(), array.ravel())


@pytest.mark.parametrize(
    ("letters", "name", "files"),
    [
        ("ZYX", "out/", "slice_{:04}.tif"),
        ("TYX", "out/t%d.tiff", "t{}.tiff"),
        ("CZYX", "out/c*.ome.tif", "c{:04}.ome.tif"),
        ("ZYXS", "out/%02d.tif", "{:02}.tif"),
    ],
)
def test_a_folder_has_a_file_for_each_index_of_the_first_axis(halocline, copy, letters, name, files):
    array = save(letters)
    copy("in.h5", name, "--dtype", "u8")
    assert sorted(os.listdir("out")) == [files.format(number) for number in range(len(array))]
    for number, part in enumerate(array):
        with tifffile.TiffFile(Path("out", files.format(number))) as file:
            assert file.series[0].axes == letters[1:]
            np.testing.assert_array_equal(file.asarray(), part)
            assert sizes_in(file) == {letter: SIZES[letter] for letter in letters if letter in SIZES}
    assert facts(halocline, "out") == facts(halocline, "in.h5:data")


def test_sizes_of_other_kinds(copy):
    def sizes(name):
        warnings = copy("in.h5", name, "--overwrite")
        with tifffile.TiffFile(name) as file:
            return sizes_in(file), warnings

    save("ZCYX", {})
    with h5py.File("in.h5", "a") as file:
        file["data"].attrs["element_size_um"] = np.float32([2, 0.3, 0.1])
    assert sizes("out.tif") == ({"Z": (2, "um"), "Y": (0.3, "um"), "X": (0.1, "um")}, "")
    save("ZYX", {"X": (1e-10, "metres"), "Y": (-2, "mm"), "Z": (3, '"<OME\nimages=1')})
    found, warnings = sizes("out.tif")
    assert found == {"X": (0.1, "nm"), "Y": (2e6, "nm"), "Z": (3, '"_OME_images_1')}
    assert "fall along y" in warnings
    found, warnings = sizes("out.ome.tif")
    assert found == {"X": (1e-10, "m"), "Y": (2, "mm")}
    assert "cannot keep the spacing along z" in warnings


def test_imagej_is_told_to_show_a_mask_in_white(copy):
    np.save("in.npy", np.arange(60).reshape(5, 3, 4) > 55)
    copy("in.npy", "out.tif", "--dtype", "u8", ranks=2)
    with tifffile.TiffFile("out.tif") as file:
        assert (file.imagej_metadata["min"], file.imagej_metadata["max"]) == (0, 1)


@pytest.mark.parametrize("output", OUTPUTS)
def test_the_files_are_the_same_on_any_ranks_and_memory(halocline, output):
    array = np.random.default_rng(1).random((5, 301, 303), dtype="f4")
    np.save("in.npy", array)
    flags = ["convolve", "in.npy", *output, "--gaussian", 1, "--overwrite"]
    halocline(*flags)
    alone = everything()
    halocline(*flags, "--memory", "8M", ranks=3)
    assert everything() == alone
    if output[0] == "out.h5":
        with h5py.File("out.h5") as file:
            assert (file["data"].compression, file["data"].shuffle) == ("gzip", True)
            result = file["data"][...]
    else:
        result = tifffile.imread(sorted(Path("out").iterdir()) if output == ["out/"] else output[0])
    np.testing.assert_allclose(result, ndimage.gaussian_filter(array, 1), rtol=1e-6)


def test_compressed_hdf5_is_small_and_keeps_its_coordinates(halocline, copy):
    array = save("TZCYX")
    copy("in.h5", "out.h5:/a/b", "--compress-level", 9, "--dtype", "i64", ranks=2)
    assert facts(halocline, "out.h5:a/b") == facts(halocline, "in.h5:data")
    with h5py.File("out.h5") as file:
        np.testing.assert_array_equal(file["a/b"], array)
        assert file["a/b"].compression_opts == 9
        assert file["a/b"].id.get_storage_size() < array.size


def test_a_second_start_after_a_nan_is_compressed_too(halocline):
    array, kernel = np.ones((200, 300)), np.random.default_rng(2).random((35, 35))
    array[150, 150] = np.nan
    np.save("in.npy", array)
    np.save("kernel.npy", kernel)
    assert (
        "starting again"
        in halocline("convolve", "in.npy", "out.h5", "--kernel", "kernel.npy", "--compress").stdout
    )
    with h5py.File("out.h5") as file:
        np.testing.assert_allclose(file["data"], ndimage.convolve(array, kernel))


@pytest.mark.parametrize("others", [[], ["notes.txt", "slice_0001.txt", "more/slice_0000.tif"]])
def test_replacing_a_folder_keeps_the_other_files(copy, others):
    np.save("long.npy", np.zeros((6, 3, 4), "f4"))
    np.save("short.npy", np.ones((2, 3, 4), "f4"))
    copy("long.npy", "out/")
    Path("out").chmod(0o750)
    for name in others:
        Path("out", name).parent.mkdir(exist_ok=True)
        Path("out", name).write_text("mine")
    assert "exists already" in copy("short.npy", "out/", status=2)
    copy("short.npy", "out/", "--overwrite", ranks=2)
    files = {str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file()}
    assert files == {"slice_0000.tif", "slice_0001.tif", *others}
    assert tifffile.imread("out/slice_0001.tif").min() == 1
    assert Path("out").stat().st_mode & 0o777 == 0o750
    assert not list(Path().rglob(".*"))


def test_slices_may_go_to_the_present_folder(halocline):
    np.save("in.npy", np.ones((2, 3, 4), "f4"))
    halocline("convolve", "in.npy", "m%d.tif", "--kernel", "in.npy", "--backend", "reference")
    assert sorted(os.listdir()) == ["heat.toml", "in.npy", "m0.tif", "m1.tif", "ripples.toml"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scan scan/ --overwrite", "slice_0000.tif is an input too"),
        ("scan link/ --overwrite", "slice_0000.tif is an input too"),
        ("scan scan/soft%d.tif", "the input's slices are there"),
        ("scan scan/slice_0002.tif --overwrite", "it is an input too"),
        ("in.h5 scan/ --overwrite", "slice_0005.tif would be taken for one of its slices"),
        ("in.h5 scan --overwrite", "end a folder for slices with /"),
        ("in.h5 heat.toml/ --overwrite", "ot a"),
        ("in.h5 no/where/", "No such file or directory"),
        ("in.h5 out.tif --compress", "--compress is for HDF5"),
        ("in.h5 out.tif:/a", "has no datasets"),
        ("odd.h5 out.tif", "nothing comes between y and x"),
    ],
)
def test_an_output_that_is_refused_changes_nothing(copy, arguments, cause):
    save("YCX")
    Path("in.h5").rename("odd.h5")
    save("ZYX")
    Path("scan").mkdir()
    Path("link").symlink_to("scan")
    for number in range(6):
        tifffile.imwrite(f"scan/slice_{number:04}.tif", np.eye(3))
    before = everything()
    assert cause in copy(*arguments.split(), status=2)
    assert everything() == before


def test_an_interrupted_launcher_leaves_no_slices(halocline):
    np.save("large.npy", np.zeros((400, 100, 100), "u1"))
    arguments = ["convolve", "large.npy", "out/", "--gaussian", 20, "--backend", "reference"]
    with subprocess.Popen(command(arguments, 3), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert list(Path().glob(".out*/slice_0399.tif"))
        process.terminate()
    wait_for(lambda: not list(Path().glob("*out*")))


@pytest.mark.parametrize("output", OUTPUTS[1:])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_the_earlier_output(copy, output, number):
    save("ZYX")
    np.save("large.npy", np.zeros((150, 150, 150), "u1"))
    copy("in.h5", *output)
    before = everything()
    arguments = ["convolve", "large.npy", *output, "--overwrite", "--gaussian", 9, "--backend", "reference"]
    with subprocess.Popen(
        command(arguments),
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        assert list(Path().glob(".out*"))
        process.send_signal(number)
    assert process.returncode == -number
    assert before.items() <= everything().items()
    if number == signal.SIGKILL:
        copy("in.h5", *output, "--overwrite")
    assert everything() == before
