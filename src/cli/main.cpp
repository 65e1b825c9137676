#include <csignal>
#include <exception>

#include "cli/arguments.hpp"
#include "io/array_file.hpp"

namespace halocline::cli {
namespace {

ExitStatus execute(const PrintCommand& command, const Console& console) {
  console.print(command.text);
  return ExitStatus::Done;
}

/// For an error that the other ranks know nothing of. Nothing catches it, so the stack is not unwound:
/// destructors that close files or free device memory could wait for those ranks for ever.
[[noreturn]] void abort_job() {
  const Communicator world = Communicator::world();
  ExitStatus status = ExitStatus::Failed;
  try {
    if (const std::exception_ptr current = std::current_exception()) std::rethrow_exception(current);
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    status = error.status();
    print_error("error",
                (world.size() > 1 ? "rank " + std::to_string(world.rank()) + ": " : "") + error.what());
  }
  world.abort(status);
}

ExitStatus run_program(const Names& arguments) {
  const Console console{Communicator::world()};
  const Communicator& world = console.communicator;
  try {
    Command command;
    world.agree([&] { command = parse_arguments(arguments); });
    return std::visit([&](const auto& chosen) { return execute(chosen, console); }, command);
  } catch (const SharedError& error) {
    if (world.is_root()) print_error("error", error.what());
    world.barrier();  // a launcher kills the rest when one rank fails, which could cut the message off
    return error.status();
  }
}

}  // namespace
}  // namespace halocline::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see abort_job
  halocline::start_hdf5();
  const halocline::MpiSession session;
  std::set_terminate(halocline::cli::abort_job);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past `ulimit -f` then fails with a message
  return static_cast<int>(halocline::cli::run_program({argv + 1, argv + argc}));
}
