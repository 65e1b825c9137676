// A thread takes a tile of the array and streams it along one axis. Each plane is copied with its halo, goes
// through all operations but the last, and joins a ring of planes from which the last one makes the results.
#include "kernels/filters/host_tiles.hpp"

#include <atomic>

#include "kernels/filters/host_tiling.hpp"
#include "kernels/filters/row_plan.hpp"
#include "kernels/parallel.hpp"

namespace halocline::filter {
namespace {

/// Calls `action(index)` for the first cell of each row of a box that begins at 0.
template <class Action>
void for_each_row(const Shape& count, const Action& action) {
  Shape index(count.size());
  for (auto axis = std::ssize(count) - 2; axis >= 0;) {
    action(index);
    for (axis = std::ssize(count) - 2; axis >= 0 && ++index[axis] == count[axis]; --axis) index[axis] = 0;
  }
}

/// One thread's memory, and its way through a tile.
template <class Real>
class TileWorker {
 public:
  TileWorker(const HostTiling& tiling, const std::vector<RowPlan<Real>>& work, const Operands& operands)
      : tiling_(tiling),
        work_(work),
        operands_(operands),
        strides_(pitches_of(tiling.shape, tiling.channels)),
        pitches_(pitches_of(plane_shape(tiling))),
        // Planes begin on different lines of a page, so that they do not collide in the cache.
        plane_size_(round_up(cells_in(plane_shape(tiling)), 1024) + 5 * row_slack / Index{sizeof(Real)}),
        row_size_(plane_shape(tiling).back()),
        memory_(plane_size_ * (tiling.ring_planes() + 2) + rows_together * row_size_ + row_slack) {
    pitches_.back() = tiling.channels;
    pitches_[tiling.stream] = 0;
    for (std::size_t k = 0; k < work.size(); ++k) {
      Shape size = tiling.operations[k].window.size;
      size[work[k].axis] += rows_together;
      const auto placed = [&](const auto& places) {
        std::vector<TapPlace> all;
        for (const Index place : places) {
          const Shape index = index_at(place, size);
          all.push_back({index[tiling.stream], dot(index, pitches_)});
        }
        return all;
      };
      places_.push_back({placed(work[k].taps.places), placed(work[k].shared_places)});
    }
  }

  /// It stops early if `goes_on` says so.
  void run(const Slab& tile, const std::function<bool()>& goes_on) {
    const std::size_t stream = tiling_.stream;
    const Index planes = tile.count[stream];
    tile_ = tile;
    for (Index given = 0, taken = 0; given < planes && goes_on();) {
      const Index more = rows_at_once(work_.size() - 1, planes - given);
      for (; taken < given + more + tiling_.halo[stream]; ++taken)
        take_plane(tile.first[stream] + tiling_.first[stream] + taken, ring(taken));
      give_planes(given, more);
      given += more;
    }
  }

 private:
  /// Along a longer row, the processor soon fetches ahead by itself.
  static constexpr Index longest_prefetch = 4096 / sizeof(Real);

  struct TapPlace {
    Index plane;
    Index offset;
  };

  Real* buffer(Index number) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory_.data());
    return memory_.data() + (row_slack - address % row_slack) / sizeof(Real) + number * plane_size_;
  }
  Real* ring(Index plane) { return buffer(2 + plane % tiling_.ring_planes()); }

  /// The part of a plane that operation `k` reads, and for the one after the last, the tile's own.
  [[nodiscard]] Shape read_by(std::size_t k) const {
    Shape count = tile_.count;
    for (; k < work_.size(); ++k) {
      for (std::size_t axis = 0; axis < count.size(); ++axis)
        count[axis] += tiling_.operations[k].window.size[axis] - 1;
    }
    count[tiling_.stream] = 1;
    return count;
  }

  /// A constant is left for `put_constant`, since each operation has its own.
  [[nodiscard]] Index source(std::size_t axis, Index index) const {
    const Mode mode = tiling_.modes[axis];
    return image(mode == Mode::Constant ? Mode::Nearest : mode, index, tiling_.shape[axis]);
  }

  /// The places of a padded tile along this axis that are inside the array.
  [[nodiscard]] std::pair<Index, Index> inside(std::size_t axis, Index count) const {
    const Index first = tile_.first[axis] + tiling_.first[axis];
    return {std::max<Index>(0, -first), std::min(count, tiling_.shape[axis] - first)};
  }

  static void prefetch(const Real* row, Index length) {
    for (Index x = 0; x < length; x += row_slack / Index{sizeof(Real)}) __builtin_prefetch(row + x, 0, 2);
  }

  /// The next plane's rows lie too far from these for the processor to foresee, so each row that is computed
  /// asks for some.
  void prefetch_next_rows() {
    for (Index k = 0; k < rows_ahead_each_ && !rows_ahead_.empty(); ++k) {
      prefetch(rows_ahead_.back(), length_ahead_);
      rows_ahead_.pop_back();
    }
  }

  void load(Index plane, Real* to) {
    const std::size_t last = tiling_.last();
    const Index channels = tiling_.channels;
    const Shape count = read_by(0);
    const Index first = tile_.first[last] + tiling_.first[last];
    const std::pair<Index, Index> real = inside(last, count[last]);
    const Index to_next =
        (source(tiling_.stream, plane + 1) - source(tiling_.stream, plane)) * strides_[tiling_.stream];
    rows_ahead_.clear();
    rows_ahead_each_ = work_.size() == 1 ? 2 : 1;
    length_ahead_ = std::min((real.second - real.first) * channels, longest_prefetch);
    for_each_row(count, [&](const Shape& index) {
      const auto* from = reinterpret_cast<const Real*>(operands_.input);
      for (std::size_t axis = 0; axis < last; ++axis) {
        from += strides_[axis] * source(axis, axis == tiling_.stream
                                                  ? plane
                                                  : tile_.first[axis] + tiling_.first[axis] + index[axis]);
      }
      if (to_next != 0) rows_ahead_.push_back(from + to_next + (first + real.first) * channels);
      Real* row = to + dot(index, pitches_);
      std::copy(from + (first + real.first) * channels, from + (first + real.second) * channels,
                row + real.first * channels);
      for (const auto& [begin, end] : {std::pair<Index, Index>{0, real.first}, {real.second, count[last]}}) {
        for (Index x = begin; x < end; ++x) {
          const Real* cell = from + source(last, first + x) * channels;
          for (Index k = 0; k < channels; ++k) row[x * channels + k] = cell[k];
        }
      }
    });
  }

  void put_constant(std::size_t k, Real* plane) const {
    const Operation& operation = tiling_.operations[k];
    const auto outside = static_cast<Real>(operation.outside);
    for (std::size_t axis = 0; axis <= tiling_.last(); ++axis) {
      if (operation.window.size[axis] == 1 || tiling_.modes[axis] != Mode::Constant || axis == tiling_.stream)
        continue;
      const Shape count = read_by(k);
      const std::pair<Index, Index> real = inside(axis, count[axis]);
      for_each_row(count, [&](const Shape& index) {
        Real* row = plane + dot(index, pitches_);
        Real* end = row + count.back() * tiling_.channels;
        if (axis == tiling_.last()) {
          std::fill(row, row + real.first * tiling_.channels, outside);
          std::fill(row + real.second * tiling_.channels, end, outside);
        } else if (index[axis] < real.first || index[axis] >= real.second) {
          std::fill(row, end, outside);
        }
      });
    }
  }

  void take_plane(Index plane, Real* slot) {
    const std::size_t last = work_.size() - 1;
    if (image(tiling_.modes[tiling_.stream], plane, tiling_.shape[tiling_.stream]) == beyond) {
      std::fill_n(slot, plane_size_, static_cast<Real>(tiling_.operations[last].outside));
      return;
    }
    const auto input_of = [&](std::size_t k) { return k == last ? slot : buffer(static_cast<Index>(k % 2)); };
    load(plane, input_of(0));
    for (std::size_t k = 0; k < last; ++k) {
      put_constant(k, input_of(k));
      pass_on(k, input_of(k), input_of(k + 1));
    }
    put_constant(last, slot);
  }

  [[nodiscard]] Index rows_at_once(std::size_t k, Index left) const {
    return work_[k].shared.empty() || left < rows_together ? 1 : rows_together;
  }

  /// Aims `taps_` for so many rows of operation `k`. `plane_at` gives the planes of its window.
  template <class PlaneAt>
  void point_taps(std::size_t k, Index rows, const PlaneAt& plane_at) {
    taps_.clear();
    for (const TapPlace& place : places_[k][rows > 1 ? 1 : 0])
      taps_.push_back(plane_at(place.plane) + place.offset);
  }

  void combine(std::size_t k, Index rows, Index shift, Index length, Real* results, Index pitch) {
    const RowPlan<Real>& plan = work_[k];
    for (Index row = 0; row < rows; ++row) prefetch_next_rows();
    rows == 1 ? rows_.combine(plan.work(), taps_.data(), shift, length, results)
              : rows_.add_together(plan.shared.data(), std::ssize(plan.shared), taps_.data(), shift, length,
                                   results, pitch);
  }

  /// For an operation before the last, from one plane to another.
  void pass_on(std::size_t k, Real* from, Real* to) {
    const int axis = work_[k].axis;
    Shape count = read_by(k + 1);
    const Index length = count.back() * tiling_.channels;
    const Index rows = rows_at_once(k, count[axis]);
    const Index last_first = count[axis] - rows;
    count[axis] = ceil_div(count[axis], rows);
    point_taps(k, rows, [from](Index /*plane*/) { return from; });
    for_each_row(count, [&](const Shape& index) {
      // The last rows that go together may do some again.
      const Index shift =
          dot(index, pitches_) + (std::min(index[axis] * rows, last_first) - index[axis]) * pitches_[axis];
      combine(k, rows, shift, length, to + shift, pitches_[axis]);
      for (Index row = 0; row < rows; ++row) {
        Real* values = to + shift + row * pitches_[axis];
        rows_.end(tiling_.operations[k].ending, values, nullptr, length, values);
      }
    });
  }

  void give_planes(Index first, Index planes) {
    point_taps(work_.size() - 1, planes, [&](Index plane) { return ring(first + plane); });
    const Shape count = read_by(work_.size());
    const Index length = count.back() * tiling_.channels;
    const Index stride = strides_[tiling_.stream];
    const Index corner = dot(tile_.first, strides_) + first * stride;
    const auto* other = reinterpret_cast<const Real*>(operands_.other);
    auto* output = reinterpret_cast<Real*>(operands_.output);
    Real* results = buffer(2 + tiling_.ring_planes());
    for_each_row(count, [&](const Shape& index) {
      const Index place = corner + dot(index, strides_);
      for (Index plane = 0; plane < planes; ++plane)
        prefetch(output + place + plane * stride, std::min(length, longest_prefetch));
      combine(work_.size() - 1, planes, dot(index, pitches_), length, results, row_size_);
      for (Index plane = 0, at = place; plane < planes; ++plane, at += stride) {
        rows_.end(tiling_.operations.back().ending, results + plane * row_size_,
                  other == nullptr ? other : other + at, length, output + at);
      }
    });
  }

  const HostTiling& tiling_;
  const std::vector<RowPlan<Real>>& work_;
  Operands operands_;
  RowKernels<Real> rows_ = widest_row_kernels().of(Real{});
  /// Between cells of the arrays, and of a plane.
  Shape strides_;
  Shape pitches_;
  Index plane_size_;
  Index row_size_;
  /// Two planes for the operations before the last, the ring, and rows of results.
  std::vector<Real> memory_;
  /// For each operation: for one row, and for several together.
  std::vector<std::array<std::vector<TapPlace>, 2>> places_;
  std::vector<const Real*> taps_;
  Slab tile_;
  std::vector<const Real*> rows_ahead_;
  Index rows_ahead_each_ = 1;
  Index length_ahead_ = 0;
};

}  // namespace

void run_in_tiles(Fused operations, Precision precision, const Shape& shape, const Operands& operands,
                  int threads) {
  const HostTiling tiling = tiling_for({operations, shape}, bytes_of(precision), threads);
  const Shape counts = tile_counts(tiling);
  with_type(precision, [&]<class Real>(Real) {
    const std::vector<RowPlan<Real>> work(tiling.operations.begin(), tiling.operations.end());
    std::vector<std::unique_ptr<TileWorker<Real>>> workers(threads);
    std::atomic<bool> is_stopped = false;
    parallel_for(cells_in(counts), threads, [&](Index number, int thread) {
      Slab tile{index_at(number, counts), tiling.tile};
      for (std::size_t axis = 0; axis < counts.size(); ++axis) {
        tile.first[axis] *= tiling.tile[axis];
        tile.count[axis] = std::min(tiling.tile[axis], tiling.shape[axis] - tile.first[axis]);
      }
      if (!workers[thread]) workers[thread] = std::make_unique<TileWorker<Real>>(tiling, work, operands);
      try {
        workers[thread]->run(tile, [&] {
          if (thread == 0 && operands.poll != nullptr && !is_stopped) (*operands.poll)();
          return !is_stopped;
        });
      } catch (...) {
        is_stopped = true;
        throw;
      }
    });
  });
}

}  // namespace halocline::filter
