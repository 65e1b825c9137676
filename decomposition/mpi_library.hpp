// Starts MPI, and tells which MPI it is.
#pragma once

#include <cstdint>
#include "support/text.hpp"

namespace halocline {

/// `MPI_Init_thread`, with the settings that suit Halocline.
void initialise_mpi();
/// The settings that Open MPI reads only when it opens its first file.
void choose_mpi_io_settings();

/// MPI, from start to finish.
class MpiSession {
 public:
  MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;
  ~MpiSession();
};

/// NAME=VALUE as they were before MPI started. What it adds would mislead a launcher that this process
/// starts.
const Names& environment_without_mpi();

/// The families of MPI, whose launchers take different flags. Intel's MPI and MVAPICH count as MPICH.
enum class MpiFamily : std::uint8_t { OpenMpi, Mpich, CrayMpich };

/// Of the library that is running, which need not be the one that the program was built with.
MpiFamily mpi_family();
std::string mpi_version();
/// Whether several threads may call MPI at once.
bool mpi_allows_threads();

}  // namespace halocline
