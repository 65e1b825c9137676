#include "kernels/wavefront.hpp"

#include <limits>

namespace halocline {

Domain upright_domain(const Grid& grid) {
  Domain domain{.size = upright(grid.domain.size, grid.dims)};
  for (int axis = 0; axis < max_axes; ++axis) {
    domain.periodic[kernel_axis(axis, grid.dims)] = axis >= grid.dims || grid.domain.periodic[axis];
  }
  return domain;
}

Wavefront plan_wavefront(const Pass& pass, int dims, int prefetch) {
  Wavefront front{.windows = std::vector<Window>(pass.values.size(), {.lag = prefetch})};
  const auto each_read = [dims](const Task& task, const auto& visit) {
    for (std::size_t k = 0; k < task.reads.size(); ++k) {
      visit(task.reads[k], static_cast<int>(upright(task.stage->sources[k].reach, dims)[2]));
    }
  };
  for (const Task& task : pass.tasks) {
    int lag = prefetch;
    each_read(task, [&](int value, int reach) { lag = std::max(lag, front.windows[value].lag + reach); });
    for (const int value : task.writes) front.windows[value].lag = lag;
    front.longest_lag = std::max(front.longest_lag, lag);
  }
  // An input is loaded as late as its readers allow.
  for (const int input : pass.inputs) front.windows[input].lag = std::numeric_limits<int>::max();
  for (const Task& task : pass.tasks) {
    each_read(task, [&](int value, int reach) {
      int& lag = front.windows[value].lag;
      if (pass.is_input(pass.values[value])) lag = std::min(lag, front.lag_of(task) - reach - prefetch);
    });
  }
  for (const Task& task : pass.tasks) {
    each_read(task, [&](int value, int reach) {
      Window& window = front.windows[value];
      window.planes = std::max(window.planes, front.lag_of(task) + reach - window.lag + 1);
    });
  }
  return front;
}

}  // namespace halocline
