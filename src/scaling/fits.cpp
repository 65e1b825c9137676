#include "scaling/fits.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace halocline::scaling {
namespace {

/// The share of Student's distribution within the t at this angle, atan(t / sqrt(degrees)).
double share_within(double angle, int degrees) {
  const double cosine = std::cos(angle);
  const bool is_odd = degrees % 2 == 1;
  double sum = 0;
  double term = is_odd ? cosine : 1;
  for (int power = degrees % 2; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return is_odd ? 2 / std::numbers::pi * (angle + std::sin(angle) * sum) : std::sin(angle) * sum;
}

}  // namespace

Median median_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const std::size_t count = samples.size();
  Median median{(samples[count / 2] + samples[(count - 1) / 2]) / 2};
  const auto log_factorial = [](std::size_t n) { return std::lgamma(static_cast<double>(n) + 1); };
  double confidence = 1;
  for (std::size_t below = 0; 2 * below < count; ++below) {
    confidence -= 2 * std::exp(log_factorial(count) - log_factorial(below) - log_factorial(count - below) -
                               static_cast<double>(count) * std::numbers::ln2);
    if (below > 0 && confidence < 0.9) break;
    median.interval = {samples[below], samples[count - 1 - below]};
    median.confidence = std::max(confidence, 0.0);
  }
  return median;
}

double student_t(double share, int degrees) {
  Interval angles{0, std::numbers::pi / 2};
  for (int halving = 0; halving < 60; ++halving) {
    const double middle = (angles[0] + angles[1]) / 2;
    angles[share_within(middle, degrees) < share ? 0 : 1] = middle;
  }
  return std::sqrt(degrees) * std::tan(angles[0]);
}

double Fit::at(double ranks) const {
  double sum = 0;
  for (std::size_t k = 0; k < terms.size(); ++k) sum += weights[k] * terms[k](ranks);
  return sum;
}

Fit fit_terms(std::vector<std::function<double(double)>> terms, const std::vector<double>& ranks,
              const std::vector<double>& values) {
  const Eigen::Index rows = std::ssize(ranks);
  const Eigen::Index columns = std::ssize(terms);
  // Each row is divided by its value, and each column by its length.
  Eigen::MatrixXd design(rows, columns);
  for (Eigen::Index row = 0; row < rows; ++row) {
    for (Eigen::Index column = 0; column < columns; ++column)
      design(row, column) = terms[column](ranks[row]) / values[row];
  }
  const Eigen::VectorXd scales = design.colwise().norm().cwiseMax(1e-300).cwiseInverse();
  const Eigen::MatrixXd solver =
      scales.asDiagonal() *
      Eigen::MatrixXd(design * scales.asDiagonal()).completeOrthogonalDecomposition().pseudoInverse();
  const Eigen::VectorXd weights = solver.rowwise().sum();
  const double squares = (design * weights - Eigen::VectorXd::Ones(rows)).squaredNorm();
  const Eigen::MatrixXd covariance =
      solver * solver.transpose() * squares / static_cast<double>(rows - columns);
  return {.terms = std::move(terms),
          .weights = {weights.begin(), weights.end()},
          .covariance = {covariance.data(), covariance.data() + covariance.size()},
          .misfit = std::sqrt(squares / static_cast<double>(rows)),
          .degrees = static_cast<int>(rows - columns)};
}

Fit fit_positive_terms(const std::vector<std::function<double(double)>>& terms,
                       const std::vector<double>& ranks, const std::vector<double>& values) {
  Fit best{.misfit = std::numeric_limits<double>::infinity()};
  // There are so few terms that every choice of them can be tried.
  for (unsigned chosen = 1; chosen < 1U << terms.size(); ++chosen) {
    auto some = terms;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      if ((chosen >> k & 1U) == 0) some[k] = [](double /*ranks*/) { return 0.0; };
    }
    Fit fit = fit_terms(some, ranks, values);
    if (std::ranges::min(fit.weights) >= 0 && fit.misfit < best.misfit) best = std::move(fit);
  }
  return best;
}

Interval share_interval(const Fit& fit) {
  const double t = student_t(0.95, fit.degrees);
  const std::vector<double>& c = fit.covariance;
  const double part = fit.weights[0];
  const double sum = part + fit.weights[1];
  const double a = sum * sum - t * t * (c[0] + 2 * c[1] + c[3]);
  const double b = part * sum - t * t * (c[0] + c[1]);
  if (a <= 0) return {-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  const double root = std::sqrt(std::max(0.0, b * b - a * (part * part - t * t * c[0])));
  return {(b - root) / a, (b + root) / a};
}

}  // namespace halocline::scaling
