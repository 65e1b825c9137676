"""The installed program and library, used from outside the checkout."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import h5py
import pytest
from conftest import BUILD, ROOT, report, setting
from launching import launcher

pytestmark = pytest.mark.skipif(
    not (BUILD / "CMakeCache.txt").exists(), reason="the program is not in a build tree"
)


def call(*words):
    result = subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_runs_an_example(program):
    call(program, "init", "heat", "-o", "example.toml")
    call(*launcher(2), program, "run", "example.toml")
    call(program, "plot", "example.out")
    assert (report("example.out")["ranks"], report("example.out")["steps"]) == (2, 2000)
    assert Path("example.png").read_bytes().startswith(b"\x89PNG")


def test_a_moved_prefix_runs_and_builds_the_coupling_example(halocline):
    call("cmake", "--install", BUILD, "--prefix", Path("first").absolute())
    prefix = Path("first").rename("moved prefix").absolute()
    assert_runs_an_example(prefix / "bin/halocline")
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text() and os.getcwd() not in path.read_text()

    source = prefix / "share/doc/halocline/examples/coupling"
    options = [f"-D{name}={setting(name)}" for name in ("CMAKE_CXX_COMPILER", "CMAKE_CXX_FLAGS")]
    call(
        "cmake",
        "-G",
        setting("CMAKE_GENERATOR"),
        "-S",
        source,
        "-B",
        "own",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        *options,
    )
    call("cmake", "--build", "own")
    results = []
    for ranks in (1, 3):
        assert (
            call(*launcher(ranks), "own/thermostat") == "at t = 20, 40.000 degrees take a power of 20.000\n"
        )
        with h5py.File("plate.h5") as file:
            assert file["T"][...].mean() == pytest.approx(40, abs=1e-3) and file.attrs["step"] == 2000
            results.append(file["T"][...].tobytes())
    assert results[0] == results[1]

    (library,) = prefix.rglob("libhalocline.so")
    exported = re.findall(r" T (halocline::\w+)", call("nm", "--dynamic", "--demangle", library))
    assert set(exported) == {
        f"halocline::{name}" for name in ("ArrayFilter", "Solver", "run", "run_file", "run_text")
    }


def test_a_build_folder_may_have_a_space_in_its_path(halocline):
    compiler = f"-DCMAKE_CXX_COMPILER={setting('CMAKE_CXX_COMPILER')}"
    found = call("cmake", "-G", setting("CMAKE_GENERATOR"), "-S", ROOT, "-B", "my build", compiler)
    assert re.search(r"Halocline: HDF5 \d", found)


def package(generator):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", Path("packages").absolute())
    (path,) = Path("packages").glob("halocline*")
    return path


def test_the_tarball_runs(halocline):
    with tarfile.open(package("TGZ")) as archive:
        archive.extractall("unpacked")
    (program,) = Path("unpacked").absolute().glob("halocline-*/bin/halocline")
    assert_runs_an_example(program)


@pytest.mark.skipif(
    not shutil.which("dpkg-shlibdeps") or "CONDA_PREFIX" in os.environ,
    reason="Debian's tools or libraries are not in use",
)
def test_the_debian_package_names_its_libraries_and_runs(halocline):
    path = package("DEB")
    needs = call("dpkg-deb", "--field", path, "Depends")
    assert all(name in needs for name in ("openmpi-bin", "libhdf5-openmpi", "libtiff", "g++"))
    call("dpkg-deb", "--extract", path, "root")
    assert_runs_an_example(Path("root/usr/bin/halocline").absolute())
