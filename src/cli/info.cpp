#include <fmt/core.h>

#include "cli/commands.hpp"
#include "core/process.hpp"
#include "io/array_file.hpp"
#include "solver/machine.hpp"
#include "solver/report.hpp"

namespace halocline::cli {
namespace {

void describe_machine(const Console& console) {
  const Communicator& communicator = console.communicator;
  for (const auto& [name, version] : versions()) console.item(name, version);
  const GpuCensus census = count_gpus();
  console.item("GPUs",
               census.count > 0 ? fmt::format("{} on this host", census.count) : "none: " + census.reason);
  const Machine machine = open_machine(communicator, {});
  for (const std::string& warning : machine.warnings) console.warn(warning);
  const std::optional<Compiler>& compiler = machine.target.compiler;
  console.item("back end", compiler ? fmt::format("{}, compiled by {}",
                                                  machine.gpu() != nullptr ? "cuda" : "cpu", compiler->name)
                                    : "reference");
  console.item("transport", machine.transport->name());
  console.item("cache", KernelCache().directory().string());
  console.item("memory", format_bytes(memory_per_rank(machine)) + " available to each rank");
  console.item("ranks", std::to_string(communicator.size()));
  const Names ranks = communicator.gather(fmt::format("{}: {}", host_name(), machine.device->name()));
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    console.item(fmt::format("rank {}", rank), ranks[rank]);
  }
}

void describe_file(const ArrayName& name, const Console& console) {
  const auto file = open_array_file(name);
  console.item("file", name.file.string());
  console.item("format", file->format());
  for (const auto& [key, value] : file->attributes()) console.item(key, fmt::format("{}", value));
  for (const ArrayInfo& array :
       name.dataset.empty() ? file->arrays() : std::vector{file->find(name.dataset)}) {
    console.item(array.name, fmt::format("{} {}{}", array.type, format_shape(array.shape),
                                         array.is_scale ? ", coordinates" : ""));
  }
}

}  // namespace

ExitStatus execute(const InfoCommand& command, const Console& console) {
  if (command.path.empty()) {
    describe_machine(console);
  } else {
    console.communicator.on_root([&] { describe_file(command.raw.array(command.path), console); });
  }
  return ExitStatus::Done;
}

}  // namespace halocline::cli
