#include "convolve/recipe.hpp"

#include <cmath>
#include <numeric>

#include "ir/limits.hpp"

namespace halocline {
namespace {

using filter::Ending;
using filter::Finish;
using filter::Kind;
using filter::Window;

/// Each call takes the numbers of arrays, and returns that of its result.
class RecipeWriter {
 public:
  explicit RecipeWriter(const FilterJob& job)
      : job_(job), recipe_{.shape = job.shape, .precision = job.precision} {}

  Recipe write() && {
    int value = 0;
    for (const Filter& filter : job_.filters) value = filtered(filter, value);
    if (job_.adds) value = then(value, {Finish::Add}, 1);
    if (value == 0) then(value, {});
    return std::move(recipe_);
  }

 private:
  int add(Recipe::Step step) {
    recipe_.steps.push_back(std::move(step));
    return recipe_.result();
  }

  void end_trip() {
    if (!recipe_.steps.empty()) recipe_.steps.back().ends_trip = true;
  }

  /// Applies `ending` to `value` in a step of its own.
  int pointwise(int value, const Ending& ending, int other = Recipe::none) {
    const std::size_t axes = job_.shape.size();
    return add({{.window = filter::make_window(Shape(axes), Shape(axes, 1), {1}),
                 .modes = std::vector(axes, filter::Mode::Nearest),
                 .ending = ending},
                value,
                other});
  }

  /// Applies `ending` within the step that made `value`, if it can. Nothing else may then read `value`.
  int then(int value, const Ending& ending, int other = Recipe::none) {
    if (value < Recipe::inputs || value != recipe_.result() || value == other || value <= shared_)
      return pointwise(value, ending, other);
    Recipe::Step& last = recipe_.steps.back();
    if (last.operation.ending.finish != Finish::Keep || last.operation.ending.bits != 0)
      return pointwise(value, ending, other);
    last.operation.ending = ending;
    last.other = other;
    return value;
  }

  /// With the cut to an integer, if the job has one. A double cannot hold a small negative number that has
  /// wrapped round in 64 bits, so one that `may_be_last` is left for the conversion to the output.
  [[nodiscard]] Ending cut(Finish finish, double number = 0, bool may_be_last = true) const {
    if (!job_.cut_to) return {finish, number};
    const auto bits = static_cast<int>(8 * job_.cut_to->bytes);
    return {finish, number, bits,
            job_.cut_to->kind == ElementType::Kind::Signed || (bits == 64 && may_be_last)};
  }

  [[nodiscard]] Kind kind_of(const Filter& filter, bool is_line) const {
    if (filter.kind == FilterKind::Minimum) return Kind::Minimum;
    if (filter.kind == FilterKind::Maximum) return Kind::Maximum;
    if (filter.kind == FilterKind::Median) return Kind::Rank;
    if (!job_.cut_to) return Kind::Sum;
    return is_line ? Kind::PlainLine : Kind::PlainSum;
  }

  /// A kernel streams along the first axis and has rows along the last, so it takes those two passes last.
  [[nodiscard]] std::vector<Window> in_fastest_order(const Filter& filter, std::vector<Window> lines) const {
    const auto turn = [&](const Window& line) {
      if (line.size[filter.axes.back()] > 1) return 1;
      return line.size[filter.axes.front()] > 1 ? 2 : 0;
    };
    if (!filter.has_weights() || (!job_.cut_to && !filter.changes_its_constant()))
      std::ranges::stable_sort(lines, {}, turn);
    return lines;
  }

  int chained(const Filter& filter, const PassChain& chain, int value, double outside) {
    for (const Window& line : in_fastest_order(filter, chain.lines)) {
      if (*line.weights == std::vector{1.0} && !job_.cut_to) continue;
      const bool divides = job_.cut_to && filter.kind == FilterKind::Uniform;
      const Ending ending = divides ? cut(Finish::Divide, line.sum())
                                    : cut(Finish::Keep, 0, line.weights == chain.lines.back().weights);
      value = add({{kind_of(filter, true), line, chain.modes, outside, 0, ending}, value});
      if (!filter.extends_each_pass) outside *= line.sum();
    }
    return value;
  }

  int in_passes(const Filter& filter, int input, double outside) {
    const bool squares = filter.kind == FilterKind::GradientMagnitude;
    int total = filter.chains.empty() ? input : Recipe::none;
    for (const PassChain& chain : filter.chains) {
      shared_ = std::max(shared_, filter.chains.size() > 1 ? recipe_.result() : 0);
      const int term = chained(filter, chain, input, outside);
      const bool is_last = &chain == &filter.chains.back();
      if (total == Recipe::none) {
        total = squares ? then(term, cut(Finish::Square)) : term;
      } else if (squares && is_last && !job_.cut_to) {
        return then(term, {Finish::RootOfSum}, total);
      } else {
        total = then(term, cut(squares ? Finish::AddSquare : Finish::Add), total);
      }
    }
    return squares && !filter.chains.empty() ? then(total, cut(Finish::Root)) : total;
  }

  /// For an FFT, the ending must be known at once, since nothing can follow in its trip.
  int windowed(const Filter& filter, int input, double outside, const Ending& ending = {},
               int other = Recipe::none) {
    const bool ends = ending.finish != Finish::Keep;
    if (filter.method == Method::Separable || (job_.cut_to && !filter.chains.empty())) {
      shared_ = std::max(shared_, ends ? recipe_.result() : 0);
      const int value = in_passes(filter, input, outside);
      return ends ? then(value, ending, other) : value;
    }
    const Window window = filter.whole();
    Recipe::Step step{
        {kind_of(filter, false), window, filter.modes, outside, window.taps() / 2, ending}, input, other};
    if (filter.method == Method::Fft) {
      end_trip();
      step.fft_axes = filter.axes;
      step.is_repeated = filter.kind == FilterKind::Deconvolve;
      step.ends_trip = true;
    }
    return add(std::move(step));
  }

  /// The filtered valid values over the filtered validity, scaled so that without NaNs nothing changes.
  int normalised(const Filter& filter, int input) {
    const bool is_gap = std::isnan(filter.cval);
    const int sums = windowed(filter, pointwise(input, {Finish::ZeroForNan}), is_gap ? 0 : filter.cval);
    return windowed(filter, pointwise(input, {Finish::IsValid}), is_gap ? 0 : 1,
                    {Finish::Normalise, filter.sum()}, sums);
  }

  /// The start and the guard against 0 are scikit-image's.
  int deconvolved(const Filter& filter, int image) {
    const Filter back = reversed(filter);
    end_trip();
    int estimate = pointwise(image, {Finish::Fill, 0.5});
    end_trip();
    for (Index iteration = 0; iteration < filter.iterations; ++iteration) {
      const int ratio = windowed(filter, estimate, filter.cval, {Finish::DivideOther, 1e-12}, image);
      end_trip();
      estimate = windowed(back, ratio, filter.cval, {Finish::Multiply}, estimate);
      end_trip();
    }
    return estimate;
  }

  int filtered(const Filter& filter, int input) {
    if (filter.kind == FilterKind::Threshold) return then(input, {Finish::Above, filter.threshold});
    if (filter.kind == FilterKind::Deconvolve) return deconvolved(filter, input);
    if (filter.ignores_nan && filter.method != Method::Fft) return normalised(filter, input);
    return windowed(filter, input, filter.cval);
  }

  const FilterJob& job_;
  Recipe recipe_;
  /// Arrays up to this one may have several readers.
  int shared_ = 0;
};

}  // namespace

FilterJob with_methods(FilterJob job, bool input_is_finite) {
  for (Filter& filter : job.filters) {
    const double cells = std::accumulate(
        filter.axes.begin(), filter.axes.end(), 1.0,
        [&](double product, int axis) { return product * static_cast<double>(job.shape[axis]); });
    // An FFT's error would show in whole numbers.
    const bool may_round = !job.cut_to || (filter.dense && filter.dense->taps() > limits::taps);
    filter.method = choose_method(filter, cells, input_is_finite && may_round);
  }
  return job;
}

bool Recipe::has_second_input() const {
  return std::ranges::any_of(steps, [](const Step& step) { return step.input == 1 || step.other == 1; });
}

Recipe recipe_for(const FilterJob& job) { return RecipeWriter(job).write(); }

std::vector<Trip> trips_of(const Recipe& recipe) {
  std::vector<Trip> trips;
  int first = Recipe::inputs;
  for (int made = first; made <= recipe.result(); ++made) {
    if (made == first) trips.push_back({{.shape = recipe.shape, .precision = recipe.precision}});
    Trip& trip = trips.back();
    Recipe::Step& step = trip.recipe.steps.emplace_back(recipe.steps[made - Recipe::inputs]);
    for (int* array : {&step.input, &step.other}) {
      if (*array >= first) {
        *array += Recipe::inputs - first;
      } else if (*array != Recipe::none) {
        if (std::ranges::count(trip.inputs, *array) == 0) trip.inputs.push_back(*array);
        *array = static_cast<int>(std::ranges::find(trip.inputs, *array) - trip.inputs.begin());
      }
    }
    trip.result = made;
    if (step.ends_trip) first = made + 1;
  }
  return trips;
}

}  // namespace halocline
