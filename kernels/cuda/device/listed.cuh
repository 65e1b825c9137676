// The skeleton for sources and probes, with a thread for each listed cell.
#ifndef HALOCLINE_KERNELS_CUDA_DEVICE_LISTED_CUH
#define HALOCLINE_KERNELS_CUDA_DEVICE_LISTED_CUH

#include "kernels/cuda/device/extend.cuh"

namespace halocline::cuda {

/// `Plan` is generated: `cell`, which calls `sample` or `inject`.
template <class Plan>
class ListedCell {
  using Real = typename Plan::Real;
  using Space = typename Plan::Space;

 public:
  HC_INLINE ListedCell(const Geometry& geometry, const ArraysOf<Plan>& arrays)
      : geometry_(geometry), arrays_(arrays) {}

  HC_INLINE void run() {
    if (number() >= geometry_.listed.samples.cells) return;
    const Triple cell = geometry_.listed.cells[number()];
    cell_ = Plan::upright ? Triple{cell.x, cell.z, cell.y} : cell;
    Plan::cell(*this);
  }

  [[nodiscard]] HC_INLINE Site<Index> site() const {
    return {cell_.x, cell_.y, cell_.z, geometry_.step(), geometry_.scalars};
  }

  /// `time` is that of the array's values.
  template <class Rules, class Kept>
  [[nodiscard]] HC_INLINE Real read(int array, int dx, int dy, int dz, double time) const {
    return read_anywhere<Space, Rules>(geometry_, array_at<Real>(Kept{}, arrays_, array), cell_.x + dx,
                                       cell_.y + dy, cell_.z + dz, geometry_.step() + time);
  }

  [[nodiscard]] HC_INLINE double& sample() const {
    return geometry_.listed.samples.of(geometry_.step())[number()];
  }

  /// A list has each cell once, so this needs no atomics.
  template <class Kept>
  HC_INLINE void inject() const {
    const Index place = position(Kept{}, geometry_, arrays_.parts, cell_);
    if (place >= 0)
      static_cast<Real*>(arrays_.at[0])[place] +=
          static_cast<Real>(geometry_.listed.weights[number()] * sample());
  }

 private:
  [[nodiscard]] static HC_INLINE Index number() { return Index{blockIdx.x} * block_threads + threadIdx.x; }

  const Geometry& geometry_;
  const ArraysOf<Plan>& arrays_;
  Triple cell_{};
};

}  // namespace halocline::cuda

#endif
