"""Turns the wheel that pip built into one that stands alone. scripts/build-wheel runs it.

bundle.py WHEEL PREFIX DESTINATION
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from licences import write_licences

# A build from source uses the system's MPI and CUDA, so pyproject.toml cannot ask for these.
REQUIREMENTS = """\
Requires-Dist: mpich>=3.4.3
Provides-Extra: cuda
Requires-Dist: nvidia-cuda-nvrtc>=13,<14; extra == "cuda"
Requires-Dist: nvidia-cufft>=12,<13; extra == "cuda"
Requires-Dist: nvidia-nccl-cu13>=2.27; extra == "cuda"
"""

# Where libraries lie, seen from site-packages. The last is the environment's, which has MPICH.
LIBRARY_FOLDERS = ("halocline.libs", "nvidia/cu13/lib", "nvidia/nccl/lib", "../../../lib")


def run(*words: str | Path) -> None:
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(f"{words[0]} failed:\n{result.stdout}")


def only(folder: Path, pattern: str) -> Path:
    (found,) = folder.glob(pattern)
    return found


def unpack(wheel: Path, folder: Path) -> Path:
    run("wheel", "unpack", "--dest", folder, wheel)
    return only(folder, "*")


def pack(tree: Path, folder: Path) -> Path:
    folder.mkdir(parents=True)
    run("wheel", "pack", "--dest-dir", folder, tree)
    return only(folder, "*.whl")


def move_program(tree: Path) -> Path:
    """An entry point takes its place, since pip writes one that works from any path."""
    scripts = only(tree, "*.data/scripts")
    (tree / "halocline" / "bin").mkdir()
    program = (scripts / "halocline").rename(tree / "halocline" / "bin" / "halocline")
    os.removedirs(scripts)
    shutil.copy(Path(__file__).with_name("_halocline_command.py"), tree)
    with (only(tree, "*.dist-info") / "entry_points.txt").open("x") as file:
        file.write("[console_scripts]\nhalocline = _halocline_command:main\n")
    return program


def add_netcdf(tree: Path, prefix: Path) -> Path:
    """auditwheel cannot see a library that is loaded late. cmake/Dependencies.cmake has the same name."""
    library = tree / "halocline" / "libhalocline_netcdf.so"
    shutil.copy(prefix / "lib" / "libnetcdf.so", library)
    run("patchelf", "--set-soname", library.name, library)
    return library


def set_search_path(binary: Path, tree: Path) -> None:
    """As a RUNPATH, which LD_LIBRARY_PATH overrides: that is how a cluster's own MPI is chosen."""
    top = os.path.relpath(tree, binary.parent)
    run("patchelf", "--remove-rpath", binary)
    run("patchelf", "--set-rpath", ":".join(f"$ORIGIN/{top}/{folder}" for folder in LIBRARY_FOLDERS), binary)


def add_metadata(tree: Path, prefix: Path) -> None:
    info = only(tree, "*.dist-info")
    licences = info / "licenses" / "bundled"
    write_licences(licences, (tree / "halocline.libs").iterdir(), prefix)
    listed = "".join(f"License-File: bundled/{file.name}\n" for file in sorted(licences.iterdir()))
    headers, _, description = (info / "METADATA").read_bytes().partition(b"\n\n")
    (info / "METADATA").write_bytes(b"\n".join([headers, (listed + REQUIREMENTS).encode(), description]))


def bundle(wheel: Path, prefix: Path, destination: Path, scratch: Path) -> None:
    tree = unpack(wheel, scratch / "plain")
    program = move_program(tree).relative_to(tree)
    netcdf = add_netcdf(tree, prefix)
    arranged = pack(tree, scratch / "arranged")
    run("auditwheel", "repair", "--exclude", "libmpi.so.12", "--wheel-dir", scratch / "repaired", arranged)

    tree = unpack(only(scratch / "repaired", "*.whl"), scratch / "whole")
    add_metadata(tree, prefix)
    netcdf = (tree / "halocline" / netcdf.name).rename(tree / "halocline.libs" / netcdf.name)
    for binary in (tree / program, only(tree, "halocline/_core.*so"), netcdf):
        set_search_path(binary, tree)
    pack(tree, destination)


if __name__ == "__main__":
    wheel, prefix, destination = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        bundle(wheel, prefix, destination, Path(scratch))
