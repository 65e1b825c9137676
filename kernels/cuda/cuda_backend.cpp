#include "kernels/cuda/cuda_backend.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/error.hpp"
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
  std::string body =
      "extern \"C\" __global__ void conclude(const __grid_constant__ cuda::Conclusion job) { "
      "cuda::conclude(job); }\n";
  for (const auto& [name, word] : {std::pair{"copy4", "unsigned"}, {"copy8", "Bits"}}) {
    body += fmt::format(
        "extern \"C\" __global__ void {}(const __grid_constant__ cuda::CopyBatch batch) {{ "
        "cuda::copy_boxes<{}>(batch); }}\n",
        name, word);
  }
  return kernel_file({"kernels/cuda/copy.cuh", "kernels/cuda/reduce.cuh"}, body);
}

/// The planes for each block, of `count` tiles and planes, when `resident` blocks run at once.
Index best_chunk(const KernelDesign& design, Offset count, Index resident) {
  if (!design.in_whole_waves) {
    // Short chunks waste their extra turns, and long ones leave multiprocessors idle at the end. The sum of
    // the two losses is least at this length.
    const double turns_each = volume(count) / static_cast<double>(resident);
    return 1 + static_cast<Index>(std::sqrt(2 * turns_each * static_cast<double>(design.extra_turns)));
  }
  std::pair<Index, Index> best{std::numeric_limits<Index>::max(), 1};
  for (Index chunks = 1; chunks <= std::min(count[2], resident); ++chunks) {
    const Index planes = ceil_div(count[2], chunks);
    best = std::min(
        best, {ceil_div(chunks * count[0] * count[1], resident) * (planes + design.extra_turns), planes});
  }
  return best.second;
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
      helpers_ = gpu_->load(build_(helper_source()), {{"copy4", cuda::block_threads},
                                                      {"copy8", cuda::block_threads},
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
    constexpr Index cells_per_block = Index{4} * cuda::block_threads;
    cuda::CopyBatch batch{};
    int count = 0;
    const auto flush = [&] {
      void* argument = &batch;
      const GpuFunction& copier = helpers_[copies[0].to.layout.cell_bytes == 4 ? 0 : 1];
      copier.launch({Index{count} * batch.blocks_per_job, cuda::block_threads}, {&argument, 1}, lane);
      count = batch.blocks_per_job = 0;
    };
    for (const auto& [from, to, box, shift] : copies) {
      for (const Box& part : slabs(box, Index{1} << 30U)) {
        batch.jobs[count++] = {from.at(part.lo + shift),  to.at(part.lo),        from.layout.row_pitch(),
                               from.layout.plane_pitch(), to.layout.row_pitch(), to.layout.plane_pitch(),
                               triple(part.size())};
        batch.blocks_per_job = static_cast<int>(
            std::clamp<Index>(ceil_div(part.cells(), cells_per_block), batch.blocks_per_job, 1024));
        if (count == cuda::CopyBatch::capacity) flush();
      }
    }
    if (count > 0) flush();
  }

  void conclude(const Stage& stage, Tally* tallies, double* scalars) override {
    static_assert(cuda::Conclusion::capacity == most_reductions_per_stage);
    cuda::Conclusion job{.tallies = reinterpret_cast<Index*>(tallies)};
    for (std::size_t k = 0; k < stage.results.size(); ++k) {
      job.scalars[k] = scalars + stage.results[k].target;
      job.is_sum[k] = stage.results[k].reduction == Reduction::Sum;
    }
    void* argument = &job;
    helpers_[2].launch({std::ssize(stage.results), cuda::warp_size}, {&argument, 1}, Lane::Main);
  }

 private:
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
    const Domain domain = upright_domain(context_.program.grid);
    std::string body = fmt::format(
        "using namespace cuda;\nusing Real = {};\n\nstruct Types {{\n  using Real = halocline::Real;\n  "
        "struct Space {{\n",
        type_name(context_.program.precision));
    for (int axis = 0; axis < max_axes; ++axis) {
      body += fmt::format("    using {} = Line<{}, {}>;\n", "XYZ"[axis], domain.size[axis],
                          !domain.periodic[axis]);
    }
    body += "  };\n};\n\n";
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
  {4}<Plan>(geometry, arrays).run();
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
    const Box box = upright(launch.box, context_.program.grid.dims);
    Offset first;
    Offset count;
    for (int axis = 0; axis < max_axes; ++axis) {
      first[axis] = round_down(box.lo[axis], one.alignment[axis]);
      count[axis] = ceil_div(box.hi[axis] - first[axis], one.tile[axis]);
    }

    const Index resident =
        Index{context_.setting.limits.multiprocessors} * std::max(function.resident_blocks, 1);
    Index chunk = context_.setting.request.chunk;
    if (chunk == 0) chunk = best_chunk(one, count, resident);
    chunk = ceil_div(count[2], ceil_div(count[2], chunk));
    count[2] = ceil_div(count[2], chunk);

    geometry.lo = triple(box.lo);
    geometry.hi = triple(box.hi);
    geometry.first = triple(first);
    geometry.tiles = triple(count);
    geometry.chunk = chunk;
    // Each block of a reduction ends with atomic additions, so there are few and they take many tiles.
    return std::min(Box{{}, count}.cells(), launch.tallies != nullptr ? resident : most_blocks);
  }

  void run(const KernelDesign& one, const GpuFunction& function, const Launch& launch) const {
    const Layout layout = upright(launch.layout, context_.program.grid.dims);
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

double DesignContext::cost(double instructions, double bytes) const {
  // What one multiprocessor of an H100 achieves in a nanosecond.
  constexpr double instructions_each = 150;
  constexpr double bytes_each = 21;
  return std::hypot(instructions / instructions_each, bytes / bytes_each) / setting.limits.multiprocessors;
}

double DesignContext::instructions(const Stage& stage) const {
  return stage.cost / (program.precision == Precision::F64 ? setting.limits.f64_rate : 1);
}

TileRequest parse_tile_request(std::string_view text) {
  TileRequest request;
  if (text.empty()) return request;
  TileShape& shape = request.shape;
  const std::map<std::string, std::pair<int*, Index>> keys{
      {"cells", {&shape.cells, 8}},        {"rows", {&shape.rows, 16}},     {"warps", {&shape.warps, 32}},
      {"prefetch", {&shape.prefetch, 8}},  {"unroll", {&shape.unroll, 16}}, {"blocks", {&shape.blocks, 32}},
      {"chunk", {&request.chunk, 1 << 30}}};
  for (const std::string& item : split(text, ',')) {
    if (item == "general") {
      request.general_only = true;
      continue;
    }
    const Names parts = split(item, '=');
    const auto key = keys.find(parts[0]);
    const Index value = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
    if (key == keys.end() || value < 1 || value > key->second.second ||
        (parts[0] == "cells" && 8 % value != 0)) {
      throw InputError(fmt::format(
          "HALOCLINE_TILE: cannot use '{}'; expected 'general', or a list such as cells=2,rows=4,warps=8",
          item));
    }
    *key->second.first = static_cast<int>(value);
  }
  return request;
}

std::unique_ptr<Backend> make_cuda_backend(const Program& program, const CudaSetting& setting, Builder build,
                                           Gpu* gpu) {
  return std::make_unique<CudaBackend>(program, setting, std::move(build), gpu);
}

}  // namespace halocline
