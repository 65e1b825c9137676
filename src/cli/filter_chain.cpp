#include "cli/filter_chain.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "cli/filter_axes.hpp"
#include "cli/flag_values.hpp"
#include "io/formats/cell_size.hpp"
#include "ir/limits.hpp"

namespace halocline::cli {
namespace {

bool takes_sigmas(FilterKind kind) {
  return kind == FilterKind::Gaussian || kind == FilterKind::GaussianLaplace ||
         kind == FilterKind::GradientMagnitude;
}

AxisChoice axes_for(const FilterFlags& flags, const NumberTable& kernel, const ArrayInfo& array) {
  std::vector<bool> reaches;
  reaches.reserve(kernel.shape.size() + flags.lengths.size());
  for (const Index length : kernel.shape) reaches.push_back(length > 1);
  for (const std::string& length : flags.lengths) {
    const bool counts_cells = !takes_sigmas(flags.kind) && parse_integer(length);
    reaches.push_back(split_length(flags.flag(), length).first > (counts_cells ? 1 : 0));
  }
  return choose_axes(array, reaches, !kernel.shape.empty(), flags.axes.value_or(""));
}

/// One filter's flags, laid onto the axes of the input.
class SpecMaker {
 public:
  SpecMaker(const FilterFlags& flags, const NumberTable& kernel, const AxisChoice& axes,
            const ArrayFile& file)
      : flags_(flags), kernel_(kernel), axes_(axes), file_(file) {}

  /// Its axes are places in the input.
  [[nodiscard]] FilterSpec make() const {
    FilterSpec spec{.kind = flags_.correlates ? FilterKind::Correlate : flags_.kind,
                    .weights = kernel_.values,
                    .cval = flags_.cval.value_or(0),
                    .threshold = flags_.threshold};
    spec.truncate = flags_.truncate.value_or(spec.truncate);
    spec.iterations = flags_.iterations.value_or(spec.iterations);
    const Shape kernel_size = kernel_.shape.empty() ? Shape{} : size_of_kernel();
    for (const int place : axes_.filtered) {
      FilterAxis one{.axis = place,
                     .mode = axes_.value_for("--mode", flags_.modes.value_or(std::vector<FilterMode>{}),
                                             place, FilterMode::Reflect),
                     .size = kernel_size.empty() ? 1 : kernel_size[spec.axes.size()],
                     .origin = axes_.value_for<Index>("--origin", flags_.origin, place, 0),
                     .order = static_cast<int>(
                         std::min<Index>(axes_.value_for<Index>("--order", flags_.order, place, 0), 1000))};
      if (!flags_.lengths.empty()) set_length(one, spec.truncate);
      if (flags_.kind == FilterKind::Sobel) one.order = place == sobel_place() ? 1 : 0;
      check_origin(one);
      spec.axes.push_back(one);
    }
    return spec;
  }

 private:
  void set_length(FilterAxis& one, double truncate) const {
    const std::string& flag = flags_.flag();
    const auto length = axes_.value_for<std::string>(flag, flags_.lengths, one.axis, "");
    double cells = 0;
    try {
      cells = length_in_cells(length, file_, axes_.array, one.axis);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} {}", flag, error.what()));
    }
    const double reach =
        std::floor(takes_sigmas(flags_.kind) ? truncate * cells + 0.5 : std::round(cells) / 2);
    if (reach > limits::reach)
      throw InputError(
          fmt::format("{} reaches {:.0f} cells, and the limit is {}", flag, reach, limits::reach));
    if (takes_sigmas(flags_.kind)) {
      one.sigma = cells;
    } else {
      one.size = std::max<Index>(1, std::llround(cells));
    }
  }

  void check_origin(const FilterAxis& one) const {
    if (one.origin >= -(one.size / 2) && one.origin <= (one.size - 1) / 2) return;
    throw InputError(fmt::format("--origin is {} along {}, where the kernel has {}; it must be from {} to {}",
                                 one.origin, words_for(axes_.array, {one.axis}), counted(one.size, "cell"),
                                 -(one.size / 2), (one.size - 1) / 2));
  }

  /// Along the axes that are filtered.
  [[nodiscard]] Shape size_of_kernel() const {
    Shape size = kernel_.shape;
    if (axes_.filtered.size() == 1 && kernel_.is_series()) {
      size = {std::ssize(kernel_.values)};
    } else if (size.size() == axes_.array.shape.size()) {
      size.clear();
      for (const int place : axes_.filtered) size.push_back(kernel_.shape[place]);
    } else if (size.size() != axes_.filtered.size()) {
      throw InputError(fmt::format(
          "the kernel has shape {}, but the input has shape {}; they need the same number of axes, "
          "or --axes to choose those of the input",
          format_shape(kernel_.shape), axes_.array.shape_and_axes()));
    }
    if (axes_.named != axes_.filtered)
      throw InputError("a kernel's axes are in array order, so give --axes " +
                       words_for(axes_.array, axes_.filtered, ","));
    if (!std::ranges::all_of(kernel_.values, [](double value) { return std::isfinite(value); }))
      throw InputError(fmt::format("the kernel {} has a NaN or an infinity", flags_.text));
    return size;
  }

  [[nodiscard]] int sobel_place() const {
    const std::string& text = flags_.text;
    const auto place = find_axis(axes_.array.axes, text);
    const Index count = std::ssize(axes_.array.shape);
    if (!place) {
      throw InputError(fmt::format(
          "--sobel: the input has no axis '{}'; give {}, or an array axis from {} to {}", text,
          words_for(axes_.array, {axes_.filtered.rbegin(), axes_.filtered.rend()}), -count, count - 1));
    }
    if (std::ranges::count(axes_.filtered, *place) == 0)
      throw InputError(
          fmt::format("--sobel: {} is not among the axes that are filtered; name it in --axes", text));
    return *place;
  }

  const FilterFlags& flags_;
  const NumberTable& kernel_;
  const AxisChoice& axes_;
  const ArrayFile& file_;
};

void check_renormalising(const FilterSpec& spec, const Filter& filter) {
  double size = 0;
  for (const double weight : filter.dense ? *filter.dense->weights : std::vector{1.0})
    size += std::abs(weight);
  const bool is_derivative =
      spec.kind == FilterKind::GaussianLaplace || spec.kind == FilterKind::GradientMagnitude ||
      std::ranges::any_of(spec.axes, [](const FilterAxis& one) { return one.order > 0; });
  if (is_derivative || std::abs(filter.sum()) <= 1e-7 * size) {
    throw InputError(
        "--nan ignore divides by the sum of the weights on valid cells, so it cannot be used with a filter "
        "whose weights sum to 0; fill the gaps first, as with --gaussian 1 --nan ignore --then");
  }
}

std::optional<std::string> warning_of_flat_axis(const FilterFlags& flags, const FilterSpec& spec) {
  const bool adds_axes =
      spec.kind == FilterKind::GaussianLaplace || spec.kind == FilterKind::GradientMagnitude;
  if (!adds_axes || std::ranges::count(spec.axes, 0.0, &FilterAxis::sigma) == 0) return std::nullopt;
  return fmt::format(
      "{} has a sigma of 0, for which SciPy and this take the value itself in place of a derivative; to "
      "leave that axis out, name the others in --axes",
      flags.flag());
}

/// `places` are those of the filter's own array.
std::optional<std::string> warning_of_time(const AxisChoice& axes, const Filter& filter,
                                           const Places& places) {
  for (const int axis : filter.axes) {
    const int place = places[axis];
    const bool mixes = axes.array.shape[place] > 1 && filter.box().count[axis] > 1;
    if (axes.array.axes[place].kind != ArrayAxis::Kind::Time || !mixes || !axes.is_default ||
        filter.axes.size() == 1)
      continue;
    Places others = axes.filtered;
    std::erase(others, place);
    return fmt::format(
        "the filter also runs along {}, and mixes the times; --axes {} leaves it out, and --axes {} keeps it",
        words_for(axes.array, {place}), words_for(axes.array, others, ","),
        words_for(axes.array, axes.filtered, ","));
  }
  return std::nullopt;
}

}  // namespace

Names describe_chain(const std::vector<FilterFlags>& filters, const std::vector<NumberTable>& kernels,
                     Section& input, FilterJob& job) {
  const ArrayInfo& array = input.array;
  std::vector<AxisChoice> choices;
  std::set<int> reached;
  for (std::size_t k = 0; k < filters.size(); ++k) {
    choices.push_back(filters[k].kind == FilterKind::Threshold ? AxisChoice{array}
                                                               : axes_for(filters[k], kernels[k], array));
    reached.insert(choices[k].filtered.begin(), choices[k].filtered.end());
  }
  Places places(reached.begin(), reached.end());
  if (places.size() > max_axes) {
    throw InputError(
        fmt::format("the filters of a chain may run along 3 axes together, not {}; take two runs",
                    words_for(array, places)));
  }
  // Thresholds alone are taken along the axes that read fastest.
  for (auto place = static_cast<int>(array.shape.size());
       reached.empty() && place > 0 && places.size() < max_axes;)
    places.insert(places.begin(), --place);
  input.places.assign(places.rbegin(), places.rend());
  job.shape = input.shape();

  Names warnings;
  for (std::size_t k = 0; k < filters.size(); ++k) {
    FilterSpec spec = SpecMaker(filters[k], kernels[k], choices[k], *input.file).make();
    for (FilterAxis& one : spec.axes)
      one.axis = static_cast<int>(std::ranges::find(places, one.axis) - places.begin());
    Filter& filter =
        job.filters.emplace_back(make_filter(spec, static_cast<int>(places.size()), job.precision));
    // As in NumPy, a value of f32 is compared in f32, whatever the output's type.
    if (array.precision() == Precision::F32 && std::ranges::none_of(job.filters, &Filter::has_weights))
      filter.threshold = static_cast<float>(filter.threshold);
    if (const auto warning = warning_of_flat_axis(filters[k], spec)) warnings.push_back(*warning);
    filter.ignores_nan = filters[k].ignores_nan;
    filter.method = filters[k].method.value_or(Method::Auto);
    if (filter.ignores_nan) check_renormalising(spec, filter);
    if (const auto warning = warning_of_time(choices[k], filter, places);
        warning && !contains(warnings, *warning))
      warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace halocline::cli
