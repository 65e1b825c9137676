#pragma once

#include <array>
#include <functional>
#include <vector>

namespace halocline::scaling {

using Interval = std::array<double, 2>;

struct Median {
  double value = 0;
  /// Two of the samples, and how likely they are to hold the true median, whatever the distribution.
  Interval interval{};
  double confidence = 0;
};

/// The interval is the narrowest with 90% confidence or, with too few samples for that, the whole range.
Median median_of(std::vector<double> samples);

/// The t that holds this share of Student's distribution between -t and t.
double student_t(double share, int degrees);

/// A sum of terms, each a function of the ranks with a weight.
struct Fit {
  std::vector<std::function<double(double)>> terms;
  std::vector<double> weights;
  /// Of the weights, row by row.
  std::vector<double> covariance;
  /// The root mean square of the relative errors.
  double misfit = 0;
  /// The points less the terms.
  int degrees = 0;

  [[nodiscard]] double at(double ranks) const;
};

/// Least squares of the relative errors, since timings scatter in proportion. It needs more points than
/// terms.
Fit fit_terms(std::vector<std::function<double(double)>> terms, const std::vector<double>& ranks,
              const std::vector<double>& values);

/// The same, with 0 for any weight that would be negative.
Fit fit_positive_terms(const std::vector<std::function<double(double)>>& terms,
                       const std::vector<double>& ranks, const std::vector<double>& values);

/// The 95% interval of the first of two weights as a share of their sum, by Fieller's theorem.
Interval share_interval(const Fit& fit);

}  // namespace halocline::scaling
