#include "schedule/lists.hpp"

#include <bit>
#include <set>

#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Of each: sources and probes. Every one adds code to every step of a kernel.
constexpr std::size_t most_lists_in_a_kernel = 6;

Box box_around(const std::vector<Offset>& cells) {
  Box box;
  for (const Offset& cell : cells) {
    const Box own{cell, cell + Offset{1, 1, 1}};
    box = box.empty() ? own : hull(box, own);
  }
  return box;
}

double map_bytes(const std::vector<Offset>& cells) {
  std::set<std::pair<Index, Index>> rows;
  for (const Offset& cell : cells) rows.emplace(cell[1], cell[2]);
  const Offset size = box_around(cells).size();
  return sizeof(int) * (volume({1, size[1], size[2]}) + volume({size[0], std::ssize(rows), 1}));
}

bool has_small_map(const CellList& list) { return map_bytes(list.cells) <= 0x1p24; }

}  // namespace

Index sample_rows(const Program& program, const CellList& list) {
  constexpr Index all_rows_bytes = Index{32} << 20U;
  constexpr Index most_rows = 4096;
  if (!list.weights.empty()) return 1;
  const Index row_bytes = std::ssize(list.cells) * bytes_of(Precision::F64);
  const auto rows = std::clamp<Index>(all_rows_bytes / std::ssize(program.probes) / row_bytes, 1, most_rows);
  return static_cast<Index>(std::bit_floor(static_cast<Bits>(rows)));
}

double listed_bytes(const Program& program) {
  Index bytes = 0;
  for (const CellList& list : program.cell_lists) {
    bytes += std::ssize(list.cells) * (static_cast<Index>(sizeof(Offset)) +
                                       bytes_of(Precision::F64) * (1 + sample_rows(program, list)));
  }
  return static_cast<double>(bytes);
}

CellMap map_of(const std::vector<Offset>& cells) {
  CellMap map{box_around(cells)};
  const Offset size = map.box.size();
  map.entries.assign(size[1] * size[2], -1);
  for (int place = 0; place < std::ssize(cells); ++place) {
    const Offset cell = cells[place] - map.box.lo;
    const Index row = cell[1] + cell[2] * size[1];
    if (map.entries[row] < 0) {
      map.entries[row] = static_cast<int>(map.entries.size());
      map.entries.resize(map.entries.size() + size[0], -1);
    }
    map.entries[map.entries[row] + cell[0]] = place;
  }
  return map;
}

bool sources_fit_a_kernel(const Program& program) {
  return program.dense_sources.size() <= most_lists_in_a_kernel &&
         std::ranges::all_of(program.dense_sources, [&](const auto& source) {
           return has_small_map(program.cell_lists[source.first]);
         });
}

std::vector<const Probe*> probes_for_a_kernel(const Program& program) {
  std::vector<const Probe*> probes;
  for (const Probe& probe : program.probes) {
    const CellList& list = program.cell_lists[probe.list];
    const std::vector<Stage>& stages = probe.sampling.stages;
    const Box box = box_around(list.cells);
    const auto is_left = [&](const StageInput& input) { return program.step.leaves(input.version); };
    if (probes.size() < most_lists_in_a_kernel && stages.size() == 1 && probe.every < limits::depth &&
        std::ranges::all_of(stages[0].inputs, is_left) &&
        intersection(box, program.grid.domain.box()) == box && sample_rows(program, list) >= limits::depth &&
        has_small_map(list))
      probes.push_back(&probe);
  }
  return probes;
}

}  // namespace halocline
