from pathlib import Path

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Halocline(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Stencils and convolutions on GPUs and CPUs, on any number of MPI ranks."""

    # The clone that this recipe is in.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")
    version("main", branch="main")

    variant("nccl", default=True, when="+cuda", description="Exchange halos through NCCL")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    for header_only in ("cli11@2.1:", "eigen@3.4:", "nlohmann-json"):
        depends_on(header_only, type="build")
    depends_on("mpi@3:")
    depends_on("hdf5@1.10.7: +mpi +hl +szip")
    depends_on("fmt@9: +pic")
    depends_on("freetype")
    depends_on("giflib@5.1:")
    depends_on("liblzf")
    depends_on("libpng@1.6:")
    depends_on("libtiff@4.1:")
    depends_on("zlib-api")
    depends_on("netcdf-c@4.7:")
    depends_on("pugixml@1.11:")
    depends_on("tomlplusplus@3.3:")
    depends_on("xxhash@0.8:")
    depends_on("cuda@11.8:", when="+cuda")
    for architecture in CudaPackage.cuda_arch_values:
        depends_on(f"nccl cuda_arch={architecture}", when=f"+nccl cuda_arch={architecture}")
    depends_on("nccl", when="+nccl")
    conflicts("^openmpi@:4.0")
    conflicts("%gcc@:11", msg="Halocline needs the C++20 of GCC 12")

    def cmake_args(self) -> list[str]:
        return [
            self.define("HALOCLINE_TESTS", False),
            self.define("HALOCLINE_CUDA", self.spec.satisfies("+cuda")),
            self.define("HALOCLINE_NCCL", self.spec.satisfies("+nccl")),
        ]
