// Works out the windows of each kind of filter, where SciPy places them.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "convolve/filter.hpp"
#include "convolve/gaussian_line.hpp"
#include "core/error.hpp"
#include "ir/factors.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

using filter::Window;

constexpr Index most_iterations = 10'000;
constexpr int highest_order = 64;

void check_reach(Index reach) {
  if (reach > limits::reach)
    throw InputError(fmt::format("the kernel reaches {} cells, and the limit is {}", reach, limits::reach));
}

void check_axes(const FilterSpec& spec, int array_axes) {
  std::set<int> seen;
  for (const FilterAxis& one : spec.axes) {
    if (one.axis < 0 || one.axis >= array_axes)
      throw InputError(fmt::format("there is no axis {} among the array's {}", one.axis, array_axes));
    if (!seen.insert(one.axis).second) throw InputError(fmt::format("axis {} is named twice", one.axis));
    if (one.size < 1) throw InputError(fmt::format("a filter's size must be at least 1, not {}", one.size));
    if (one.origin < -(one.size / 2) || one.origin > (one.size - 1) / 2) {
      throw InputError(fmt::format("invalid origin: it is {} on axis {}, and must be from {} to {}",
                                   one.origin, one.axis, -(one.size / 2), (one.size - 1) / 2));
    }
    check_reach(one.size / 2 + std::max<Index>(one.origin, 0));
    check_reach((one.size - 1) / 2 - one.origin);
  }
}

class FilterMaker {
 public:
  FilterMaker(const FilterSpec& spec, int array_axes, Precision precision, bool is_cut_off)
      : spec_(spec),
        precision_(precision),
        is_cut_off_(is_cut_off),
        filter_{.kind = spec.kind,
                .modes = std::vector(array_axes, filter::Mode::Nearest),
                .cval = spec.cval,
                .threshold = spec.threshold,
                .iterations = spec.iterations} {
    for (const FilterAxis& one : spec.axes) {
      filter_.axes.push_back(one.axis);
      filter_.modes[one.axis] = static_cast<filter::Mode>(one.mode);
    }
    std::ranges::sort(filter_.axes);
    if (std::ranges::count(filter_.modes, filter::Mode::Constant) == 0) filter_.cval = 0;
  }

  Filter make() && {
    switch (spec_.kind) {
      case FilterKind::Correlate:
      case FilterKind::Convolve: set_kernel(placed(spec_.weights, spec_.kind == FilterKind::Convolve)); break;
      case FilterKind::Deconvolve: set_spread(); break;
      case FilterKind::Gaussian: add_preset(gaussian_lines(nullptr), filter_.modes); break;
      case FilterKind::GaussianLaplace:
      case FilterKind::GradientMagnitude: add_derivatives(); break;
      case FilterKind::Laplace: add_second_differences(); break;
      case FilterKind::Sobel:
      case FilterKind::Prewitt: add_edge_filter(); break;
      case FilterKind::Threshold: break;
      default: add_box();
    }
    // As in `convolve`, the axes that it does not reach along stop counting once there are more than three.
    if (const Shape size = filter_.box().count; filter_.axes.size() > max_axes && std::ranges::max(size) > 1)
      std::erase_if(filter_.axes, [&](int axis) { return size[axis] == 1; });
    return std::move(filter_);
  }

 private:
  [[nodiscard]] Window line(int axis, std::vector<double> weights, Index origin = 0) const {
    Shape first(filter_.modes.size());
    Shape size(filter_.modes.size(), 1);
    size[axis] = std::ssize(weights);
    first[axis] = -(size[axis] / 2) - origin;
    return filter::make_window(first, size, std::move(weights));
  }

  [[nodiscard]] double box_cells() const {
    return std::accumulate(
        spec_.axes.begin(), spec_.axes.end(), 1.0,
        [](double cells, const FilterAxis& one) { return cells * static_cast<double>(one.size); });
  }

  [[nodiscard]] Window placed(std::vector<double> weights, bool reverses) const {
    if (static_cast<double>(weights.size()) != box_cells())
      throw InputError(
          fmt::format("there are {} weights, but the sizes make {}", weights.size(), box_cells()));
    if (std::ssize(weights) > limits::table_values)
      throw InputError(fmt::format("the kernel has {} weights, and the limit is {}", weights.size(),
                                   limits::table_values));
    Shape first(filter_.modes.size());
    Shape size(filter_.modes.size(), 1);
    for (const FilterAxis& one : spec_.axes) {
      size[one.axis] = one.size;
      first[one.axis] = reverses ? one.size / 2 + one.origin + 1 - one.size : -(one.size / 2) - one.origin;
    }
    if (reverses) std::ranges::reverse(weights);
    return filter::make_window(first, size, std::move(weights));
  }

  /// The filter gets a chain too if the kernel is a product of one series for each of up to three axes.
  void set_kernel(const Window& kernel) {
    filter_.dense = kernel;
    if (spec_.is_line && is_cut_off_) filter_.chains.push_back({{kernel}, filter_.modes});
    const std::vector<int> axes = kernel.axes();
    if (is_cut_off_ || axes.size() > max_axes) return;
    Weights weights{.values = *kernel.weights};
    const auto axis_at = [&](int place) { return axes[axes.size() - 1 - place]; };
    for (int place = 0; place < std::ssize(axes); ++place) {
      const Index first = kernel.first[axis_at(place)];
      weights.box = with_range(weights.box, place, first, first + kernel.size[axis_at(place)]);
    }
    const auto factors = factors_of(weights, precision_);
    if (!factors) return;
    PassChain& chain = filter_.chains.emplace_back(PassChain{.modes = filter_.modes});
    for (const Weights& factor : *factors) {
      Shape first(kernel.first.size());
      Shape size(first.size(), 1);
      for (int place = 0; place < std::ssize(axes); ++place) {
        first[axis_at(place)] = factor.box.lo[place];
        size[axis_at(place)] = factor.box.size()[place];
      }
      chain.lines.push_back(filter::make_window(first, size, factor.values));
    }
  }

  /// A point spread function of even length lies where scipy.signal puts it, and so scikit-image.
  void set_spread() {
    if (spec_.iterations < 1 || spec_.iterations > most_iterations)
      throw InputError(
          fmt::format("the iterations must be from 1 to {}, not {}", most_iterations, spec_.iterations));
    std::vector<double> weights = spec_.weights;
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    if (!std::isfinite(total) || total <= 0)
      throw InputError(
          fmt::format("the point spread function sums to {:g}, so it cannot be normalised", total));
    for (double& weight : weights) weight /= total;
    std::ranges::reverse(weights);
    set_kernel(placed(std::move(weights), false));
  }

  void add_preset(std::vector<Window> lines, std::vector<filter::Mode> modes) {
    filter_.chains.push_back({std::move(lines), std::move(modes)});
    filter_.extends_each_pass = true;
  }

  [[nodiscard]] Window gaussian_along(const FilterAxis& one, int order) const {
    if (!std::isfinite(one.sigma) || !std::isfinite(spec_.truncate))
      throw InputError("a Gaussian's sigma and truncate must be finite");
    if (order < 0 || order > highest_order)
      throw InputError(
          fmt::format("order must be non-negative and at most {}, not {}", highest_order, order));
    const Index radius =
        one.radius.value_or(gaussian_radius(one.sigma, std::max(spec_.truncate, -2 / one.sigma)));
    if (radius < 0) throw InputError("a Gaussian's radius must be a nonnegative integer");
    check_reach(radius);
    return line(one.axis, gaussian_line(one.sigma, radius, order, is_cut_off_));
  }

  /// With the kind's derivative along `bent`, or else with the orders that were given.
  [[nodiscard]] std::vector<Window> gaussian_lines(const FilterAxis* bent) const {
    constexpr double least_sigma = 1e-15;
    const int bent_order = spec_.kind == FilterKind::GaussianLaplace ? 2 : 1;
    std::vector<Window> lines;
    std::vector<FilterAxis> axes = spec_.axes;
    if (bent != nullptr) std::ranges::sort(axes, {}, &FilterAxis::axis);
    for (FilterAxis& one : axes) {
      if (bent != nullptr) one.order = one.axis == bent->axis ? bent_order : 0;
      if (!(one.sigma <= least_sigma)) lines.push_back(gaussian_along(one, one.order));
    }
    return lines;
  }

  /// As in SciPy, each derivative takes the mode of its own axis along all.
  void add_derivatives() {
    for (const FilterAxis& bent : spec_.axes) {
      std::vector<filter::Mode> modes = filter_.modes;
      for (const int axis : filter_.axes) modes[axis] = filter_.modes[bent.axis];
      add_preset(gaussian_lines(&bent), modes);
    }
  }

  void add_second_differences() {
    for (const FilterAxis& one : spec_.axes)
      filter_.chains.push_back({{line(one.axis, {1, -2, 1})}, filter_.modes});
    filter_.extends_each_pass = spec_.axes.size() > max_axes;
    if (!filter_.extends_each_pass && !spec_.axes.empty()) filter_.dense = filter_.whole();
  }

  void add_edge_filter() {
    const double middle = spec_.kind == FilterKind::Sobel ? 2 : 1;
    std::vector<Window> lines;
    for (const FilterAxis& one : spec_.axes) {
      one.order == 0 ? lines.insert(lines.end(), line(one.axis, {1, middle, 1}))
                     : lines.insert(lines.begin(), line(one.axis, {-1, 0, 1}));
    }
    add_preset(std::move(lines), filter_.modes);
  }

  void add_box() {
    const bool takes_mean = spec_.kind == FilterKind::Uniform;
    const bool is_whole = takes_mean || std::ranges::count(spec_.weights, 0.0) == 0;
    if (!is_whole || spec_.kind == FilterKind::Median) {
      set_footprint();
      return;
    }
    std::vector<Window> lines;
    for (const FilterAxis& one : spec_.axes) {
      const double weight = takes_mean && !is_cut_off_ ? 1 / static_cast<double>(one.size) : 1;
      if (one.size > 1) lines.push_back(line(one.axis, std::vector(one.size, weight), one.origin));
    }
    add_preset(std::move(lines), filter_.modes);
  }

  void set_footprint() {
    const double cells =
        spec_.weights.empty()
            ? box_cells()
            : static_cast<double>(spec_.weights.size() - std::ranges::count(spec_.weights, 0.0));
    if (cells == 0) throw InputError("an all-zero footprint is not supported");
    if (cells > limits::taps)
      throw InputError(
          fmt::format("the footprint has {:.0f} cells, and the limit is {}", cells, limits::taps));
    filter_.dense = placed(
        spec_.weights.empty() ? std::vector(static_cast<std::size_t>(cells), 1.0) : spec_.weights, false);
  }

  const FilterSpec& spec_;
  Precision precision_;
  bool is_cut_off_;
  Filter filter_;
};

}  // namespace

Filter make_filter(const FilterSpec& spec, int array_axes, Precision precision, bool is_cut_off) {
  check_axes(spec, array_axes);
  return FilterMaker(spec, array_axes, precision, is_cut_off).make();
}

}  // namespace halocline
