#include "cli/arguments.hpp"

namespace halocline::cli {
namespace {

ExitStatus execute(const PrintCommand& command, const Console& console) {
  console.print(command.text);
  return ExitStatus::Done;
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
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    print_error("error",
                (world.size() > 1 ? "rank " + std::to_string(world.rank()) + ": " : "") + error.what());
    if (world.size() > 1) world.abort(error.status());
    return error.status();
  }
}

}  // namespace
}  // namespace halocline::cli

int main(int argc, char** argv) {
  const halocline::MpiSession session;
  return static_cast<int>(halocline::cli::run_program({argv + 1, argv + argc}));
}
