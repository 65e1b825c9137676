#pragma once

#include "scaling/study.hpp"

namespace halocline::scaling {

/// What a model expects of one rank count.
struct ProjectedPoint {
  int ranks = 1;
  /// With the split and the depth that `run` would choose. Nothing if a subdomain does not fit in memory.
  std::optional<double> seconds;
  /// The share of those that goes to halos and reductions, and that no work hides.
  double exposed = 0;
  std::string split;
  int depth = 1;
  double bytes_per_rank = 0;
  /// What the whole run writes.
  double output_bytes = 0;
  /// Flags that the model expects to be faster, and the share of the time that they save.
  std::string advice;
  double saving = 0;
};

struct Projection {
  std::string name;
  Kind kind = Kind::Strong;
  std::vector<ProjectedPoint> points;
  /// The rates that went into it, and where each came from.
  Facts facts;
  std::string case_text;
  int ranks_per_node = 1;
  bool has_gpus = false;

  [[nodiscard]] Index nodes_for(int ranks) const { return ceil_div(ranks, ranks_per_node); }
};

/// Writes projection.html, .json and the plots, beside a study's timings if there is one. Returns the text
/// for a terminal.
std::string write_projection(const Projection& projection, const std::optional<Study>& measured,
                             const fs::path& directory);

}  // namespace halocline::scaling
