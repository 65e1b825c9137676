#include "mpi_life.hpp"

#include <mpi.h>
#include <omp.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "api/mpi_hooks.hpp"
#include "arguments.hpp"
#include "decomposition/communicator.hpp"
#include "decomposition/launcher.hpp"
#include "io/formats/array_file.hpp"
#include "support/process.hpp"

namespace halocline::python {
namespace {

bool has_mpi_started() {
  int answer = 0;
  MPI_Initialized(&answer);
  return answer != 0;
}

bool has_mpi_ended() {
  int answer = 0;
  MPI_Finalized(&answer);
  return answer != 0;
}

/// `MPI_Finalize` would wait for ranks that may be waiting for this one.
void abort_other_ranks(int status) {
  if (!has_mpi_started() || has_mpi_ended() || Communicator::world().size() == 1) return;
  // Those that are ending for the same cause may have something left to print.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  Communicator::world().abort(static_cast<ExitStatus>(status));
}

/// A package that has loaded another MPI for all to see gets this module's calls, whose handles it would
/// crash on.
void refuse_foreign_mpi() {
  std::string description(std::size_t{1} << 16U, '\0');
  int length = 0;
  MPI_Get_library_version(description.data(), &length);
#ifdef OPEN_MPI
  const bool is_foreign = description.find("MPICH") != std::string::npos;
#else
  const bool is_foreign = description.find("Open MPI") != std::string::npos;
#endif
  if (!is_foreign) return;
  throw InputError("a package that was imported earlier has loaded " +
                   description.substr(0, description.find_first_of(",\n")) +
                   ", but Halocline was built for another MPI; build both with the same one");
}

/// MPI's look at the hardware can load an OpenCL driver, whose LLVM takes signals for itself.
void keeping_signal_handlers(void (*action)()) {
  std::map<int, struct sigaction> handlers;
  for (const int signal : {SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGUSR1, SIGUSR2, SIGXFSZ})
    sigaction(signal, nullptr, &handlers[signal]);
  action();
  for (const auto& [signal, handler] : handlers) sigaction(signal, &handler, nullptr);
}

/// What was set for one process alone would break an mpirun that this one starts.
void restore_environment(const Names& before) {
  for (const std::string& variable : own_environment()) {
    if (!contains(before, variable)) unsetenv(variable.substr(0, variable.find('=')).c_str());
  }
  for (const std::string& variable : before) {
    const std::size_t sign = variable.find('=');
    setenv(variable.substr(0, sign).c_str(), variable.substr(sign + 1).c_str(), 0);
  }
}

void start_own_mpi() {
  static const pid_t owner = getpid();
  const Names before = own_environment();
  const bool is_launched = can_find_ranks();
  keeping_signal_handlers(initialise_mpi);
  if (!is_launched) restore_environment(before);
  // This comes after the interpreter has ended, and so after the last solver and all that mpi4py does.
  on_exit(
      [](int status, void* /*argument*/) {
        if (getpid() != owner || has_mpi_ended()) return;
        if (status != 0) abort_other_ranks(status);
        MPI_Finalize();
      },
      nullptr);
}

}  // namespace

void start_mpi() {
  if (has_mpi_ended()) throw InputError("Halocline cannot be used after MPI_Finalize");
  static bool is_ready = false;
  if (is_ready) return;
  refuse_foreign_mpi();
  start_hdf5();
  claim_hdf5_writes();
  if (!has_mpi_started()) start_own_mpi();
  choose_mpi_io_settings();
  is_ready = true;
}

void bind_mpi(nb::module_& module) {
  module.def("start_mpi", start_mpi);
  module.def("abort_other_ranks", abort_other_ranks);
  module.def("has_mpi_started", has_mpi_started);
  module.def("mpi_version", mpi_version);
  module.def("mpi_allows_threads", mpi_allows_threads);
  // A forked child would wait for ever for OpenMP's threads, which it does not have.
  module.def("end_idle_threads", [] { omp_pause_resource_all(omp_pause_soft); });
}

}  // namespace halocline::python
