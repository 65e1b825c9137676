halocline_layer(kernels
  SOURCES cache.cpp cell_code.cpp host_backend.cpp parallel.cpp reference_backend.cpp tile_request.cpp
          wavefront.cpp
          cpu/compiler.cpp cpu/cpu_backend.cpp cpu/library.cpp cpu/sweeps.cpp cpu/tile_plan.cpp cpu/tile_run.cpp
          cuda/blocked_code.cpp cuda/blocked_cost.cpp cuda/blocked_design.cpp cuda/blocked_plan.cpp
          cuda/cuda_backend.cpp cuda/general_design.cpp cuda/gpu_kernel.cpp cuda/helper_kernels.cpp
          cuda/kernel_design.cpp cuda/listed_design.cpp cuda/rules_code.cpp cuda/sum_design.cpp
          fft/host_fft.cpp fft/overlap_save.cpp
  USES core lang device
  ALONE Eigen3::Eigen OpenMP::OpenMP_CXX ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(halocline_kernels SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# No transform meets an infinity, so complex products need not look for one.
set_source_files_properties(fft/host_fft.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

if(HALOCLINE_HAS_CUDA AND CUFFT_INCLUDE_DIR)
  target_sources(halocline_kernels PRIVATE fft/cuda_fft.cpp)
  target_include_directories(halocline_kernels SYSTEM PRIVATE ${CUFFT_INCLUDE_DIR})
else()
  target_sources(halocline_kernels PRIVATE fft/cuda_fft_absent.cpp)
endif()

if(HALOCLINE_HAS_CUDA)
  target_sources(halocline_kernels PRIVATE cuda/nvrtc_compiler.cpp)
  target_link_libraries(halocline_kernels PRIVATE halocline_nvrtc)
else()
  target_sources(halocline_kernels PRIVATE cuda/nvrtc_absent.cpp)
endif()

halocline_embed(halocline_kernels kernels/embedded.hpp halocline::embedded_headers
  src/core/portable.hpp src/core/tally_words.hpp
  src/lang/arithmetic.hpp src/lang/elementary.hpp src/lang/fold.hpp src/lang/noise.hpp
  kernels/site.hpp kernels/cpu/sweep.hpp
  kernels/cuda/arguments.hpp kernels/cuda/blocked.cuh kernels/cuda/common.cuh kernels/cuda/copy.cuh
  kernels/cuda/extend.cuh kernels/cuda/feeds.cuh kernels/cuda/general.cuh kernels/cuda/listed.cuh kernels/cuda/reduce.cuh
  kernels/cuda/sums.cuh kernels/cuda/tile_memory.cuh kernels/fft/tile.hpp)
