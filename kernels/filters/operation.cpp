#include "kernels/filters/operation.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/error.hpp"
#include "core/precision.hpp"

namespace halocline::filter {
namespace {

constexpr double scipys_zero = std::numeric_limits<double>::epsilon();

/// 1 or -1 if SciPy takes the weights to be even or odd about their middle, and otherwise 0.
int parity_of(const std::vector<double>& weights) {
  const std::size_t middle = weights.size() / 2;
  for (const int sign : {1, -1}) {
    const auto agrees = [&](std::size_t k) {
      return std::abs(weights[middle + k] - sign * weights[middle - k]) <= scipys_zero;
    };
    if (weights.size() % 2 == 1 && std::ranges::all_of(std::views::iota(std::size_t{1}, middle + 1), agrees))
      return sign;
  }
  return 0;
}

void check_axis_count(std::size_t count) {
  if (count > most_axes)
    throw InputError(fmt::format("a filter can tell at most {} axes apart, not {}", most_axes, count));
}

}  // namespace

std::vector<int> Window::axes() const {
  std::vector<int> found;
  for (int axis = 0; axis < std::ssize(size); ++axis) {
    if (size[axis] > 1) found.push_back(axis);
  }
  return found;
}

Index Window::taps() const { return std::ssize(*weights) - std::ranges::count(*weights, 0.0); }
double Window::sum() const { return std::accumulate(weights->begin(), weights->end(), 0.0); }

Window make_window(Shape first, Shape size, std::vector<double> weights) {
  return {std::move(first), std::move(size), std::make_shared<const std::vector<double>>(std::move(weights))};
}

Merged::Merged(Fused given, const Shape& given_shape) : operations(given.begin(), given.end()) {
  for (Operation& operation : operations) {
    operation.window.first.clear();
    operation.window.size.clear();
    operation.modes.clear();
  }
  for (std::size_t axis = 0; axis < given_shape.size(); ++axis) {
    const auto found =
        std::ranges::find_if(given, [&](const Operation& one) { return one.window.size[axis] > 1; });
    const int owner = found == given.end() ? none : static_cast<int>(found - given.begin());
    if (owner == none && axis > 0 && owners.back() == none) {
      shape.back() *= given_shape[axis];
      continue;
    }
    shape.push_back(given_shape[axis]);
    owners.push_back(owner);
    for (std::size_t k = 0; k < given.size(); ++k) {
      operations[k].window.first.push_back(given[k].window.first[axis]);
      operations[k].window.size.push_back(given[k].window.size[axis]);
      operations[k].modes.push_back(owner == none ? Mode::Nearest : found->modes[axis]);
    }
  }
  check_axis_count(shape.size());
}

TapList::TapList(const Operation& operation, Precision precision) {
  const std::vector<double>& all = *operation.window.weights;
  const auto count = static_cast<int>(all.size());
  const auto add = [&](int place) {
    places.push_back(place);
    weights.push_back(all[place]);
  };
  if (operation.kind == Kind::PlainLine) {
    pairing = parity_of(all);
    const int first = pairing == 0 ? count - 1 : count / 2;
    add(first);
    for (int place = 0; place < first; ++place) {
      add(place);
      if (pairing != 0) add(count - 1 - place);
    }
    return;
  }
  const double least = operation.kind == Kind::PlainSum ? scipys_zero : 0;
  for (int place = 0; place < count; ++place) {
    const double weight = precision == Precision::F32 ? static_cast<float>(all[place]) : all[place];
    if (!(std::abs(weight) <= least)) add(place);
  }
}

std::vector<Exchange> selection_network(int count, int rank) {
  // Batcher's merge exchange, less what the wanted place does not depend on.
  std::vector<Exchange> all;
  const unsigned half = std::bit_ceil(static_cast<unsigned>(count)) / 2;
  for (unsigned bit = half; bit > 0; bit /= 2) {
    for (unsigned span = 2 * half, distance = bit, wanted = 0; span > bit;
         span /= 2, distance = span - bit, wanted = bit) {
      for (unsigned low = 0; low + distance < static_cast<unsigned>(count); ++low) {
        if ((low & bit) == wanted) all.emplace_back(low, low + distance);
      }
    }
  }
  std::vector<bool> is_needed(count);
  is_needed[rank] = true;
  std::vector<Exchange> needed;
  for (const auto& [low, high] : std::views::reverse(all)) {
    if (!is_needed[low] && !is_needed[high]) continue;
    is_needed[low] = is_needed[high] = true;
    needed.emplace_back(low, high);
  }
  std::ranges::reverse(needed);
  return needed;
}

template <class Real>
std::pair<Job<Real>, std::vector<Tap<Real>>> job_for(const Operation& operation, const Shape& shape,
                                                     const Operands& operands) {
  const Merged merged({&operation, 1}, shape);
  const Window& window = merged.operations[0].window;
  const TapList list(operation, precision_of<Real>);
  Job<Real> job{.input = reinterpret_cast<const Real*>(operands.input),
                .other = reinterpret_cast<const Real*>(operands.other),
                .output = reinterpret_cast<Real*>(operands.output),
                .cells = cells_in(shape),
                .tap_count = static_cast<int>(list.places.size()),
                .pairing = list.pairing,
                .rank = static_cast<int>(operation.rank),
                .kind = operation.kind,
                .outside = static_cast<Real>(operation.outside),
                .ending = operation.ending,
                .axis_count = static_cast<int>(merged.shape.size())};
  for (int k = 0; k < job.axis_count; ++k) {
    job.axes[k] = {merged.shape[k], static_cast<int>(window.first[k]), static_cast<int>(window.size[k]),
                   merged.operations[0].modes[k]};
  }
  const Shape pitches = pitches_of(merged.shape);
  std::vector<Tap<Real>> taps(list.places.size());
  for (std::size_t k = 0; k < taps.size(); ++k) {
    taps[k] = {dot(window.first, pitches) + dot(index_at(list.places[k], window.size), pitches),
               list.places[k], static_cast<Real>(list.weights[k])};
  }
  return {job, std::move(taps)};
}

template <class Real>
Conversion<Real> conversion_for(const Shape& shape, const StridedArray& strided, std::byte* packed,
                                bool packs) {
  Conversion<Real> job{.packed = reinterpret_cast<Real*>(packed),
                       .strided = reinterpret_cast<char*>(strided.first),
                       .cells = cells_in(shape),
                       .type = strided.type,
                       .packs = packs,
                       .axis_count = 1,
                       .lengths = {1}};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const int last = job.axis_count - 1;
    if (job.lengths[last] > 1 && job.strides[last] != shape[axis] * strided.strides[axis]) {
      check_axis_count(++job.axis_count);
      job.lengths[last + 1] = 1;
    }
    job.lengths[job.axis_count - 1] *= shape[axis];
    job.strides[job.axis_count - 1] = strided.strides[axis];
  }
  return job;
}

template std::pair<Job<float>, std::vector<Tap<float>>> job_for(const Operation&, const Shape&,
                                                                const Operands&);
template std::pair<Job<double>, std::vector<Tap<double>>> job_for(const Operation&, const Shape&,
                                                                  const Operands&);
template Conversion<float> conversion_for(const Shape&, const StridedArray&, std::byte*, bool);
template Conversion<double> conversion_for(const Shape&, const StridedArray&, std::byte*, bool);

}  // namespace halocline::filter
