#include "tuning/work_text.hpp"

#include <fmt/format.h>

namespace halocline {
namespace {

/// The members of a JSON object, one for each term.
std::string members_for(const Terms& terms) {
  Names members;
  for (const CostTerm& term : cost_terms)
    members.push_back(fmt::format(R"("{}": {})", term.name, terms.*term.member));
  return joined(members);
}

}  // namespace

std::string work_text(const Plan& plan, Estimator& backend, int processors) {
  constexpr std::array role_names{"instructions", "traffic", "instruction_factor", "traffic_factor",
                                  "overlap_factor"};
  const CostModel& model = backend.cost_model();
  Names roles;
  for (const CostTerm& term : cost_terms)
    roles.push_back(fmt::format(R"("{}": "{}")", term.name, role_names[static_cast<int>(term.role)]));
  Names passes;
  for (const Pass& pass : plan.stepping.back().passes) {
    const Estimate estimate = estimate_of(backend, pass);
    passes.push_back(fmt::format(R"({{"nanoseconds": {}, "launches": {}, "work": {{{}}}}})",
                                 model.nanoseconds(estimate.work), estimate.launches,
                                 members_for(estimate.work)));
  }
  return fmt::format(R"({{"device": "{}", "processors": {}, "cells": {}, "depth": {},
"prices": {{"instructions_per_nanosecond": {}, "bytes_per_nanosecond": {}, "overlap": {},
"launch_nanoseconds": {}, {}}},
"roles": {{{}}},
"passes": [{}]}}
)",
                     model.device, processors, volume(plan.partition.largest_subdomain()), plan.depth,
                     model.instructions_per_nanosecond, model.bytes_per_nanosecond, model.overlap,
                     model.launch_nanoseconds, members_for(model.prices), joined(roles),
                     joined(passes, ",\n"));
}

}  // namespace halocline
