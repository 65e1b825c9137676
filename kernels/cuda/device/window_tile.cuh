// A block's tile of an array whose size is known only at run time: how its planes come into shared memory,
// with their halos and the filter's mode, and how results go back.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_WINDOW_TILE_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_WINDOW_TILE_CUH

#include "kernels/cuda/device/common.cuh"
#include "kernels/filters/window_job.hpp"

namespace halocline::cuda {

/// Neighbours along x that one instruction moves.
template <class Real, int Count>
struct alignas(Count * sizeof(Real)) Run {
  Real at[Count];
};

/// `Plan` is generated. A thread has `cells` by `rows` results, and a block `columns` by `bands` threads. A
/// plane in shared memory is `pitch` by `height`, with the tile's own cells from the column `left` on.
template <class Plan>
class WindowTile {
 public:
  using Real = typename Plan::Real;
  using Patch = Real[Plan::rows][Plan::cells];
  static constexpr int wide = sizeof(WideWord) / sizeof(Real);
  static constexpr int threads = Plan::columns * Plan::bands;
  static constexpr int plane_cells = Plan::pitch * Plan::height;
  /// The cells of a patch's row that move together.
  static constexpr int together = Plan::cells < wide ? Plan::cells : wide;

  /// What every plane needs is worked out here, once.
  explicit HC_INLINE WindowTile(const filter::WindowJob<Real>& job) : job_(job) {
    const unsigned strip = blockIdx.x / job.x.tiles;
    const unsigned layer = strip / job.y.tiles;
    const unsigned volume = layer / job.z.tiles;
    const Index x = Index{blockIdx.x - strip * job.x.tiles} * width;
    const Index y = Index{strip - layer * job.y.tiles} * depth;
    const Index z = Index{layer - volume * job.z.tiles} * job.chunk;
    results_ = static_cast<int>(lesser<Index>(job.chunk, job.z.length - z));
    const auto own_x = static_cast<int>(lesser<Index>(width, job.x.length - x));
    const auto own_y = static_cast<int>(lesser<Index>(depth, job.y.length - y));
    needed_x_ = own_x + Plan::pitch - width;
    needed_y_ = own_y + Plan::height - depth;
    patch_x_ = own_x - column();
    patch_y_ = own_y - row();
    plane_pitch_ = job.x.length * job.y.length;
    first_z_ = z + job.z.first;
    inside_from_ = static_cast<int>(greater<Index>(0, -first_z_));
    inside_to_ = static_cast<int>(lesser<Index>(job.z.length - first_z_, 1 << 30));
    const Index first_x = x - Plan::left;
    first_plane_ = job.input + (volume * job.z.length + first_z_) * plane_pitch_ + first_x;
    result_at_ = (volume * job.z.length + z) * plane_pitch_ + (y + row()) * job.x.length + x + column();
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < Plan::pitch; k += threads) {
      const Index cell = filter::image(job.x.mode, first_x + k, job.x.length);
      images_x()[k] = cell == filter::beyond ? nowhere : cell - first_x;
    }
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < Plan::height; k += threads) {
      const Index line = filter::image(job.y.mode, y + job.y.first + k, job.y.length);
      rows_at()[k] = line == filter::beyond ? nowhere : line * job.x.length;
    }
    __syncthreads();
    const auto real_from = static_cast<int>(greater<Index>(0, -first_x));
    const auto real_to = static_cast<int>(lesser<Index>(needed_x_, job.x.length - first_x));
    has_constant_columns_ = job.x.mode == filter::Mode::Constant && real_to - real_from < needed_x_;
    has_columns_inside_ = real_to - real_from == Plan::pitch;
    has_rows_inside_ = y + job.y.first >= 0 && y + job.y.first + Plan::height <= job.y.length;
    if (has_constant_columns_ || job.y.mode == filter::Mode::Constant) put_constants();
    if (job.is_aligned) list_copies(real_from, real_to);
  }

  /// The planes of results.
  [[nodiscard]] HC_INLINE int results() const { return results_; }
  /// Where the thread's patch begins, among the tile's own cells.
  static HC_INLINE int column() { return static_cast<int>(threadIdx.x % Plan::columns) * Plan::cells; }
  static HC_INLINE int row() {
    return Plan::bands == 1 ? 0 : static_cast<int>(threadIdx.x / Plan::columns) * Plan::rows;
  }

  static HC_INLINE Real* planes() { return reinterpret_cast<Real*>(shared_memory); }
  [[nodiscard]] HC_INLINE bool has_constant_columns() const { return has_constant_columns_; }
  static HC_INLINE bool is_constant_column(int column) { return images_x()[column] == nowhere; }
  /// Planes are counted from the first that the results need.
  [[nodiscard]] HC_INLINE bool is_constant_plane(int plane) const {
    return job_.z.mode == filter::Mode::Constant && (plane < inside_from_ || plane >= inside_to_);
  }

  /// Starts to bring in a plane.
  HC_INLINE void load(int plane, Real* to) const {
    Index source = plane;
    if (plane < inside_from_ || plane >= inside_to_) {
      if (job_.z.mode == filter::Mode::Constant) return fill_plane(to);
      source = filter::image(job_.z.mode, first_z_ + plane, job_.z.length) - first_z_;
    }
    const Real* from = first_plane_ + source * plane_pitch_;
    if (!job_.is_aligned) return load_cells(from, to);
    HC_UNROLL
    for (int k = 0; k < word_rounds; ++k) {
      start_copy(reinterpret_cast<WideWord*>(to) + k * threads + threadIdx.x,
                 reinterpret_cast<const WideWord*>(from) + words_[k], words_[k] != no_word);
    }
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < ghost_count_; k += threads) {
      const Ghost ghost = ghosts()[k];
      start_copy(to + ghost.to, from + ghost.from, ghost.from != nowhere);
    }
  }

  /// The second array, at the cells whose results come next.
  HC_INLINE void fetch_other(Patch& patch) const {
    each_run(job_.other, [&](auto run, const Real* at, int y, int x) {
      run = *reinterpret_cast<const decltype(run)*>(at);
      HC_UNROLL
      for (unsigned k = 0; k < sizeof run / sizeof(Real); ++k) patch[y][x + k] = run.at[k];
    });
  }

  HC_INLINE void store(const Patch& patch) {
    each_run(job_.output, [&](auto run, Real* at, int y, int x) {
      HC_UNROLL
      for (unsigned k = 0; k < sizeof run / sizeof(Real); ++k) run.at[k] = patch[y][x + k];
      *reinterpret_cast<decltype(run)*>(at) = run;
    });
    result_at_ += plane_pitch_;
  }

 private:
  static constexpr int width = Plan::columns * Plan::cells;
  static constexpr int depth = Plan::bands * Plan::rows;
  static constexpr int word_rounds = (plane_cells / wide + threads - 1) / threads;
  static constexpr unsigned no_word = ~0U;
  /// In place of a distance, where the mode has its constant.
  static constexpr Index nowhere = -(Index{1} << 62U);

  /// A cell beyond a face along x.
  struct alignas(16) Ghost {
    Index from;
    int to;
  };

  static HC_INLINE Ghost* ghosts() { return reinterpret_cast<Ghost*>(planes() + Plan::shared_cells); }
  /// For each column and each row of a shared plane, their shares of the distance to a cell's value.
  static HC_INLINE Index* images_x() {
    return reinterpret_cast<Index*>(ghosts() + (Plan::pitch - width) * Plan::height);
  }
  static HC_INLINE Index* rows_at() { return images_x() + Plan::pitch; }

  /// No copy touches these cells, so they serve all planes.
  HC_INLINE void put_constants() const {
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < Plan::slots * plane_cells; k += threads) {
      const bool is_in_row = rows_at()[k / Plan::pitch % Plan::height] == nowhere;
      if (is_in_row || is_constant_column(k % Plan::pitch))
        planes()[k] = is_in_row ? job_.y.outside : job_.x.outside;
    }
    __syncthreads();
  }

  /// A separate window along z has a constant of its own, which it takes without reading.
  HC_INLINE void fill_plane(Real* to) const {
    if (Plan::Deep::size_z > 1) return;
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < plane_cells; k += threads) to[k] = job_.z.outside;
  }

  /// The columns between these two are inside the array. A thread reads only the ghosts that it has listed.
  HC_INLINE void list_copies(int real_from, int real_to) {
    HC_UNROLL
    for (int k = 0; k < word_rounds; ++k) {
      const int cell = (k * threads + static_cast<int>(threadIdx.x)) * wide;
      const int x = cell % Plan::pitch;
      const int y = cell / Plan::pitch;
      const bool is_real = y < needed_y_ && x >= real_from && x < real_to && rows_at()[y] != nowhere;
      words_[k] = is_real ? static_cast<unsigned>((rows_at()[y] + x) / wide) : no_word;
    }
    const int in_a_row = has_constant_columns_ ? 0 : needed_x_ - (real_to - real_from);
    ghost_count_ = in_a_row * needed_y_;
    HC_ROLLED
    for (auto k = static_cast<int>(threadIdx.x); k < ghost_count_; k += threads) {
      const int y = k / in_a_row;
      const int x = k % in_a_row + (k % in_a_row < real_from ? 0 : real_to - real_from);
      ghosts()[k] = {rows_at()[y] == nowhere ? nowhere : rows_at()[y] + images_x()[x], y * Plan::pitch + x};
    }
  }

  /// For rows that are not aligned. A copy would wait for its entries in the tables, so the commonest tiles
  /// do without one of them.
  HC_INLINE void load_cells(const Real* from, Real* to) const {
    if (Plan::height == 1 && has_columns_inside_) return load_row(from + rows_at()[0], to);
    constexpr int across = threads < Plan::pitch ? threads : Plan::pitch;
    constexpr int stride = threads / across;
    const auto top = static_cast<int>(threadIdx.x / across);
    if (top >= stride || top >= Plan::height) return;
    HC_UNROLL
    for (int first = 0; first < Plan::pitch; first += across) {
      const int x = first + static_cast<int>(threadIdx.x % across);
      if (x < needed_x_ && !is_constant_column(x)) load_column<stride>(from + images_x()[x], to + x, top);
    }
  }

  static HC_INLINE void load_row(const Real* from, Real* to) {
    const auto left = static_cast<int>(threadIdx.x);
    HC_UNROLL
    for (int x = 0; x < Plan::pitch; x += threads)
      start_copy(to + left + x, from + left + x, x + threads <= Plan::pitch || left + x < Plan::pitch);
  }

  template <int Stride>
  HC_INLINE void load_column(const Real* from, Real* to, int top) const {
    if (Plan::height == 1 || has_rows_inside_) {
      from += rows_at()[top];
      HC_UNROLL
      for (int y = 0; y < Plan::height; y += Stride, from += Stride * job_.x.length)
        start_copy(to + (top + y) * Plan::pitch, from, y + Stride <= Plan::height || top + y < Plan::height);
      return;
    }
    HC_ROLLED
    for (int y = top; y < needed_y_; y += Stride)
      start_copy(to + y * Plan::pitch, from + rows_at()[y], rows_at()[y] != nowhere);
  }

  /// Covers the part of the patch that is inside the array. Each store costs a trip to the L2 cache, so
  /// a row that is not aligned still goes in pairs where it can.
  template <class Cell, class Action>
  HC_INLINE void each_run(Cell* array, const Action& action) const {
    constexpr int pair = Plan::cells % 2 == 0 ? 2 : 1;
    HC_UNROLL
    for (int y = 0; y < Plan::rows; ++y) {
      if (y >= patch_y_) continue;
      Cell* row = array + result_at_ + y * job_.x.length;
      const auto in_runs = [&](auto run, int from, int to) {
        HC_UNROLL
        for (int x = from; x < to; x += sizeof run / sizeof(Real)) {
          if (x < patch_x_) action(run, row + x, y, x);
        }
      };
      if (job_.is_aligned) {
        in_runs(Run<Real, together>{}, 0, Plan::cells);
      } else if (pair == 1 || patch_x_ < Plan::cells) {
        in_runs(Run<Real, 1>{}, 0, Plan::cells);
      } else if (reinterpret_cast<Bits>(row) % sizeof(Run<Real, pair>) == 0) {
        in_runs(Run<Real, pair>{}, 0, Plan::cells);
      } else {
        in_runs(Run<Real, 1>{}, 0, 1);
        in_runs(Run<Real, pair>{}, 1, Plan::cells - 1);
        in_runs(Run<Real, 1>{}, Plan::cells - 1, Plan::cells);
      }
    }
  }

  const filter::WindowJob<Real>& job_;
  /// Where the array's first row would have a shared plane's first column. It may lie before the array.
  const Real* first_plane_ = nullptr;
  Index plane_pitch_ = 0;
  Index first_z_ = 0;
  /// The planes that are inside the array.
  int inside_from_ = 0;
  int inside_to_ = 0;
  /// The wide words that this thread copies, counted from there.
  unsigned words_[word_rounds] = {};
  int ghost_count_ = 0;
  Index result_at_ = 0;
  int results_ = 0;
  /// What the results need of a shared plane.
  int needed_x_ = 0;
  int needed_y_ = 0;
  /// How far the array goes on from the patch's first cell.
  int patch_x_ = 0;
  int patch_y_ = 0;
  bool has_constant_columns_ = false;
  /// Whether all those of a shared plane are inside the array.
  bool has_columns_inside_ = false;
  bool has_rows_inside_ = false;
};

}  // namespace halocline::cuda

#endif
