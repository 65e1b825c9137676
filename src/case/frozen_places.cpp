#include "case/frozen_places.hpp"

#include <cmath>
#include <ranges>
#include <set>

#include "core/layout.hpp"
#include "ir/reference.hpp"

namespace halocline {
namespace {

/// A value for each cell of a list.
using Column = std::vector<double>;
using Columns = std::map<VersionId, Column>;

/// The part of the setup that the factors depend on.
struct NeededSetup {
  std::vector<Result> results;
  std::vector<Carry> carries;
  std::set<VersionId> versions;
  Index operations = 1;
  bool has_reductions = false;

  NeededSetup(const Program& program, const LinearStep& step) {
    add_reads(step.graph(), step.factors());
    for (const Carry& carry : program.setup.carries) {
      if (versions.contains(carry.to)) versions.insert(carries.emplace_back(carry).from);
    }
    for (const Stage& stage : std::views::reverse(program.setup.stages)) {
      for (const Result& result : stage.results) {
        if (!stage.stores() || !versions.contains(result.version())) continue;
        results.insert(results.begin(), result);
        add_reads(program.graph, {result.node});
      }
    }
  }

  void add_reads(const Graph& graph, const std::vector<NodeId>& roots) {
    for (const NodeId id : graph.reachable(roots)) {
      ++operations;
      if (graph[id].op == Op::Load) versions.insert(graph[id].version());
      has_reductions = has_reductions || graph[id].op == Op::Scalar;
    }
  }
};

/// A column for each factor. Every read, at any offset, sees the cell's own value.
std::vector<Column> factor_columns(const Program& program, const LinearStep& step, const NeededSetup& setup,
                                   std::span<const Offset> cells, double at_step, Columns known) {
  const auto load = [&](const Node& node, std::span<double> row) {
    std::ranges::copy(known.at(node.version()), row.begin());
  };
  for (const Result& result : setup.results)
    known[result.version()] = evaluate_at(program.graph, {result.node}, cells, 0, program.scalars, load)[0];
  for (const auto& [to, from] : setup.carries) known[to] = known.at(from);
  return evaluate_at(step.graph(), step.factors(), cells, at_step, program.scalars, load);
}

/// About so many cells, evenly spread from end to end.
std::vector<Offset> spread_over(const Box& box, Index most) {
  Offset count = box.size();
  while (volume(count) > static_cast<double>(most)) {
    Index& longest = *std::ranges::max_element(count);
    longest = ceil_div(longest, 2);
  }
  std::vector<Offset> cells;
  for_each_cell({{}, count}, [&](Offset number) {
    Offset& cell = cells.emplace_back(box.lo);
    for (int axis = 0; axis < max_axes; ++axis) {
      const double share =
          static_cast<double>(number[axis]) / static_cast<double>(std::max<Index>(1, count[axis] - 1));
      cell[axis] += std::llround(share * static_cast<double>(box.size()[axis] - 1));
    }
  });
  return cells;
}

/// All of a grid of moderate size, or else the first slab, the last, and some between.
std::vector<Box> slabs_to_read(const Box& grid, Index arrays) {
  constexpr Index most_slabs = 8;
  const Index cells = std::max<Index>(1, (Index{1} << 22U) / arrays);
  Offset size = grid.size();
  for (int axis = max_axes - 1; axis >= 0 && volume(size) > static_cast<double>(cells); --axis)
    size[axis] = std::clamp<Index>(cells / (Box{{}, size}.cells() / size[axis]), 1, size[axis]);
  Offset count;
  for (int axis = 0; axis < max_axes; ++axis) count[axis] = ceil_div(grid.hi[axis], size[axis]);
  std::vector<Box> chosen;
  for (const Offset number : spread_over({{}, count}, most_slabs)) {
    const Offset first{number[0] * size[0], number[1] * size[1], number[2] * size[2]};
    chosen.push_back(intersection({first, first + size}, grid));
  }
  return chosen;
}

/// Each sampled cell is followed by a neighbour along each axis.
struct Samples {
  static constexpr std::size_t stride = 1 + max_axes;

  std::vector<Offset> cells;
  Columns inputs;

  void add(const Box& box, Index most, const std::vector<InputArray>& arrays, const FileReaders& readers) {
    std::vector<Offset> chosen = spread_over(box, most);
    Columns values;
    for (const InputArray& array : arrays) {
      const Column& all = values[array.version] = readers.values(array, box);
      for (const double sign : {1, -1}) {
        const auto height = [&](double value) { return std::isnan(value) ? -infinity() : sign * value; };
        const Index at = std::ranges::max_element(all, {}, height) - all.begin();
        const Offset size = box.size();
        chosen.push_back(box.lo + Offset{at % size[0], at / size[0] % size[1], at / size[0] / size[1]});
      }
    }
    const std::size_t first = cells.size();
    for (const Offset cell : chosen) {
      cells.push_back(cell);
      for (int axis = 0; axis < max_axes; ++axis) {
        Offset& beside = cells.emplace_back(cell);
        beside[axis] = std::max(box.lo[axis], cell[axis] + (cell[axis] + 1 < box.hi[axis] ? 1 : -1));
      }
    }
    for (const auto& [version, all] : values) {
      for (const Offset cell : std::span(cells).subspan(first))
        inputs[version].push_back(all[Layout{box}.position(cell)]);
    }
  }
};

Samples samples_for(const Case& model, const NeededSetup& setup, Index times, const FileReaders& readers) {
  const Index most = std::clamp<Index>((Index{1} << 19U) / setup.operations / times, 8, Index{1} << 14U);
  std::vector<InputArray> arrays = model.inputs;
  std::erase_if(arrays, [&](const InputArray& array) { return !setup.versions.contains(array.version); });
  const Box grid = model.program.grid.domain.box();
  const std::vector<Box> boxes = arrays.empty() ? std::vector{grid} : slabs_to_read(grid, std::ssize(arrays));
  Samples samples;
  for (const Box& box : boxes)
    samples.add(box, std::max<Index>(1, most / std::ssize(boxes)), arrays, readers);
  return samples;
}

struct Candidate {
  std::size_t cell = 0;
  double step = 0;
  /// For each factor its value, and the most that it changes by towards a neighbour or the next step.
  std::vector<double> values;
  std::vector<double> jumps;
};

/// Adds the sampled cells at which all factors are finite.
void add_candidates(const std::vector<Column>& now, const std::vector<Column>& next, double step,
                    std::vector<Candidate>& candidates) {
  for (std::size_t cell = 0; cell < now[0].size(); cell += Samples::stride) {
    Candidate candidate{cell, step};
    for (std::size_t k = 0; k < now.size(); ++k) {
      const double value = candidate.values.emplace_back(now[k][cell]);
      double& jump = candidate.jumps.emplace_back(std::abs(next[k][cell] - value));
      for (std::size_t other = 1; other < Samples::stride; ++other)
        jump = std::max(jump, std::abs(now[k][cell + other] - value));
    }
    if (std::ranges::all_of(candidate.values, [](double value) { return std::isfinite(value); }))
      candidates.push_back(std::move(candidate));
  }
}

/// Freezing says nothing where a factor jumps, as does the mask of a red-black sweep. Returns whether any
/// factor varies at all.
bool drop_jumps(std::vector<Candidate>& candidates, std::size_t factors) {
  std::vector<double> spans;
  for (std::size_t k = 0; k < factors && !candidates.empty(); ++k) {
    const auto [least, most] =
        std::ranges::minmax_element(candidates, {}, [&](const Candidate& one) { return one.values[k]; });
    spans.push_back(most->values[k] - least->values[k]);
  }
  std::erase_if(candidates, [&](const Candidate& one) {
    for (std::size_t k = 0; k < factors; ++k) {
      if (one.jumps[k] > 0.75 * std::max(spans[k], std::abs(one.values[k]) / 2)) return true;
    }
    return false;
  });
  return std::ranges::any_of(spans, [](double span) { return span > 0; });
}

}  // namespace

Extremes find_extremes(const Case& model, const LinearStep& step, Index steps, const FileReaders& readers) {
  constexpr std::size_t most_places = 8;
  constexpr Index most_times = 17;
  const std::size_t factors = step.factors().size();
  if (factors == 0) return {.places = {{}}};
  const Program& program = model.program;
  const NeededSetup setup(program, step);
  if (setup.has_reductions) return {.obstacle = "a coefficient depends on a reduction"};
  const bool is_timed = step.graph().uses(step.factors(), Op::Step);
  const std::vector<Offset> times =
      spread_over({{}, {std::max<Index>(steps, 1), 1, 1}}, is_timed ? most_times : 1);
  const Samples samples = samples_for(model, setup, std::ssize(times), readers);
  std::vector<Candidate> candidates;
  for (const Offset time : times) {
    const auto at = [&](Index later) {
      return factor_columns(program, step, setup, samples.cells, static_cast<double>(time[0] + later),
                            samples.inputs);
    };
    const std::vector<Column> now = at(0);
    add_candidates(now, is_timed ? at(1) : now, static_cast<double>(time[0]), candidates);
  }
  Extremes extremes{.vary = drop_jumps(candidates, factors)};
  if (candidates.empty())
    return {.obstacle = "its coefficients jump at every cell or step, or are not finite"};

  std::set<std::vector<double>> taken;
  for (std::size_t k = 0; k < 2 * factors && taken.size() < most_places; ++k) {
    const double sign = k < factors ? 1 : -1;
    const Candidate& best = *std::ranges::max_element(
        candidates, {}, [&](const Candidate& one) { return sign * one.values[k % factors]; });
    if (!taken.insert(best.values).second) continue;
    FrozenPlace& place = extremes.places.emplace_back(FrozenPlace{samples.cells[best.cell], best.step});
    for (const auto& [version, values] : samples.inputs) place.inputs[version] = values[best.cell];
  }
  return extremes;
}

std::vector<double> factors_at(const Program& program, const LinearStep& step, const FrozenPlace& place) {
  Columns inputs;
  for (const auto& [version, value] : place.inputs) inputs[version] = {value};
  std::vector<double> values;
  for (const Column& column :
       factor_columns(program, step, NeededSetup(program, step), {&place.cell, 1}, place.step, inputs))
    values.push_back(column[0]);
  return values;
}

}  // namespace halocline
