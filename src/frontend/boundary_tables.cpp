#include "frontend/boundary_tables.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ir/reference.hpp"

namespace halocline {

void warn_of_short_tables(Draft& draft, double last_step) {
  constexpr Index most_times = 64;
  Program& program = draft.program;
  std::vector<Offset> corners;
  for_each_cell({{}, {2, 2, 2}}, [&](Offset which) {
    const Offset last = program.grid.domain.size - Offset{1, 1, 1};
    corners.emplace_back(which[0] * last[0], which[1] * last[1], which[2] * last[2]);
  });
  std::set<std::string> warned;
  for (const auto& [name, argument] : draft.boundary_tables) {
    const Table& table = draft.tables.at(name);
    const double origin = program.graph[table.origin].value;
    const double spacing = program.graph[table.spacing].value;
    const double end = origin + static_cast<double>(table.length - 1) * spacing;
    const NodeId at_centres = placed(program.graph, argument, {});
    // Where a field picks the entry, only the run can tell how far it goes.
    if (program.graph.has_data(at_centres)) continue;
    for (Index k = most_times; k >= 0 && !warned.contains(name); --k) {
      const double step = std::min(
          last_step, std::round(last_step * static_cast<double>(k) / most_times) + (k == most_times ? 1 : 0));
      const auto [least, most] =
          std::ranges::minmax(evaluate_at(program.graph, {at_centres}, corners, step, program.scalars)[0]);
      if (std::max(origin - least, most - end) <= 1e-6 * spacing) continue;
      warned.insert(name);
      draft.warnings.push_back(
          fmt::format("a boundary value reads the table '{0}' at {1:g}, but it reaches from {2:g} to {3:g}, "
                      "and is 0 outside; give it more values or its 'spacing', or hold its ends with "
                      "{0}(clamp(..., {2:g}, {3:g}))",
                      name, most > end ? most : least, origin, end));
    }
  }
}

}  // namespace halocline
