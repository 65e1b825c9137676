#include "schedule/binding.hpp"

#include <set>

namespace halocline {
namespace {

/// Takes the lowest free number, so that the versions are soon back in the same buffers.
BufferId first_free(const BufferPool& pool, const Region& region, const std::set<BufferId>& busy) {
  for (const auto& [buffer, made_for] : pool) {
    if (made_for == region && !busy.contains(buffer)) return buffer;
  }
  throw std::logic_error("the plan counted too few buffers");
}

template <class Key>
std::set<BufferId> buffers_of(const std::map<Key, HeldBuffer>& held) {
  std::set<BufferId> all;
  for (const auto& [key, one] : held) all.insert(one.buffer);
  return all;
}

/// A `borrowed` buffer is neither overwritten nor freed.
PassBinding bind_pass(const Round& round, std::size_t number, SlotHoldings& slots,
                      const std::set<BufferId>& borrowed, const BufferPool& pool) {
  const Pass& pass = round.passes[number];
  PassBinding bound;
  for (const ValueId input : pass.inputs) {
    const Value& value = pass.values[input];
    HeldBuffer& read = slots.at(value.slot);
    bound.arrays.push_back(read.buffer);
    // A coefficient's halo is exchanged once, and then stays up to date.
    const Extent stored = round.stored_halo(number, value.halo);
    const Halo halo = stored == Extent{} ? read.halo : widest(read.halo, Halo{stored, value.halo_axes});
    if (halo != read.halo) bound.stale.push_back({read.buffer, halo});
    read.halo = pass.first_stage().kind == StageKind::Inject ? no_halo : halo;
  }
  std::set<BufferId> busy = buffers_of(slots);
  busy.insert(borrowed.begin(), borrowed.end());
  for (const ValueId output : pass.outputs) {
    const Value& value = pass.values[output];
    const bool is_in_place = value.replaces != ValueId{} && borrowed.empty();
    bound.arrays.push_back(is_in_place ? bound.arrays[pass.values[value.replaces].array]
                                       : first_free(pool, value.region, busy));
    busy.insert((slots[value.slot] = {bound.arrays.back()}).buffer);
  }
  for (const Slot slot : pass.last_reads) {
    if (!borrowed.contains(slots.at(slot).buffer)) slots.erase(slot);
  }
  return bound;
}

}  // namespace

BufferId free_buffer(const BufferPool& pool, const Region& region, const Holdings& held) {
  return first_free(pool, region, buffers_of(held));
}

SlotHoldings slots_at_entry(const Round& round, const Holdings& held) {
  SlotHoldings slots;
  for (const auto& [version, slot] : round.entry) slots[slot] = held.at(version);
  return slots;
}

std::vector<PassBinding> bind_passes(const Round& round, std::size_t first, std::size_t end,
                                     SlotHoldings& slots, const BufferPool& pool) {
  std::vector<PassBinding> passes;
  for (std::size_t number = first; number < end; ++number)
    passes.push_back(bind_pass(round, number, slots, {}, pool));
  return passes;
}

Holdings left_by(const Round& round, const SlotHoldings& slots) {
  Holdings left;
  for (const auto& [version, slot] : round.exit) left[version] = slots.at(slot);
  return left;
}

Binding bind_buffers(const Round& round, RoundEffect effect, const Holdings& held, const BufferPool& pool) {
  Binding binding{.kept = effect == RoundEffect::Observes ? held : Holdings{}};
  const std::set<BufferId> borrowed = buffers_of(binding.kept);
  SlotHoldings slots = slots_at_entry(round, held);
  for (std::size_t number = 0; number < round.passes.size(); ++number)
    binding.passes.push_back(bind_pass(round, number, slots, borrowed, pool));
  binding.left = left_by(round, slots);
  for (const auto& [version, slot] : round.entry) {
    if (effect == RoundEffect::Observes) binding.kept[version] = slots.at(slot);
  }
  return binding;
}

}  // namespace halocline
