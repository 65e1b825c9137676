#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/progress.hpp"
#include "halocline/halocline.hpp"

namespace halocline::cli {
namespace {

void show_progress(ProgressLine& line, const Progress& at) {
  if (at.end > 0) {
    line.update(fmt::format("step {}, t = {:.4g} of {:g} ({:.0f}%), {:.4g} Gcell/s", at.step, at.time, at.end,
                            100 * at.time / at.end, at.gcells_per_second),
                (at.time - at.first_time) / (at.end - at.first_time), at.seconds);
    return;
  }
  const auto share = [&](Index from) {
    return static_cast<double>(at.step - from) / static_cast<double>(at.last_step - from);
  };
  line.update(fmt::format("step {} of {} ({:.0f}%), {:.4g} Gcell/s", at.step, at.last_step, 100 * share(0),
                          at.gcells_per_second),
              share(at.first_step), at.seconds);
}

}  // namespace

Options CaseFlags::options() const {
  Options all{.overrides = overrides,
              .backend = solver.backend,
              .transport = solver.transport,
              .depth = solver.depth,
              .threads = solver.threads};
  std::ranges::copy(solver.split, all.split.begin());
  return all;
}

ExitStatus execute(const RunCommand& command, const Console& console) {
  ProgressLine progress(console);
  Options options = command.flags.options();
  options.on_warning = [&](const std::string& message) {
    progress.clear();
    console.warn(message);
  };
  RunOptions run_options = command.options;
  if (!command.quiet) {
    run_options.on_progress = [&](const Progress& at) { show_progress(progress, at); };
    run_options.on_message = [&](const std::string& message) {
      progress.clear();
      console.line(message);
    };
  }
  return run(MPI_COMM_WORLD, command.path, options, run_options) ? ExitStatus::Done : ExitStatus::Interrupted;
}

}  // namespace halocline::cli
