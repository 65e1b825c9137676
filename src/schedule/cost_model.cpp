#include "schedule/cost_model.hpp"

#include <cmath>

namespace halocline {
namespace {

/// One for each `TermRole`. The first two are sums, and the others products.
using RoleTotals = std::array<double, 5>;

RoleTotals totals_by_role(const Terms& prices, const Terms& work) {
  RoleTotals totals{0, 0, 1, 1, 1};
  for (const auto& [name, role, member] : cost_terms) {
    if (work.*member == 0) continue;
    double& total = totals[static_cast<int>(role)];
    const bool adds = role == TermRole::Instructions || role == TermRole::Traffic;
    total = adds ? total + prices.*member * work.*member : total * std::pow(prices.*member, work.*member);
  }
  return totals;
}

CostModel::Times times_for(const CostModel& model, const RoleTotals& totals) {
  const auto [instructions, bytes, instruction_factor, traffic_factor, overlap_factor] = totals;
  return {instructions * instruction_factor / model.instructions_per_nanosecond,
          bytes * traffic_factor / model.bytes_per_nanosecond};
}

}  // namespace

const std::array<CostTerm, 45> cost_terms{{
    {"arithmetic", TermRole::Instructions, &Terms::arithmetic},
    {"near_bytes", TermRole::Instructions, &Terms::near_bytes},
    {"borrowed_words", TermRole::Instructions, &Terms::borrowed_words},
    {"moved_words", TermRole::Instructions, &Terms::moved_words},
    {"barriers", TermRole::Instructions, &Terms::barriers},
    {"indexed_cells", TermRole::Instructions, &Terms::indexed_cells},
    {"indexed_threads", TermRole::Instructions, &Terms::indexed_threads},
    {"ring_bytes", TermRole::Instructions, &Terms::ring_bytes},
    {"aged_words", TermRole::Instructions, &Terms::aged_words},
    {"staged_calls", TermRole::Instructions, &Terms::staged_calls},
    {"started_threads", TermRole::Instructions, &Terms::started_threads},
    {"ruled_values", TermRole::Instructions, &Terms::ruled_values},
    {"waited_tasks", TermRole::Instructions, &Terms::waited_tasks},
    {"waited_instructions", TermRole::Instructions, &Terms::waited_instructions},
    {"waited_memory", TermRole::Instructions, &Terms::waited_memory},
    {"waited_lists", TermRole::Instructions, &Terms::waited_lists},
    {"fetched_bytes", TermRole::Traffic, &Terms::fetched_bytes},
    {"refetched_bytes", TermRole::Traffic, &Terms::refetched_bytes},
    {"stored_bytes", TermRole::Traffic, &Terms::stored_bytes},
    {"rows", TermRole::Traffic, &Terms::rows},
    {"staged_refetched_bytes", TermRole::Traffic, &Terms::staged_refetched_bytes},
    {"staged_rows", TermRole::Traffic, &Terms::staged_rows},
    {"spills", TermRole::InstructionFactor, &Terms::spills},
    {"has_ends", TermRole::InstructionFactor, &Terms::has_ends},
    {"clustered", TermRole::InstructionFactor, &Terms::clustered},
    {"general_issue", TermRole::InstructionFactor, &Terms::general_issue},
    {"staged_issue", TermRole::InstructionFactor, &Terms::staged_issue},
    {"staged_spills", TermRole::InstructionFactor, &Terms::staged_spills},
    {"fused_steps", TermRole::InstructionFactor, &Terms::fused_steps},
    {"missing_warps", TermRole::InstructionFactor, &Terms::missing_warps},
    {"idle_warps", TermRole::InstructionFactor, &Terms::idle_warps},
    {"cache_overflow", TermRole::InstructionFactor, &Terms::cache_overflow},
    {"fits_in_cache", TermRole::TrafficFactor, &Terms::fits_in_cache},
    {"warp_pipeline", TermRole::TrafficFactor, &Terms::warp_pipeline},
    {"divides", TermRole::TrafficFactor, &Terms::divides},
    {"many_arrays", TermRole::TrafficFactor, &Terms::many_arrays},
    {"general_traffic", TermRole::TrafficFactor, &Terms::general_traffic},
    {"staged_traffic", TermRole::TrafficFactor, &Terms::staged_traffic},
    {"staged_in_cache", TermRole::TrafficFactor, &Terms::staged_in_cache},
    {"direct_in_cache", TermRole::TrafficFactor, &Terms::direct_in_cache},
    {"spilled_traffic", TermRole::TrafficFactor, &Terms::spilled_traffic},
    {"short_prefetch", TermRole::TrafficFactor, &Terms::short_prefetch},
    {"general_overlap", TermRole::OverlapFactor, &Terms::general_overlap},
    {"staged_overlap", TermRole::OverlapFactor, &Terms::staged_overlap},
    {"lone_sheet", TermRole::OverlapFactor, &Terms::lone_sheet},
}};

const CostModel h100_costs{.device = "h100",
                           .instructions_per_nanosecond = 256,
                           .bytes_per_nanosecond = 23.8,
                           .overlap = 4,
                           .launch_nanoseconds = 3000,
                           .packed_bytes_per_nanosecond = 2000,
                           .prices = {.arithmetic = 1,
                                      .near_bytes = 0.5,
                                      .borrowed_words = 3,
                                      .moved_words = 1.4,
                                      .barriers = 32,
                                      .indexed_cells = 20,
                                      .indexed_threads = 60,
                                      .ring_bytes = 0.16,
                                      .aged_words = 0.886,
                                      .staged_calls = 0.361,
                                      .started_threads = 35.1,
                                      .ruled_values = 3500,
                                      .waited_tasks = 5430,
                                      .waited_instructions = 19.9,
                                      .waited_memory = 12900,
                                      .waited_lists = 43000,
                                      .fetched_bytes = 1,
                                      .refetched_bytes = 0.1,
                                      .stored_bytes = 1,
                                      .rows = 32,
                                      .staged_refetched_bytes = 0.27,
                                      .staged_rows = 16,
                                      .spills = 1.35,
                                      .has_ends = 1.04,
                                      .clustered = 0.97,
                                      .general_issue = 1.707,
                                      .staged_issue = 1.15,
                                      .staged_spills = 2.28,
                                      .fused_steps = 1.14,
                                      .missing_warps = 1.12,
                                      .idle_warps = 1.55,
                                      .fits_in_cache = 0.25,
                                      .warp_pipeline = 1.15,
                                      .divides = 1.667,
                                      .many_arrays = 1.17,
                                      .general_traffic = 1.417,
                                      .staged_traffic = 1.12,
                                      .staged_in_cache = 0.747,
                                      .direct_in_cache = 0.712,
                                      .spilled_traffic = 2.47,
                                      .short_prefetch = 1.002,
                                      .general_overlap = 0.5,
                                      .staged_overlap = 0.973,
                                      .lone_sheet = 0.33}};

// An instruction here is one byte of a vector instruction.
const CostModel cpu_costs{.device = "cpu",
                          .instructions_per_nanosecond = 143,
                          .bytes_per_nanosecond = 11.1,
                          .overlap = 1,
                          .launch_nanoseconds = 3000,
                          .packed_bytes_per_nanosecond = 10,
                          .prices = {.arithmetic = 1,
                                     .near_bytes = 1,
                                     .fetched_bytes = 1,
                                     .refetched_bytes = 1,
                                     .stored_bytes = 1.2,
                                     .cache_overflow = 2}};

CostModel::Times CostModel::times(const Terms& work) const {
  return times_for(*this, totals_by_role(prices, work));
}

double CostModel::nanoseconds(const Terms& work) const {
  const RoleTotals totals = totals_by_role(prices, work);
  const auto [computing, moving] = times_for(*this, totals);
  const double power = overlap * totals[static_cast<int>(TermRole::OverlapFactor)];
  return std::pow(std::pow(computing, power) + std::pow(moving, power), 1 / power);
}

}  // namespace halocline
