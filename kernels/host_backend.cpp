#include "kernels/host_backend.hpp"

#include <utility>

#include "ir/reference.hpp"
#include "kernels/multigrid/host_jobs.hpp"
#include "kernels/parallel.hpp"

namespace halocline {

HostKernel HostBackend::load_pass(const Pass& pass) {
  if (pass.first_stage().kind == StageKind::Inject)
    return [this, &pass](const HostLaunch& launch) { inject(pass, launch); };
  if (pass.first_stage().is_sparse())
    return [this, &pass](const HostLaunch& launch) { sample(pass, launch); };
  return load_dense(pass);
}

std::vector<Kernel> HostBackend::load(const Round& round) {
  std::vector<Kernel> kernels;
  kernels.reserve(round.passes.size());
  for (const Pass& pass : round.passes) {
    kernels.emplace_back([run = load_pass(pass)](const Launch& where) -> ReadyLaunch {
      return [&run, launch = HostLaunch{where}](Index step) mutable {
        launch.step = step;
        run(launch);
      };
    });
  }
  return kernels;
}

void HostBackend::touch(std::byte* memory, Index bytes) { touch_in_parallel(memory, bytes, threads_); }

void HostBackend::copy(std::span<const BoxCopy> copies, Stream /*stream*/) {
  copy_in_parallel(copies, threads_);
}

void HostBackend::conclude(const Stage& stage, Accumulator* accumulators, double* scalars) {
  for (const Result& result : stage.results) {
    scalars[result.scalar().number] = std::exchange(*accumulators++, {}).result(result.reduction);
  }
}

ReadyLaunch HostBackend::level_jobs(const std::vector<multigrid::Job>& jobs) {
  return [jobs, threads = threads_](Index /*step*/) {
    for (const multigrid::Job& job : jobs) run_on_host(job, threads);
  };
}

void HostBackend::sample(const Pass& pass, const HostLaunch& launch) const {
  constexpr Index batch = 1024;
  const ListedCells& listed = launch.listed;
  StageData data{.step = static_cast<double>(launch.step),
                 .scalars = {launch.scalars, program_.scalars.size()}};
  for (const ValueId value : pass.tasks[0].reads) data.reads.push_back(parts_in(launch, pass.values[value]));
  parallel_for(ceil_div(listed.samples.cells, batch), threads_, [&](Index part, int /*thread*/) {
    const Index first = part * batch;
    const std::span cells(listed.cells + first, std::min(batch, listed.samples.cells - first));
    evaluate_samples(program_, pass.first_stage(), cells, data, listed.samples.of(launch.step) + first);
  });
}

void HostBackend::inject(const Pass& pass, const HostLaunch& launch) const {
  const ListedCells& listed = launch.listed;
  for (const ArrayView& array : parts_in(launch, pass.values[pass.inputs[0]])) {
    with_type(program_.precision, [&]<class T>(T) {
      for (Index k = 0; k < listed.samples.cells; ++k) {
        if (!array.layout.stored.has(listed.cells[k])) continue;
        *reinterpret_cast<T*>(array.at(listed.cells[k])) +=
            static_cast<T>(listed.weights[k] * listed.samples.of(launch.step)[k]);
      }
    });
  }
}

}  // namespace halocline
