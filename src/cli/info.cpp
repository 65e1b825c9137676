#include <fmt/format.h>

#include <set>
#include <thread>

#include "cli/commands.hpp"
#include "cli/file_summary.hpp"
#include "cli/self_test.hpp"
#include "device/host_resources.hpp"
#include "runtime/machine.hpp"
#include "runtime/rank_memory.hpp"
#include "solver/report.hpp"
#include "support/process.hpp"

namespace halocline::cli {
namespace {

/// "0-3,8".
std::string as_ranges(const std::vector<int>& numbers) {
  Names ranges;
  for (auto first = numbers.begin(); first != numbers.end();) {
    auto last = std::adjacent_find(first, numbers.end(), [](int a, int b) { return b != a + 1; });
    if (last == numbers.end()) --last;
    ranges.push_back(first == last ? std::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return joined(ranges, ",");
}

std::string describe_rank(const Machine& machine) {
  const std::vector<int> cores = allowed_cores();
  const bool is_bound = cores.size() < std::thread::hardware_concurrency();
  std::string text =
      fmt::format("{}: {}; {} core{} {}", host_name(), machine.device->name(),
                  is_bound ? "bound to" : "free on", cores.size() > 1 ? "s" : "", as_ranges(cores));
  if (machine.gpu() != nullptr) {
    text += fmt::format("; GPU-{:.8}, of {} that it sees", machine.gpu()->identity(), count_gpus().count);
    if (machine.sharers > 1) text += ", shared by " + counted(machine.sharers, "rank");
  }
  return text;
}

/// Each line is printed as soon as it is known, so that the last one shows how far a start-up got.
void describe_machine(const CaseFlags& flags, const Console& console) {
  const Communicator& communicator = console.communicator;
  for (const auto& [name, version] : versions()) console.item(name, version);
  const Names hosts = communicator.gather(host_name());
  const std::set<std::string> distinct(hosts.begin(), hosts.end());
  console.item("hosts",
               fmt::format("{}: {:.1000}", distinct.size(), joined({distinct.begin(), distinct.end()})));
  const GpuCensus census = count_gpus();
  console.item("GPUs",
               census.count > 0 ? fmt::format("{} on this host", census.count) : "none: " + census.reason);
  const Machine machine = open_machine(communicator, flags.solver);
  console.warn_of_each(machine.warnings);
  const std::optional<Compiler>& compiler = machine.target.compiler;
  console.item("back end", compiler ? fmt::format("{}, compiled by {}",
                                                  machine.gpu() != nullptr ? "cuda" : "cpu", compiler->name)
                                    : "reference");
  console.item("transport", machine.transport->name());
  console.item("output", mpi_allows_threads() ? "written by a thread"
                                              : "written while the run waits, since MPI allows no threads");
  console.item("cache", KernelCache().directory().string());
  console.item("memory", format_bytes(memory_per_rank(machine)) + " available to each rank");
  console.item("ranks", std::to_string(communicator.size()));
  const Names ranks = communicator.gather(describe_rank(machine));
  for (std::size_t rank = 0; rank < ranks.size(); ++rank)
    console.item(fmt::format("rank {}", rank), ranks[rank]);
  const auto waiting = machine.watch(Watchdog::Wait::Stepping);
  console.item("halo test", test_halos(communicator, flags.options()));
}

}  // namespace

ExitStatus execute(const InfoCommand& command, const Console& console) {
  if (command.path.empty()) {
    describe_machine(command.flags, console);
  } else {
    console.communicator.on_root([&] { describe_file(command.raw.array(command.path), console); });
  }
  return ExitStatus::Done;
}

}  // namespace halocline::cli
