#include <fmt/format.h>

#include <cmath>

#include "convolve/filter.hpp"
#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

// Methods round differently, so changing these changes stored results. docs/performance.md has their timings.
constexpr double most_taps_unseparated = 27;
constexpr double most_taps_without_fft = 1024;
constexpr double fewest_cells_for_fft = 4096;

double box_cells(const Filter& filter) { return rough_cells_in(filter.box().count); }

double taps_of(const Filter& filter) {
  return filter.dense ? static_cast<double>(filter.dense->taps()) : box_cells(filter);
}

Method by_table(const Filter& filter, double cells, bool allows_fft) {
  const double taps = taps_of(filter);
  if (!filter.dense || (!filter.chains.empty() && taps > most_taps_unseparated)) return Method::Separable;
  const bool is_large =
      taps > limits::taps || (taps > most_taps_without_fft && cells >= fewest_cells_for_fft);
  return allows_fft && is_large && filter.axes.size() <= max_axes ? Method::Fft : Method::Direct;
}

}  // namespace

Method choose_method(const Filter& filter, double cells, bool input_is_finite) {
  if (!filter.has_weights()) return filter.chains.empty() ? Method::Direct : Method::Separable;
  if (filter.needs_passes()) return Method::Separable;
  const bool is_finite = input_is_finite && std::isfinite(filter.cval) && std::isfinite(filter.sum());
  const Method method = filter.method == Method::Auto ? by_table(filter, cells, is_finite) : filter.method;
  if (method == Method::Separable && filter.dense && filter.chains.empty()) {
    throw InputError(
        "--method separable: the kernel is not a product of one series for each axis; use --method auto");
  }
  if (method == Method::Fft && !is_finite) {
    throw InputError(
        "--method fft: the input or --cval has a NaN or an infinity, which an FFT would spread over whole "
        "tiles; use --method auto");
  }
  if (method == Method::Fft && box_cells(filter) > limits::table_values) {
    throw InputError(
        fmt::format("--method fft: the kernel has {:.0f} weights, and the limit is {}; use --method auto",
                    box_cells(filter), limits::table_values));
  }
  if (method == Method::Direct && taps_of(filter) > limits::taps) {
    const char* why = is_finite ? "an FFT takes at most 3 axes"
                                : "an FFT cannot be used, since the input has a NaN or an infinity";
    throw InputError(fmt::format("the kernel has {:.0f} weights, and a direct sum takes at most {}; {}",
                                 taps_of(filter), limits::taps,
                                 filter.method == Method::Auto ? why : "use --method auto"));
  }
  return method;
}

}  // namespace halocline
