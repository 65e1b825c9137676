#include "kernels/cuda/cuda_backend.hpp"

#include <fmt/core.h>

#include <bit>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "kernels/cuda/arguments.hpp"
#include "kernels/cuda/kernel_design.hpp"
#include "kernels/wavefront.hpp"

namespace halocline {
namespace {

constexpr Index most_blocks = (Index{1} << 31U) - 1;

cuda::Triple triple(Offset offset) { return {offset[0], offset[1], offset[2]}; }

/// The kernels that are the same for every program.
std::string helper_source() {
  return kernel_file({"kernels/cuda/copy.cuh", "kernels/cuda/reduce.cuh"}, R"(
extern "C" __global__ void conclude(const __grid_constant__ cuda::Conclusion job) { cuda::conclude(job); }
extern "C" __global__ void __launch_bounds__(cuda::CopyBatch::threads, 10)
    copy_batch(const __grid_constant__ cuda::CopyBatch batch) {
  cuda::copy_boxes(batch);
}
)");
}

/// A part of a copy, in the widest words that every row of it allows.
cuda::CopyJob copy_job(const BoxCopy& copy, const Box& part) {
  const Layout& from = copy.from.layout;
  const Layout& to = copy.to.layout;
  const std::byte* source = copy.from.at(part.lo + copy.shift);
  std::byte* target = copy.to.at(part.lo);
  Index word = sizeof(Bits) * 2;
  for (const Index bytes :
       {std::bit_cast<Index>(source), std::bit_cast<Index>(target), part.size()[0] * to.cell_bytes,
        from.row_pitch() * to.cell_bytes, to.row_pitch() * to.cell_bytes})
    word = std::gcd(word, bytes);
  const Index cells = word / to.cell_bytes;
  return {.from = source,
          .to = target,
          .from_row_pitch = from.row_pitch() / cells,
          .from_plane_pitch = from.plane_pitch() / cells,
          .to_row_pitch = to.row_pitch() / cells,
          .to_plane_pitch = to.plane_pitch() / cells,
          .size = {part.size()[0] / cells, part.size()[1], part.size()[2]},
          .word_bytes = static_cast<int>(word)};
}

/// A number that comes before `unit` in the assembler's report on a kernel, which follows the binary.
int reported(const std::string& binary, const std::string& kernel, const std::string& unit) {
  const std::size_t end = binary.find(" " + unit, binary.rfind("Function properties for " + kernel + "\n"));
  if (end == std::string::npos) return 0;
  const std::size_t begin = binary.rfind(' ', end - 1) + 1;
  return static_cast<int>(parse_integer(binary.substr(begin, end - begin)).value_or(0));
}

/// Each differs from `request` in one way.
std::vector<TileRequest> near_requests(const TileRequest& request, Index planes) {
  std::vector<TileRequest> all;
  const TileShape& shape = request.shape;
  if (request.general_only) return all;
  for (const int rows : {shape.rows - 1, shape.rows + 1}) all.emplace_back(request).shape.rows = rows;
  if (shape.scheme != Scheme::Flat) {
    for (const int prefetch : {shape.prefetch - 1, shape.prefetch + 2})
      all.emplace_back(request).shape.prefetch = prefetch;
    for (const int unroll : {shape.unroll - 1, shape.unroll + 1})
      all.emplace_back(request).shape.unroll = unroll;
    for (const Index chunks : {1, 2, 3, 4, 6, 8, 13, 20, 32, 64})
      all.emplace_back(request).chunk = static_cast<int>(ceil_div(planes, chunks));
  }
  std::erase_if(all, [](const TileRequest& one) {
    return one.shape.rows * one.shape.prefetch * one.shape.unroll == 0;
  });
  return all;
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

/// Boxes of their own cost the rim short chunks and half-empty launches, unless they are only slabs along z.
/// So where enough of the block's own tiles and chunks lie in the interior, a share is some of those.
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

/// Generated code, and where each pass enters it.
struct Module {
  std::string source;
  std::vector<GpuEntryPoint> entry_points;
};

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Program& program, const CudaSetting& setting, Builder build, Gpu* gpu)
      : context_{program, setting, program.graph.with_more_room()}, build_(std::move(build)), gpu_(gpu) {}

  [[nodiscard]] std::string_view name() const override { return "cuda"; }

  std::optional<Estimate> estimate(const Pass& pass) override {
    const auto chosen = design(pass);
    if (!chosen) return std::nullopt;
    return chosen->estimate;
  }

  std::vector<TileRequest> alternatives(const Pass& pass) override {
    const CudaSetting& setting = context_.setting;
    if (setting.request != TileRequest{})
      return near_requests(setting.request, setting.block[context_.program.grid.dims - 1]);
    std::vector<TileRequest> all;
    for (const TileShape& shape : blocked_shapes(context_, pass)) all.push_back({.shape = shape});
    if (pass.tasks.size() == 1) all.push_back({.general_only = true});
    return all;
  }

  Names resources(const Round& round) override {
    const GpuLimits& limits = context_.setting.limits;
    const Module module = write_module(designs(round));
    const std::string binary = build_(module.source);
    Names lines;
    for (const auto& [kernel, threads, shared_bytes] : module.entry_points) {
      const int registers = std::max(1, reported(binary, kernel, "registers"));
      const int spilled = reported(binary, kernel, "bytes spill stores");
      const int blocks = resident_blocks(limits, threads, registers, shared_bytes);
      lines.push_back(fmt::format(
          "{} threads, {} registers each{}, {} of shared memory; {} a multiprocessor, {}% occupancy", threads,
          registers, spilled > 0 ? fmt::format(" ({} bytes spilled)", spilled) : "",
          format_bytes(static_cast<double>(shared_bytes)), counted(blocks, "block"),
          100 * blocks * threads / limits.threads));
    }
    return lines;
  }

  void fill_cache(std::span<const Round* const> rounds) override {
    build_(helper_source());
    for (const Round* round : rounds) {
      if (!round->passes.empty()) build_(source({&round, 1}));
    }
  }

  std::string source(std::span<const Round* const> rounds) override {
    std::vector<KernelDesign> all;
    for (const Round* round : rounds) std::ranges::move(designs(*round), std::back_inserter(all));
    return write_module(all).source;
  }

  std::vector<Kernel> load(const Round& round) override {
    if (helpers_.empty()) {
      helpers_ = gpu_->load(build_(helper_source()), {{"copy_batch", cuda::CopyBatch::threads},
                                                      {"conclude", cuda::warp_size, sizeof(Tally)}});
    }
    if (round.passes.empty()) return {};
    const std::vector<KernelDesign> all = designs(round);
    const Module module = write_module(all);
    std::vector<Kernel> kernels;
    for (const GpuFunction& function : gpu_->load(build_(module.source), module.entry_points)) {
      kernels.emplace_back(
          [this, function, one = all[kernels.size()]](const Launch& launch) { run(one, function, launch); });
    }
    return kernels;
  }

  void copy(std::span<const BoxCopy> copies, Lane lane) override {
    using Batch = cuda::CopyBatch;
    Batch batch{};
    Index blocks = 0;
    const auto flush = [&] {
      void* argument = &batch;
      helpers_[0].launch({std::exchange(blocks, 0), Batch::threads}, {&argument, 1}, lane);
      batch.count = 0;
    };
    for (const BoxCopy& one : copies) {
      for (const Box& part : slabs(one.box, Index{1} << 30U)) {
        cuda::CopyJob& job = batch.jobs[batch.count++] = copy_job(one, part);
        job.first_block = static_cast<unsigned>(blocks);
        blocks +=
            ceil_div(job.size.x * job.size.y * job.size.z, Index{Batch::threads} * Batch::words_per_thread);
        if (batch.count == Batch::capacity) flush();
      }
    }
    if (batch.count > 0) flush();
  }

  void conclude(const Stage& stage, Tally* tallies, double* scalars) override {
    static_assert(cuda::Conclusion::capacity == most_reductions_per_stage);
    cuda::Conclusion job{.tallies = reinterpret_cast<Index*>(tallies)};
    for (std::size_t k = 0; k < stage.results.size(); ++k) {
      job.scalars[k] = scalars + stage.results[k].target;
      job.is_sum[k] = stage.results[k].reduction == Reduction::Sum;
    }
    void* argument = &job;
    helpers_[1].launch({std::ssize(stage.results), cuda::warp_size}, {&argument, 1}, Lane::Main);
  }

 private:
  [[nodiscard]] int dims_of(const KernelDesign& one) const {
    return one.is_flat ? 3 : context_.program.grid.dims;
  }

  std::optional<KernelDesign> design(const Pass& pass) {
    if (pass.first_stage().is_sparse()) return design_listed(context_, pass);
    std::optional<KernelDesign> best = design_blocked(context_, pass);
    if (best && context_.setting.request.shape.cells != 0) return best;
    std::optional<KernelDesign> other = design_sums(context_, pass);
    if (!other && pass.tasks.size() == 1) other = design_general(context_, pass);
    return other && (!best || other->estimate.cost <= best->estimate.cost) ? other : best;
  }

  std::vector<KernelDesign> designs(const Round& round) {
    std::vector<KernelDesign> all;
    for (const Pass& pass : round.passes) {
      auto chosen = design(pass);
      if (!chosen) throw std::logic_error("a pass was scheduled that no CUDA skeleton can run");
      all.push_back(std::move(*chosen));
    }
    return all;
  }

  [[nodiscard]] Module write_module(const std::vector<KernelDesign>& all) const {
    const Grid& grid = context_.program.grid;
    std::string body = fmt::format(
        "using namespace cuda;\nusing Real = {};\n\nstruct Types {{\n  using Real = "
        "halocline::Real;\n{}}};\n\n",
        type_name(context_.program.precision), space_code(upright_domain(grid, grid.dims)));
    std::vector<std::string_view> skeletons;
    std::vector<GpuEntryPoint> entry_points;
    std::map<std::string, std::size_t> numbers;
    for (const KernelDesign& one : all) {
      // Passes that differ only in their arrays share a kernel.
      const auto [known, is_new] = numbers.emplace(one.code(), numbers.size());
      entry_points.push_back({fmt::format("pass{}", known->second), one.threads, one.shared_bytes});
      if (!is_new) continue;
      body += fmt::format(R"(namespace code{0} {{

{1}
extern "C" __global__ void __launch_bounds__({2}, {3})
    pass{0}(const __grid_constant__ Geometry geometry, const __grid_constant__ Arrays<Plan::arrays> arrays) {{
  {4}<Plan>{{geometry, arrays}}.run();
}}

}}  // namespace code{0}

)",
                          known->second, known->first, one.threads, one.least_blocks, one.runner);
      skeletons.push_back(one.skeleton);
    }
    return {kernel_file(skeletons, body), entry_points};
  }

  /// Fills in the tiles and chunks that cover the launch's box, and returns the blocks to start.
  Index cover(const KernelDesign& one, const GpuFunction& function, const Launch& launch,
              cuda::Geometry& geometry) const {
    const Box box = upright(launch.box, dims_of(one));
    Offset first;
    Offset count;
    for (int axis = 0; axis < max_axes; ++axis) {
      first[axis] = round_down(box.lo[axis], one.alignment[axis]);
      count[axis] = ceil_div(box.hi[axis] - first[axis], one.tile[axis]);
    }

    const Index resident =
        Index{context_.setting.limits.multiprocessors} * std::max(function.resident_blocks, 1);
    Index chunk = context_.setting.request.chunk;
    if (chunk == 0) {
      // The first and the last chunk belong to a rim along z, and should leave the interior half of them.
      const Box interior = upright(launch.share.interior, dims_of(one));
      const bool has_rim =
          one.estimate.takes_shares && !interior.empty() && interior.size()[2] < box.size()[2];
      chunk = std::min(best_chunk(count, resident, one.extra_turns, one.chunking),
                       ceil_div(count[2], has_rim ? 4 : 1));
    }
    chunk = ceil_div(count[2], ceil_div(count[2], chunk));
    count[2] = ceil_div(count[2], chunk);

    geometry.lo = triple(box.lo);
    geometry.hi = triple(box.hi);
    geometry.first = triple(first);
    geometry.tiles = triple(count);
    geometry.chunk = chunk;
    if (one.chunking == Chunking::Tapered && count[2] > 1 && Box{{}, count}.cells() >= few_waves * resident)
      geometry.taper = chunk * 2 / 3 / (count[2] - 1);
    // Each block of a reduction ends with atomic additions, so there are few and they take many tiles.
    return std::min(Box{{}, count}.cells(), launch.tallies != nullptr ? resident : most_blocks);
  }

  void run(const KernelDesign& one, const GpuFunction& function, const Launch& launch) const {
    const Layout layout = upright(launch.layout, dims_of(one));
    const ListedCells& listed = launch.listed;
    cuda::Geometry geometry{.stored_lo = triple(layout.stored.lo),
                            .stored_hi = triple(layout.stored.hi),
                            .row_pitch = layout.row_pitch(),
                            .plane_pitch = layout.plane_pitch(),
                            .step = static_cast<double>(launch.step),
                            .scalars = launch.scalars,
                            .tallies = reinterpret_cast<Index*>(launch.tallies),
                            .listed = {listed.count, reinterpret_cast<const cuda::Triple*>(listed.cells),
                                       listed.weights, listed.samples}};
    const Index blocks =
        listed.count > 0 ? ceil_div(listed.count, one.threads) : cover(one, function, launch, geometry);
    if (const Share& share = launch.share; one.estimate.takes_shares && !share.interior.empty()) {
      geometry.only_inner = !share.is_rim;
      if (!choose_inner_tiles(one, upright(share.interior, dims_of(one)), geometry)) {
        Launch part = launch;
        part.share = {};
        for (const Box& box : share.boxes(launch.box)) {
          part.box = box;
          run(one, function, part);
        }
        return;
      }
    }
    std::vector<std::byte*> arrays(launch.arrays.begin(), launch.arrays.end());
    arrays.push_back(nullptr);  // `Arrays` is never empty
    std::array<void*, 2> arguments{&geometry, static_cast<void*>(arrays.data())};
    function.launch({blocks, one.threads}, arguments, launch.lane);
  }

  DesignContext context_;
  Builder build_;
  Gpu* gpu_;
  std::vector<GpuFunction> helpers_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(const Program& program, const CudaSetting& setting, Builder build,
                                           Gpu* gpu) {
  return std::make_unique<CudaBackend>(program, setting, std::move(build), gpu);
}

}  // namespace halocline
