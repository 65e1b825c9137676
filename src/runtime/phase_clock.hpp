#pragma once

#include <optional>

#include "core/phase.hpp"
#include "device/device.hpp"

namespace halocline {

/// Divides the time of stepping among the phases, by stamps on the streams. Each instant counts once: for the
/// halo stream's phase if that is busy, and otherwise for the compute stream's.
class PhaseClock {
 public:
  explicit PhaseClock(Device& device) : newer_{device.make_timestamps()}, older_{device.make_timestamps()} {}

  /// It runs only between these two.
  void start();
  void stop();

  /// Work that is queued on the stream from now on belongs to this phase. `Wait` says that the stream has
  /// none.
  void enter(Stream stream, Phase phase);
  /// The same for work without stamps of its own. Its time is shared out as that of all other stepping has
  /// been.
  void enter_untimed();
  /// Makes no stamps while `action` runs, as a recording needs.
  void ignore(const std::function<void()>& action);
  /// Call now and then, where the compute stream has waited for the other. It bounds the stamps that are
  /// kept.
  void breathe();

  /// Waits for the device. The clock must be stopped.
  PhaseTimes totals();

 private:
  /// Nothing stands for work that is not timed by phase.
  using Activity = std::optional<Phase>;

  struct Change {
    Stream stream;
    Activity phase;
  };

  struct Batch {
    std::unique_ptr<Timestamps> stamps;
    std::vector<Change> changes;
  };

  void stamp(Stream stream, Activity phase);
  void count(Batch& batch);

  /// The older one is counted while the device works through the newer.
  Batch newer_;
  Batch older_;
  bool is_running_ = false;
  std::array<Activity, 2> phases_{Phase::Wait, Phase::Wait};
  std::shared_ptr<void> trace_;
  PhaseTimes totals_;
  double untimed_seconds_ = 0;
};

}  // namespace halocline
