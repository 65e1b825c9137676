#include "solver/output_size.hpp"

#include <fmt/format.h>

#include <cmath>

namespace halocline {
namespace {

/// The steps that the run is sure to take. Where adaptive steps go on until a time, that is none.
Index sure_steps(const Case& problem) { return problem.end ? 0 : problem.steps; }

double sure_time(const Case& problem) {
  return problem.end.value_or(problem.program.adaptive ? 0 : static_cast<double>(problem.steps) * problem.dt);
}

/// At step 0, at each multiple of `every` or of `time`, and at the end.
Index times_in(const Case& problem, Index every, double time) {
  if (time == 0) return every > 0 ? ceil_div(sure_steps(problem), every) + 1 : 1;
  return 1 + static_cast<Index>(
                 std::min(static_cast<double>(problem.steps), std::ceil(sure_time(problem) / time - 1e-9)));
}

/// Unlike a snapshot, a view has no sample for the end as such.
Index samples_of(const Case& problem, const View& view) {
  if (view.time == 0) return 1 + sure_steps(problem) / view.every;
  return 1 + static_cast<Index>(
                 std::min(static_cast<double>(problem.steps), sure_time(problem) / view.time + 1e-9));
}

double view_bytes(const Case& problem, const View& view) {
  constexpr double for_step_and_time = 16;
  double bytes = for_step_and_time;
  for (std::size_t k = 0; k < view.arrays.size(); ++k)
    bytes += volume(view.cells[k].count) * static_cast<double>(view.arrays[k].type.bytes);
  return bytes * static_cast<double>(samples_of(problem, view));
}

double bytes_of_sums(const std::vector<View>& views) {
  double bytes = 0;
  for (const View& view : views) {
    for (const Lattice& lattice : view.cells)
      bytes += view.averages ? volume(lattice.count) * sizeof(double) : 0;
  }
  return bytes;
}

double series_bytes(const Case& problem) {
  constexpr double for_a_number_in_text = 22;
  const Program& program = problem.program;
  double bytes = 0;
  for (const Probe& probe : program.probes) {
    const Index rows = sure_steps(problem) / probe.every + 1;
    bytes += volume({rows, 2 * std::ssize(probe.positions) + 1, bytes_of(Precision::F64)});
  }
  if (program.diagnostics.empty()) return bytes;
  return bytes + for_a_number_in_text * volume({times_in(problem, problem.output.diagnostics_every,
                                                         problem.output.diagnostics_time),
                                                std::ssize(program.diagnostics) + 1, 1});
}

}  // namespace

OutputSize output_size(const Case& problem) {
  const Program& program = problem.program;
  const OutputOptions& output = problem.output;
  const double cells = volume(program.grid.domain.size);
  OutputSize size{.snapshots = output.has_snapshots()
                                   ? times_in(problem, output.snapshot_every, output.snapshot_time)
                                   : 0,
                  .views = std::ssize(output.views),
                  .of_series = series_bytes(problem),
                  .is_compressed = output.compression > 0};
  for (const OutputArray& array : output.snapshot_arrays)
    size.of_snapshots += cells * volume({size.snapshots, array.type.bytes, 1});
  for (const View& view : output.views) size.of_views += view_bytes(problem, view);
  if (!output.has_checkpoints()) return size;
  constexpr Index at_once = 3;
  const Index checkpoints =
      output.checkpoint_every > 0
          ? std::clamp<Index>(ceil_div(problem.steps, output.checkpoint_every), 1, at_once)
          : at_once;
  Index arrays = 0;
  for (const Field& field : program.named_fields())
    arrays += (program.setup.leaves(field.current) ? 1 : 0) + (program.setup.leaves(field.previous) ? 1 : 0);
  size.of_checkpoints = cells * volume({checkpoints, arrays, bytes_of(program.precision)}) +
                        static_cast<double>(checkpoints) * bytes_of_sums(output.views);
  return size;
}

std::string OutputSize::text() const {
  Names parts;
  if (snapshots > 0)
    parts.push_back(fmt::format("{} in {}{}", format_bytes(of_snapshots), counted(snapshots, "snapshot"),
                                is_compressed ? ", before compression" : ""));
  if (views > 0) {
    parts.push_back(fmt::format("{} in {}, and up to as much again during the run", format_bytes(of_views),
                                counted(views, "view")));
  }
  if (of_checkpoints > 0) parts.push_back(format_bytes(of_checkpoints) + " in checkpoints");
  if (of_series > 0) parts.push_back(format_bytes(of_series) + " in probes and diagnostics");
  if (parts.size() > 1) return fmt::format("{}: {}", format_bytes(total()), joined(parts, "; "));
  return parts.empty() ? "none" : parts[0];
}

}  // namespace halocline
