#include "runtime/runner.hpp"

namespace halocline {
namespace {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

std::vector<Reduction> reductions_of(const Stage& stage) {
  std::vector<Reduction> kinds(stage.results.size());
  std::ranges::transform(stage.results, kinds.begin(), &Result::reduction);
  return kinds;
}

std::vector<HaloRequest> halo_requests(const Pass& pass, const PassBinding& bound, const Workplace& place) {
  std::vector<HaloRequest> requests;
  for (const auto& [buffer, halo] : bound.stale) {
    const ValueId input = pass.inputs[std::ranges::find(bound.arrays, buffer) - bound.arrays.begin()];
    const std::vector<Box> boxes = boxes_of(pass.values[input].region, place.exchange->grid_size());
    std::ranges::move(requests_for(place.view(buffer), halo, boxes), std::back_inserter(requests));
  }
  return requests;
}

}  // namespace

bool make_room_for(const Round& round, std::span<const PassBinding> bound, std::size_t first,
                   const Workplace& place, const Machine& machine) {
  bool has_moved = false;
  for (std::size_t k = 0; k < bound.size(); ++k)
    has_moved =
        place.exchange->make_room(halo_requests(round.passes[first + k], bound[k], place)) || has_moved;
  // All ranks must record the same graphs, and so forget them together.
  return machine.transport->can_be_recorded() ? machine.communicator.any(has_moved) : has_moved;
}

Runner::Runner(const Program& program, Machine& machine, Backend& backend)
    : program_(program),
      machine_(machine),
      backend_(backend),
      clock_(*machine.device),
      scalars_(program.scalars) {
  machine.communicator.agree([&] {
    const std::array<Accumulator, most_reductions_per_stage> empty;
    const std::array<Offset, 1> cell;
    device_scalars_ = upload(*machine.device, std::as_bytes(std::span(scalars_)));
    accumulators_ = upload(*machine.device, std::as_bytes(std::span(empty)));
    any_cell_ = upload(*machine.device, std::as_bytes(std::span(cell)));
  });
}

void Runner::load(const Round& round) {
  if (loaded_.contains(&round)) return;
  const auto compiling = machine_.watch(Watchdog::Wait::Files);
  std::vector<LoadedPass> passes;
  for (Kernel& kernel : backend_.load(round))
    passes.push_back({std::move(kernel), estimate_of(backend_, round.passes[passes.size()])});
  loaded_[&round] = std::move(passes);
}

CommandList Runner::write_commands(const Round& round, std::span<const PassBinding> bound,
                                   const Workplace& place, std::size_t first) const {
  const std::vector<Extent> overlaps = place.exchange == nullptr ? round.overlaps() : std::vector<Extent>{};
  CommandList commands;
  Workplace of_pass = place;
  for (std::size_t k = first; k < first + bound.size(); ++k) {
    if (place.exchange == nullptr) of_pass.box = program_.grid.domain.with_halo(place.box, overlaps[k]);
    write_pass(round.passes[k], loaded_.at(&round)[k], bound[k - first],
               !round.hides_exchange.empty() && round.hides_exchange[k], of_pass, commands);
  }
  return commands;
}

void Runner::write_pass(const Pass& pass, const LoadedPass& loaded, const PassBinding& bound,
                        bool hides_exchange, const Workplace& place, CommandList& commands) const {
  const Stage& stage = pass.first_stage();
  Launch launch{.scalars = device_scalars(), .accumulators = stage.reduces() ? accumulators() : nullptr};
  for (const BufferId buffer : bound.arrays) launch.arrays.push_back(place.view(buffer));
  if (const Control* control = stage.control()) {
    const Node& operand = program_.graph[stage.results[0].node];
    place.hierarchies[control->solve.number].write_commands(
        *control, launch.arrays, operand.op == Op::Scalar ? device_scalars() + operand.id : nullptr,
        commands);
    return;
  }
  for (const ListId list : pass.lists()) launch.lists.push_back(place.samples->mapped(list));
  const auto compute = [&](const Portion& portion, Stream stream) {
    if (stage.is_sparse()) return;
    launch.stream = stream;
    launch.portion = portion;
    for (const Box& box :
         loaded.estimate.takes_portions ? std::vector{place.box} : portion.boxes(place.box)) {
      launch.box = intersection(box, place.box);
      if (!launch.box.empty()) commands.emplace_back(command::RunKernel{loaded.kernel(launch)});
    }
  };

  if (place.exchange == nullptr) {
    compute({}, Stream::Compute);
  } else {
    place.exchange->write_commands(halo_requests(pass, bound, place),
                                   hides_exchange ? std::optional(loaded.estimate.rim) : std::nullopt,
                                   stage.reduces() ? Phase::Reductions : Phase::Interior, compute, commands);
  }

  if (stage.reduces()) {
    commands.emplace_back(command::EnterPhase{Stream::Compute, Phase::Reductions});
    commands.emplace_back(
        command::Reduce{&stage, place.exchange == nullptr ? std::vector<Reduction>{} : reductions_of(stage)});
  } else if (stage.kind == StageKind::Update) {
    launch.listed = {.cells = reinterpret_cast<const Offset*>(any_cell_.get()),
                     .samples = {device_scalars() + stage.results[0].scalar().number, 1}};
  } else if (stage.is_sparse()) {
    commands.emplace_back(command::EnterPhase{Stream::Compute, Phase::Interior});
    launch.listed = place.samples->on_device(stage.results[0].list());
  }
  if (launch.listed.samples.cells > 0) commands.emplace_back(command::RunKernel{loaded.kernel(launch)});
}

void Runner::run(const CommandList& commands, Index step) {
  const Overloaded obey{
      [&](const command::Copy& copy) { backend_.copy(copy.copies, copy.stream); },
      [](const command::StartExchange& exchange) { exchange.channel->start(); },
      [](const command::FinishExchange& exchange) { exchange.channel->finish(); },
      [&](const command::Await& await) { machine_.device->await_other(await.stream); },
      [&](const command::RunKernel& call) { call.launch(step); },
      [&](const command::Reduce& reduce) {
        if (!reduce.merged.empty()) machine_.transport->merge(accumulators(), reduce.merged);
        backend_.conclude(*reduce.stage, accumulators(), device_scalars());
      },
      [&](const command::EnterPhase& entered) { clock_.enter(entered.stream, entered.phase); }};
  for (const Command& one : commands) std::visit(obey, one);
}

const std::vector<double>& Runner::fetch_scalars() {
  if (!program_.variable_scalars) return scalars_;
  // Tables may be long, and never change.
  const auto [first, last] = *program_.variable_scalars;
  machine_.device->copy(&scalars_[first.number], device_scalars() + first.number,
                        (last.number + 1 - first.number) * bytes_of(Precision::F64), Stream::Compute);
  machine_.device->finish(Stream::Compute);
  being_sent_.clear();
  return scalars_;
}

void Runner::set_scalars(ScalarId first, std::span<const double> values) {
  if (values.empty()) return;
  // An earlier copy of them may not have been made yet.
  if (!being_sent_.insert(first).second) {
    machine_.device->finish(Stream::Compute);
    being_sent_ = {first};
  }
  std::ranges::copy(values, &scalars_[first.number]);
  machine_.device->copy(device_scalars() + first.number, &scalars_[first.number],
                        std::ssize(std::as_bytes(values)), Stream::Compute);
}

}  // namespace halocline
