#include "case/stability.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "case/frozen_places.hpp"
#include "core/error.hpp"

namespace halocline {
namespace {

/// Less growth than this in a step may be rounding.
constexpr double negligible = 1e-6;
constexpr int most_halvings = 60;

/// The worst growth in a step, as a function of `dt`. Each search starts from the last wave that grew, so it
/// follows a narrow band of unstable waves down to the limit.
class Growth {
 public:
  Growth(const ModelAt& model_at, std::vector<FrozenPlace> places)
      : model_at_(model_at), places_(std::move(places)) {}

  double operator()(double dt) { return at(dt).worst; }
  double of_a_constant(double dt) { return at(dt).constant; }
  double of_the_shortest(double dt) { return at(dt).shortest; }
  const FrozenPlace& worst_place(double dt) { return places_[at(dt).place]; }

 private:
  /// At the place where the worst wave grows most.
  struct Found {
    double worst = -infinity();
    double constant = 0;
    double shortest = 0;
    std::size_t place = 0;
  };

  const Found& at(double dt) {
    if (const auto found = known_.find(dt); found != known_.end()) return found->second;
    const Program program = model_at_(dt).program;
    const LinearStep linear(program);
    if (!linear.obstacle().empty()) throw InputError(linear.obstacle());
    Found found;
    for (std::size_t place = 0; place < places_.size(); ++place) {
      const auto step = linear.frozen(factors_at(program, linear, places_[place]));
      if (!step) throw InputError("a weight of the step is not finite");
      const Amplification::Wave wave = step->worst_wave(hint_);
      const double growth = step->growth(wave);
      if (growth <= found.worst) continue;
      found = {growth, step->growth({}), step->shortest_growth(), place};
      if (growth > negligible) hint_ = wave;
    }
    return known_[dt] = found;
  }

  const ModelAt& model_at_;
  std::vector<FrozenPlace> places_;
  Amplification::Wave hint_{};
  std::map<double, Found> known_;
};

/// Rounded down, so that the number which is printed is stable too.
double four_digits(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 3);
  return std::floor(value / unit * (1 + 1e-12)) * unit;
}

std::optional<std::string> find_warning(Growth& growth, double dt, Index steps) {
  // At a longer step more waves grow, which gives the later searches one to start from.
  growth(2 * dt);
  const double at_dt = growth(dt);
  const double over_the_run = at_dt * static_cast<double>(steps);
  // Rounding moves a triple eigenvalue by more than is negligible, so slight growth counts only if it adds
  // up.
  if (at_dt <= negligible || (at_dt < 100 * negligible && over_the_run < 0.1)) return std::nullopt;
  const std::string symptom = fmt::format("some waves grow by {:.3g}% a step", 100 * std::expm1(at_dt));
  if (growth(dt / 2) == at_dt) {
    // A filter that runs once, or that removes a constant, may well amplify.
    const bool is_a_scheme = steps > 1 && at_dt > 0.01 && growth.of_a_constant(dt) > -0.1;
    const bool is_meant =
        growth.of_a_constant(dt) > negligible || (over_the_run < std::log(1e6) && !is_a_scheme);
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
        "differences without damping need the integrator ssprk3 or rk4",
        dt, symptom);
  }
  const double limit = is_stable(four_digits(high)) ? four_digits(high) : four_digits(low);
  return fmt::format("dt = {:g} is unstable: {}; the largest stable dt is {:.4g}", dt, symptom, limit);
}

/// Frozen coefficients also show growth that a wave soon travels out of, as near an axis of symmetry. That is
/// in proportion to the step, and spares the shortest waves.
bool is_beyond_doubt(Growth& growth, double dt) {
  constexpr double clear = 1e-3;
  return growth.of_the_shortest(dt) > std::max(0.0, growth.of_a_constant(dt)) + clear ||
         growth(dt) > 3 * std::max(0.0, growth(dt / 2)) + clear;
}

std::string describe_place(const Grid& grid, const FrozenPlace& place) {
  Names parts;
  for (int axis = 0; axis < grid.dims; ++axis)
    parts.push_back(fmt::format("{} = {:.4g}", axis_names[axis], grid.coordinate(axis, place.cell[axis])));
  if (place.step > 0) parts.push_back(fmt::format("step {:.0f}", place.step));
  return joined(parts);
}

}  // namespace

Stability analyse_stability(const Case& problem, const ModelAt& model_at, const FileReaders& readers) {
  const auto skipped = [](const std::string& cause) { return Stability{"not analysed, since " + cause}; };
  if (problem.program.adaptive) return skipped("the step adapts");
  if (problem.program.step.has_loops()) return skipped("the step has a 'solve' or a 'repeat'");
  if (const LinearStep own(problem.program); !own.obstacle().empty()) return skipped(own.obstacle());
  try {
    const Case model = model_at(problem.dt);
    const LinearStep step(model.program);
    if (!step.obstacle().empty()) return skipped(step.obstacle());
    const Extremes extremes = find_extremes(model, step, problem.steps, readers);
    if (extremes.places.empty()) return skipped(extremes.obstacle);
    Growth growth(model_at, extremes.places);
    const std::string method =
        extremes.vary ? "with the coefficients frozen at their extremes" : "by von Neumann's method";
    const auto warning = !extremes.vary || is_beyond_doubt(growth, problem.dt)
                             ? find_warning(growth, problem.dt, problem.steps)
                             : std::nullopt;
    if (!warning) return {"no instability found, " + method};
    const std::string place = describe_place(problem.program.grid, growth.worst_place(problem.dt));
    return {"unstable, " + method,
            extremes.vary ? fmt::format("with the coefficients at {}, {}", place, *warning) : *warning};
  } catch (const InputError& error) {
    return skipped(split(error.what(), '\n')[0]);
  }
}

}  // namespace halocline
