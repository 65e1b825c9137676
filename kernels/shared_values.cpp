#include "kernels/shared_values.hpp"

namespace halocline {

const std::vector<StagePart>& SharedValues::parts_of(const Stage& stage) {
  const auto [known, is_new] = parts_.try_emplace(&stage);
  if (is_new) known->second = with_shared_values(graph_, program_, stage, prices_);
  return known->second;
}

Pass SharedValues::expanded(const Pass& pass) {
  Pass longer = pass;
  longer.tasks.clear();
  for (const Task& whole : pass.tasks) {
    const std::vector<StagePart>& parts = parts_of(*whole.stage);
    if (parts.empty()) longer.tasks.push_back(whole);
    std::map<VersionId, ValueId> values;
    for (std::size_t k = 0; k < whole.reads.size(); ++k)
      values[whole.stage->inputs[k].version] = whole.reads[k];
    for (const auto& [stage, around] : parts) {
      Task task{.stage = &stage, .step = whole.step, .halo = whole.halo, .around = around};
      for (const StageInput& input : stage.inputs) {
        task.reads.push_back(values.at(input.version));
        const bool is_local = longer.values[task.reads.back()].is_local();
        task.extents.push_back(is_local ? input.extent : extent_with_images(program_, input, around));
      }
      if (around == Extent{}) task.writes = whole.writes;
      for (std::size_t k = task.writes.size(); k < stage.results.size(); ++k) {
        task.writes.push_back(longer.values.add({.halo = whole.halo, .around = around}));
        values[stage.results[k].version()] = task.writes.back();
      }
      longer.tasks.push_back(std::move(task));
    }
  }
  return longer;
}

}  // namespace halocline
