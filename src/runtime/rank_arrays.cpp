#include "runtime/rank_arrays.hpp"

namespace halocline {

RankArrays::RankArrays(const Program& program, const Plan& plan, Machine& machine, Backend& backend,
                       const RankArrays* lender)
    : program_(program),
      plan_(plan),
      machine_(machine),
      backend_(backend),
      runner_(program, machine, backend),
      exchange_(plan.partition, machine),
      samples_(program, plan.partition, machine),
      loops_(program, machine, backend, runner_) {
  for (const Solve& solve : program.solves)
    hierarchies_.emplace_back(solve, program.grid.dims, plan.partition, machine, backend, exchange_);
  if (lender != nullptr) {
    buffers_ = lender->buffers_;
    pool_ = lender->pool_;
    return;
  }
  machine.communicator.agree([&] {
    for (const auto& [region, count] : plan.buffer_counts) {
      const Layout layout = plan.layout(machine.communicator.rank(), program.precision);
      const Index bytes = bytes_of(layout, boxes_of(region, program.grid.domain.size));
      for (Index k = 0; k < count.most; ++k) {
        const BufferId buffer = buffers_.add({machine.device->allocate(bytes), layout, bytes});
        backend.touch(view(buffer).data, bytes);
        pool_[buffer] = region;
      }
    }
  });
}

Index RankArrays::bytes() const {
  Index all = exchange_.bytes() + (piece_ ? piece_bytes() : 0);
  for (const Buffer& buffer : buffers_) all += buffer.memory ? buffer.bytes : 0;
  for (const Hierarchy& hierarchy : hierarchies_) all += hierarchy.bytes();
  return all;
}

void RankArrays::connect() {
  const auto& [buffer, region] = *pool_.begin();
  const std::vector<HaloRequest> requests =
      requests_for(view(buffer), {plan_.halo}, boxes_of(region, program_.grid.domain.size));
  std::ignore = exchange_.make_room(requests);
  forget_lists();
  CommandList commands;
  exchange_.write_commands(
      requests, std::nullopt, Phase::Wait, [](const Portion& /*portion*/, Stream /*stream*/) {}, commands);
  runner_.run(commands, 0);
  machine_.transport->merge(runner_.accumulators(), std::array{Reduction::Sum});
  machine_.device->finish(Stream::Compute);
}

void RankArrays::forget_lists() {
  machine_.device->finish(Stream::Compute);
  lists_.clear();
  laps_.clear();
  loops_.forget_lists();
}

void RankArrays::forget_operators(bool only_of_dt) {
  for (const SolveId solve : program_.solves.ids()) {
    if (!only_of_dt || program_.solves[solve].follows_dt)
      hierarchies_[solve.number].built_for = Control::varying;
  }
}

Workplace RankArrays::workplace() {
  return {plan_.partition.subdomain(machine_.communicator.rank()),
          [this](BufferId buffer) { return view(buffer); }, &exchange_, &samples_, hierarchies_};
}

RankArrays::BoundRound& RankArrays::bind(const Round& round, RoundEffect effect) {
  // With many fields, it may be thousands of steps before each is back in the same buffer. Lists for all
  // those are not worth keeping.
  constexpr std::size_t most_lists = 64;
  if (const auto known = lists_[&round].find(held_); known != lists_[&round].end()) return known->second;
  runner_.load(round);
  const Workplace place = workplace();
  Binding binding = bind_buffers(round, effect, held_, pool_);
  if (make_room_for(round, binding.passes, 0, place, machine_) || lists_[&round].size() == most_lists)
    forget_lists();
  ++lists_written_;
  CommandList commands = runner_.write_commands(round, binding.passes, place);
  return lists_[&round][held_] = {std::move(binding), std::move(commands)};
}

const Binding& RankArrays::queue(const Round& round, RoundEffect effect, Index step) {
  BoundRound& bound = bind(round, effect);
  runner_.run(bound.commands, step);
  return bound.binding;
}

void RankArrays::run(const Round& round, Index step) {
  held_ = round.has_loops ? loops_.run(round, held_, step, {workplace(), pool_, [this] { forget_lists(); }})
                          : queue(round, RoundEffect::Replaces, step).left;
  observed_.clear();
  runner_.clock().breathe();
}

void RankArrays::observe(const Round& round, Index step) {
  const Binding& binding = queue(round, RoundEffect::Observes, step);
  held_ = binding.kept;
  observed_ = binding.left;
}

void RankArrays::run_lap(const std::vector<Index>& alike, Index first, Index steps,
                         const std::function<void()>& queue) {
  constexpr std::size_t most_laps = 64;
  constexpr Index timed_every = 32;
  if (laps_.size() == most_laps) laps_.clear();
  // If the lists are forgotten on the way, so is this.
  Lap& lap = laps_[{alike, held_}];
  if (lap.runs++ % timed_every == 0) {
    queue();
    return;
  }
  PhaseClock& clock = runner_.clock();
  clock.enter_untimed();
  if (!machine_.can_record()) {
    clock.ignore(queue);
    return;
  }
  if (!lap.replay) {
    clock.ignore([&] { lap.replay = backend_.record(first, steps, queue); });
    lap.left = held_;
  }
  lap.replay(first);
  held_ = lap.left;
  observed_.clear();
  ++replays_;
  clock.breathe();
}

void RankArrays::hold(VersionId version) {
  const BufferId buffer = free_buffer(pool_, program_.versions[version].region, held_);
  held_[version] = {buffer};
}

void RankArrays::narrow_masks() {
  machine_.communicator.agree([&] {
    for (auto& [version, held] : held_) {
      if (!program_.versions[version].storage.is_mask) continue;
      const ArrayView wide = view(held.buffer);
      const Layout layout{wide.layout.stored, 1};
      held = {buffers_.add({machine_.device->allocate(layout.bytes()), layout, layout.bytes()})};
      const BoxCopy narrowing{wide, view(held.buffer),
                              plan_.partition.subdomain(machine_.communicator.rank())};
      if (!narrowing.box.empty()) backend_.copy({&narrowing, 1}, Stream::Compute);
    }
  });
}

void RankArrays::shrink() {
  forget_lists();
  observed_.clear();
  for (const auto& [region, count] : plan_.buffer_counts) {
    for (Index spare = count.most - count.running; spare > 0; --spare) {
      const BufferId buffer = free_buffer(pool_, region, held_);
      buffers_[buffer].memory.reset();
      pool_.erase(buffer);
    }
  }
}

std::vector<ArrayView> RankArrays::parts(VersionId version) const {
  return parts_of(view((observed_.contains(version) ? observed_ : held_).at(version).buffer),
                  boxes_of(program_.versions[version].region, program_.grid.domain.size));
}

void RankArrays::move_to(VersionId version, BufferId buffer) {
  const BufferId from = buffer_of(version);
  if (from == buffer) return;
  const auto copy = [&](const ArrayView& source, const ArrayView& target, const Box& box) {
    const BoxCopy one{source, target, box};
    backend_.copy({&one, 1}, Stream::Compute);
  };
  const auto other =
      std::ranges::find_if(held_, [&](const auto& item) { return item.second.buffer == buffer; });
  for (const Box& box :
       io_pieces(plan_.partition.subdomain(machine_.communicator.rank()), program_.precision)) {
    if (other == held_.end()) {
      copy(view(from), view(buffer), box);
      continue;
    }
    const ArrayView aside{piece().on_device(), {box, bytes_of(program_.precision)}};
    copy(view(buffer), aside, box);
    copy(view(from), view(buffer), box);
    copy(aside, view(from), box);
  }
  if (other != held_.end()) other->second = {from};
  held_[version] = {buffer};
  observed_.clear();
  machine_.device->finish(Stream::Compute);
}

void RankArrays::take_over(const RankArrays& earlier, const std::map<VersionId, VersionId>& kept,
                           bool lie_alike) {
  const Box own = plan_.partition.subdomain(machine_.communicator.rank());
  for (const auto& [version, old] : kept) {
    if (!held_.contains(version)) {
      held_[version] = {earlier.buffer_of(old)};
      continue;
    }
    forget_halo(version);
    if (lie_alike) {
      buffers_[buffer_of(version)].memory = earlier.share(old).memory;
      continue;
    }
    const std::vector<ArrayView> sources = earlier.parts(old);
    const std::vector<ArrayView> targets = parts(version);
    for (std::size_t k = 0; k < targets.size(); ++k) {
      const BoxCopy copy{sources[k], targets[k], intersection(own, targets[k].layout.stored)};
      if (!copy.box.empty()) backend_.copy({&copy, 1}, Stream::Compute);
    }
  }
  machine_.device->finish(Stream::Compute);
}

Index RankArrays::piece_bytes() const {
  return std::min(io_piece_bytes, plan_.partition.subdomain(machine_.communicator.rank()).cells() *
                                      bytes_of(program_.precision));
}

MirroredMemory& RankArrays::piece() {
  return piece_ ? *piece_ : piece_.emplace(*machine_.device, piece_bytes());
}

void RankArrays::box_in(VersionId version, const Box& box, const std::function<void(std::byte*)>& fill) {
  const ArrayView packed{piece().on_device(), {box, bytes_of(program_.precision)}};
  fill(piece().on_host());
  piece().send(packed.layout.bytes(), Stream::Compute);
  for (const ArrayView& part : parts(version)) {
    const BoxCopy unpack{packed, part, intersection(box, part.layout.stored)};
    if (!unpack.box.empty()) backend_.copy({&unpack, 1}, Stream::Compute);
  }
  machine_.device->finish(Stream::Compute);
}

void RankArrays::box_out(VersionId version, const Box& box, std::byte* cells) {
  Device& device = *machine_.device;
  const ArrayView packed{device.traits().shares_host_memory ? cells : piece().on_device(),
                         {box, bytes_of(program_.precision)}};
  if (program_.versions[version].region) device.clear(packed.data, packed.layout.bytes(), Stream::Compute);
  for (const ArrayView& part : parts(version)) {
    const BoxCopy pack{part, packed, intersection(box, part.layout.stored)};
    if (!pack.box.empty()) backend_.copy({&pack, 1}, Stream::Compute);
  }
  if (packed.data != cells) device.copy(cells, packed.data, packed.layout.bytes(), Stream::Compute);
  device.finish(Stream::Compute);
}

}  // namespace halocline
