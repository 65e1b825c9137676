halocline_layer(kernels
  SOURCES cache.cpp cell_code.cpp host_backend.cpp kernel_file.cpp parallel.cpp reference_backend.cpp
          shared_values.cpp
          tile_request.cpp wavefront.cpp cpu/compiler.cpp cpu/cpu_backend.cpp cpu/fission.cpp
          cpu/lane_code.cpp cpu/library.cpp cpu/sweeps.cpp cpu/tile_lists.cpp cpu/tile_plan.cpp
          cpu/tile_run.cpp cpu/tile_values.cpp cuda/codegen/blocked_code.cpp
          cuda/codegen/general_code.cpp cuda/codegen/listed_code.cpp cuda/codegen/module.cpp
          cuda/codegen/rules_code.cpp cuda/codegen/staged_code.cpp cuda/codegen/staged_reads.cpp
          cuda/codegen/staged_turn.cpp cuda/codegen/sum_code.cpp cuda/cuda_backend.cpp cuda/gpu_kernel.cpp
          cuda/helper_kernels.cpp cuda/level_kernels.cpp
          cuda/plan/blocked_cost.cpp cuda/plan/blocked_design.cpp
          cuda/plan/blocked_plan.cpp cuda/plan/design_context.cpp cuda/plan/general_design.cpp
          cuda/plan/kernel_design.cpp cuda/plan/staged_cost.cpp cuda/plan/staged_design.cpp
          cuda/plan/staged_pass.cpp cuda/plan/staged_plan.cpp cuda/plan/sum_design.cpp fft/host_fft.cpp
          fft/overlap_save.cpp fft/tiling.cpp filters/gpu_kernels.cpp filters/host_kernels.cpp filters/host_rows.cpp
          filters/host_tiles.cpp filters/host_tiling.cpp filters/operation.cpp filters/window_plan.cpp
          multigrid/aggregation.cpp multigrid/host_jobs.cpp
  USES ir transforms device schedule
  ALONE OpenMP::OpenMP_CXX ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_include_directories(halocline_kernels SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
# Its rows are vectorised only once the loops over the axes have been unrolled.
set_source_files_properties(multigrid/host_jobs.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math")
# A filter's rows are compiled for each instruction set. A square root that sets errno would not be vectorised.
set(for_rows $<$<CONFIG:Release>:-O2> -fno-math-errno -fno-trapping-math)
set_source_files_properties(filters/host_rows.cpp PROPERTIES COMPILE_OPTIONS "${for_rows}")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(halocline_kernels PRIVATE filters/rows_avx2.cpp filters/rows_avx512.cpp)
  set_source_files_properties(filters/rows_avx2.cpp PROPERTIES COMPILE_OPTIONS "${for_rows};-mavx2;-mfma")
  set_source_files_properties(filters/rows_avx512.cpp PROPERTIES
    COMPILE_OPTIONS "${for_rows};-mavx512f;-mavx512dq;-mavx512vl;-mfma")
endif()

if(HALOCLINE_HAS_CUDA AND CUFFT_INCLUDE_DIR)
  target_sources(halocline_kernels PRIVATE fft/cuda_fft.cpp)
  target_include_directories(halocline_kernels SYSTEM PRIVATE ${CUFFT_INCLUDE_DIR})
else()
  target_sources(halocline_kernels PRIVATE fft/cuda_fft_absent.cpp)
endif()

if(HALOCLINE_HAS_CUDA)
  target_sources(halocline_kernels PRIVATE cuda/nvrtc_compiler.cpp)
  target_include_directories(halocline_kernels SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
else()
  target_sources(halocline_kernels PRIVATE cuda/nvrtc_absent.cpp)
endif()

file(GLOB skeletons RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/math/*.hpp cuda/device/*)
halocline_embed(halocline_kernels kernels/embedded.hpp halocline::embedded_headers
  ${skeletons} kernels/site.hpp kernels/cpu/lanes.hpp kernels/cpu/sweep.hpp kernels/fft/tile.hpp
  kernels/filters/anywhere.hpp kernels/filters/cell.hpp kernels/filters/conversion.hpp kernels/filters/window_job.hpp
  kernels/multigrid/cells.hpp kernels/multigrid/job.hpp kernels/multigrid/nodes.hpp kernels/multigrid/work.hpp)
