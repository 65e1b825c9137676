#include "kernels/cuda/gpu_kernel.hpp"

#include <bit>
#include <utility>

#include "kernels/upright.hpp"

namespace halocline {
namespace {

constexpr Index most_blocks = (Index{1} << 31U) - 1;

cuda::Triple triple(Offset offset) { return {offset[0], offset[1], offset[2]}; }

cuda::SampleRows rows_of(const Samples& samples) {
  return {samples.first, samples.cells, samples.rows, samples.every};
}

/// The numbers of the tiles and chunks whose cells are all in `interior`.
Box tiles_within(const KernelDesign& one, const cuda::Geometry& geometry, const Box& interior) {
  const auto offset = [](const cuda::Triple& at) { return Offset{at.x, at.y, at.z}; };
  Box inner{offset(geometry.tiles), {}};
  for (int axis = 0; axis < max_axes; ++axis) {
    const auto edge = [&](Index number) {
      if (axis == 2) return geometry.first_plane(number);
      return std::clamp(offset(geometry.first)[axis] + number * one.tile[axis], offset(geometry.lo)[axis],
                        offset(geometry.hi)[axis]);
    };
    for (Index number = 0; number < offset(geometry.tiles)[axis]; ++number) {
      if (edge(number) < interior.lo[axis] || edge(number + 1) > interior.hi[axis]) continue;
      inner.lo[axis] = std::min(inner.lo[axis], number);
      inner.hi[axis] = number + 1;
    }
  }
  return inner;
}

/// Launching each box of a rim by itself gives short chunks and a half-empty GPU, unless the boxes are only
/// slabs along z. So where enough of the subdomain's tiles lie in the interior, one launch takes those and
/// another the rest. Returns whether that is so.
bool choose_inner_tiles(const KernelDesign& one, const Box& interior, cuda::Geometry& geometry) {
  constexpr double least_share = 0.25;
  const Box inner = tiles_within(one, geometry, interior);
  const Offset tiles{geometry.tiles.x, geometry.tiles.y, geometry.tiles.z};
  const bool has_sides = inner.size()[0] < tiles[0] || inner.size()[1] < tiles[1];
  if (inner.empty() || !has_sides || volume(inner.size()) < least_share * volume(tiles)) return false;
  geometry.inner_lo = triple(inner.lo);
  geometry.inner_hi = triple(inner.hi);
  return true;
}

Layout common_layout(const Launch& launch) {
  if (launch.arrays.empty()) return {launch.box};
  const Layout& common = launch.arrays[0].layout;
  if (std::ranges::any_of(launch.arrays,
                          [&](const ArrayView& one) { return one.layout.stored != common.stored; }))
    throw std::logic_error("a launch's arrays do not lie alike");
  return common;
}

}  // namespace

GpuKernel::GpuKernel(const Pass& pass, KernelDesign design, GpuFunction function, const CudaSetting& setting,
                     const Grid& grid, const StepOrigin& origin)
    : origin_(&origin),
      lists_(pass.lists().size()),
      design_(std::move(design)),
      function_(std::move(function)),
      resident_(ceil_div(Index{setting.limits.multiprocessors} * std::max(function_.resident_blocks, 1),
                         design_.cluster)),
      requested_chunk_(setting.request.chunk),
      dims_(design_.is_flat ? 3 : grid.dims) {
  for (const auto& [region, first] : first_parts(pass))
    regions_.push_back(boxes_of(region, grid.domain.size));
  if (design_.is_flat) return;
  std::ranges::transform(inputs_with_alike_planes(pass), alike_.begin(), [&](ValueId input) {
    return pass.values[input].storage.alike.value_or(PlaneRun{});
  });
}

Index GpuKernel::cover(const Launch& launch, cuda::Geometry& geometry) const {
  const Box box = upright(launch.box, dims_);
  Offset first;
  Offset count;
  for (int axis = 0; axis < max_axes; ++axis) {
    first[axis] = round_down(box.lo[axis], design_.alignment[axis]);
    count[axis] = ceil_div(box.hi[axis] - first[axis], design_.tile[axis]);
  }

  Index chunk = requested_chunk_;
  if (chunk == 0) {
    // The first and the last chunk belong to a rim along z, and should leave the interior half of them.
    const Box interior = upright(launch.portion.interior, dims_);
    const bool has_rim =
        design_.estimate.takes_portions && !interior.empty() && interior.size()[2] < box.size()[2];
    chunk = std::min({best_chunk(count, resident_, design_.extra_turns, design_.chunking),
                      design_.longest_chunk, ceil_div(count[2], has_rim ? 4 : 1)});
  }
  chunk = ceil_div(count[2], ceil_div(count[2], chunk));
  count[2] = ceil_div(count[2], chunk);

  geometry.lo = triple(box.lo);
  geometry.hi = triple(box.hi);
  geometry.first = triple(first);
  geometry.tiles = triple(count);
  geometry.chunk = chunk;
  if (design_.chunking == Chunking::Tapered && count[2] > 1 &&
      Box{{}, count}.cells() >= few_waves * resident_)
    geometry.taper = chunk * 2 / 3 / (count[2] - 1);
  // Each block of a reduction ends with atomic additions, so there are few and they take many tiles.
  return std::min(Box{{}, count}.cells() * design_.cluster,
                  launch.accumulators != nullptr ? resident_ : most_blocks);
}

std::vector<Index> GpuKernel::arrays_argument(const Launch& launch) const {
  static_assert(sizeof(void*) == sizeof(Index));
  // C++ has no empty arrays, so each of `cuda::Arrays` has at least one element.
  std::vector<Index> words(std::max<std::size_t>(launch.arrays.size(), 1));
  std::ranges::transform(launch.arrays, words.begin(),
                         [](const ArrayView& array) { return std::bit_cast<Index>(array.data); });
  const std::size_t before_parts = words.size();
  for (const std::vector<Box>& boxes : regions_) {
    Index first = 0;
    for (const ArrayView& part : parts_of(launch.arrays[0], boxes)) {
      const Box stored = upright(part.layout.stored, dims_);
      for (const Offset& three : {stored.lo, stored.size()})
        words.insert(words.end(), three.begin(), three.end());
      words.push_back(std::exchange(first, first + stored.cells()));
    }
  }
  if (words.size() == before_parts) words.resize(words.size() + sizeof(cuda::Part) / sizeof(Index));
  for (std::size_t k = 0; k < std::max<std::size_t>(lists_, 1); ++k) {
    const auto [box, map, weights, samples] = k < launch.lists.size() ? launch.lists[k] : MappedList{};
    const Box turned = upright(box, dims_);
    const auto range = [&](int axis) {
      return cuda::ListMap::Range{static_cast<int>(turned.lo[axis]), static_cast<int>(turned.size()[axis])};
    };
    const cuda::ListMap list{range(0), range(1), range(2), map, weights, rows_of(samples)};
    std::ranges::copy(std::bit_cast<std::array<Index, sizeof list / sizeof(Index)>>(list),
                      std::back_inserter(words));
  }
  // Only the box's own planes surely have their halos filled alike.
  const Box box = upright(launch.box, dims_);
  for (const PlaneRun& run : alike_) {
    words.push_back(std::bit_cast<Index>(cuda::AlikePlanes{static_cast<int>(std::max(run.first, box.lo[2])),
                                                           static_cast<int>(std::min(run.end, box.hi[2]))}));
  }
  return words;
}

std::vector<GpuKernel::Start> GpuKernel::starts_for(const Launch& launch) const {
  const Layout layout = upright(common_layout(launch), dims_);
  cuda::Geometry geometry{.stored_lo = triple(layout.stored.lo),
                          .stored_hi = triple(layout.stored.hi),
                          .row_pitch = layout.row_pitch(),
                          .plane_pitch = layout.plane_pitch(),
                          .origin = origin_->on_device,
                          .scalars = launch.scalars,
                          .accumulators = reinterpret_cast<Index*>(launch.accumulators)};
  if (std::holds_alternative<ListedPlan>(design_.plan)) {
    const auto& [cells, weights, samples] = launch.listed;
    geometry.listed = {reinterpret_cast<const cuda::Triple*>(cells), weights, rows_of(samples)};
    return {{geometry, ceil_div(samples.cells, design_.threads)}};
  }
  const Index blocks = cover(launch, geometry);
  const Portion& portion = launch.portion;
  if (!design_.estimate.takes_portions || portion.interior.empty()) return {{geometry, blocks}};
  geometry.only_inner = !portion.is_rim;
  if (choose_inner_tiles(design_, upright(portion.interior, dims_), geometry)) return {{geometry, blocks}};
  std::vector<Start> starts;
  Launch part = launch;
  part.portion = {};
  for (const Box& box : portion.boxes(launch.box)) {
    part.box = box;
    starts.push_back(starts_for(part).front());
  }
  return starts;
}

ReadyLaunch GpuKernel::operator()(const Launch& launch) const {
  return [this, starts = starts_for(launch), arrays = arrays_argument(launch),
          stream = launch.stream](Index step) mutable {
    for (auto& [geometry, blocks] : starts) {
      geometry.after_origin = static_cast<double>(step - origin_->step);
      std::array<void*, 2> arguments{&geometry, arrays.data()};
      function_.launch({blocks, design_.threads}, arguments, stream);
    }
  };
}

}  // namespace halocline
