#include "cli/progress.hpp"

#include <fmt/format.h>

namespace halocline::cli {

void ProgressLine::update(const std::string& text, double done, double seconds) {
  // A log gets its lines further apart as the work goes on.
  if (since_shown_.seconds() < (live_ ? 0.1 : std::clamp(seconds / 4, 2.0, 60.0)) && (shown_ || !live_))
    return;
  since_shown_.lap();
  const std::string line = fmt::format("{}, {} left", text, format_duration(seconds * (1 - done) / done));
  console_.print(live_ ? "\r" + line + "\x1b[K" : line + "\n");
  shown_ = live_;
}

void ProgressLine::clear() {
  if (shown_) console_.print("\r\x1b[K");
  shown_ = false;
}

}  // namespace halocline::cli
