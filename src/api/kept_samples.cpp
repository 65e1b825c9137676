#include "api/kept_samples.hpp"

#include <utility>

namespace halocline {

void KeptSamples::add(const std::vector<ProbeRows>& rows) {
  probes_.resize(rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    probes_[k].times.insert(probes_[k].times.end(), rows[k].times.begin(), rows[k].times.end());
    probes_[k].values.insert(probes_[k].values.end(), rows[k].values.begin(), rows[k].values.end());
  }
}

std::map<std::string, ProbeSamples> KeptSamples::take(const Program& program,
                                                      const Communicator& communicator) {
  probes_.resize(program.probes.size());
  std::map<std::string, ProbeSamples> all;
  for (std::size_t k = 0; k < probes_.size(); ++k) {
    const Probe& probe = program.probes[k];
    const std::int64_t next = probes_[k].first + std::ssize(probes_[k].times);
    ProbeSamples& taken = all[probe.name] = std::exchange(probes_[k], {.first = next});
    taken.points = std::ssize(probe.positions);
    taken.values.resize(taken.times.size() * probe.positions.size());
    communicator.broadcast(std::span(taken.values));
  }
  return all;
}

}  // namespace halocline
