#include "case/stability.hpp"

#include <fmt/format.h>

#include <map>

#include "core/error.hpp"
#include "lang/amplification.hpp"

namespace halocline {
namespace {

/// Less growth than this in a step may be rounding.
constexpr double negligible = 1e-6;
constexpr int most_halvings = 60;

/// The worst growth in a step, as a function of `dt`. Each search starts from the last wave that grew, so it
/// follows a narrow band of unstable waves down to the limit.
class Growth {
 public:
  explicit Growth(const ModelAt& model_at) : model_at_(model_at) {}

  double operator()(double dt) {
    if (const auto found = known_.find(dt); found != known_.end()) return found->second;
    const Amplification step = amplification(dt);
    const Amplification::Wave wave = step.worst_wave(hint_);
    const double growth = step.growth(wave);
    if (growth > negligible) hint_ = wave;
    return known_[dt] = growth;
  }

  [[nodiscard]] double of_a_constant(double dt) const { return amplification(dt).growth({}); }

 private:
  [[nodiscard]] Amplification amplification(double dt) const {
    auto step = Amplification::of(model_at_(dt));
    if (!step) throw InputError("the model is beyond the analysis");
    return std::move(*step);
  }

  const ModelAt& model_at_;
  Amplification::Wave hint_{};
  std::map<double, double> known_;
};

/// Rounded down, so that the number which is printed is stable too.
double four_digits(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 3);
  return std::floor(value / unit * (1 + 1e-12)) * unit;
}

std::optional<std::string> find_warning(Growth& growth, double dt, Index steps) {
  growth(2 * dt);
  const double at_dt = growth(dt);
  const double over_the_run = at_dt * static_cast<double>(steps);
  // Rounding moves a triple eigenvalue by more than is negligible, so slight growth counts only if it adds
  // up.
  if (at_dt <= negligible || (at_dt < 100 * negligible && over_the_run < 0.1)) return std::nullopt;
  const std::string symptom = fmt::format("some waves grow by {:.3g}% a step", 100 * std::expm1(at_dt));
  if (growth(dt / 2) == at_dt) {
    const bool is_meant = growth.of_a_constant(dt) > negligible || over_the_run < std::log(1e6);
    if (is_meant) return std::nullopt;
    return fmt::format("the model is unstable: {}, and dt has no effect on that", symptom);
  }

  // Growth that is in proportion to the step, once that is small, belongs to the equation and not to the
  // scheme.
  const auto halves = [&](double step) { return std::abs(growth(step) / growth(step / 2) - 2) < 0.1; };
  double low = dt;
  double rate = 0;
  for (int halving = 0; growth(low) > negligible && rate == 0; ++halving) {
    if (halving == most_halvings) return fmt::format("the model is unstable at any dt: {}", symptom);
    if (halves(low) && halves(low / 2)) {
      rate = growth(low / 4) / (low / 4);
    } else {
      low /= 2;
    }
  }
  const auto is_stable = [&](double step) { return growth(step) <= negligible + 1.1 * rate * step; };
  if (is_stable(dt)) return std::nullopt;
  double high = dt;
  while (high > low * (1 + 2e-5)) {
    const double middle = std::sqrt(low * high);
    (is_stable(middle) ? low : high) = middle;
  }
  if (rate == 0 && growth(0.75 * low) > negligible / 6) {
    return fmt::format(
        "this scheme is unstable at any dt, though a smaller one delays that: at {:g}, {}; centred "
        "differences "
        "without damping need the integrator ssprk3 or rk4",
        dt, symptom);
  }
  const double limit = is_stable(four_digits(high)) ? four_digits(high) : four_digits(low);
  return fmt::format("dt = {:g} is unstable: {}; the largest stable dt is {:.4g}", dt, symptom, limit);
}

}  // namespace

std::optional<std::string> stability_warning(const ModelAt& model_at, double dt, Index steps) try {
  Growth growth(model_at);
  return find_warning(growth, dt, steps);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace halocline
