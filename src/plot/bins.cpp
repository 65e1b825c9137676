#include "plot/bins.hpp"

#include <fmt/format.h>

#include "draw/mean.hpp"

namespace halocline::plot {
namespace {

/// Stands for the bin of a column that is not drawn.
constexpr Index no_bin = -1;

/// Cuts `box` into pieces that follow the file's order, and that split no chunk unless it is vast.
void for_each_read(const Section& section, const Box& box, const std::function<void(const Box&)>& action) {
  constexpr Index usual_cells = Index{1} << 18U;
  constexpr Index most_cells = Index{1} << 24U;
  const int fast = section.array.is_reversed ? 1 : 0;
  const int slow = 1 - fast;
  Offset unit = section.of_axes(section.array.packed);
  unit[fast] = std::min(unit[fast], most_cells);
  unit[slow] = std::min(unit[slow], most_cells / unit[fast]);
  const auto in_order = [&](Offset values) { return Shape{values[slow], values[fast]}; };
  for_each_piece(
      {in_order(box.lo), in_order(box.size())}, in_order(unit), usual_cells, [&](const Slab& piece) {
        const Offset first = along(slow, piece.first[0]) + along(fast, piece.first[1]);
        action({first, first + along(slow, piece.count[0]) + along(fast, piece.count[1]) + along(2, 1)});
      });
}

/// Reads `box`, whose rows are those of the bins. `bin_of(x)` says where a column of it belongs.
template <class BinOf>
std::vector<double> read_means(const Section& section, const Box& box, const Bins& bins,
                               const BinOf& bin_of) {
  const Offset count = bins.count();
  const double weight = 1 / volume(bins.size);
  std::vector<draw::Mean> means(count[0] * count[1]);
  std::vector<double> values;
  std::vector<Index> across;
  for_each_read(section, box, [&](const Box& piece) {
    values.resize(piece.cells());
    section.read(piece, {reinterpret_cast<std::byte*>(values.data()), {piece}});
    across.clear();
    for (Index x = piece.lo[0]; x < piece.hi[0]; ++x) across.push_back(bin_of(x));
    auto value = values.begin();
    for_each_row(piece, [&](Offset row) {
      const Index first = (row[1] - box.lo[1]) / bins.size[1] * count[0];
      for (const Index bin : across) {
        if (bin != no_bin) means[first + bin].add(*value, weight);
        ++value;
      }
    });
  });
  values.resize(means.size());
  std::ranges::transform(means, values.begin(), &draw::Mean::value);
  return values;
}

}  // namespace

Bins bins_of(const Box& cells, Index most, std::optional<Shrink> shrink) {
  // More would take minutes to read.
  constexpr Index most_averaged_unasked = Index{1} << 34U;
  return {cells,
          {ceil_div(cells.size()[0], most), ceil_div(cells.size()[1], most), 1},
          shrink.value_or(cells.cells() > most_averaged_unasked ? Shrink::Skip : Shrink::Mean)};
}

std::string shrink_note(const Bins& bins) {
  const Index longest = std::ranges::max(bins.size);
  if (longest == 1) return "";
  if (bins.shrink == Shrink::Skip) return fmt::format(" (one cell in {})", longest);
  if (longest == bins.size[0] * bins.size[1]) return fmt::format(" (means of {})", longest);
  return fmt::format(" (means of {} x {})", bins.size[0], bins.size[1]);
}

std::vector<double> read_bins(const Section& section, const Bins& bins) {
  if (bins.shrink == Shrink::Skip || bins.size == Offset{1, 1, 1})
    return section.read_lattice({bins.cells.lo, bins.count(), bins.size});
  return read_means(section, bins.cells, bins,
                    [&](Index x) { return (x - bins.cells.lo[0]) / bins.size[0]; });
}

std::vector<double> read_column_bins(const Section& section, std::span<const Index> columns,
                                     const Bins& bins) {
  const auto [least, most] = std::ranges::minmax(columns);
  std::vector<Index> bin_of(most + 1, no_bin);
  for (Index k = 0; k < std::ssize(columns); ++k) bin_of[columns[k]] = k / bins.size[0];
  return read_means(section, with_range(bins.cells, 0, least, most + 1), bins,
                    [&](Index x) { return bin_of[x]; });
}

std::vector<double> bin_coordinates(const std::optional<Section>& scale, const Bins& bins, int axis) {
  if (scale) return read_bins(*scale, bins.of_axis(axis));
  std::vector<double> indices;
  for (Index first = bins.cells.lo[axis]; first < bins.cells.hi[axis]; first += bins.size[axis]) {
    const Index last = std::min(first + bins.size[axis], bins.cells.hi[axis]) - 1;
    indices.push_back(static_cast<double>(first + (bins.shrink == Shrink::Skip ? first : last)) / 2);
  }
  return indices;
}

}  // namespace halocline::plot
