#include "scaling/analysis.hpp"

#include <cmath>
#include <map>
#include <set>

namespace halocline::scaling {
namespace {

using Term = std::function<double(double)>;

double constant(double /*ranks*/) { return 1; }
double divided(double ranks) { return 1 / ranks; }

/// The serial fraction with which the study's law passes through the baseline and this point.
std::optional<double> karp_flatt(Kind kind, double base, double ranks, double speedup) {
  const double efficiency = speedup * base / ranks;
  const double divisor = kind == Kind::Strong ? base * (speedup * (1 - 1 / ranks) - (1 - 1 / base))
                                              : 1 - 1 / ranks - efficiency * (1 - 1 / base);
  if (ranks <= base || divisor <= 0) return std::nullopt;
  return (1 - efficiency) / divisor;
}

std::optional<PhaseTimes> middle_phases(const Timing& point, double median) {
  if (point.phases.empty()) return std::nullopt;
  const auto nearest =
      std::ranges::min_element(point.seconds, {}, [&](double seconds) { return std::abs(seconds - median); });
  return point.phases[nearest - point.seconds.begin()];
}

SerialLaw fit_serial(Kind kind, const std::vector<double>& ranks, std::vector<double> seconds) {
  // Amdahl: the time is serial + parallel / p. Gustafson: the efficiency, and so 1 / time, is parallel +
  // serial / p.
  const bool is_strong = kind == Kind::Strong;
  if (!is_strong) std::ranges::transform(seconds, seconds.begin(), divided);
  const std::vector<Term> terms =
      is_strong ? std::vector<Term>{constant, divided} : std::vector<Term>{divided, constant};
  const Fit fit = fit_positive_terms(terms, ranks, seconds);
  const double fraction = fit.weights[0] / (fit.weights[0] + fit.weights[1]);
  const auto [low, high] = share_interval(fit_terms(terms, ranks, seconds));
  return {fraction,
          {std::clamp(low, 0.0, fraction), std::clamp(high, fraction, 1.0)},
          fit.misfit,
          [fit, is_strong](double count) { return is_strong ? fit.at(count) : 1 / fit.at(count); }};
}

/// The ways in which a rank's communication may grow.
std::vector<std::pair<std::string, Term>> communication_terms(const Study& study) {
  std::map<double, double> halos;
  for (const Timing& point : study.points) {
    if (point.halo_cells) halos[point.ranks] = *point.halo_cells;
  }
  std::vector<std::pair<std::string, Term>> terms{
      {"the logarithm of the " + study.units(), [](double p) { return std::log2(p); }},
      {"the " + study.units(), [](double p) { return p - 1; }}};
  if (!halos.empty()) {
    terms.emplace_back("the halo that a rank receives", [halos](double p) {
      const auto above = halos.lower_bound(p);
      if (above == halos.end()) return halos.rbegin()->second;
      if (above == halos.begin()) return above->second;
      const auto& [below, cells] = *std::prev(above);
      return std::lerp(cells, above->second, std::log(p / below) / std::log(above->first / below));
    });
    return terms;
  }
  for (const int dims : {2, 3}) {
    const double shrinking = study.kind == Kind::Strong ? 1.0 / dims - 1 : 0;
    terms.emplace_back(dims == 2 ? "the edges of a 2-D subdomain" : "the faces of a 3-D subdomain",
                       [=](double p) { return (1 - std::pow(p, -1.0 / dims)) * std::pow(p, shrinking); });
  }
  return terms;
}

std::optional<CommunicationLaw> fit_communication(const Study& study, const std::vector<double>& ranks,
                                                  const std::vector<double>& seconds) {
  std::optional<CommunicationLaw> best;
  for (const auto& [name, growth] : communication_terms(study)) {
    const std::vector<Term> terms = study.kind == Kind::Strong ? std::vector<Term>{constant, divided, growth}
                                                               : std::vector<Term>{constant, growth};
    if (ranks.size() <= terms.size()) break;
    const Fit fit = fit_positive_terms(terms, ranks, seconds);
    if (!best || fit.misfit < best->fit.misfit)
      best = {name, fit, fit.weights.back() * growth(ranks.back()) / fit.at(ranks.back())};
  }
  return best;
}

Explanation explain(const Study& study, const Analysis& analysis, const SerialLaw& serial) {
  constexpr double slight = 0.05;
  constexpr double poor_fit = 0.08;
  Interval efficiencies{1, 1};
  for (const std::optional<Row>& row : analysis.rows) {
    if (!row || !study.points[&row - analysis.rows.data()].counts()) continue;
    efficiencies = {std::min(efficiencies[0], row->efficiency), std::max(efficiencies[1], row->efficiency)};
  }
  if (efficiencies[0] >= 1 - slight)
    return efficiencies[1] > 1 + 2 * slight ? Explanation::Superlinear : Explanation::NoLoss;
  if (const auto& other = analysis.communication;
      other && other->share > slight / 2 && other->fit.misfit < poor_fit) {
    // An F test, and a strict one, since the term is the best of several. Exact data count as a little noisy.
    const double ratio = serial.misfit / std::max(other->fit.misfit, 1e-4);
    const double t = student_t(0.99, other->fit.degrees);
    if ((ratio * ratio - 1) * other->fit.degrees > t * t || serial.misfit >= poor_fit)
      return Explanation::Communication;
  }
  return serial.misfit < poor_fit ? Explanation::Serial : Explanation::Neither;
}

std::optional<int> limit_by_fit(const Study& study, const Analysis& analysis, const Term& seconds) {
  constexpr double furthest = 16;
  const double base = study.points[analysis.counted.front()].ranks;
  const auto is_good = [&](double ranks) {
    return seconds(base) / seconds(ranks) * (study.kind == Kind::Strong ? base / ranks : 1) >=
           good_efficiency - 1e-9;
  };
  const double end = std::min(furthest * study.points[analysis.counted.back()].ranks, 2e9);
  double ranks = base;
  while (ranks < end && is_good(ranks + std::ceil(ranks / 1000))) ranks += std::ceil(ranks / 1000);
  return ranks < end ? std::optional(static_cast<int>(ranks)) : std::nullopt;
}

void add_fits(const Study& study, Analysis& analysis) {
  std::vector<double> ranks;
  std::vector<double> seconds;
  bool is_good = analysis.counted.size() > 1;
  for (const std::size_t index : analysis.counted) {
    const Row row = analysis.rows[index].value_or(Row{});
    ranks.push_back(study.points[index].ranks);
    seconds.push_back(row.seconds.value);
    is_good = is_good && row.efficiency >= good_efficiency - 1e-9;
    if (is_good) analysis.efficient_ranks = study.points[index].ranks;
  }
  if (ranks.size() < 3) return;
  const SerialLaw serial = fit_serial(study.kind, ranks, seconds);
  const auto communication = fit_communication(study, ranks, seconds);
  analysis.serial = serial;
  analysis.communication = communication;
  analysis.explanation = explain(study, analysis, serial);
  if (analysis.explanation == Explanation::Serial)
    analysis.efficient_ranks_by_fit = limit_by_fit(study, analysis, serial.seconds);
  if (analysis.explanation == Explanation::Communication && communication)
    analysis.efficient_ranks_by_fit =
        limit_by_fit(study, analysis, [&](double count) { return communication->fit.at(count); });
}

}  // namespace

double speedup_of(const Study& study, const Analysis& analysis, double ranks, double seconds) {
  const Timing& base = study.points[analysis.baseline.value_or(0)];
  return median_of(base.seconds).value / seconds * (study.kind == Kind::Weak ? ranks / base.ranks : 1);
}

Analysis analyse(const Study& study) {
  Analysis analysis{.rows = std::vector<std::optional<Row>>(study.points.size())};
  Names checksums;
  for (std::size_t index = 0; index < study.points.size(); ++index) {
    const Timing& point = study.points[index];
    if (point.counts()) analysis.counted.push_back(index);
    if (point.has_time() && !analysis.baseline) analysis.baseline = index;
    append(checksums, point.checksums);
  }
  if (!analysis.counted.empty()) analysis.baseline = analysis.counted[0];
  if (study.kind == Kind::Strong && checksums.size() > 1)
    analysis.checksums_agree = std::set(checksums.begin(), checksums.end()).size() == 1;
  for (std::size_t index = 0; index < study.points.size(); ++index) {
    const Timing& point = study.points[index];
    if (!point.has_time()) continue;
    const double base = study.points[analysis.baseline.value_or(0)].ranks;
    const Median seconds = median_of(point.seconds);
    const double speedup = speedup_of(study, analysis, point.ranks, seconds.value);
    analysis.rows[index] = {
        seconds, speedup, speedup * base / point.ranks,
        point.counts() ? karp_flatt(study.kind, base, point.ranks, speedup) : std::nullopt,
        middle_phases(point, seconds.value)};
  }
  add_fits(study, analysis);
  return analysis;
}

}  // namespace halocline::scaling
