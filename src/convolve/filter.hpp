#pragma once

#include "halocline/filter_spec.hpp"
#include "kernels/filters/operation.hpp"

namespace halocline {

enum class Method : std::uint8_t { Auto, Direct, Separable, Fft };
inline constexpr std::array<std::string_view, 4> method_names{"auto", "direct", "separable", "fft"};

/// Passes along single axes, one after the other.
struct PassChain {
  std::vector<filter::Window> lines;
  /// For each axis of the array.
  std::vector<filter::Mode> modes;
};

/// A filter with its weights worked out. Its windows have all axes of the array, in array order.
struct Filter {
  FilterKind kind = FilterKind::Correlate;
  /// The axes that it was asked to run along, rising.
  std::vector<int> axes;
  /// It has one or both of these forms: one window, or the sum of the chains, each in SciPy's order.
  std::optional<filter::Window> dense;
  std::vector<PassChain> chains;
  /// Each pass extends its own input, as in SciPy's presets, and not only the first.
  bool extends_each_pass = false;
  std::vector<filter::Mode> modes;
  double cval = 0;
  double threshold = 0;
  Index iterations = 0;
  bool ignores_nan = false;
  Method method = Method::Auto;

  /// Whether it has weights, and so a choice of methods.
  [[nodiscard]] bool has_weights() const {
    return kind < FilterKind::Minimum || kind == FilterKind::Deconvolve;
  }
  /// The smallest box around the offsets that it reads.
  [[nodiscard]] Slab box() const;
  [[nodiscard]] double sum() const;
  /// The dense form, made from the chains if need be.
  [[nodiscard]] filter::Window whole() const;
  /// Whether a pass finds another value beyond the faces than the pass before would have left there. Their
  /// order then matters.
  [[nodiscard]] bool changes_its_constant() const;
  /// Whether its passes give what no single window does.
  [[nodiscard]] bool needs_passes() const;
};

/// For an array of so many axes. With `is_cut_off`, the result is to be an integer as SciPy makes it, so the
/// weights get SciPy's last bits. Throws `InputError`.
Filter make_filter(const FilterSpec& spec, int array_axes, Precision precision, bool is_cut_off = false);

/// The same kernel the other way round, in the same place.
Filter reversed(Filter filter);

/// Settles `Auto`, by a fixed table. `cells` are those along the filter's axes. Throws `InputError` if the
/// filter cannot be done as it asks.
Method choose_method(const Filter& filter, double cells, bool input_is_finite);

}  // namespace halocline
