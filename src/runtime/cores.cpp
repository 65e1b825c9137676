#include "runtime/cores.hpp"

#include "device/host_resources.hpp"

namespace halocline {

double own_cores(const Communicator& communicator) {
  const std::vector<int> cores = allowed_cores();
  std::string mask(cores.back() + 1, '0');
  for (const int core : cores) mask[core] = '1';
  const auto overlaps = [&](const std::string& other) {
    return std::ranges::any_of(cores,
                               [&](int core) { return core < std::ssize(other) && other[core] == '1'; });
  };
  const Names masks = communicator.node().gather(mask);
  return std::min(
      static_cast<double>(cores.size()) / static_cast<double>(std::ranges::count_if(masks, overlaps)),
      core_quota() / static_cast<double>(masks.size()));
}

bool shares_hardware(const Machine& machine) {
  const double threads_in_a_core = static_cast<double>(allowed_cores().size()) / physical_cores();
  const double cores = own_cores(machine.communicator) / threads_in_a_core;
  return machine.communicator.any(machine.device->traits().shares_host_memory ? cores < machine.target.threads
                                                                              : machine.sharers > 1);
}

int threads_for(double cores) {
  const auto asked = parse_integer(split(environment("OMP_NUM_THREADS").value_or(""), ',')[0]);
  return static_cast<int>(std::clamp<Index>(asked.value_or(static_cast<Index>(cores)), 1, most_threads));
}

int default_threads(const Communicator& communicator) {
  return static_cast<int>(communicator.minimum(static_cast<double>(threads_for(own_cores(communicator)))));
}

}  // namespace halocline
