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

  explicit HC_INLINE WindowTile(const filter::WindowJob<Real>& job) : job_(job) {
    constexpr int width = Plan::columns * Plan::cells;
    constexpr int depth = Plan::bands * Plan::rows;
    const unsigned strip = blockIdx.x / job.x.tiles;
    const unsigned layer = strip / job.y.tiles;
    const unsigned volume = layer / job.z.tiles;
    const Index x = Index{blockIdx.x - strip * job.x.tiles} * width;
    const Index y = Index{strip - layer * job.y.tiles} * depth;
    z_ = Index{layer - volume * job.z.tiles} * job.chunk;
    results_ = static_cast<int>(lesser<Index>(job.chunk, job.z.length - z_));
    const auto own_x = static_cast<int>(lesser<Index>(width, job.x.length - x));
    const auto own_y = static_cast<int>(lesser<Index>(depth, job.y.length - y));
    needed_x_ = own_x + Plan::pitch - width;
    needed_y_ = own_y + Plan::height - depth;
    patch_x_ = own_x - column();
    patch_y_ = own_y - row();
    first_x_ = x - Plan::left;
    plane_pitch_ = job.x.length * job.y.length;
    volume_ = job.input + volume * job.z.length * plane_pitch_;
    result_at_ = (volume * job.z.length + z_) * plane_pitch_ + (y + row()) * job.x.length + x + column();
    is_plain_ = job.is_aligned && first_x_ >= 0 && first_x_ + Plan::pitch <= job.x.length &&
                y + job.y.first >= 0 && y + job.y.first + Plan::height <= job.y.length;
    corner_ = (y + job.y.first) * job.x.length + first_x_;
    for (auto k = static_cast<int>(threadIdx.x); k < Plan::pitch; k += threads)
      images_x()[k] = filter::image(job.x.mode, first_x_ + k, job.x.length);
    for (auto k = static_cast<int>(threadIdx.x); k < Plan::height; k += threads) {
      const Index line = filter::image(job.y.mode, y + job.y.first + k, job.y.length);
      rows_at()[k] = line == filter::beyond ? line : line * job.x.length;
    }
    __syncthreads();
  }

  /// The planes of results.
  [[nodiscard]] HC_INLINE int results() const { return results_; }
  /// Where the thread's patch begins, among the tile's own cells.
  static HC_INLINE int column() { return static_cast<int>(threadIdx.x % Plan::columns) * Plan::cells; }
  static HC_INLINE int row() {
    return Plan::bands == 1 ? 0 : static_cast<int>(threadIdx.x / Plan::columns) * Plan::rows;
  }

  static HC_INLINE Real* planes() { return reinterpret_cast<Real*>(shared_memory); }
  [[nodiscard]] HC_INLINE bool has_constant_columns() const {
    return job_.x.mode == filter::Mode::Constant && !is_plain_;
  }
  static HC_INLINE bool is_constant_column(int column) { return images_x()[column] == filter::beyond; }
  [[nodiscard]] HC_INLINE Index image_z(int plane) const {
    return filter::image(job_.z.mode, z_ + job_.z.first + plane, job_.z.length);
  }

  /// Starts to bring in a plane, counted from the first that the results need.
  HC_INLINE void load(int plane, Real* to) const {
    constexpr int words = Plan::pitch / wide;
    const Index z = image_z(plane);
    const Real* from = volume_ + z * plane_pitch_;
    if (z == filter::beyond) {
      HC_ROLLED
      for (auto k = static_cast<int>(threadIdx.x); k < plane_cells; k += threads) to[k] = job_.z.outside;
    } else if (is_plain_) {
      each<words>([&](int x, int y) {
        copy_word(to + y * Plan::pitch + x * wide, from + corner_ + y * job_.x.length + x * wide);
      });
    } else if (job_.is_aligned) {
      each<words>([&](int word, int y) {
        const int x = word * wide;
        if (x >= needed_x_ || y >= needed_y_) return;
        if (rows_at()[y] != filter::beyond && first_x_ + x >= 0 && first_x_ + x < job_.x.length)
          return copy_word(to + y * Plan::pitch + x, from + rows_at()[y] + first_x_ + x);
        HC_UNROLL
        for (int k = 0; k < wide; ++k) load_cell(from, x + k, y, to);
      });
    } else {
      each<Plan::pitch>([&](int x, int y) {
        if (x < needed_x_ && y < needed_y_) load_cell(from, x, y, to);
      });
    }
  }

  /// The second array, at the cells whose results come next.
  HC_INLINE void fetch_other(Patch& patch) const {
    each_run([&](auto run, Index at, int y, int x) {
      run = *reinterpret_cast<const decltype(run)*>(job_.other + at);
      HC_UNROLL
      for (unsigned k = 0; k < sizeof run / sizeof(Real); ++k) patch[y][x + k] = run.at[k];
    });
  }

  HC_INLINE void store(const Patch& patch) {
    each_run([&](auto run, Index at, int y, int x) {
      HC_UNROLL
      for (unsigned k = 0; k < sizeof run / sizeof(Real); ++k) run.at[k] = patch[y][x + k];
      *reinterpret_cast<decltype(run)*>(job_.output + at) = run;
    });
    result_at_ += plane_pitch_;
  }

 private:
  static HC_INLINE Index* images_x() { return reinterpret_cast<Index*>(planes() + Plan::shared_cells); }
  static HC_INLINE Index* rows_at() { return images_x() + Plan::pitch; }

  /// Shares out the items of a plane whose rows have so many.
  template <unsigned Count, class Action>
  static HC_INLINE void each(const Action& action) {
    constexpr unsigned all = Count * Plan::height;
    HC_UNROLL
    for (unsigned first = 0; first < all; first += threads) {
      const unsigned item = first + threadIdx.x;
      if (first + threads <= all || item < all)
        action(static_cast<int>(Plan::height == 1 ? item : item % Count),
               Plan::height == 1 ? 0 : static_cast<int>(item / Count));
    }
  }

  static HC_INLINE void copy_word(Real* to, const Real* from) {
    start_copy(reinterpret_cast<WideWord*>(to), reinterpret_cast<const WideWord*>(from));
  }

  HC_INLINE void load_cell(const Real* from, int x, int y, Real* to) const {
    const Index line = rows_at()[y];
    const Index cell = images_x()[x];
    if (line == filter::beyond || cell == filter::beyond) {
      to[y * Plan::pitch + x] = line == filter::beyond ? job_.y.outside : job_.x.outside;
    } else {
      start_copy(to + y * Plan::pitch + x, from + line + cell);
    }
  }

  /// Covers the part of the patch that is inside the array.
  template <class Action>
  HC_INLINE void each_run(const Action& action) const {
    HC_UNROLL
    for (int y = 0; y < Plan::rows; ++y) {
      const Index at = result_at_ + y * job_.x.length;
      if (y >= patch_y_) continue;
      if (job_.is_aligned) {
        HC_UNROLL
        for (int x = 0; x < Plan::cells; x += together) {
          if (x < patch_x_) action(Run<Real, together>{}, at + x, y, x);
        }
      } else {
        HC_UNROLL
        for (int x = 0; x < Plan::cells; ++x) {
          if (x < patch_x_) action(Run<Real, 1>{}, at + x, y, x);
        }
      }
    }
  }

  const filter::WindowJob<Real>& job_;
  const Real* volume_ = nullptr;
  Index plane_pitch_ = 0;
  /// The array's index of a shared plane's first column, and of the first plane of results.
  Index first_x_ = 0;
  Index z_ = 0;
  /// Within a plane of the array, the place of a shared plane's first cell.
  Index corner_ = 0;
  Index result_at_ = 0;
  int results_ = 0;
  /// What the results need of a shared plane.
  int needed_x_ = 0;
  int needed_y_ = 0;
  /// How far the array goes on from the patch's first cell.
  int patch_x_ = 0;
  int patch_y_ = 0;
  /// The tile is aligned, and its halo is inside the array along x and y.
  bool is_plain_ = false;
};

}  // namespace halocline::cuda

#endif
