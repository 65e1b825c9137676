#include "kernels/wavefront.hpp"

#include <limits>
#include <ranges>

namespace halocline {

Wavefront plan_wavefront(const Pass& pass, int dims, bool meets_faces) {
  Wavefront front{.windows = IdVector<ValueId, Window>(pass.values.size())};
  const auto each_read = [&](const Task& task, const auto& visit) {
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      const StageInput& input = task.stage->inputs[k];
      const auto along_z = [&](Offset offset) { return static_cast<int>(upright(offset, dims)[2]); };
      const auto [first, last] = std::ranges::minmax(input.taps, {}, along_z);
      meets_faces ? visit(task.reads[k], -along_z(task.extents[k].below), along_z(task.extents[k].above))
                  : visit(task.reads[k], along_z(first), along_z(last));
    }
  };
  for (const Task& task : pass.tasks) {
    int lag = 0;
    each_read(task, [&](ValueId value, int /*first*/, int last) {
      lag = std::max(lag, front.windows[value].lag + last);
    });
    for (const ValueId value : task.writes) front.windows[value].lag = lag;
    if (task.writes.empty()) front.other_lags[{task.stage, task.step}] = lag;
    front.longest_lag = std::max(front.longest_lag, lag);
  }
  // An input is loaded, and a local is computed, as late as its readers allow.
  std::vector<int> latest(pass.values.size(), std::numeric_limits<int>::max());
  for (const Task& task : std::views::reverse(pass.tasks)) {
    if (task.around != Extent{}) {
      const auto of_value = [&](ValueId value) { return latest[value.number]; };
      const int lag = of_value(std::ranges::min(task.writes, {}, of_value));
      for (const ValueId value : task.writes) front.windows[value].lag = lag;
      front.longest_lag = std::max(front.longest_lag, lag);
    }
    each_read(task, [&](ValueId value, int /*first*/, int last) {
      latest[value.number] = std::min(latest[value.number], front.lag_of(task) - last);
    });
  }
  for (const ValueId input : pass.inputs) front.windows[input].lag = latest[input.number];
  for (const Task& task : pass.tasks) {
    each_read(task, [&](ValueId value, int first, int /*last*/) {
      Window& window = front.windows[value];
      window.planes = std::max(window.planes, front.lag_of(task) - first - window.lag + 1);
    });
  }
  return front;
}

}  // namespace halocline
