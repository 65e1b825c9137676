#include "draw/mean.hpp"

#include "core/layout.hpp"

namespace halocline::draw {

Cells recut(const Cells& cells, int axis, std::span<const double> edges, Index count) {
  const Layout from{{{}, cells.size()}};
  const Layout to{with_range(from.stored, axis, 0, count)};
  // In new cells.
  std::vector<double> at(edges.size());
  std::ranges::transform(edges, at.begin(), [&](double edge) {
    return (edge - edges.front()) * static_cast<double>(count) / (edges.back() - edges.front());
  });
  Cells result{to.row_pitch(), std::vector<double>(to.stored.cells())};
  for (Index number = 0; number < count; ++number) {
    const auto start = static_cast<double>(number);
    const Index first = std::ranges::upper_bound(at, start) - at.begin() - 1;
    for_each_cell(with_range(to.stored, axis, number, number + 1), [&](Offset cell) {
      Mean mean;
      for (Index old = first; old + 1 < std::ssize(at) && at[old] < start + 1; ++old) {
        const double covered = std::min(at[old + 1], start + 1) - std::max(at[old], start);
        mean.add(cells.values[from.position(cell + along(axis, old - number))], covered);
      }
      result.values[to.position(cell)] = mean.value();
    });
  }
  return result;
}

}  // namespace halocline::draw
