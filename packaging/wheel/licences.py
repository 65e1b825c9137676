"""What the wheel holds of other people's work, and under which terms."""

import importlib.metadata
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

# Each shared library that may be bundled: its Debian package, and its licence, or the one that we choose.
SHARED = {
    "libaec": ("libaec0", "BSD-2-Clause"),
    "libbrotlicommon": ("libbrotli1", "MIT"),
    "libbrotlidec": ("libbrotli1", "MIT"),
    "libdeflate": ("libdeflate0", "MIT"),
    "libfmt": ("libfmt-dev", "MIT"),
    "libfreetype": ("libfreetype6", "FTL"),
    "libgif": ("libgif7", "MIT"),
    "libgomp": ("libgomp1", "GPL-3.0-or-later WITH GCC-exception-3.1"),
    "libhdf5": ("hdf5", "BSD-3-Clause"),
    "libhdf5_hl": ("hdf5", "BSD-3-Clause"),
    "libjpeg": ("libjpeg62-turbo", "IJG AND BSD-3-Clause AND Zlib"),
    "libLerc": ("liblerc4", "Apache-2.0"),
    "liblzf": ("liblzf1", "BSD-2-Clause"),
    "liblzma": ("liblzma5", "public domain"),
    "libpng16": ("libpng16-16", "libpng-2.0"),
    "libpugixml": ("libpugixml1v5", "MIT"),
    "libsz": ("libaec0", "BSD-2-Clause"),
    "libtiff": ("tiff", "libtiff"),
    "libtomlplusplus": ("libtomlplusplus-dev", "MIT"),
    "libwebp": ("libwebp7", "BSD-3-Clause"),
    "libxxhash": ("libxxhash0", "BSD-2-Clause"),
    "libzstd": ("libzstd1", "BSD-3-Clause"),
}

# What is compiled in, or loaded late.
ALWAYS = {
    "libcli11-dev": "BSD-3-Clause",
    "libeigen3-dev": "MPL-2.0",
    "netcdf": "BSD-3-Clause",
    "nlohmann-json3-dev": "MIT",
}
FROM_PYPI = {"nanobind": "BSD-3-Clause AND MIT", "nvidia-cuda-runtime": "NVIDIA's CUDA Toolkit licence"}

# Debian's copyright files only point to these texts.
COMMON = ("Apache-2.0", "GPL-3", "MPL-2.0")

PREAMBLE = """\
This wheel holds the following, each under the licence named here. Their texts are in this folder.
Where a project offers a choice of licences, this is the one chosen. Debian's copyright files also
cover tools and packaging that are not here. The source of each Debian package is at sources.debian.org.

Halocline is based in part on the work of the FreeType Team and of the Independent JPEG Group.
The licence of the font in its pictures is ../src/draw/font/LICENSE.

"""


def debian_package(name: str, prefix: Path) -> tuple[str, bytes]:
    """Its version and its licence's text. Those that build-libraries made have them in the prefix."""
    built = prefix / "licences"
    if (built / f"{name}.txt").exists():
        return (built / f"{name}.version").read_text().strip(), (built / f"{name}.txt").read_bytes()
    version = subprocess.check_output(["dpkg-query", "--show", r"--showformat=${Version}\n", name], text=True)
    return version.split()[0], Path("/usr/share/doc", name, "copyright").read_bytes()


def pypi_package(name: str) -> tuple[str, bytes]:
    package = importlib.metadata.distribution(name)
    files = package.files or []
    texts = [file.read_binary() for file in files if file.name.upper().startswith("LICENSE")]
    if not texts:
        sys.exit(f"{name} {package.version} came without its licence")
    # nanobind brings this hash map, whose terms are only in its first comment.
    texts += [file.read_binary().partition(b"#ifndef")[0] for file in files if file.name == "robin_map.h"]
    return package.version, b"\n".join(dict.fromkeys(texts))


def write_licences(folder: Path, libraries: Iterable[Path], prefix: Path) -> None:
    """Refuses a library that is not in the table, so that none is shipped before its terms have been read."""
    # auditwheel names them like libgif-0a1b2c3d.so.7.2.0.
    names = {library.name.rpartition("-")[0] for library in libraries}
    if unknown := sorted(names - SHARED.keys()):
        sys.exit(f"the wheel would hold {', '.join(unknown)}. If the licence allows it, add it to {__file__}")
    folder.mkdir(parents=True)
    lines = []
    for name, licence in sorted((dict(SHARED[name] for name in names) | ALWAYS | FROM_PYPI).items()):
        version, text = pypi_package(name) if name in FROM_PYPI else debian_package(name, prefix)
        (folder / f"{name}.txt").write_bytes(text)
        lines.append(f"{name:22}{version:28}{licence}\n")
    for name in COMMON:
        (folder / f"{name}.txt").write_bytes(Path("/usr/share/common-licenses", name).read_bytes())
    (folder / "README.txt").write_text(PREAMBLE + "".join(lines))
