#include "tuning/named_filters.hpp"

#include "math/noise.hpp"

namespace halocline {
namespace {

/// From "5x9". Kernels are random, so that they are no products.
std::optional<FilterSpec> of_size(FilterKind kind, const std::string& sizes) {
  FilterSpec spec{.kind = kind, .iterations = 4};
  Index cells = 1;
  for (const std::string& text : split(sizes, 'x')) {
    const Index length = parse_integer(text).value_or(0);
    if (length < 1 || length > 255 || spec.axes.size() == max_axes) return std::nullopt;
    spec.axes.push_back({.axis = static_cast<int>(spec.axes.size()), .size = length});
    cells *= length;
  }
  if (spec.axes.size() < 2) return std::nullopt;
  for (Index k = 0; k < cells && (kind == FilterKind::Convolve || kind == FilterKind::Deconvolve); ++k) {
    spec.weights.push_back(math::random<double>(1, static_cast<double>(k), 0, 0, 0) -
                           (kind == FilterKind::Convolve ? 0.5 : 0));
  }
  return spec;
}

/// From "3d", which has a sigma of 2, or from "2d-8".
std::optional<FilterSpec> of_sigma(FilterKind kind, const std::string& text) {
  const Names parts = split(text, '-');
  const Index sigma = parts.size() == 1 ? 2 : parse_integer(parts[1]).value_or(0);
  if (parts.size() > 2 || sigma < 1 || (parts[0] != "2d" && parts[0] != "3d")) return std::nullopt;
  FilterSpec spec{.kind = kind};
  for (int axis = 0; axis < text[0] - '0'; ++axis)
    spec.axes.push_back({.axis = axis, .sigma = static_cast<double>(sigma)});
  return spec;
}

}  // namespace

const Names& standard_filters() {
  static const Names names{"conv3x3",   "conv7x7",     "conv15x15",    "conv31x31",         "conv3x3x3",
                           "conv7x7x7", "gaussian3d",  "gaussian3d-8", "gradient3d",        "median3x3",
                           "median5x5", "median3x3x3", "minimum7x7x7", "deconvolve31x31x31"};
  return names;
}

std::optional<FilterSpec> filter_named(const std::string& name) {
  using Word = std::pair<std::string_view, FilterKind>;
  for (const auto& [word, kind] :
       {Word{"conv", FilterKind::Convolve}, Word{"median", FilterKind::Median},
        Word{"minimum", FilterKind::Minimum}, Word{"deconvolve", FilterKind::Deconvolve}}) {
    if (name.starts_with(word)) return of_size(kind, name.substr(word.size()));
  }
  for (const auto& [word, kind] :
       {Word{"gaussian", FilterKind::Gaussian}, Word{"gradient", FilterKind::GradientMagnitude}}) {
    if (name.starts_with(word)) return of_sigma(kind, name.substr(word.size()));
  }
  return std::nullopt;
}

Shape bench_shape(const FilterSpec& spec, bool on_gpu) {
  // A filter cannot be cut short as steps can, so a CPU gets a smaller grid.
  if (spec.axes.size() == 2) return on_gpu ? Shape{16384, 16384} : Shape{4096, 4096};
  if (spec.kind == FilterKind::Deconvolve) return on_gpu ? Shape{256, 512, 512} : Shape{128, 256, 256};
  return on_gpu ? Shape{640, 640, 640} : Shape{256, 256, 256};
}

}  // namespace halocline
