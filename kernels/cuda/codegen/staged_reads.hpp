#pragma once

#include "kernels/cuda/plan/staged_plan.hpp"

namespace halocline {

/// The code with which one deal of a staged kernel reads the rows of patches that a task needs.
struct StagedReads {
  /// The variable that holds each.
  std::map<Tap, std::string> names;
  /// The statements that declare them. Where the test `is_clear` holds, or is empty, the quick ones do too.
  std::string loads;
  std::string quick_loads;
  std::string is_clear;
  /// The values whose youngest planes they take from registers.
  std::vector<ValueId> youngest;
};

StagedReads write_reads(DesignContext& context, const StagedPlan& plan, std::size_t task, int deal);

/// The regions of the arrays that a task reads or stores, each with the numbers of the results that it
/// stores.
std::map<Region, std::vector<std::size_t>> regions_of(const StagedPlan& plan, std::size_t number);
/// The `PatchInRegion` that `StagedReads::loads` declares for one of them.
std::string region_name(const Pass& pass, const Region& region);

/// A value's youngest plane in the registers of a deal. The rest have the same name in `older`.
std::string youngest_plane(ValueId value, int deal);

std::string zone_type(std::size_t bit, const Extent& zone);

}  // namespace halocline
