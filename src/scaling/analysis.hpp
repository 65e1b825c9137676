#pragma once

#include "scaling/fits.hpp"
#include "scaling/study.hpp"

namespace halocline::scaling {

inline constexpr double good_efficiency = 0.8;

/// A point that has a time, beside the baseline.
struct Row {
  Median seconds;
  /// In a weak study it is scaled by the work.
  double speedup = 1;
  double efficiency = 1;
  std::optional<double> karp_flatt;
  /// Of the median repeat.
  std::optional<PhaseTimes> phases;
};

/// Amdahl's law for a strong study, and Gustafson's for a weak one.
struct SerialLaw {
  /// From 0 to 1, with its 95% interval.
  double fraction = 0;
  Interval interval{};
  double misfit = 0;
  std::function<double(double ranks)> seconds;
};

/// Serial time, parallel time in a strong study, and communication.
struct CommunicationLaw {
  /// How communication grows, in words.
  std::string term;
  Fit fit;
  /// Its part of the time at the most ranks.
  double share = 0;
};

enum class Explanation : std::uint8_t { TooFewPoints, NoLoss, Superlinear, Serial, Communication, Neither };

struct Analysis {
  /// For each point of the study.
  std::vector<std::optional<Row>> rows;
  /// Indices of the points that count; the first is the baseline.
  std::vector<std::size_t> counted;
  /// The first point that counts or, if none does, the first that has a time.
  std::optional<std::size_t> baseline;
  std::optional<SerialLaw> serial;
  std::optional<CommunicationLaw> communication;
  Explanation explanation = Explanation::TooFewPoints;
  /// The most measured ranks up to which efficiency stays good; 0 with fewer than two points.
  int efficient_ranks = 0;
  /// Where the law that explains the data falls to that efficiency, if that is not too far beyond them.
  std::optional<int> efficient_ranks_by_fit;
  /// Nothing unless a strong study has several checksums.
  std::optional<bool> checksums_agree;
};

Analysis analyse(const Study& study);

/// Sentences for people.
Names verdict(const Study& study, const Analysis& analysis);

/// The speed-up over the baseline that these seconds mean.
double speedup_of(const Study& study, const Analysis& analysis, double ranks, double seconds);

}  // namespace halocline::scaling
