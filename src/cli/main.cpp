#include <csignal>
#include <exception>
#include <thread>

#include "cli/arguments.hpp"
#include "decomposition/launcher.hpp"
#include "io/formats/array_file.hpp"
#include "support/process.hpp"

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

/// Whether the command heeds a signal to stop, and so should not be killed by one.
bool stops_in_order(Names arguments) {
  arguments.resize(2);
  return arguments[0] == "run" || (arguments[0] == "scale" && !contains({"report", "predict"}, arguments[1]));
}

/// Blocks the signal until the next call of `catch_stop_signals`.
void hold_back(int signal) {
  sigset_t held;
  sigemptyset(&held);
  sigaddset(&held, signal);
  pthread_sigmask(SIG_BLOCK, &held, nullptr);
}

/// Whether this process should go on.
bool is_properly_launched(const Command& command, const Console& console) {
  const auto copy = detect_lone_copy(console.communicator.size());
  if (!copy || std::holds_alternative<PrintCommand>(command)) return true;
  const bool only_warns = std::holds_alternative<InfoCommand>(command);
  if (copy->number == 0) print_error(only_warns ? "warning" : "error", copy->explanation);
  // The launcher may kill the first copy, before it has spoken, as soon as another fails.
  if (copy->number != 0 && !only_warns) std::this_thread::sleep_for(std::chrono::seconds(1));
  return only_warns;
}

ExitStatus run_command(const Names& arguments) {
  const Console console{Communicator::world()};
  const Communicator& world = console.communicator;
  try {
    Command command;
    world.agree([&] { command = parse_arguments(arguments); });
    if (!is_properly_launched(command, console)) return ExitStatus::BadInput;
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
  // Before MPI starts, which takes a while.
  const bool heeds_signals = halocline::cli::stops_in_order({argv + 1, argv + argc});
  if (heeds_signals) {
    halocline::catch_stop_signals();
    halocline::cli::hold_back(SIGUSR1);
  }
  halocline::start_hdf5();
  const halocline::MpiSession session;
  // And again, since MPI's look at the hardware can load an OpenCL driver, whose LLVM takes SIGUSR1 for
  // itself.
  if (heeds_signals) halocline::catch_stop_signals();
  std::set_terminate(halocline::cli::abort_job);
  std::signal(SIGXFSZ, SIG_IGN);  // a write past `ulimit -f` then fails with a message
  return static_cast<int>(halocline::cli::run_command({argv + 1, argv + argc}));
}
