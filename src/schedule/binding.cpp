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

std::set<BufferId> buffers_of(const Holdings& held) {
  std::set<BufferId> all;
  for (const auto& [version, one] : held) all.insert(one.buffer);
  return all;
}

}  // namespace

BufferId free_buffer(const BufferPool& pool, const Region& region, const Holdings& held) {
  return first_free(pool, region, buffers_of(held));
}

Binding bind_buffers(const Round& round, RoundEffect effect, const Holdings& held, const BufferPool& pool) {
  Binding binding{.kept = effect == RoundEffect::Observes ? held : Holdings{}};
  const std::set<BufferId> borrowed = buffers_of(binding.kept);
  std::set<BufferId> busy = borrowed;
  IdVector<Slot, HeldBuffer> slots(round.regions.size());
  for (const auto& [version, slot] : round.entry) busy.insert((slots[slot] = held.at(version)).buffer);
  for (const Pass& pass : round.passes) {
    PassBinding& bound = binding.passes.emplace_back();
    for (const ValueId input : pass.inputs) {
      HeldBuffer& read = slots[pass.values[input].slot];
      bound.arrays.push_back(read.buffer);
      // A coefficient's halo is exchanged once, and then stays up to date.
      const Value& value = pass.values[input];
      const Extent stored = round.stored_halo(binding.passes.size() - 1, value.halo);
      const Halo halo = stored == Extent{} ? read.halo : widest(read.halo, Halo{stored, value.halo_axes});
      if (halo != read.halo) bound.stale.push_back({read.buffer, halo});
      read.halo = pass.first_stage().kind == StageKind::Inject ? no_halo : halo;
    }
    for (const ValueId output : pass.outputs) {
      const Value& value = pass.values[output];
      const bool is_in_place = value.replaces != ValueId{} && effect == RoundEffect::Replaces;
      bound.arrays.push_back(is_in_place ? bound.arrays[pass.values[value.replaces].array]
                                         : first_free(pool, value.region, busy));
      busy.insert((slots[value.slot] = {bound.arrays.back()}).buffer);
    }
    const auto outputs = std::span(bound.arrays).last(pass.outputs.size());
    for (const Slot slot : pass.last_reads) {
      const BufferId buffer = slots[slot].buffer;
      if (!borrowed.contains(buffer) && std::ranges::count(outputs, buffer) == 0) busy.erase(buffer);
    }
  }
  for (const auto& [version, slot] : round.exit) binding.left[version] = slots[slot];
  for (const auto& [version, slot] : round.entry) {
    if (effect == RoundEffect::Observes) binding.kept[version] = slots[slot];
  }
  return binding;
}

}  // namespace halocline
