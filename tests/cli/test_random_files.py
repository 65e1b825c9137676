"""Seeded files from tifffile, netCDF4 and h5py, across their ordinary options, read as those read them."""

import os
import random

import h5py
import netCDF4
import numpy as np
import pytest
import tifffile
from conftest import IS_FULL

FILES = int(os.environ.get("HALOCLINE_TEST_FILES", 600 if IS_FULL else 60))
BATCHES = [range(first, first + 20) for first in range(0, FILES, 20)]


def values(dice, shape, dtype):
    numbers = np.random.default_rng(dice.getrandbits(32)).uniform(1, 120, shape)
    return numbers > 60 if dtype == "?" else numbers.astype(dtype)


def write_tiff(dice):
    kind = dice.choice(["shaped", "shaped", "named", "ome", "imagej", "bare"])
    letters = "".join(letter for letter in "TZC" if dice.random() < 0.5)
    if kind in ("named", "ome"):
        letters = "".join(dice.sample(letters, len(letters)))
    shape = [dice.choice([1, 2, 3, 5]) for _ in letters] + [dice.randint(5, 40), dice.randint(5, 40)]
    letters += "YX"
    dtype = dice.choice(["u1", "u2", "f4"] + ([] if kind == "imagej" else ["i1", "i2", "u4", "i4", "f8"]))
    options = {"photometric": "minisblack", "byteorder": dice.choice("<>"), "ome": kind == "ome"}
    colour = dice.choice([None, None, "contig", "separate"])
    if colour == "contig" or (colour and kind != "imagej"):
        place = len(shape) if colour == "contig" else -2
        shape.insert(place, 3)
        letters = letters[:place] + "S" + letters[place:]
        options |= {"photometric": "rgb", "planarconfig": colour}
        dtype = "u1" if kind == "imagej" else dtype
    layouts = ["plain", "strips", "packed"] + ([] if kind == "imagej" else ["tiles"])
    layouts += ["truncated"] * (kind in ("shaped", "named", "imagej"))
    layouts += ["volume", "volume tiles"] * (kind == "shaped" and letters[0] != "Y" and colour != "separate")
    options |= {
        "plain": {},
        "strips": {"rowsperstrip": dice.randint(1, 9)},
        "packed": {"compression": dice.choice(["zlib", "lzma"]), "predictor": dtype[0] != "f"},
        "tiles": {"tile": (16, dice.choice([16, 32])), "compression": dice.choice([None, "zlib"])},
        "truncated": {"truncate": True},
        "volume": {"volumetric": True},
        "volume tiles": {"volumetric": True, "tile": (2, 16, 16), "compression": dice.choice([None, "zlib"])},
    }[dice.choice(layouts)]
    if kind == "imagej":
        options["imagej"] = True
    else:
        options["bigtiff"] = dice.random() < 0.3
    if kind != "shaped":
        options["metadata"] = None if kind == "bare" else {"axes": letters}
    if kind in ("shaped", "named") and dice.random() < 0.3:
        options["description"] = "a note"
    tifffile.imwrite("a.tif", values(dice, shape, dtype), **options)
    return f"{kind} {letters} {shape} {dtype} {options}"


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_tifffile(read, seeds):
    for seed in seeds:
        story = f"seed {seed}: {write_tiff(random.Random(seed))}"
        print(story)
        np.testing.assert_array_equal(read("a.tif"), tifffile.imread("a.tif"), story, strict=False)
        with tifffile.TiffFile("a.tif") as tiff, h5py.File("copy.h5") as file:
            assert file["data"].shape == tiff.series[0].shape, story
            names = {"T": "time", "Z": "z", "C": "channel", "S": "colour", "Y": "y", "X": "x"}
            labels = [names.get(letter, "") for letter in tiff.series[0].axes]
            assert [axis.label for axis in file["data"].dims] == labels, story


def write_netcdf(dice):
    form = dice.choice(
        [
            "NETCDF3_CLASSIC",
            "NETCDF3_64BIT_OFFSET",
            "NETCDF3_64BIT_DATA",
            "NETCDF4_CLASSIC",
            "NETCDF4",
            "NETCDF4",
        ]
    )
    dtype = dice.choice(
        ["i2", "i4", "f4", "f8"] + ["u2", "u4", "i8"] * (form in ("NETCDF4", "NETCDF3_64BIT_DATA"))
    )
    names = ["time", "level", "lat", "lon"][dice.randint(0, 3) :]
    shape = [dice.randint(2, 9) for _ in names]
    is_growing = dice.random() < 0.5
    with netCDF4.Dataset("a.nc", "w", format=form) as root:
        for name, length in zip(names, shape, strict=True):
            root.createDimension(name, None if is_growing and name == names[0] else length)
        root.createVariable("other", "i2", names[0])[: shape[0]] = 7
        group = root.createGroup("inner") if form == "NETCDF4" and dice.random() < 0.3 else root
        options = {"fill_value": dice.choice([None, None, 99])}
        if "4" in form[:7] and dice.random() < 0.6:
            options |= {"zlib": dice.random() < 0.5, "chunksizes": [dice.randint(1, n) for n in shape]}
        variable = group.createVariable(
            dice.choice(["v", names[-1] if len(names) > 1 else "v"]), dtype, names, **options
        )
        variable.set_auto_maskandscale(False)
        stored = values(dice, shape, dtype)
        written = dice.randint(1, shape[0])
        variable[:written] = stored[:written]
        number, real = np.dtype(dtype).type, dice.choice([np.float32, np.float64])
        for choices in (
            [{"missing_value": stored.flat[0]}, {"missing_value": stored.flat[:2]}],
            [
                {"valid_range": np.array([10, 100], dtype)},
                {"valid_min": number(30)},
                {"valid_max": number(90)},
            ],
            [{"scale_factor": real(0.25)}, {"scale_factor": real(0.5), "add_offset": real(-3)}],
        ):
            variable.setncatts(dice.choice([{}, *choices]))
        return f"{group.path.rstrip('/')}/{variable.name}", f"{form} {variable}"


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_netcdf4(read, seeds):
    for seed in seeds:
        name, story = write_netcdf(random.Random(seed))
        with netCDF4.Dataset("a.nc") as file:
            right = file[name][...].astype("f8").filled(np.nan)
        np.testing.assert_allclose(read(f"a.nc:{name}"), right, 1e-6, 1e-6, err_msg=f"seed {seed}: {story}")


def write_hdf5(dice):
    shape = [dice.randint(2, 9) for _ in range(dice.randint(1, 5))]
    dtype = dice.choice(["?", "u1", ">u2", "i2", "<i4", ">i8", "f2", "f4", ">f4", "f8", "longdouble"])
    options = {"fillvalue": dice.choice([None, 1])}
    if dice.random() < 0.7:
        options["chunks"] = tuple(dice.randint(1, n) for n in shape)
        options |= {"compression": dice.choice([None, "gzip", "lzf"]), "shuffle": dice.random() < 0.5}
        options |= {"fletcher32": dice.random() < 0.3, "maxshape": dice.choice([None, (None, *shape[1:])])}
    libver = dice.choice([None, "latest"])
    with h5py.File("source.h5", "w", libver=libver) as file:
        written = dice.randint(1, shape[0])
        file.create_dataset("a/b", shape, dtype, **options)[:written] = values(dice, shape, dtype)[:written]
    way = dice.choice(["external", "external group", "soft", "virtual"])
    with h5py.File("a.h5", "w", libver=libver, track_order=dice.random() < 0.5) as file:
        if way == "virtual":
            layout = h5py.VirtualLayout((2, *shape), dtype)
            layout[1] = h5py.VirtualSource("source.h5", "a/b", tuple(shape))
            file.create_virtual_dataset("g/b", layout, fillvalue=1)
        elif way == "external group":
            file["g"] = h5py.ExternalLink("source.h5", "/a")
        else:
            file["g/b" if way == "external" else "z"] = h5py.ExternalLink("source.h5", "/a/b")
        if way == "soft":
            file["g/b"] = h5py.SoftLink("/z")
    return f"{way} {shape} {dtype} {options}"


@pytest.mark.parametrize("seeds", BATCHES, ids=str)
def test_h5py(read, seeds):
    for seed in seeds:
        story = f"seed {seed}: {write_hdf5(random.Random(seed))}"
        print(story)
        with h5py.File("a.h5") as file:
            right = file["g/b"][...]
        np.testing.assert_array_equal(read("a.h5"), right.astype("f8"), story)
