#include "kernels/cuda/cuda_backend.hpp"

#include <fmt/format.h>

#include <utility>

#include "kernels/cuda/codegen/module.hpp"
#include "kernels/cuda/gpu_kernel.hpp"
#include "kernels/cuda/helper_kernels.hpp"
#include "kernels/cuda/level_kernels.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// A number that comes before `unit` in the assembler's report on a kernel, which follows the binary.
int reported(const std::string& binary, const std::string& kernel, const std::string& unit) {
  const std::size_t end = binary.find(" " + unit, binary.rfind("Function properties for " + kernel + "\n"));
  if (end == std::string::npos) return 0;
  const std::size_t begin = binary.rfind(' ', end - 1) + 1;
  return static_cast<int>(parse_integer(binary.substr(begin, end - begin)).value_or(0));
}

/// What the compiler has given each thread of a kernel.
struct RegisterUse {
  int registers = 0;
  int spilled_bytes = 0;
};

RegisterUse register_use(const std::string& binary, const std::string& kernel) {
  return {reported(binary, kernel, "registers"), reported(binary, kernel, "bytes spill stores")};
}

/// Each differs from `request` in one way.
std::vector<TileRequest> near_requests(const TileRequest& request, Index planes) {
  std::vector<TileRequest> all;
  const TileShape& shape = request.shape;
  if (request.general_only) return all;
  for (const int rows : {shape.rows - 1, shape.rows + 1}) all.emplace_back(request).shape.rows = rows;
  if (shape.scheme != Scheme::Flat && shape.scheme != Scheme::Sheet) {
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

bool has_kernel(const Pass& pass) { return pass.first_stage().control() == nullptr; }

/// Items for the passes that have kernels, with empty ones put in for the others.
template <class Item>
std::vector<Item> with_one_for_each_pass(const Round& round, std::vector<Item> items) {
  std::vector<Item> all;
  all.reserve(round.passes.size());
  auto next = items.begin();
  for (const Pass& pass : round.passes) all.push_back(has_kernel(pass) ? std::move(*next++) : Item{});
  return all;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Program& program, const CudaSetting& setting, Builder build, Gpu* gpu)
      : context_{program, setting, program.graph.with_more_room()}, build_(std::move(build)), gpu_(gpu) {}

  [[nodiscard]] std::string_view name() const override { return "cuda"; }

  [[nodiscard]] const CostModel& cost_model() const override { return context_.costs; }

  [[nodiscard]] bool takes_lists() const override { return true; }

  std::optional<Estimate> estimate(const Pass& pass) override {
    const auto& chosen = design(pass);
    if (!chosen) return std::nullopt;
    return chosen->estimate;
  }

  std::vector<TileRequest> alternatives(const Pass& pass) override {
    const CudaSetting& setting = context_.setting;
    if (setting.request != TileRequest{})
      return near_requests(setting.request, setting.subdomain[context_.program.grid.dims - 1]);
    std::vector<TileRequest> all;
    for (const TileShape& shape : blocked_shapes(context_, pass)) all.push_back({.shape = shape});
    for (const TileShape& shape : staged_shapes(context_, pass)) all.push_back({.shape = shape});
    if (pass.tasks.size() == 1) all.push_back({.general_only = true});
    return all;
  }

  Names resources(const Round& round) override {
    const GpuLimits& limits = context_.setting.limits;
    const auto [module, binary] = compile(round);
    Names lines;
    for (const auto& [kernel, threads, shared_bytes, starts_early, cluster] : module.entry_points) {
      const RegisterUse use = register_use(binary, kernel);
      const int registers = std::max(1, use.registers);
      const int blocks = resident_blocks(limits, threads, registers, shared_bytes);
      lines.push_back(fmt::format(
          "{} threads, {} registers each{}, {} of shared memory; {} a multiprocessor, {}% occupancy", threads,
          registers, use.spilled_bytes > 0 ? fmt::format(" ({} bytes spilled)", use.spilled_bytes) : "",
          format_bytes(static_cast<double>(shared_bytes)), counted(blocks, "block"),
          100 * blocks * threads / limits.threads));
    }
    return with_one_for_each_pass(round, lines);
  }

  void fill_cache(std::span<const Round* const> rounds) override {
    build_(HelperKernels::code());
    if (!context_.program.solves.empty()) build_(LevelKernels::code(context_.program.grid.dims));
    for (const Round* round : rounds) {
      if (!round->passes.empty()) compile(*round);
      if (round->has_loops) build_(LoopTest::code());
    }
  }

  std::string code(std::span<const Round* const> rounds) override {
    std::vector<DesignedPass> all;
    for (const Round* round : rounds) std::ranges::move(designs(*round), std::back_inserter(all));
    return write_module(context_, all).code;
  }

  std::vector<Kernel> load(const Round& round) override {
    if (!helpers_) {
      if (!context_.program.solves.empty())
        levels_ =
            std::make_unique<LevelKernels>(*gpu_, build_(LevelKernels::code(context_.program.grid.dims)));
      const std::array<double, 1> zero{};
      helpers_ = std::make_unique<HelperKernels>(*gpu_, build_(HelperKernels::code()));
      origin_memory_ = upload(*gpu_, std::as_bytes(std::span(zero)));
      origin_.on_device = reinterpret_cast<double*>(origin_memory_.get());
    }
    if (round.has_loops) {
      // Building is collective, and the ranks' drivers may differ.
      const std::string binary = build_(LoopTest::code());
      if (gpu_->has_loops() && !loop_test_) loop_test_.emplace(*gpu_, binary);
    }
    if (round.passes.empty()) return {};
    const auto [module, binary] = compile(round);
    const std::vector<DesignedPass> all = designs(round);
    std::vector<Kernel> kernels;
    for (const GpuFunction& function :
         gpu_->load(binary, module.entry_points, std::as_bytes(std::span(module.parameters)))) {
      const auto [pass, chosen] = all[kernels.size()];
      kernels.emplace_back(
          GpuKernel{*pass, *chosen, function, context_.setting, context_.program.grid, origin_});
    }
    return with_one_for_each_pass(round, kernels);
  }

  void copy(std::span<const BoxCopy> copies, Stream stream) override { helpers_->copy(copies, stream); }

  void conclude(const Stage& stage, Accumulator* accumulators, double* scalars) override {
    helpers_->conclude(stage, accumulators, scalars);
  }

  ReadyLaunch level_jobs(const std::vector<multigrid::Job>& jobs) override { return (*levels_)(jobs); }

  ReadyLaunch record(Index first, Index steps, const std::function<void()>& queue) override {
    return recorded_from(first, steps, [&] {
      return gpu_->record([&] {
        queue();
        if (steps > 0) helpers_->add(origin_.on_device, static_cast<double>(steps));
      });
    });
  }

  ReadyLaunch record_loop(Index step, const DeviceLoop& loop, const std::function<void()>& body) override {
    if (!loop_test_) return nullptr;
    return recorded_from(step, 0,
                         [&] { return gpu_->record_loop(std::bind_front(*loop_test_, loop), body); });
  }

 private:
  // A kernel that starts early may read the `StepOrigin` before the last one has ended. So it moves only at
  // the end of a recording or just before one, where nothing overlaps.
  ReadyLaunch recorded_from(Index first, Index steps, const std::function<Replay()>& record_it) {
    const Index origin = std::exchange(origin_.step, first);
    const Replay replay = record_it();
    origin_.step = origin;
    return [this, replay, steps](Index step) {
      if (step != origin_.step) helpers_->add(origin_.on_device, static_cast<double>(step - origin_.step));
      replay();
      origin_.step = step + steps;
    };
  }

  /// Planning, compiling and loading all ask, and only the first pays.
  const std::optional<KernelDesign>& design(const Pass& pass) {
    const auto [known, is_new] = designs_.try_emplace(pass);
    if (is_new) known->second = design_kernel(context_, pass);
    return known->second;
  }

  std::vector<DesignedPass> designs(const Round& round) {
    std::vector<DesignedPass> all;
    for (const Pass& pass : round.passes) {
      if (!has_kernel(pass)) continue;
      const auto& chosen = design(pass);
      if (!chosen) throw std::logic_error("a pass was scheduled that no CUDA skeleton can run");
      all.push_back({&pass, &*chosen});
    }
    return all;
  }

  /// Nothing if the kernel is best left as it is. Registers are hard to foresee, and spills can halve the
  /// rate of a staged kernel, or undo what a cluster gains.
  std::optional<KernelDesign> without_spills(const Pass& pass, const KernelDesign& design, RegisterUse use) {
    constexpr int harmless_when_staged = 64;
    constexpr int harmless_in_a_cluster = 32;
    const TileShape& wanted = context_.setting.request.shape;
    if (std::holds_alternative<StagedPlan>(design.plan) && use.spilled_bytes > harmless_when_staged &&
        wanted.columns == 0)
      return roomier_design(context_, pass, design, use.registers, use.spilled_bytes);
    if (design.cluster > 1 && use.spilled_bytes > harmless_in_a_cluster && wanted.cluster == 0)
      return design_without_cluster(context_, pass, design);
    return std::nullopt;
  }

  /// A kernel that spills is given another tile, once.
  std::pair<Module, std::string> compile(const Round& round) {
    const std::vector<DesignedPass> all = designs(round);
    Module module = write_module(context_, all);
    std::string binary = build_(module.code);
    bool is_changed = false;
    for (std::size_t k = 0; k < all.size() && context_.setting.has_one_compiler; ++k) {
      const Pass& pass = *all[k].pass;
      std::optional<KernelDesign>& chosen = designs_.at(pass);
      const std::string& kernel = module.entry_points[k].name;
      if (!chosen || !redesigned_.insert(pass).second) continue;
      auto other = without_spills(pass, *chosen, register_use(binary, kernel));
      if (!other || other->estimate.tile == chosen->estimate.tile) continue;
      chosen = std::move(other);
      is_changed = true;
    }
    return is_changed ? compile(round) : std::pair{std::move(module), std::move(binary)};
  }

  DesignContext context_;
  std::set<Pass> redesigned_;
  std::map<Pass, std::optional<KernelDesign>> designs_;
  Builder build_;
  Gpu* gpu_;
  std::unique_ptr<HelperKernels> helpers_;
  std::unique_ptr<LevelKernels> levels_;
  std::optional<LoopTest> loop_test_;
  Memory origin_memory_ = no_memory();
  StepOrigin origin_;
};

}  // namespace

std::unique_ptr<Backend> make_cuda_backend(const Program& program, const CudaSetting& setting, Builder build,
                                           Gpu* gpu) {
  return std::make_unique<CudaBackend>(program, setting, std::move(build), gpu);
}

}  // namespace halocline
