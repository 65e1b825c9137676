#include "core/slab.hpp"

#include <cstring>
#include <numeric>
#include <utility>

namespace halocline {

Index cells_in(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), Index{1}, std::multiplies{});
}

double rough_cells_in(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<double>{});
}

Shape pitches_of(const Shape& shape, Index cell) {
  Shape pitches(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), pitches.rbegin(), cell, std::multiplies{});
  return pitches;
}

Index dot(const Shape& a, const Shape& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), Index{0});
}

Shape index_at(Index position, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t k = shape.size(); k-- > 0; position /= shape[k]) index[k] = position % shape[k];
  return index;
}

void for_each_index(const Slab& slab, const std::function<void(const Shape&)>& action) {
  Shape index = slab.first;
  for (Index left = cells_in(slab.count); left > 0; --left) {
    action(index);
    for (std::size_t k = index.size(); k-- > 0;) {
      if (++index[k] < slab.first[k] + slab.count[k]) break;
      index[k] = slab.first[k];
    }
  }
}

void for_each_piece(const Slab& slab, const Shape& unit, Index most_cells,
                    const std::function<void(const Slab&)>& action) {
  if (cells_in(slab.count) == 0) return;
  const std::size_t dims = unit.size();
  Index room = most_cells;
  for (std::size_t k = 0; k < dims; ++k) room /= std::min(unit[k], slab.count[k]);
  Shape origin(dims);
  Shape size(dims);
  Shape pieces(dims);
  for (std::size_t k = dims; k-- > 0;) {
    origin[k] = round_down(slab.first[k], unit[k]);
    const Index units = ceil_div(slab.first[k] + slab.count[k] - origin[k], unit[k]);
    const Index taken = std::clamp<Index>(room, 1, units);
    room /= taken;
    size[k] = taken * unit[k];
    pieces[k] = ceil_div(units, taken);
  }
  Slab piece = slab;
  for_each_index(Slab::whole(pieces), [&](const Shape& number) {
    for (std::size_t k = 0; k < dims; ++k) {
      const Index start = origin[k] + number[k] * size[k];
      piece.first[k] = std::max(start, slab.first[k]);
      piece.count[k] = std::min(start + size[k], slab.first[k] + slab.count[k]) - piece.first[k];
    }
    action(piece);
  });
}

void for_each_line(const Shape& count, const Shape& pitches, const Shape& other_pitches,
                   const std::function<void(const CellLine&)>& action) {
  constexpr Index long_enough = 16;
  // Axes that follow on from each other in both arrays count as one.
  Shape lengths{1};
  std::array<Shape, 2> steps{Shape{0}, Shape{0}};
  for (std::size_t k = 0; k < count.size(); ++k) {
    if (count[k] == 1) continue;
    if (steps[0].back() != count[k] * pitches[k] || steps[1].back() != count[k] * other_pitches[k]) {
      lengths.push_back(1);
      for (Shape& step : steps) step.emplace_back();
    }
    lengths.back() *= count[k];
    steps[0].back() = pitches[k];
    steps[1].back() = other_pitches[k];
  }
  std::size_t axis = lengths.size() - 1;
  for (std::size_t k = axis; k-- > 0 && lengths[axis] < long_enough;) {
    if (lengths[k] > lengths[axis]) axis = k;
  }
  const Index length = std::exchange(lengths[axis], 1);
  for_each_index(Slab::whole(lengths), [&](const Shape& at) {
    action({length, {dot(at, steps[0]), dot(at, steps[1])}, {steps[0][axis], steps[1][axis]}});
  });
}

void copy_cells(const Shape& count, Index bytes, const std::byte* from, const Shape& from_pitches,
                std::byte* to, const Shape& to_pitches) {
  for_each_line(count, from_pitches, to_pitches, [&](const CellLine& line) {
    const Index at_once = line.step == std::array{bytes, bytes} ? line.length : 1;
    for (Index k = 0; k < line.length; k += at_once)
      std::memcpy(to + line.first[1] + k * line.step[1], from + line.first[0] + k * line.step[0],
                  at_once * bytes);
  });
}

void for_each_run(const Slab& slab, const Shape& shape,
                  const std::function<void(Index position, Index length)>& action) {
  Slab starts = slab;
  Index length = 1;
  for (std::size_t k = shape.size(); k-- > 0;) {
    length *= std::exchange(starts.count[k], 1);
    if (slab.count[k] != shape[k]) break;
  }
  const Shape pitches = pitches_of(shape);
  for_each_index(starts, [&](const Shape& at) { action(dot(at, pitches), length); });
}

void for_each_stored_run(const Slab& piece, std::span<const std::byte> cells, const Shape& shape,
                         const std::function<void(Index position, std::span<const std::byte> run)>& action) {
  const Index bytes = std::ssize(cells) / cells_in(piece.count);
  for_each_run(piece, shape, [&](Index start, Index length) {
    action(start * bytes, cells.first(length * bytes));
    cells = cells.subspan(length * bytes);
  });
}

}  // namespace halocline
