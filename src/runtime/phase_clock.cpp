#include "runtime/phase_clock.hpp"

#include <numeric>
#include <utility>

namespace halocline {

void PhaseClock::start() {
  is_running_ = true;
  stamp(Stream::Compute, Phase::Interior);
}

void PhaseClock::stop() {
  stamp(Stream::Compute, Phase::Wait);
  is_running_ = false;
  count(older_);
  std::swap(older_, newer_);
}

void PhaseClock::enter(Stream stream, Phase phase) {
  if (is_running_ && phases_[static_cast<int>(stream)] != phase) stamp(stream, phase);
}

void PhaseClock::enter_untimed() {
  if (is_running_ && phases_[static_cast<int>(Stream::Compute)]) stamp(Stream::Compute, std::nullopt);
}

void PhaseClock::ignore(const std::function<void()>& action) {
  const bool was_running = std::exchange(is_running_, false);
  action();
  is_running_ = was_running;
}

void PhaseClock::breathe() {
  constexpr std::size_t most_stamps = 2048;
  if (!is_running_ || newer_.changes.size() < most_stamps) return;
  stop();
  start();
}

PhaseTimes PhaseClock::totals() {
  count(older_);
  PhaseTimes all = totals_;
  constexpr std::array stepping{Phase::Interior, Phase::Rim, Phase::Pack, Phase::Wait, Phase::Reductions};
  double timed = 0;
  for (const Phase phase : stepping) timed += all.of(phase);
  for (const Phase phase : stepping) all.of(phase) *= timed > 0 ? 1 + untimed_seconds_ / timed : 1;
  return all;
}

void PhaseClock::stamp(Stream stream, Activity phase) {
  phases_[static_cast<int>(stream)] = phase;
  newer_.stamps->add(stream);
  newer_.changes.push_back({stream, phase});
  trace_.reset();
  if (phase != Phase::Wait) trace_ = trace_range(phase ? phase_names[static_cast<int>(*phase)] : "untimed");
}

void PhaseClock::count(Batch& batch) {
  const std::vector<double> seconds = batch.stamps->take();
  std::vector<std::size_t> order(seconds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t k) { return seconds[k]; });
  Activity compute = Phase::Wait;
  Activity halo = Phase::Wait;
  double before = 0;
  for (const std::size_t k : order) {
    const Activity counted = halo == Phase::Wait ? compute : halo;
    (counted ? totals_.of(*counted) : untimed_seconds_) += seconds[k] - before;
    before = seconds[k];
    (batch.changes[k].stream == Stream::Compute ? compute : halo) = batch.changes[k].phase;
  }
  batch.changes.clear();
}

}  // namespace halocline
