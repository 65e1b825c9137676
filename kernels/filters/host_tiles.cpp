// A thread takes a tile of the array and streams it along one axis. Each plane is copied with its halo, goes
// through all operations but the last, and joins a ring of planes from which the last one makes the results.
#include "kernels/filters/host_tiles.hpp"

#include "kernels/filters/host_rows.hpp"
#include "kernels/filters/host_tiling.hpp"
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

/// What the row kernels need of an operation.
template <class Real>
struct RowPlan {
  explicit RowPlan(const Operation& operation)
      : kind(operation.kind),
        rank(static_cast<int>(operation.rank)),
        taps(operation, sizeof(Real) == sizeof(float) ? Precision::F32 : Precision::F64),
        weights(taps.weights.begin(), taps.weights.end()) {
    if (kind == Kind::Rank && std::ssize(weights) <= most_exchanged)
      network = selection_network(static_cast<int>(weights.size()), rank);
  }

  [[nodiscard]] RowWork<Real> work() const {
    return {kind, static_cast<int>(weights.size()), weights.data(), taps.pairing,
            rank, static_cast<int>(network.size()), network.data()};
  }

  Kind kind;
  int rank;
  TapList taps;
  std::vector<Real> weights;
  std::vector<Exchange> network;
};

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
        memory_(plane_size_ * (tiling.ring_planes() + 2) + row_slack) {
    pitches_.back() = tiling.channels;
    pitches_[tiling.stream] = 0;
    for (std::size_t k = 0; k < work.size(); ++k) {
      auto& places = places_.emplace_back();
      for (const int place : work[k].taps.places) {
        const Shape index = index_at(place, tiling.operations[k].window.size);
        places.push_back({index[tiling.stream], dot(index, pitches_)});
      }
    }
  }

  void run(const Slab& tile) {
    const std::size_t stream = tiling_.stream;
    tile_ = tile;
    for (Index plane = 0; plane < tile.count[stream] + tiling_.halo[stream]; ++plane) {
      take_plane(tile.first[stream] + tiling_.first[stream] + plane, ring(plane));
      if (plane >= tiling_.halo[stream]) give_plane(plane - tiling_.halo[stream]);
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
      taps_.clear();
      for (const TapPlace& place : places_[k]) taps_.push_back(input_of(k) + place.offset);
      const Shape count = read_by(k + 1);
      const Index length = count.back() * tiling_.channels;
      for_each_row(count, [&](const Shape& index) {
        const Index shift = dot(index, pitches_);
        Real* row = input_of(k + 1) + shift;
        prefetch_next_rows();
        rows_.combine(work_[k].work(), taps_.data(), shift, length, row);
        rows_.end(tiling_.operations[k].ending, row, nullptr, length, row);
      });
    }
    put_constant(last, slot);
  }

  void give_plane(Index plane) {
    taps_.clear();
    for (const TapPlace& place : places_.back()) taps_.push_back(ring(plane + place.plane) + place.offset);
    const Shape count = read_by(work_.size());
    const Index length = count.back() * tiling_.channels;
    const Index corner = dot(tile_.first, strides_) + plane * strides_[tiling_.stream];
    const auto* other = reinterpret_cast<const Real*>(operands_.other);
    for_each_row(count, [&](const Shape& index) {
      const Index at = corner + dot(index, strides_);
      prefetch_next_rows();
      prefetch(reinterpret_cast<const Real*>(operands_.output) + at, std::min(length, longest_prefetch));
      rows_.combine(work_.back().work(), taps_.data(), dot(index, pitches_), length, buffer(0));
      rows_.end(tiling_.operations.back().ending, buffer(0), other == nullptr ? other : other + at, length,
                reinterpret_cast<Real*>(operands_.output) + at);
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
  /// Two planes for the operations before the last, and then the ring.
  std::vector<Real> memory_;
  std::vector<std::vector<TapPlace>> places_;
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
    parallel_for(cells_in(counts), threads, [&](Index number, int thread) {
      Slab tile{index_at(number, counts), tiling.tile};
      for (std::size_t axis = 0; axis < counts.size(); ++axis) {
        tile.first[axis] *= tiling.tile[axis];
        tile.count[axis] = std::min(tiling.tile[axis], tiling.shape[axis] - tile.first[axis]);
      }
      if (!workers[thread]) workers[thread] = std::make_unique<TileWorker<Real>>(tiling, work, operands);
      workers[thread]->run(tile);
    });
  });
}

}  // namespace halocline::filter
