#include "runtime/machine.hpp"

#include <fmt/format.h>

#include <thread>

#include "decomposition/launcher.hpp"
#include "device/host_resources.hpp"
#include "runtime/cores.hpp"
#include "runtime/network_probe.hpp"

namespace halocline {
namespace {

/// Whether all ranks go on GPUs.
bool choose_gpus(const Communicator& communicator, const SolverOptions& options, Names& warnings) {
  const bool on_host = options.backend == BackendKind::Cpu || options.backend == BackendKind::Reference;
  const bool required = options.backend == BackendKind::Cuda || options.transport == TransportKind::Nccl;
  if (on_host && required) throw SharedError(InputError("--transport nccl needs the cuda back end"));
  if (on_host) return false;
  const GpuCensus census = count_gpus();
  communicator.agree([&] {
    if (census.count > 0 || !required) return;
    throw InputError(fmt::format("{} needs a GPU, but {}",
                                 options.backend == BackendKind::Cuda ? "--backend cuda" : "--transport nccl",
                                 census.reason));
  });
  const bool all = !communicator.any(census.count == 0);
  if (!all && communicator.any(census.count > 0)) {
    warnings.emplace_back("only some ranks see a GPU, so all run on the CPU");
  }
  if (communicator.any(census.is_expected)) {
    const Names reasons = communicator.gather(census.is_expected ? census.reason : "");
    warnings.push_back("the run is on the CPU, since " + std::ranges::max(reasons));
  }
  return all;
}

int gpu_for(const SolverOptions& options, int place_on_host) {
  const int count = count_gpus().count;
  if (options.device < count) return options.device >= 0 ? options.device : place_on_host % count;
  throw InputError(fmt::format("there is no CUDA device {}: this rank sees {}, numbered from 0",
                               options.device, counted(count, "GPU")));
}

void warn_of_starving(Machine& machine) {
  const double cores = machine.communicator.minimum(own_cores(machine.communicator));
  // Ranks that share a GPU are only being tried out.
  if (cores >= 2 || machine.communicator.any(machine.sharers > 1)) return;
  const std::string advice = advice_on_cores(cores_for_gpu_rank);
  machine.warnings.push_back(
      fmt::format("a GPU rank has only {:.3g} core{} for launching kernels, driving NCCL and writing output, "
                  "which is slow; {}",
                  cores, cores == 1 ? "" : "s",
                  advice.empty() ? fmt::format("give each rank {}", cores_for_gpu_rank) : advice));
}

/// Whether all ranks have it.
bool has_nccl(Machine& machine) {
  if (!machine.communicator.any(!nccl_version())) return true;
  const std::string absence = std::ranges::max(machine.communicator.gather(nccl_absence().value_or("")));
  if (!absence.empty())
    machine.warnings.push_back("halos go through MPI, which is slower, since Halocline " + absence);
  return false;
}

void open_gpus(Machine& machine, const SolverOptions& options) {
  const Communicator& communicator = machine.communicator;
  const Communicator node = communicator.node();
  GpuLimits& limits = machine.target.limits;
  communicator.agree([&] {
    machine.gpu_number = gpu_for(options, node.rank());
    machine.selection = machine.select();
    machine.device = open_gpu(machine.gpu_number);
    limits = machine.gpu()->limits();
    machine.target.compiler = cuda_compiler(limits.architecture);
  });
  machine.target.backend = BackendKind::Cuda;
  limits.multiprocessors = static_cast<int>(communicator.minimum(limits.multiprocessors));
  limits.threads = static_cast<int>(communicator.minimum(limits.threads));
  limits.shared_bytes = static_cast<Index>(communicator.minimum(static_cast<double>(limits.shared_bytes)));
  limits.f64_rate = communicator.minimum(limits.f64_rate);
  limits.bandwidth = communicator.minimum(limits.bandwidth);
  const std::string identity = machine.gpu()->identity();
  machine.sharers = static_cast<int>(std::ranges::count(node.gather(identity), identity));
  warn_of_starving(machine);

  const bool forced = options.transport == TransportKind::Nccl;
  const bool suits = options.transport == TransportKind::Auto && communicator.size() > 1 &&
                     !communicator.any(machine.sharers > 1);
  if (forced || (suits && has_nccl(machine))) {
    machine.transport = make_nccl_transport(communicator, *machine.gpu(), forced);
  }
}

void warn_of_crowding(Machine& machine) {
  const int threads = machine.target.threads;
  const double cores = machine.communicator.minimum(own_cores(machine.communicator));
  // Ranks that outnumber the cores have been asked for in so many words, with --oversubscribe.
  if (threads == 1 || threads <= cores) return;
  const bool is_bound = machine.communicator.any(
      std::ssize(allowed_cores()) < std::min<Index>(threads, std::thread::hardware_concurrency()));
  std::string advice = fmt::format("use --threads {}", std::max(1, static_cast<int>(cores)));
  if (const std::string flags = advice_on_cores(threads); is_bound && !flags.empty())
    advice = flags + ", or " + advice;
  machine.warnings.push_back(
      fmt::format("a rank has {} threads but only {:.3g} core{} to run them on, which is slow; {}", threads,
                  cores, cores == 1 ? "" : "s", advice));
}

void open_cpus(Machine& machine, const SolverOptions& options) {
  machine.device = open_host(machine.target.threads);
  machine.sharers = machine.communicator.node().size();
  machine.target.cache = {static_cast<Index>(machine.communicator.minimum(core_cache_bytes())),
                          !machine.communicator.any(!has_quick_shared_cache())};
  warn_of_crowding(machine);
  if (options.backend == BackendKind::Reference || !options.compiles_on_host) return;
  const std::optional<Compiler> compiler = host_compiler();
  if (!machine.communicator.any(!compiler)) {
    machine.target.backend = BackendKind::Cpu;
    machine.target.compiler = compiler;
    return;
  }
  machine.warnings.emplace_back(
      "no C++ compiler was found, so the much slower reference evaluator runs; install g++, or name a "
      "compiler in HALOCLINE_CXX");
}

}  // namespace

void Machine::aside(const std::function<void()>& action) {
  selection.reset();
  try {
    action();
  } catch (...) {
    selection = select();
    throw;
  }
  selection = select();
}

Machine open_machine(const Communicator& communicator, const SolverOptions& options) {
  Machine machine{.communicator = communicator};
  machine.target.threads = options.threads > 0 ? options.threads : default_threads(communicator);
  if (communicator.size() > 1)
    machine.watchdog = std::make_unique<Watchdog>(communicator, options.stall_timeout);
  {
    const auto starting = machine.watch(Watchdog::Wait::Starting);
    (choose_gpus(communicator, options, machine.warnings) ? open_gpus : open_cpus)(machine, options);
  }
  if (const auto& compiler = machine.target.compiler; machine.gpu() != nullptr && compiler) {
    const Names keys = communicator.gather(KernelCache::key(*compiler, ""));
    machine.target.has_one_compiler = std::ranges::count(keys, keys[0]) == std::ssize(keys);
  }
  if (!machine.transport) machine.transport = make_mpi_transport(communicator, *machine.device);
  if (machine.watchdog) machine.watchdog->follow(*machine.transport);
  machine.target.network.is_asynchronous = machine.device->traits().is_asynchronous;
  if (machine.sends_messages()) {
    constexpr double briefly = 0.002;
    const auto starting = machine.watch(Watchdog::Wait::Starting);
    machine.target.network = measure_network(machine, briefly);
  }
  return machine;
}

}  // namespace halocline
