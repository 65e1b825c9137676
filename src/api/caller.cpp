#include "api/caller.hpp"

#include "solver/open_case.hpp"

namespace halocline {
namespace {

Communicator own_copy_of(MPI_Comm given) {
  int has_started = 0;
  int has_ended = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_ended);
  if (has_started == 0 || has_ended != 0)
    throw InputError("Halocline must be called between MPI_Init and MPI_Finalize");
  if (given == MPI_COMM_NULL) throw InputError("Halocline was given MPI_COMM_NULL");
  int joins_groups = 0;
  MPI_Comm_test_inter(given, &joins_groups);
  if (joins_groups != 0)
    throw InputError("Halocline was given an intercommunicator, and not one group of ranks");
  return Communicator::duplicate(MPI_Comm_c2f(given));
}

}  // namespace

Caller::Caller(MPI_Comm given, const Options& options)
    : communicator(own_copy_of(given)),
      solver{.backend = options.backend,
             .transport = options.transport,
             .split = {options.split[0], options.split[1], options.split[2]},
             .depth = options.depth,
             .threads = options.threads,
             .device = options.device},
      on_warning(options.on_warning) {
  communicator.agree([&] {
    if (std::min({options.depth, options.threads, std::ranges::min(options.split)}) < 0 ||
        options.threads > most_threads)
      throw InputError("depth, threads and split cannot be negative, and threads are at most " +
                       std::to_string(most_threads));
    if (options.device < -1) throw InputError("a device is a number from 0, or -1 to have it chosen");
    solver.tile = tile_from_environment();
  });
}

GivenCase Caller::case_in(const fs::path& path, const Options& options) const {
  return {.path = path,
          .text = shared_case_text(communicator, path),
          .overrides = options.overrides,
          .arrays = options.arrays};
}

GivenCase Caller::case_of(std::string text, const Options& options) const {
  communicator.broadcast(text);
  return {
      .path = "case.toml", .text = std::move(text), .overrides = options.overrides, .arrays = options.arrays};
}

void Caller::warn(const std::string& message) const {
  if (!communicator.is_root()) return;
  on_warning ? on_warning(message) : print_error("warning", message);
}

void Caller::warn(const Names& messages) const {
  for (const std::string& message : messages) warn(message);
}

}  // namespace halocline
