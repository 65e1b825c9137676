#include "runtime/multigrid/level_commands.hpp"

#include <utility>

#include "kernels/multigrid/host_jobs.hpp"

namespace halocline {

// They are one over the roots of Chebyshev's polynomial for the eigenvalues that the next level cannot mend:
// from 0.4 to 2 on the finest level, which takes most of the time, and from 0.25 on the others.
std::vector<float> sweep_weights(std::size_t level, bool is_symmetric) {
  // Drift makes eigenvalues complex, and a weight above 1 would then amplify.
  if (!is_symmetric) return std::vector<float>(level == 0 ? 2 : 3, 0.75F);
  if (level == 0) return {0.566F, 1.577F};
  return {0.531F, 0.889F, 2.723F};
}

std::vector<HaloRequest> level_requests(const Layout& layout, const HaloPlan& plan,
                                        const std::vector<float*>& arrays) {
  std::vector<HaloRequest> all;
  all.reserve(arrays.size());
  for (float* array : arrays)
    all.push_back({.array = {reinterpret_cast<std::byte*>(array), layout}, .plan = &plan});
  return all;
}

void LevelCommands::add(const multigrid::Job& job) {
  if (!box_of(job).empty()) jobs_.push_back(job);
}

void LevelCommands::end_jobs() {
  if (jobs_.empty()) return;
  commands_.emplace_back(command::EnterPhase{Stream::Compute, Phase::Interior});
  commands_.emplace_back(command::RunKernel{backend_.level_jobs(std::exchange(jobs_, {}))});
}

void LevelCommands::transfer(const Layout& layout, const HaloPlan& plan, const std::vector<float*>& arrays) {
  if (plan.sends.empty() && plan.receives.empty()) return;
  end_jobs();
  exchange_.write_commands(
      level_requests(layout, plan, arrays), std::nullopt, Phase::Wait,
      [](const Portion& /*portion*/, Stream /*stream*/) {}, commands_);
}

}  // namespace halocline
