#pragma once

#include "convolve/filter.hpp"
#include "support/element.hpp"

namespace halocline {

/// All that a filtered array's bits depend on, besides the input and, for FFT, the back end.
struct FilterJob {
  /// Each takes the result of the one before.
  std::vector<Filter> filters;
  Shape shape;
  Precision precision = Precision::F32;
  /// The type to which each pass's result is cut off, as SciPy does for an integer output.
  std::optional<ElementType> cut_to;
  /// The result is added to a second input.
  bool adds = false;
};

/// Settles each filter's method. Throws `InputError`.
FilterJob with_methods(FilterJob job, bool input_is_finite);

/// A job as operations on arrays of one shape. The arrays 0 and 1 are its inputs, each step makes the next
/// one, and the last is the result.
struct Recipe {
  static constexpr int inputs = 2;
  static constexpr int none = -1;

  struct Step {
    filter::Operation operation;
    int input = 0;
    int other = none;
    /// If there are any, the sum is taken by FFT along these.
    std::vector<int> fft_axes;
    /// The same FFT is done again and again, so large tiles pay.
    bool is_repeated = false;
    /// An array that is cut into pieces must be complete before the next step: an FFT needs whole tiles, and
    /// the halos of iterations would add up without end.
    bool ends_trip = false;
  };

  std::vector<Step> steps;
  Shape shape;
  Precision precision = Precision::F32;

  [[nodiscard]] int result() const { return inputs + static_cast<int>(steps.size()) - 1; }
  [[nodiscard]] bool has_second_input() const;
};

/// The job's methods must be settled.
Recipe recipe_for(const FilterJob& job);

/// Some steps of a recipe, which can go through an array in pieces.
struct Trip {
  Recipe recipe;
  /// The numbers that its arrays have in the whole recipe.
  std::vector<int> inputs;
  int result = 0;
};

std::vector<Trip> trips_of(const Recipe& recipe);

}  // namespace halocline
