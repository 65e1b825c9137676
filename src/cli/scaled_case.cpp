#include "cli/scaled_case.hpp"

#include <fmt/format.h>

#include "io/results/result_directory.hpp"
#include "solver/open_case.hpp"

namespace halocline::cli {
namespace {

/// Each prime factor, largest first, lengthens the axis that is shortest then; among equals, x is the last.
Offset growth_for(const Grid& grid, int ranks) {
  std::vector<int> primes;
  for (int factor = 2; ranks > 1; ++factor) {
    for (; ranks % factor == 0; ranks /= factor) primes.insert(primes.begin(), factor);
  }
  Offset growth{1, 1, 1};
  for (const int factor : primes) {
    int shortest = grid.dims - 1;
    for (int axis = shortest; axis >= 0; --axis) {
      if (growth[axis] * grid.domain.size[axis] < growth[shortest] * grid.domain.size[shortest])
        shortest = axis;
    }
    growth[shortest] *= factor;
  }
  return growth;
}

}  // namespace

std::string split_flag(Offset split, int dims) {
  std::string text = format_axes(split, dims);
  std::erase(text, ' ');
  return text;
}

ScaledCase scale_case(const Communicator& communicator, const ScalingFlags& scaling, const CaseFlags& flags,
                      const Case& base, int ranks, bool with_output) {
  const bool is_weak = scaling.kind == scaling::Kind::Weak;
  const Grid& grid = base.program.grid;
  ScaledCase scaled{.split = is_weak ? growth_for(grid, ranks) : flags.solver.split};
  if (is_weak && flags.solver.split != Offset{})
    throw SharedError(InputError("a weak study chooses the split itself, so leave out --split"));
  if (!with_output)
    scaled.overrides.push_back(fmt::format("output={{fields=[], diagnostics_every={}}}",
                                           base.output.diagnostics_time > 0
                                               ? fmt::format("{{time={:.17e}}}", base.output.diagnostics_time)
                                               : std::to_string(base.output.diagnostics_every)));
  if (is_weak && base.end)
    throw SharedError(
        InputError("a weak study needs the same steps at each size, but these adapt; give time.steps in "
                   "place of time.end"));
  if (is_weak) {
    if (!base.program.adaptive)
      scaled.overrides.push_back(fmt::format("time={{dt={:.17e}, steps={}}}", base.dt, base.steps));
    for (int axis = 0; axis < grid.dims; ++axis) {
      const Axis& line = grid.axes[axis];
      scaled.overrides.push_back(fmt::format("grid.{}={{{}={}, spacing={:.17e}, origin={:.17e}}}",
                                             axis_names[axis], line.points ? "points" : "cells",
                                             grid.domain.size[axis] * scaled.split[axis], line.spacing,
                                             line.faces[0]));
    }
  }
  Names all = flags.overrides;
  append(all, scaled.overrides);
  try {
    scaled.problem = open_case(communicator, scaling.path, all);
  } catch (const SharedError& error) {
    throw SharedError(
        InputError(fmt::format("the grid cannot grow for {}: {}", counted(ranks, "rank"), error.what())));
  }
  communicator.agree([&] { partition_for(scaled.problem.program, ranks, scaled.split); });
  return scaled;
}

fs::path study_directory(const ScalingFlags& flags, const Case& base) {
  if (!flags.directory.empty()) return flags.directory;
  return fmt::format("{}.{}", base.name, name_of(flags.kind.value_or(scaling::Kind::Strong)));
}

void check_study(const Case& base, const fs::path& directory) {
  if (base.steps == 0) throw InputError("the case has no steps to time");
  check_writable(directory);
}

}  // namespace halocline::cli
