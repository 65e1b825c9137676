#include "decomposition/mpi_library.hpp"
#include <mpi.h>
#include <cstdlib>
#include "decomposition/launcher.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace halocline {
namespace {

std::string library_description() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  MPI_Get_library_version(buffer.data(), &length);
  return buffer.data();
}

}  // namespace

const Names& environment_without_mpi() {
  static const Names variables = own_environment();
  return variables;
}

void choose_mpi_io_settings() {
  // Shared file pointers are never used, but one kind must be left. `lockedfile` overflows a buffer on a long
  // path, `individual` makes two files for each rank at every open, and `sm` needs the session directory.
  setenv("OMPI_MCA_sharedfp", can_find_ranks() ? "sm" : "individual", 0);
  // Sieving writes back the bytes between a rank's own, which are other ranks'.
  setenv("OMPI_MCA_fbtl_posix_write_datasieving", "0", 0);
}

void initialise_mpi() {
  environment_without_mpi();
  // Started without a launcher, Open MPI would fork a daemon that one rank has no use for.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  if (!can_find_ranks()) {
    // All such processes would share one session directory, and one that ends removes it under one that
    // starts.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    // Looking for a network would take 0.2 s.
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
  }
  choose_mpi_io_settings();
  // Open MPI would see Slurm and abort. As one rank it starts, and several such copies are then explained.
  if (is_step_without_mpi() && mpi_family() == MpiFamily::OpenMpi) {
    for (const char* name : {"SLURM_NODELIST", "SLURM_JOBID", "SLURM_STEP_ID", "SLURM_STEPID"})
      unsetenv(name);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr,
                  environment("HALOCLINE_NO_MPI_THREADS") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE,
                  &provided);
}

MpiSession::MpiSession() { initialise_mpi(); }
MpiSession::~MpiSession() { MPI_Finalize(); }

bool mpi_allows_threads() {
  int provided = 0;
  MPI_Query_thread(&provided);
  return provided == MPI_THREAD_MULTIPLE;
}

MpiFamily mpi_family() {
  const std::string description = library_description();
  if (description.find("Open MPI") != std::string::npos) return MpiFamily::OpenMpi;
  return description.find("CRAY") != std::string::npos ? MpiFamily::CrayMpich : MpiFamily::Mpich;
}

std::string mpi_version() {
  std::string text = library_description();
  text.erase(std::min(text.find_first_of(",\n"), text.size()));
  std::ranges::replace(text, '\t', ' ');
  Names words = split(text, ' ');
  std::erase(words, "");
  std::erase(words, "Version:");
  return joined(words, " ");
}

}  // namespace halocline
