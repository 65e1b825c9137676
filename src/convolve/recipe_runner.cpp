#include "convolve/recipe_runner.hpp"

#include <ranges>
#include <set>

namespace halocline {
namespace {

Shape along_axes(const Shape& all, const std::vector<int>& axes) {
  Shape some;
  for (const int axis : axes) some.push_back(all[axis]);
  return some;
}

bool is_line(const Recipe::Step& step) {
  return step.fft_axes.empty() && step.operation.kind != filter::Kind::Rank &&
         step.operation.window.axes().size() == 1;
}

}  // namespace

RecipeRunner::RecipeRunner(Recipe recipe, filter::Kernels& kernels)
    : recipe_(std::move(recipe)), kernels_(kernels) {
  const bool on_gpu = !kernels.device().traits().shares_host_memory;
  for (const Recipe::Step& step : recipe_.steps) {
    if (step.fft_axes.empty()) continue;
    const filter::Window& window = step.operation.window;
    const auto plan = step.is_repeated ? plan_wide_fft : plan_fft;
    transforms_.try_emplace(window.weights.get(), &step,
                            plan(size_of(along_axes(window.size, step.fft_axes)),
                                 size_of(along_axes(recipe_.shape, step.fft_axes)),
                                 static_cast<int>(step.fft_axes.size()), on_gpu));
  }
  fuse();
  assign_buffers();
  find_cutting();
}

void RecipeRunner::fuse() {
  std::vector<int> readers(recipe_.result() + 1);
  for (const Recipe::Step& step : recipe_.steps) {
    ++readers[step.input];
    if (step.other != Recipe::none) ++readers[step.other];
  }
  const auto joins = [&](const Recipe::Step& step, const Launch& later) {
    const int made = Recipe::inputs + static_cast<int>(&step - recipe_.steps.data());
    if (later.input != made || readers[made] > 1 || step.other != Recipe::none || !is_line(step) ||
        !is_line(*later.last))
      return false;
    const int axis = step.operation.window.axes()[0];
    std::vector<filter::Operation> lines = later.operations;
    if (std::ranges::any_of(lines, [&](const filter::Operation& one) { return one.window.size[axis] > 1; }))
      return false;
    lines.insert(lines.begin(), step.operation);
    return kernels_.fuses(lines, recipe_.precision);
  };
  int made = recipe_.result();
  for (const Recipe::Step& step : std::views::reverse(recipe_.steps)) {
    if (launches_.empty() || !joins(step, launches_.back()))
      launches_.push_back({.last = &step, .result = made});
    Launch& launch = launches_.back();
    launch.operations.insert(launch.operations.begin(), step.operation);
    launch.input = step.input;
    --made;
  }
  std::ranges::reverse(launches_);
}

/// From the end, so that the output serves earlier steps too.
void RecipeRunner::assign_buffers() {
  buffers_.assign(recipe_.result() + 1, Recipe::none);
  buffers_.back() = 0;
  std::set<int> free;
  const auto lacks_one = [&](int array) {
    return array >= Recipe::inputs && buffers_[array] == Recipe::none;
  };
  for (const Launch& launch : std::views::reverse(launches_)) {
    if (lacks_one(launch.input))
      buffers_[launch.input] = free.empty() ? ++spare_arrays_ : free.extract(free.begin()).value();
    // The second array is read only at the cell that is written.
    if (lacks_one(launch.last->other)) {
      buffers_[launch.last->other] = buffers_[launch.result];
    } else {
      free.insert(buffers_[launch.result]);
    }
  }
}

void RecipeRunner::find_cutting() {
  const std::size_t axes = recipe_.shape.size();
  cutting_ = {recipe_.shape, Shape(axes, 1), Shape(axes), std::vector<bool>(axes)};
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::vector<Index> reach(Recipe::inputs);
    bool has_faces = false;
    bool has_trips = false;
    for (const Recipe::Step& step : recipe_.steps) {
      const filter::Window& window = step.operation.window;
      const Index own = std::max(-window.first[axis], window.first[axis] + window.size[axis] - 1);
      reach.push_back(std::max(reach[step.input] + own, reach[std::max(step.other, 0)]));
      const bool wraps = step.operation.modes[axis] == filter::Mode::Wrap;
      const auto place = step.fft_axes.end() - std::ranges::find(step.fft_axes, axis) - 1;
      if (place >= 0)
        cutting_.unit[axis] = transforms_.at(window.weights.get()).tiling.unit[static_cast<int>(place)];
      cutting_.wraps[axis] = cutting_.wraps[axis] || (own > 0 && wraps);
      has_faces = has_faces || (own > 0 && !wraps);
      has_trips = has_trips || (step.ends_trip && &step != &recipe_.steps.back());
    }
    cutting_.halo[axis] = reach.back();
    const bool is_tiled = cutting_.unit[axis] > 1 || reach.back() > 0;
    if ((cutting_.wraps[axis] && has_faces) || (has_trips && is_tiled))
      cutting_.unit[axis] = recipe_.shape[axis];
  }
}

double RecipeRunner::own_bytes() const {
  double bytes = 0;
  for (const auto& [weights, transform] : transforms_)
    bytes += transform.tiling.bytes(recipe_.precision, !kernels_.device().traits().shares_host_memory);
  return bytes;
}

void RecipeRunner::load() {
  for (const Launch& launch : launches_) {
    if (launch.last->fft_axes.empty()) kernels_.prepare(launch.operations, recipe_.precision);
  }
  for (auto& [weights, transform] : transforms_) {
    transform.sums = std::make_unique<OverlapSave>(transform.step->operation.window, transform.step->fft_axes,
                                                   transform.tiling, recipe_.precision, kernels_.device(),
                                                   kernels_.fft(transform.tiling.size, recipe_.precision));
  }
}

bool RecipeRunner::run(const Slab& wanted, const PieceArrays& arrays, const std::function<void()>& between) {
  const Slab stored = cutting_.stored_for(wanted);
  Slab within = wanted;
  std::ranges::transform(wanted.first, stored.first, within.first.begin(), std::minus{});
  const auto made = [&](int array) {
    return buffers_[array] == 0 ? arrays.output : arrays.spares + (buffers_[array] - 1) * arrays.pitch;
  };
  const auto read = [&](int array) -> const std::byte* {
    if (array == Recipe::none) return nullptr;
    return array < Recipe::inputs ? arrays.inputs[array] : made(array);
  };
  return std::ranges::all_of(launches_, [&](const Launch& launch) {
    const filter::Operands operands{read(launch.input), read(launch.last->other), made(launch.result),
                                    &between};
    const filter::Operation& first = launch.operations[0];
    if (launch.last->fft_axes.empty()) {
      kernels_.run(launch.operations, recipe_.precision, stored.count, operands);
    } else if (!transforms_.at(first.window.weights.get()).sums->run(first, stored.count, within, operands)) {
      return false;
    }
    between();
    return true;
  });
}

}  // namespace halocline
