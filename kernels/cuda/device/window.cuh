// The skeleton of filters. A block streams a tile along z. Each plane comes into shared memory once, and the
// window's unfinished results for later planes stay in registers.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_WINDOW_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_WINDOW_CUH

#include "kernels/cuda/device/window_tile.cuh"

namespace halocline::cuda {

/// The greater value or the lesser, or a NaN if either is one.
template <bool IsGreater, class Real>
HC_INLINE Real extreme(Real a, Real b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Real) == sizeof(float)) {
    if constexpr (IsGreater) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    if constexpr (!IsGreater) asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return IsGreater ? math::max(a, b) : math::min(a, b);
}

template <class Real>
HC_INLINE void exchange(Real& low, Real& high) {
  const Real least = extreme<false>(low, high);
  high = extreme<true>(low, high);
  low = least;
}

/// `Plan` has what `WindowTile` needs, and up to three windows, which are applied in this order: `Down` along
/// y, `Main`, and `Deep` along z. Each has its size, `has(tap)`, and the place `at` of its first weight.
/// Their loops unroll, so that each weight is an operand in constant memory. Weights lie in the order of
/// their use, with z falling fastest, so that one instruction fetches two.
template <class Plan, class Weights>
class WindowBlock {
  using Real = typename Plan::Real;
  using Tile = WindowTile<Plan>;
  using Patch = typename Tile::Patch;
  using Down = typename Plan::Down;
  using Main = typename Plan::Main;
  using Deep = typename Plan::Deep;
  static constexpr int cells = Plan::cells;
  static constexpr int rows = Plan::rows;
  static constexpr bool ranks = Plan::kind == filter::Kind::Rank;
  /// `Down` works a turn ahead, on two planes of its own, so that one barrier a turn is enough.
  static constexpr int lag = Down::size_y > 1 ? 1 : 0;
  static constexpr int slots = Plan::slots;
  static constexpr int tile_rows = Plan::bands * rows;
  static constexpr int span_z = Main::size_z + Deep::size_z - 2;
  /// A thread reads whole runs, from the one that has its window's first cell.
  static constexpr int skipped = (Plan::left + Plan::first_x) % Tile::together;
  static constexpr int runs = (skipped + cells + Main::size_x + Tile::together - 2) / Tile::together;

 public:
  HC_INLINE WindowBlock(const filter::WindowJob<Real>& job, const Weights& weights)
      : job_(job), weights_(weights), tile_(job) {}

  HC_INLINE void run() {
    const int planes = tile_.results() + span_z;
    // A plane's slot is its number modulo `slots`.
    int slot = slots - Plan::ahead;
    HC_ROLLED
    for (int turn = -Plan::ahead; turn < planes + lag; ++turn, slot = slot + 1 == slots ? 0 : slot + 1) {
      const bool gives = turn >= span_z + lag;
      Patch others = {};
      if (filter::reads_other(Plan::finish) && gives) tile_.fetch_other(others);
      if (turn >= 0) {
        await_copies<Plan::ahead - 1>();
        __syncthreads();
      }
      if (turn + Plan::ahead < planes) tile_.load(turn + Plan::ahead, ring(slot + Plan::ahead));
      end_copies();
      if (lag > 0 && turn >= 0 && turn < planes) go_down(ring(slot), between(turn));
      if (turn < lag) continue;
      Patch results;
      if constexpr (ranks) {
        if (gives) select(slot, results);
      } else {
        fold_plane(lag > 0 ? between(turn - 1) : ring(slot), results);
        if constexpr (Deep::size_z > 1) go_deep(tile_.is_constant_plane(turn - lag), results);
      }
      if (gives) give(results, others);
    }
  }

 private:
  HC_INLINE void give(Patch& results, const Patch& others) {
    each_cell([&](int y, int x) {
      const Real value =
          Plan::kind == filter::Kind::Sum ? results[y][x] : filter::unsigned_zero(results[y][x]);
      results[y][x] = filter::finished(Plan::finish, value, others[y][x], job_.number);
    });
    tile_.store(results);
  }

  static HC_INLINE Real* ring(int slot) {
    return Tile::planes() + (slot < slots ? slot : slot - slots) * Tile::plane_cells;
  }
  static HC_INLINE Real* between(int turn) {
    return Tile::planes() + slots * Tile::plane_cells + turn % 2 * tile_rows * Plan::pitch;
  }

  template <class Action>
  static HC_INLINE void each_cell(const Action& action) {
    HC_UNROLL
    for (int k = 0; k < rows * cells; ++k) action(k / cells, k % cells);
  }

  /// Taking in a value leaves just that value, or its product with the weight.
  static HC_INLINE Real start() {
    if (Plan::kind == filter::Kind::Sum) return -0.0;
    return static_cast<Real>(Plan::kind == filter::Kind::Minimum ? infinity() : -infinity());
  }

  template <class Window>
  HC_INLINE void take(Real& result, int tap, Real value) const {
    if (!Window::has(tap)) return;
    if constexpr (Plan::kind == filter::Kind::Sum) {
      constexpr int in_plane = Window::size_x * Window::size_y;
      const int place = (tap % in_plane + 1) * Window::size_z - 1 - tap / in_plane;
      result = math::fma(weights_.at[Window::at + place], value, result);
    } else {
      result = extreme<(Plan::kind == filter::Kind::Maximum)>(result, value);
    }
  }

  /// What the patch's windows cover of one row of a plane.
  struct Segment {
    Run<Real, Tile::together> read[runs];

    [[nodiscard]] HC_INLINE Real at(int x) const {
      return read[(skipped + x) / Tile::together].at[(skipped + x) % Tile::together];
    }
  };

  static HC_INLINE Segment segment(const Real* plane, int y) {
    const auto* from = reinterpret_cast<const Run<Real, Tile::together>*>(
        plane + (Tile::row() + y) * Plan::pitch + Tile::column() + Plan::left + Plan::first_x - skipped);
    Segment found;
    HC_UNROLL
    for (int k = 0; k < runs; ++k) found.read[k] = from[k];
    return found;
  }

  /// A thread takes `strip` rows of one wide word, and so reads each value once for all of them.
  HC_INLINE void go_down(const Real* plane, Real* to) const {
    using Word = Run<Real, Tile::wide>;
    constexpr int words = Plan::pitch / Tile::wide;
    constexpr int strip = Plan::strip;
    if (threadIdx.x >= words * ((tile_rows + strip - 1) / strip)) return;
    const int x = static_cast<int>(threadIdx.x % words) * Tile::wide;
    const int first = static_cast<int>(threadIdx.x / words) * strip;
    Word results[strip];
    HC_UNROLL
    for (int k = 0; k < strip * Tile::wide; ++k) results[k / Tile::wide].at[k % Tile::wide] = start();
    HC_UNROLL
    for (int y = 0; y < strip + Down::size_y - 1; ++y) {
      // The last strip may go past the tile.
      const bool is_safe = (tile_rows - 1) / strip * strip + y < Plan::height;
      const int line = is_safe ? first + y : lesser(first + y, Plan::height - 1);
      const Word word = *reinterpret_cast<const Word*>(plane + line * Plan::pitch + x);
      HC_UNROLL
      for (int k = 0; k < strip * Tile::wide; ++k) {
        const int tap = y - k / Tile::wide;
        if (tap >= 0 && tap < Down::size_y)
          take<Down>(results[k / Tile::wide].at[k % Tile::wide], tap, word.at[k % Tile::wide]);
      }
    }
    if (tile_.has_constant_columns()) {
      HC_UNROLL
      for (int k = 0; k < strip * Tile::wide; ++k) {
        if (Tile::is_constant_column(x + k % Tile::wide))
          results[k / Tile::wide].at[k % Tile::wide] = job_.x.outside;
      }
    }
    HC_UNROLL
    for (int y = 0; y < strip; ++y) {
      if (first + y < tile_rows) *reinterpret_cast<Word*>(to + (first + y) * Plan::pitch + x) = results[y];
    }
  }

  template <int Planes>
  static HC_INLINE void age(Patch (&unfinished)[Planes]) {
    HC_UNROLL
    for (int z = Planes - 1; z >= 0; --z)
      each_cell(
          [&](int y, int x) { unfinished[z][y][x] = z > 0 ? unfinished[z > 0 ? z - 1 : 0][y][x] : start(); });
  }

  /// Takes the plane into each result that it belongs to, and gives those of which it was the last.
  HC_INLINE void fold_plane(const Real* plane, Patch& results) {
    age(main_);
    HC_UNROLL
    for (int line = 0; line < rows + Main::size_y - 1; ++line) {
      const Segment values = segment(plane, line);
      HC_UNROLL
      for (int dx = 0; dx < Main::size_x; ++dx) {
        HC_UNROLL
        for (int z = Main::size_z - 1; z >= 0; --z) {
          each_cell([&](int y, int x) {
            if (line >= y && line - y < Main::size_y)
              take<Main>(main_[z][y][x], (z * Main::size_y + line - y) * Main::size_x + dx,
                         values.at(x + dx));
          });
        }
      }
    }
    each_cell([&](int y, int x) { results[y][x] = main_[Main::size_z - 1][y][x]; });
  }

  HC_INLINE void go_deep(bool is_constant, Patch& values) {
    if (is_constant) each_cell([&](int y, int x) { values[y][x] = job_.z.outside; });
    age(deep_);
    HC_UNROLL
    for (int z = Deep::size_z - 1; z >= 0; --z)
      each_cell([&](int y, int x) { take<Deep>(deep_[z][y][x], z, values[y][x]); });
    each_cell([&](int y, int x) { values[y][x] = deep_[Deep::size_z - 1][y][x]; });
  }

  /// For a rank, the ring has all planes of the window, with the last in `slot`.
  static HC_INLINE void select(int slot, Patch& results) {
    constexpr int lines = Main::size_z * Main::size_y;
    HC_UNROLL
    for (int y = 0; y < rows; ++y) {
      Segment segments[lines];
      HC_UNROLL
      for (int line = 0; line < lines; ++line)
        segments[line] = segment(ring(slot + Plan::ahead + 1 + line / Main::size_y), y + line % Main::size_y);
      HC_UNROLL
      for (int x = 0; x < cells; ++x)
        results[y][x] =
            Plan::select([&](int tap) { return segments[tap / Main::size_x].at(x + tap % Main::size_x); });
    }
  }

  const filter::WindowJob<Real>& job_;
  const Weights& weights_;
  Tile tile_;
  Patch main_[Main::size_z] = {};
  Patch deep_[Deep::size_z] = {};
};

}  // namespace halocline::cuda

#endif
