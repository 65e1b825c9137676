#include "ir/points.hpp"

#include <cmath>

namespace halocline {
namespace {

/// How far rounding may have moved a coordinate, in cells.
double slack(const Axis& line) {
  return 0x1p-49 * std::max(std::abs(line.faces[0]), std::abs(line.faces[1])) / line.spacing;
}

struct Corner {
  Offset cell;
  double weight = 1;
};

/// A coordinate as an index that need not be whole. Within rounding of a face or a centre, it is on that.
double index_at_coordinate(const Grid& grid, int axis, bool staggered, double coordinate) {
  const Axis& line = grid.axes[axis];
  double place = (coordinate - line.faces[0]) / line.spacing;
  if (const double round = std::round(2 * place) / 2; std::abs(place - round) <= 2 * slack(line))
    place = round;
  const Index last = grid.domain.size[axis] - (line.points && !grid.domain.periodic[axis] ? 1 : 0);
  place = std::clamp(place, 0.0, static_cast<double>(last));
  if (!line.points) place -= staggered ? 1 : 0.5;
  return place;
}

/// The one or two indices around a coordinate, with their weights.
std::vector<std::pair<Index, double>> neighbours(const Grid& grid, int axis, bool staggered,
                                                 double coordinate, Overhang overhang) {
  const Index length = grid.domain.size[axis];
  const bool periodic = grid.domain.periodic[axis];
  double place = index_at_coordinate(grid, axis, staggered, coordinate);
  if (!periodic && overhang == Overhang::ToLastCell)
    place = std::clamp(place, 0.0, static_cast<double>(length - 1));

  const auto below = static_cast<Index>(std::floor(place));
  const double above = place - static_cast<double>(below);
  const auto wrapped = [&](Index index) { return periodic ? index - round_down(index, length) : index; };
  if (above == 0) return {{wrapped(below), 1}};
  return {{wrapped(below), 1 - above}, {wrapped(below + 1), above}};
}

}  // namespace

std::array<double, 2> extent(const Grid& grid, int axis) {
  const Axis& line = grid.axes[axis];
  return {line.faces[0], line.faces[1] + (line.points && grid.domain.periodic[axis] ? line.spacing : 0)};
}

bool is_on_grid(const Grid& grid, int axis, double coordinate) {
  const auto [low, high] = extent(grid, axis);
  const double margin = slack(grid.axes[axis]) * grid.axes[axis].spacing;
  return coordinate >= low - margin && coordinate <= high + margin;
}

Index nearest_index(const Grid& grid, int axis, bool staggered, double coordinate) {
  const Index length = grid.domain.size[axis];
  const auto index =
      static_cast<Index>(std::floor(index_at_coordinate(grid, axis, staggered, coordinate) + 0.5));
  // Only values on faces can be nearer the other way round.
  const bool wraps = grid.domain.periodic[axis] && (staggered || grid.axes[axis].points);
  return wraps ? index - round_down(index, length) : std::clamp<Index>(index, 0, length - 1);
}

std::array<Index, 2> indices_between(const Grid& grid, int axis, bool staggered, double low, double high) {
  const auto first = static_cast<Index>(std::ceil(index_at_coordinate(grid, axis, staggered, low)));
  const auto last = static_cast<Index>(std::floor(index_at_coordinate(grid, axis, staggered, high)));
  return {std::max<Index>(first, 0), std::min(last + 1, grid.domain.size[axis])};
}

void Interpolation::apply(std::span<const double> at_cells, std::span<double> at_points) const {
  std::size_t next = 0;
  for (std::size_t point = 0; point < ends.size(); ++point) {
    double sum = -0.0;
    for (; next < ends[point]; ++next) sum += terms[next].weight * at_cells[terms[next].cell];
    at_points[point] = sum;
  }
}

std::vector<double> Surroundings::cell_weights() const {
  std::vector<double> weights(cells.size());
  for (const auto& [cell, weight] : interpolation.terms) weights[cell] += weight;
  return weights;
}

Surroundings surroundings(const Grid& grid, Stagger stagger, std::span<const Position> points,
                          Overhang overhang) {
  Surroundings result;
  std::vector<Corner> all;
  for (const Position& point : points) {
    std::vector<Corner> corners(1);
    for (int axis = 0; axis < grid.dims; ++axis) {
      std::vector<Corner> more;
      for (const auto& [index, weight] : neighbours(grid, axis, stagger[axis], point[axis], overhang)) {
        for (const Corner& corner : corners)
          more.push_back({corner.cell + along(axis, index), corner.weight * weight});
      }
      corners = std::move(more);
    }
    all.insert(all.end(), corners.begin(), corners.end());
    result.interpolation.ends.push_back(all.size());
  }
  std::vector<Offset>& cells = result.cells;
  for (const Corner& corner : all) cells.push_back(corner.cell);
  std::ranges::sort(cells, in_c_order);
  cells.erase(std::ranges::unique(cells).begin(), cells.end());
  for (const auto& [cell, weight] : all) {
    result.interpolation.terms.push_back(
        {std::ranges::lower_bound(cells, cell, in_c_order) - cells.begin(), weight});
  }
  return result;
}

}  // namespace halocline
