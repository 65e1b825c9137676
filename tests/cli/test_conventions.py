"""What TIFF, netCDF and HDF5 files mean beyond their numbers."""

import os
import struct
import uuid
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from conftest import sets
from PIL import Image

STACK = np.arange(4 * 16 * 20, dtype="u2").reshape(4, 16, 20)


def refusal(halocline, name, output="out.h5"):
    return halocline("convolve", name, output, "--box", 1, "--overwrite", status=2).stderr


def scales():
    with h5py.File("copy.h5") as file:
        return [(axis[0][0], axis[0][1], axis[0].attrs.get("units")) for axis in file["data"].dims]


def write_ome_set(master_has_all=True):
    """A file for each plane."""
    names = {f"z{z}.ome.tif": f"urn:uuid:{uuid.uuid4()}" for z in range(4)}
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="{name}">{mark}</UUID></TiffData>'
        for z, (name, mark) in enumerate(names.items())
    )
    sizes = 'SizeX="20" SizeY="16" SizeZ="4" SizeC="1" SizeT="1"'
    image = (
        f'<Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" {sizes}>{planes}</Pixels></Image>'
    )
    Path("set.companion.ome").write_text(f"<OME>{image}</OME>")
    for plane, (name, mark) in zip(STACK, names.items(), strict=True):
        body = image if master_has_all else '<BinaryOnly MetadataFile="set.companion.ome"/>'
        tifffile.imwrite(name, plane, description=f'<OME UUID="{mark}">{body}</OME>', metadata=None)


@pytest.mark.parametrize("master_has_all", [True, False])
def test_an_ome_set_is_whole_or_refused(halocline, read, master_has_all):
    write_ome_set(master_has_all)
    np.testing.assert_array_equal(read("z2.ome.tif"), STACK)
    os.link("z1.ome.tif", "linked.h5")
    assert "is an input too" in refusal(halocline, "z0.ome.tif", "linked.h5")
    os.remove("z3.ome.tif")
    assert "z3.ome.tif is missing" in refusal(halocline, "z0.ome.tif")
    np.testing.assert_array_equal(read("z0.ome.tif:pages"), STACK[0])


def test_ome_keeps_sizes_positions_and_split_axes(halocline, read):
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 500, "PhysicalSizeZUnit": "nm"}
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(STACK, metadata={"axes": "ZYX", **sizes}, photometric="minisblack", subifds=1)
        file.write(STACK[:, ::2, ::2], photometric="minisblack", subfiletype=1)
        file.write(STACK.reshape(2, 2, 16, 20) + 1, metadata={"axes": "RZYX"}, photometric="minisblack")
    assert "/series0 (4, 16, 20), /series1 (2, 2, 16, 20)" in refusal(halocline, "a.ome.tif")
    np.testing.assert_array_equal(read("a.ome.tif:series1"), tifffile.imread("a.ome.tif", series=1))
    np.testing.assert_array_equal(read("a.ome.tif:series0"), STACK)
    assert scales() == [(0, 500, "nm"), (0, 0.2, "um"), (0, 0.1, "um")]


def test_imagej_keeps_its_units_and_applies_its_calibration(halocline, read):
    metadata = {"axes": "ZYX", "unit": "nm", "zunit": "um", "spacing": 3, "xorigin": 2}
    calibration = {"cf": 0, "c0": -1024, "c1": 0.5, "vunit": "HU"}
    tifffile.imwrite("a.tif", STACK, imagej=True, resolution=(2, 4), metadata=metadata | calibration)
    np.testing.assert_array_equal(read("a.tif"), STACK / 2 - 1024)
    assert scales() == [(0, 3, "um"), (0, 0.25, "nm"), (-1, -0.5, "nm")]
    tifffile.imwrite("a.tif", STACK, imagej=True, metadata=calibration | {"cf": 7})
    assert "not a straight line" in refusal(halocline, "a.tif")


def test_a_metamorph_stack_has_all_its_planes(read):
    planes = struct.pack("<6I", 1, 2, 2451545, 0, 2451545, 0) * 4
    tags = [(33628, "I", 2, (0, 0), True), (33629, "2I", 12, struct.unpack("<24I", planes), True)]
    tifffile.imwrite("a.stk", STACK[0], metadata=None, extratags=tags)
    # The count of that tag is the number of planes, though each has three fractions.
    whole = (
        Path("a.stk")
        .read_bytes()
        .replace(struct.pack("<HHI", 33629, 5, 12), struct.pack("<HHI", 33629, 5, 4))
    )
    Path("a.stk").write_bytes(whole + STACK[1:].tobytes())
    np.testing.assert_array_equal(read("a.stk"), STACK)


def test_frames_written_one_at_a_time_are_a_stack(read):
    for plane in STACK:
        tifffile.imwrite("a.tif", plane, append=True)
    np.testing.assert_array_equal(read("a.tif"), STACK)


def test_instruments_with_axes_of_their_own_are_read_or_named(halocline, read):
    plain = {"metadata": None, "photometric": "minisblack"}
    tifffile.imwrite("a.tif", STACK, software="SI.hChannels.channelSave = [1;2]\nSI.objective = 1", **plain)
    np.testing.assert_array_equal(read("a.tif"), STACK.reshape(2, 2, 16, 20))
    header = struct.pack("<10i3d3dH", 0x400494C, 90, 20, 16, 4, 1, 1, 2, 0, 0, 1e-6, 2e-6, 4e-6, 0, 0, 0, 0)
    tifffile.imwrite("a.lsm", STACK, extratags=[(34412, "B", len(header), header, True)], **plain)
    np.testing.assert_array_equal(read("a.lsm"), STACK)
    assert [scale[1] for scale in scales()] == pytest.approx([4, 2, 1])
    tifffile.imwrite("a.tif", STACK, extratags=[(34362, "d", 8, [0] * 8, False)], **plain)
    assert "FluoView" in refusal(halocline, "a.tif")


@pytest.mark.parametrize("bits", [2, 4, 12, 14])
def test_samples_of_odd_sizes(read, bits):
    image = np.random.default_rng(bits).integers(0, 2**bits, (6, 7))
    digits = (image[..., None] >> np.arange(bits)[::-1] & 1).reshape(6, -1)
    rows = np.packbits(digits, axis=1)
    tifffile.imwrite("a.tif", rows, metadata=None, rowsperstrip=4)
    with tifffile.TiffFile("a.tif", mode="r+b") as file:
        file.pages[0].tags["BitsPerSample"].overwrite(bits)
        file.pages[0].tags["ImageWidth"].overwrite(7)
    np.testing.assert_array_equal(read("a.tif"), image)


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "jpeg"])
def test_pictures_from_pillow(read, compression):
    picture = Image.fromarray(np.dstack([STACK[0] // 2, STACK[1] // 3, STACK[2] // 4]).astype("u1"))
    picture.convert("YCbCr" if compression == "jpeg" else "RGB").save("a.tif", compression=compression)
    np.testing.assert_allclose(
        read("a.tif"), Image.open("a.tif").convert("RGB"), atol=2 * (compression == "jpeg")
    )


@pytest.mark.parametrize(
    "dtype, text, mark", [("i2", "-9999", -9999), ("f4", "-3.40282e+38", np.finfo("f4").min)]
)
def test_a_geotiff_has_missing_values_and_coordinates(read, dtype, text, mark):
    tile = np.full((16, 16), 5, dtype)
    tile[3] = mark
    tags = [(42113, "s", 0, text), (33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 600, 900, 0))]
    tifffile.imwrite("a.tif", iter([tile, None]), shape=(16, 32), dtype=dtype, tile=(16, 16), extratags=tags)
    np.testing.assert_array_equal(
        read("a.tif"), np.hstack([np.where(tile == 5, 5, np.nan), np.full((16, 16), np.nan)])
    )
    assert scales() == [(885, 855, None), (615, 645, None)]


@pytest.mark.parametrize(
    "stored, scale, offset, unpacked",
    [
        ("i2", "f4", "f4", "f4"),
        ("i2", "f8", "f8", "f8"),
        ("i2", "f8", None, "f8"),
        ("i4", "f4", "f4", "f8"),
        ("i2", None, "f4", "f8"),
    ],
)
def test_packed_values_get_the_type_that_xarray_gives_them(read, stored, scale, offset, unpacked):
    with netCDF4.Dataset("a.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        variable = file.createVariable("v", stored, file.createDimension("x", 3))
        variable[:] = [1, 2, 3]
        for name, dtype in {"scale_factor": scale, "add_offset": offset}.items():
            variable.setncatts({name: np.dtype(dtype).type(0.1)} if dtype else {})
    assert read("a.nc").dtype == unpacked


def test_netcdf_limits_in_real_units_bytes_and_names_like_addresses(read):
    Path("http:/host").mkdir(parents=True)
    with netCDF4.Dataset("a.nc", "w") as file:
        file.createVariable("mask", "u1", file.createDimension("x", 3))[:] = [0, 255, 1]
        air = file.createVariable("air", "i2", "x")
        air[:] = [-100, 0, 5000]
        air.setncatts({"scale_factor": 0.01, "add_offset": 300.0, "valid_range": [150.0, 340.0]})
    np.testing.assert_array_equal(read("a.nc:mask"), [0, 255, 1])
    os.rename("a.nc", "http:/host/a.nc")
    np.testing.assert_array_equal(read("http:/host/a.nc:air"), [299, 300, np.nan])


def test_links_and_virtual_sources_count_and_are_spared(halocline, read):
    Path("data").mkdir()
    with h5py.File("data/frames.h5", "w") as file:
        file["d"], file["x"] = STACK, np.arange(20) / 2
        file["x"].make_scale()
        file["d"].dims[2].attach_scale(file["x"])
    layout = h5py.VirtualLayout(STACK.shape, "u2")
    layout[...] = h5py.VirtualSource("frames.h5", "d", STACK.shape)
    with h5py.File("data/all.h5", "w") as file:
        file.create_virtual_dataset("virtual", layout)
        file["linked"], file["loop"] = h5py.ExternalLink("frames.h5", "d"), h5py.SoftLink("/")
    read("data/all.h5:linked")
    with h5py.File("copy.h5") as file:
        assert file["x"][1] == 0.5
    for name in ("virtual", "linked"):
        assert "is an input too" in refusal(halocline, f"data/all.h5:{name}", "data/frames.h5")
    os.rename("data/frames.h5", "gone.h5")
    for name in ("virtual", "linked"):
        assert "frames.h5" in refusal(halocline, f"data/all.h5:{name}")
    assert "missing" in halocline("diff", "data/all.h5", "data/all.h5", status=2).stderr
    assert halocline("info", "data/all.h5").stdout.count("cannot be read") == 2


def test_overwrite_spares_the_source_of_a_virtual_input(halocline):
    halocline("run", "heat.toml")
    layout = h5py.VirtualLayout((7, 9), "f8")
    layout[...] = h5py.VirtualSource("heat.out/snapshot_00000025.h5", "u", (7, 9))
    with h5py.File("start.h5", "w") as file:
        file.create_virtual_dataset("u", layout)
    result = halocline(
        "run", "heat.toml", "--overwrite", *sets("fields.u.initial={ file = 'start.h5' }"), status=2
    )
    assert "which is an input of this case" in result.stderr


def test_diff_measures_long_integers_without_rounding_them(halocline):
    for dtype, first, second in [
        ("i8", 2**60 - 60, 2**60 + 383),
        ("i8", 2**60 + 129, 2**60 + 127),
        ("i8", -3, 4),
        ("u8", 2**63 + 5, 2**63 - 600),
    ]:
        np.save("a.npy", np.array([first], dtype))
        np.save("b.npy", np.array([second], dtype))
        gap = abs(first - second)
        halocline("diff", "a.npy", "b.npy", "--tolerance", str(gap))
        result = halocline("diff", "a.npy", "b.npy", "--tolerance", str(gap - 1), status=1)
        assert f"by up to {gap} at" in result.stdout


def test_diff_tells_long_integers_and_many_axes_apart(halocline):
    array = np.full((2, 3, 4, 5), 2**60)
    np.save("a.npy", np.asfortranarray(array.astype(">i8")))
    np.save("b.npy", array)
    halocline("diff", "a.npy", "b.npy")
    array[1, 0, 2, 3] += 1
    np.save("b.npy", array)
    assert "by up to 1 at (1, 0, 2, 3)" in halocline("diff", "a.npy", "b.npy", status=1).stdout
