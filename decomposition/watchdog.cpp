#include "decomposition/watchdog.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <utility>

#include "core/process.hpp"

namespace halocline {

Watchdog::Watch::Watch(Watchdog* dog, Wait wait)
    : dog_(dog), outer_(dog != nullptr ? dog->turn_to(wait) : std::nullopt) {}

Watchdog::Watch::~Watch() {
  if (dog_ != nullptr) dog_->turn_to(outer_);
}

Watchdog::Watchdog(Communicator communicator, const Transport& transport, double patience)
    : communicator_(std::move(communicator)),
      transport_(transport),
      patience_{patience, 10 * patience},
      thread_(&Watchdog::keep_watch, this) {}

Watchdog::~Watchdog() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = true;
  }
  closing_.notify_all();
  thread_.join();
}

std::optional<Watchdog::Wait> Watchdog::turn_to(std::optional<Wait> wait) {
  constexpr double room_to_vary = 4;
  const std::lock_guard lock(mutex_);
  if (wait_) {
    double& patience = patience_[static_cast<int>(*wait_)];
    patience = std::max(patience, room_to_vary * waited_);
  }
  waited_ = 0;
  return std::exchange(wait_, wait);
}

void Watchdog::keep_watch() {
  // Ticks are counted, and not the clock's time, so that a job that was suspended as a whole goes on.
  constexpr std::chrono::duration<double> tick(0.1);
  // The first rank to give up ends the job, so the message usually appears once.
  const double turn = std::log2(1 + communicator_.rank()) * 2;
  std::unique_lock lock(mutex_);
  while (!closing_.wait_for(lock, tick, [&] { return is_closing_; })) {
    if (!wait_) continue;
    waited_ += tick.count();
    if (const auto fault = waited_ > 1 + turn ? transport_.fault() : std::nullopt) give_up(*fault);
    if (waited_ < patience_[static_cast<int>(*wait_)] + turn) continue;
    give_up(
        fmt::format("it has waited {} for {}; a rank, a GPU, the network or the disk has stalled. If this "
                    "run is only slow, raise --stall-timeout",
                    format_duration(waited_),
                    *wait_ == Wait::Files ? "output or kernels"
                                          : fmt::format("the other ranks ({})", transport_.name())));
  }
}

void Watchdog::give_up(const std::string& cause) const {
  print_error("error", fmt::format("rank {} on {} gives up: {}. Earlier output is intact, and --resume goes "
                                   "on from the last checkpoint",
                                   communicator_.rank(), host_name(), cause));
  alarm(10);  // in case aborting stalls too
  if (mpi_allows_threads()) communicator_.abort(ExitStatus::Failed);
  std::_Exit(static_cast<int>(ExitStatus::Failed));
}

}  // namespace halocline
