#include "schedule/flow.hpp"

namespace halocline {

Flow::Flow(const Round& round) : round_(&round) {
  std::vector<std::size_t> loops;
  std::vector<std::size_t> exits;
  for (std::size_t number = 0; number < round.passes.size(); ++number) {
    const Pass& pass = round.passes[number];
    const Stage& stage = pass.first_stage();
    for (const ValueId output : pass.outputs) made_at_[pass.values[output].slot] = number;
    for (const Slot slot : pass.last_reads) needed_until_[slot] = number;
    if (stage.is(Mark::Loop)) loops.push_back(number);
    if (stage.is(Mark::Until) || stage.is(Mark::Build)) exits.push_back(number);
    if (stage.is(Mark::Again)) {
      targets_[number] = loops.back();
      loops.pop_back();
    } else if (stage.is(Mark::Leave) || stage.is(Mark::Coarsen)) {
      targets_[exits.back()] = number;
      exits.pop_back();
    }
  }
  for (const auto& [version, slot] : round.exit) needed_until_[slot] = round.passes.size();
}

std::size_t Flow::next_mark(std::size_t pass) const {
  for (; pass < round_->passes.size(); ++pass) {
    const Control* control = round_->passes[pass].first_stage().control();
    if (control != nullptr && is_for_the_host(control->mark)) break;
  }
  return pass;
}

std::optional<std::size_t> Flow::end_of_plain_loop(std::size_t until) const {
  const std::size_t again = targets_.at(until) - 1;
  const bool is_plain = next_mark(until + 1) == again && next_mark(targets_.at(again) + 1) == until;
  return is_plain ? std::optional(again) : std::nullopt;
}

std::size_t Flow::jump(std::size_t pass, SlotHoldings& slots) const {
  const std::size_t target = targets_.at(pass);
  SlotHoldings kept;
  for (const auto& [to, from] : round_->passes[std::max(pass, target)].tasks[0].handovers)
    kept[to] = slots.at(from);
  kept.merge(slots);
  std::erase_if(kept, [&](const auto& item) {
    const Slot slot = item.first;
    return !needed_until_.contains(slot) || needed_until_.at(slot) <= target ||
           (made_at_.contains(slot) && made_at_.at(slot) > target);
  });
  slots = std::move(kept);
  return target + 1;
}

}  // namespace halocline
