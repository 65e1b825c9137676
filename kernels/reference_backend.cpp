#include "ir/reference.hpp"
#include "kernels/host_backend.hpp"
#include "kernels/parallel.hpp"

namespace halocline {
namespace {

/// Runs a pass one whole stage after the other, each on the box grown by what later stages need.
class ReferenceBackend final : public HostBackend {
 public:
  ReferenceBackend(const Program& program, Offset subdomain, int threads)
      : HostBackend(program, threads), subdomain_(subdomain) {}

  [[nodiscard]] std::string_view name() const override { return "reference"; }

  std::optional<Estimate> estimate(const Pass& pass) override {
    // Joining stages gains nothing here, and is done only on request.
    const auto tasks = static_cast<double>(pass.tasks.size());
    Estimate estimate{.cost = tasks * tasks, .rim = pass.halo().reach(), .summary = "row by row"};
    for (const Task& task : pass.tasks) {
      for (const ValueId value : task.writes) {
        if (writes_in_place(pass.values[value], task)) continue;
        estimate.scratch_bytes +=
            volume(subdomain_ + task.halo.width()) * static_cast<double>(bytes_of(program_.precision));
      }
    }
    return estimate;
  }

  void fill_cache(std::span<const Round* const> /*rounds*/) override {}
  std::string code(std::span<const Round* const> /*rounds*/) override { return to_text(program_); }

 protected:
  HostKernel load_dense(const Pass& pass) override {
    return [this, &pass](const HostLaunch& launch) { run(pass, launch); };
  }

 private:
  static bool writes_in_place(const Value& value, const Task& task) {
    return value.array >= 0 && !value.region && task.halo == Extent{};
  }

  void run(const Pass& pass, const HostLaunch& launch) const {
    IdVector<ValueId, std::vector<ArrayView>> views(pass.values.size());
    std::vector<std::vector<std::byte>> scratch;
    for (const ValueId input : pass.inputs) views[input] = parts_in(launch, pass.values[input]);
    for (const Task& task : pass.tasks) {
      const Layout layout{program_.grid.domain.with_halo(launch.box, task.halo),
                          bytes_of(program_.precision)};
      StageData data{.step = static_cast<double>(launch.step + task.step),
                     .scalars = {launch.scalars, program_.scalars.size()}};
      for (const ValueId value : task.reads) data.reads.push_back(views[value]);
      for (const ValueId value : task.writes) {
        data.writes.push_back(writes_in_place(pass.values[value], task)
                                  ? launch.arrays[pass.values[value].array]
                                  : ArrayView{scratch.emplace_back(layout.bytes()).data(), layout});
        views[value] = {data.writes.back()};
      }
      run_stage(*task.stage, layout.stored, data, launch.accumulators);
    }
    for (const ValueId output : pass.outputs) {
      const ArrayView& made = views[output][0];
      for (const ArrayView& part : parts_in(launch, pass.values[output])) {
        if (made.data != part.data) copy_on_host({made, part, intersection(launch.box, part.layout.stored)});
      }
    }
  }

  void run_stage(const Stage& stage, const Box& box, const StageData& data, Accumulator* totals) const {
    const std::vector<Box> parts = slabs(box, std::max<Index>(4096, box.cells() / threads_ / 8));
    ThreadAccumulators accumulators(stage, threads_);
    parallel_for(std::ssize(parts), threads_, [&](Index part, int thread) {
      StageData own = data;
      own.accumulators = accumulators.of(thread);
      evaluate_stage(program_, stage, parts[part], own);
    });
    accumulators.merge_into(totals);
  }

  Offset subdomain_;
};

}  // namespace

std::unique_ptr<Backend> make_reference_backend(const Program& program, Offset subdomain, int threads) {
  return std::make_unique<ReferenceBackend>(program, subdomain, threads);
}

}  // namespace halocline
