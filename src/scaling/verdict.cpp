#include <fmt/format.h>

#include "scaling/analysis.hpp"

namespace halocline::scaling {
namespace {

std::string percent(double share, int digits = 2) { return format_figure(100 * share, digits) + "%"; }

std::string law_name(Kind kind) { return kind == Kind::Strong ? "Amdahl's law" : "Gustafson's law"; }

std::string headline(const Study& study, const Analysis& analysis) {
  const Timing& base = study.points[analysis.counted.front()];
  const Timing& last = study.points[analysis.counted.back()];
  const Row row = analysis.rows[analysis.counted.back()].value_or(Row{});
  std::string start = fmt::format("The baseline of {} takes {} s.", study.count_of(base.ranks),
                                  format_figure(median_of(base.seconds).value));
  if (&base == &last) return start;
  return fmt::format("{} On {}{} it takes {} s: a {}speed-up of {}, and an efficiency of {:.0f}%.", start,
                     study.count_of(last.ranks),
                     study.kind == Kind::Weak ? ", with as much work for each," : "",
                     format_figure(row.seconds.value), study.kind == Kind::Weak ? "scaled " : "",
                     format_figure(row.speedup), 100 * row.efficiency);
}

std::string serial_sentence(const Study& study, const SerialLaw& law) {
  const Kind kind = study.kind;
  const auto [low, high] = law.interval;
  const std::string fraction =
      fmt::format("{} gives a serial fraction of {} (95% interval {} to {})", law_name(kind),
                  percent(law.fraction, 3), percent(low), percent(high));
  if (kind == Kind::Weak) return fraction + ".";
  if (law.fraction < 1e-9) return fraction + ", and so no ceiling on the speed-up.";
  return fmt::format("{}, and so a ceiling of {} on the speed-up over one {}.", fraction,
                     format_figure(1 / law.fraction), study.unit);
}

std::string explanation_sentence(const Study& study, const Analysis& analysis, const SerialLaw& serial) {
  const std::string law = law_name(study.kind);
  const CommunicationLaw other = analysis.communication.value_or(CommunicationLaw{});
  const std::string untested =
      fmt::format(" A fit with a communication term needs 4 {} counts, so none was made.", study.unit);
  switch (analysis.explanation) {
    case Explanation::NoLoss: return "Efficiency stays near 100%, so there is hardly any loss to explain.";
    case Explanation::Superlinear:
      return "The speed-up is more than ideal, which none of the laws allows. Usually the smaller subdomains "
             "have begun to fit in a cache.";
    case Explanation::Communication:
      return fmt::format(
          "Communication explains the data better than serial code does. With a term that grows as {}, the "
          "misfit falls from {} to {}; that term is {} of the time on {}.",
          other.term, percent(serial.misfit), percent(other.fit.misfit), percent(other.share),
          study.count_of(study.points[analysis.counted.back()].ranks));
    case Explanation::Serial:
      return fmt::format(
          "{} explains the data, with a misfit of {}.{}", law, percent(serial.misfit),
          analysis.communication ? " A communication term adds nothing significant." : untested);
    default:
      return analysis.communication
                 ? fmt::format(
                       "Neither {} (misfit {}) nor a communication term (misfit {}) explains the data, so do "
                       "not rely on that fraction.",
                       law, percent(serial.misfit), percent(other.fit.misfit))
                 : fmt::format("{} does not explain the data (misfit {}), so do not rely on that fraction.{}",
                               law, percent(serial.misfit), untested);
  }
}

/// A fit sees only the shape of the curve. The phases show where the time went.
std::optional<std::string> phase_sentence(const Study& study, const Analysis& analysis) {
  const Row base = analysis.rows[analysis.counted.front()].value_or(Row{});
  const Row last = analysis.rows[analysis.counted.back()].value_or(Row{});
  if (!base.phases || !last.phases || last.efficiency > 0.95) return std::nullopt;
  const int ranks = study.points[analysis.counted.back()].ranks;
  const double ideal = study.kind == Kind::Strong
                           ? static_cast<double>(study.points[analysis.counted.front()].ranks) / ranks
                           : 1;
  const PhaseTimes before = *base.phases;
  const PhaseTimes after = *last.phases;
  const auto loss = [&](Phase phase) { return after.of(phase) - ideal * before.of(phase); };
  std::vector<std::pair<double, std::string_view>> losses{
      {loss(Phase::Interior) + loss(Phase::Rim),
       "slower computing, as ranks share memory bandwidth and redo overlaps"},
      {loss(Phase::Pack) + loss(Phase::Wait), "halos and waiting for other ranks"},
      {loss(Phase::Reductions), "reductions"},
      {loss(Phase::Output), "output"}};
  std::ranges::sort(losses, std::greater{});
  double total = 0;
  for (const auto& [seconds, cause] : losses) total += std::max(seconds, 0.0);
  Names parts;
  for (const auto& [seconds, cause] : losses) {
    if (seconds > 0.05 * total) parts.push_back(fmt::format("{:.0f}% to {}", 100 * seconds / total, cause));
  }
  if (parts.empty()) return std::nullopt;
  return fmt::format("By the measured phases, the time lost on {} ranks goes {}.", ranks,
                     joined(parts, "; "));
}

std::string efficiency_sentence(const Study& study, const Analysis& analysis) {
  const int most = study.points[analysis.counted.back()].ranks;
  std::string measured =
      analysis.efficient_ranks == most
          ? fmt::format("Efficiency is still 80% or more on {}, the most measured.", study.count_of(most))
          : fmt::format("Of the counts measured, the most that keep 80% efficiency is {}.",
                        study.count_of(analysis.efficient_ranks));
  const int fitted = analysis.efficient_ranks_by_fit.value_or(0);
  if (fitted <= analysis.efficient_ranks) return measured;
  return fmt::format("{} The fit puts the limit at {}{}.", measured, fitted,
                     fitted > most ? ", which is a projection" : "");
}

void add_cautions(const Study& study, const Analysis& analysis, Names& sentences) {
  Names shared;
  Names scattered;
  for (const Timing& point : study.points) {
    if (!point.has_time())
      sentences.push_back(
          fmt::format("The run on {} failed: {}", study.count_of(point.ranks), point.failure));
    if (point.has_time() && !point.failure.empty())
      sentences.push_back(
          fmt::format("A repeat on {} is left out: {}.", study.count_of(point.ranks), point.failure));
    if (point.has_time() && point.is_shared) shared.push_back(std::to_string(point.ranks));
    if (point.counts() && median_of(point.seconds).interval[1] > 1.5 * median_of(point.seconds).interval[0])
      scattered.push_back(std::to_string(point.ranks));
  }
  if (!shared.empty())
    sentences.push_back(
        fmt::format("At {} {}, some shared a core or a GPU. That is no measurement of scaling, and is "
                    "left out of the fits.",
                    joined(shared), study.units()));
  if (!scattered.empty())
    sentences.push_back(
        fmt::format("At {} {} the repeats differ by more than half. Was the machine busy, or were they "
                    "different problems?",
                    joined(scattered), study.units()));
  if (analysis.checksums_agree) {
    sentences.emplace_back(*analysis.checksums_agree
                               ? "Every run gave the same checksum."
                               : "THE CHECKSUMS DIFFER: the runs did not all give the same result. Has an "
                                 "input file changed? If not, please report it.");
  }
}

}  // namespace

Names verdict(const Study& study, const Analysis& analysis) {
  Names sentences;
  if (!analysis.counted.empty()) sentences.push_back(headline(study, analysis));
  if (analysis.serial) {
    sentences.push_back(serial_sentence(study, *analysis.serial));
    sentences.push_back(explanation_sentence(study, analysis, *analysis.serial));
  } else {
    sentences.push_back(fmt::format("There are too few points for a fit: it needs 3 {} counts, and has {}.",
                                    study.unit, analysis.counted.size()));
  }
  if (analysis.counted.size() > 1) {
    if (const auto phases = phase_sentence(study, analysis)) sentences.push_back(*phases);
    sentences.push_back(efficiency_sentence(study, analysis));
  }
  add_cautions(study, analysis, sentences);
  return sentences;
}

}  // namespace halocline::scaling
