#include "kernels/cuda/plan/kernel_design.hpp"

#include <fmt/format.h>

#include <utility>

namespace halocline {
namespace {

std::optional<KernelDesign> because(std::optional<KernelDesign> design, std::string reason) {
  if (design) design->estimate.reason = std::move(reason);
  return design;
}

/// Weighs the skeletons against each other, and remembers how the losers fared.
class Contest {
 public:
  void enter(std::string_view name, std::optional<KernelDesign> design,
             std::string_view if_absent = "does not fit") {
    entries_.push_back({name, design ? design->estimate.cost : infinity(), if_absent});
    if (!design || design->estimate.cost > least_cost()) return;
    best_ = std::move(design);
    winner_ = name;
  }

  [[nodiscard]] double least_cost() const { return best_ ? best_->estimate.cost : infinity(); }

  [[nodiscard]] std::optional<KernelDesign> winner() const {
    Names losers;
    for (const auto& [name, cost, if_absent] : entries_) {
      if (name == winner_) continue;
      losers.push_back(cost == infinity() ? fmt::format("the {} kernel {}", name, if_absent)
                                          : fmt::format("the {} kernel would take {:.2f} times as long", name,
                                                        cost / least_cost()));
    }
    return because(best_, joined(losers, "; "));
  }

 private:
  struct Entry {
    std::string_view name;
    double cost;
    std::string_view if_absent;
  };
  std::vector<Entry> entries_;
  std::optional<KernelDesign> best_;
  std::string_view winner_;
};

}  // namespace

std::map<Region, std::size_t> first_parts(const Pass& pass) {
  std::map<Region, std::size_t> firsts;
  for (const Value& value : pass.values) {
    if (value.region && value.array >= 0) firsts[value.region];
  }
  std::size_t next = 0;
  for (auto& [region, first] : firsts) first = std::exchange(next, next + part_count(region));
  return firsts;
}

std::size_t part_count(const Region& region) { return boxes_of(region, {}).size(); }

std::size_t part_count(const Pass& pass) {
  std::size_t count = 0;
  for (const auto& [region, first] : first_parts(pass)) count += part_count(region);
  return count;
}

std::vector<ValueId> inputs_with_alike_planes(const Pass& pass) {
  std::vector<ValueId> inputs;
  for (const ValueId input : pass.inputs) {
    if (pass.values[input].storage.alike && inputs.size() < cuda::most_alike) inputs.push_back(input);
  }
  return inputs;
}

std::optional<KernelDesign> design_kernel(DesignContext& context, const Pass& pass) {
  if (pass.first_stage().is_sparse()) return KernelDesign{.threads = cuda::block_threads};
  if (!pass.lists().empty())
    return because(design_staged(context, pass), "no other kernel holds sources and probes");
  const TileShape& wanted = context.setting.request.shape;
  auto first = is_staged(wanted.scheme) ? design_staged(context, pass) : design_blocked(context, pass);
  if (first && (wanted.cells != 0 || is_staged(wanted.scheme)))
    return because(first, "it was asked for, or tuned");
  Contest contest;
  contest.enter(is_staged(wanted.scheme) ? "staged" : "time-blocked", std::move(first));
  if (std::optional<KernelDesign> sums = design_sums(context, pass)) {
    contest.enter("weighted-sum", std::move(sums));
    return contest.winner();
  }
  if (pass.tasks.size() == 1) contest.enter("general", design_general(context, pass));
  if (wanted == TileShape{})
    contest.enter("staged", design_staged(context, pass, contest.least_cost()),
                  "has no tile that is quicker");
  return contest.winner();
}

}  // namespace halocline
