#include "case/kernels.hpp"

#include <fmt/format.h>

#include "ir/factors.hpp"
#include "ir/limits.hpp"
#include "ir/weighted_sum.hpp"

namespace halocline {
namespace {

constexpr double truncate = 4;

void flatten(const Entry& entry, std::size_t depth, Constants& constants, NumberTable& table) {
  if (depth == table.shape.size() && !entry.is_list()) {
    table.values.push_back(constants.finite_number(entry));
    return;
  }
  if (depth == table.shape.size() || std::ssize(entry.children()) != table.shape[depth] ||
      entry.children().empty()) {
    entry.fail("the rows of a kernel must all have the same length, and none may be empty");
  }
  for (const Entry& item : entry.list()) flatten(item, depth + 1, constants, table);
}

NumberTable from_list(const Entry& entry, Constants& constants) {
  NumberTable table;
  for (const Entry* first = &entry; first->is_list() && !first->list().empty(); first = first->list().data())
    table.shape.push_back(std::ssize(first->list()));
  flatten(entry, 0, constants, table);
  return table;
}

bool fits_direct_sum(Offset size) { return volume(size) <= limits::taps; }

/// A kernel along a single axis is a pass already, and a short one is quickest as it is.
bool gains_by_passes(Offset size) {
  return std::ranges::count(size, 1) < max_axes - 1 && volume(size) > longest_inline_sum;
}

KernelArray checked_for_size(const Entry& entry, KernelArray kernel) {
  if (fits_direct_sum(kernel.size)) return kernel;
  if (kernel.factors.empty()) {
    entry.fail(fmt::format(
        "a kernel in a case may have at most {} weights, unless it is a product of one series for "
        "each axis; 'halocline convolve' takes larger ones",
        limits::taps));
  }
  kernel.values.clear();
  return kernel;
}

KernelArray from_gaussian(const Entry& entry, Constants& constants, KernelMethod method) {
  const int dims = constants.grid().dims;
  if (entry.is_list() && std::ssize(entry.list()) != dims)
    entry.fail(fmt::format("give one sigma, or {} in array order", dims));
  KernelArray kernel{.size = {1, 1, 1}, .is_parametric = constants.is_parametric(entry)};
  Weights weights;
  for (int axis = 0; axis < dims; ++axis) {
    const Entry& item = entry.is_list() ? entry.list()[dims - 1 - axis] : entry;
    const double sigma = constants.finite_number(item);
    if (sigma < 0) item.fail("sigma cannot be negative");
    const Index radius = gaussian_radius(sigma, truncate);
    kernel.size[axis] = 2 * radius + 1;
    if (radius > limits::reach && !fits_direct_sum(kernel.size))
      item.fail(fmt::format("this reaches {} cells, and the limit is {}", radius, limits::reach));
    kernel.factors.push_back(gaussian(sigma, truncate));
    if (fits_direct_sum(kernel.size))
      weights = outer_product(weights, along_axis(axis, kernel.factors.back()));
  }
  kernel.values = std::move(weights.values);
  if (method == KernelMethod::DirectSums || !gains_by_passes(kernel.size)) kernel.factors.clear();
  return checked_for_size(entry, std::move(kernel));
}

/// None if the kernel is not a product of one series for each axis.
std::vector<std::vector<double>> factors_by_axis(const KernelArray& kernel, int dims) {
  // Weights that were stored in f32 are known no better than that.
  const bool is_narrow =
      std::ranges::all_of(kernel.values, [](double value) { return static_cast<float>(value) == value; });
  const auto lines =
      factors_of({{{}, kernel.size}, kernel.values}, is_narrow ? Precision::F32 : Precision::F64);
  if (!lines) return {};
  std::vector<std::vector<double>> factors(dims, {1.0});
  for (const Weights& line : *lines) {
    const Offset size = line.box.size();
    factors[std::ranges::max_element(size) - size.begin()] = line.values;
  }
  return factors;
}

}  // namespace

KernelArray read_kernel(const Entry& entry, Constants& constants, CaseFiles& files, KernelMethod method) {
  if (!is_identifier(entry.key())) check_name(entry);
  if (!entry.is_list() && !entry.is_table())
    entry.fail("expected a nested list, { file = ... } or { gaussian = sigma }");
  if (entry.is_table() && !entry["file"]) {
    entry.allow_keys({"gaussian", "file"});
    if (!entry["gaussian"]) entry.fail("give 'file' or 'gaussian'");
    return from_gaussian(entry["gaussian"], constants, method);
  }
  if (entry.is_table()) CaseFiles::allow_keys(entry, {});
  const NumberTable table = entry.is_list() ? from_list(entry, constants) : files.table(entry);
  const int dims = constants.grid().dims;
  const auto size = table.size_on(dims);
  if (!size) {
    entry.fail(fmt::format("the kernel has shape {}, but the grid has {} {}", format_shape(table.shape), dims,
                           dims == 1 ? "axis" : "axes"));
  }
  KernelArray kernel{*size, table.values, entry.is_list() && constants.is_parametric(entry)};
  if (method == KernelMethod::Passes && gains_by_passes(*size))
    kernel.factors = factors_by_axis(kernel, dims);
  return checked_for_size(entry, std::move(kernel));
}

}  // namespace halocline
