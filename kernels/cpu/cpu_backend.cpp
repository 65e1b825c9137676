#include "kernels/cpu/tile_run.hpp"
#include "kernels/host_backend.hpp"
#include "kernels/parallel.hpp"

namespace halocline {
namespace {

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(const Program& program, const CpuSetting& setting, Builder build)
      : HostBackend(program, setting.threads),
        setting_(setting),
        build_(std::move(build)),
        graph_(program.graph.with_more_room()),
        shared_(graph_, program, {.write = 4, .read = 1}) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }

  [[nodiscard]] bool takes_lists() const override { return true; }

  std::optional<Estimate> estimate(const Pass& pass) override { return plan_of(pass).estimate; }

  std::vector<TileRequest> alternatives(const Pass& /*pass*/) override {
    if (setting_.request == TileRequest{}) return {{.cache = 768}, {.cache = 1536}, {.cache = 3072}};
    std::vector<TileRequest> all;
    for (const int width : {256, 512, 1024, 2048, 4096}) all.emplace_back(setting_.request).width = width;
    for (const int cache : {384, 6144}) all.emplace_back(setting_.request).cache = cache;
    return all;
  }

  void fill_cache(std::span<const Round* const> rounds) override { build_(code(rounds)); }
  std::string code(std::span<const Round* const> /*rounds*/) override {
    return SweepCode(program_, graph_, shared_).text;
  }

 protected:
  HostKernel load_dense(const Pass& pass) override {
    if (!sweeps_) {
      const SweepCode written(program_, graph_, shared_);
      sweeps_ = std::make_unique<Sweeps>(program_, written, build_(written.text));
    }
    const CpuPass planned{*sweeps_, plan_of(pass), program_};
    return [this, planned](const HostLaunch& launch) { run(planned, launch); };
  }

 private:
  const CpuTilePlan& plan_of(const Pass& pass) {
    const auto [known, is_new] = plans_.try_emplace(pass);
    if (is_new) known->second = plan_cpu_tiles(program_, shared_.expanded(pass), setting_);
    return known->second;
  }

  void run(const CpuPass& planned, HostLaunch launch) {
    // In huge pages, whose cache lines fall evenly on the cache's sets.
    constexpr Index page = 2 << 20;
    const Index each = round_up(planned.plan.scratch_bytes, 4096);
    if (const Index bytes = round_up(each * threads_, page) + page; bytes > scratch_bytes_) {
      scratch_.reset();
      scratch_ = open_host(threads_)->allocate(scratch_bytes_ = bytes);
    }
    std::byte* aligned = scratch_.get() + -reinterpret_cast<std::uintptr_t>(scratch_.get()) % page;

    for (ArrayView& array : launch.arrays) array.layout = upright(array.layout, program_.grid.dims);
    const std::vector<Box> parts =
        cut_into_tiles(planned.plan, upright(launch.box, program_.grid.dims), threads_);
    ThreadAccumulators accumulators(planned.plan.pass.first_stage(), threads_);
    parallel_for(std::ssize(parts), threads_, [&](Index part, int thread) {
      run_tile(planned, launch, parts[part], aligned + thread * each, accumulators.of(thread));
    });
    accumulators.merge_into(launch.accumulators);
  }

  CpuSetting setting_;
  Builder build_;
  Graph graph_;
  SharedValues shared_;
  std::map<Pass, CpuTilePlan> plans_;
  std::unique_ptr<Sweeps> sweeps_;
  Memory scratch_ = no_memory();
  Index scratch_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const Program& program, const CpuSetting& setting, Builder build) {
  return std::make_unique<CpuBackend>(program, setting, std::move(build));
}

}  // namespace halocline
