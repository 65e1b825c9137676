#include "solver/executor.hpp"

#include "io/snapshot.hpp"

namespace halocline {
namespace {

template <class T>
Index size_in_bytes(const std::vector<T>& values) {
  return std::ssize(values) * static_cast<Index>(sizeof(T));
}

}  // namespace

Executor::Executor(const Program& program, const Plan& plan, Machine& machine, Backend& backend)
    : machine_(machine),
      device_(*machine.device),
      backend_(backend),
      layout_(plan.layout(machine.communicator.rank(), program.precision)),
      exchange_(plan.partition, machine, backend),
      buffers_(plan.buffers),
      scalars_(program.scalars) {
  machine.communicator.agree([&] {
    for (Buffer& buffer : buffers_) {
      buffer.memory = device_.allocate(layout_.bytes());
      free_.push_back(&buffer);
    }
    device_scalars_ = device_.allocate(size_in_bytes(scalars_));
    device_tallies_ = device_.allocate(program.scalars * static_cast<Index>(sizeof(Tally)));
  });
}

Index Executor::bytes() const {
  return std::ssize(buffers_) * layout_.bytes() + exchange_.bytes() + piece_bytes_;
}

void Executor::prepare(const Round& round) {
  if (loaded_.contains(&round)) return;
  std::vector<LoadedPass> passes;
  for (Kernel& kernel : backend_.load(round)) {
    const Offset rim = backend_.estimate(round.passes[passes.size()]).value_or(Estimate{}).rim;
    passes.push_back({std::move(kernel), rim});
  }
  loaded_[&round] = std::move(passes);
}

void Executor::connect(Offset halo) {
  exchange_.overlap({{view(buffers_[0]), halo}}, halo, [](const Box& /*box*/, Lane /*lane*/) {});
}

Executor::Buffer* Executor::acquire() {
  if (free_.empty()) throw std::logic_error("the plan counted too few buffers");
  Buffer* buffer = free_.back();
  free_.pop_back();
  buffer->halo = {};
  return buffer;
}

void Executor::hold(VersionId version) { held_[version] = acquire(); }

Executor::Slots Executor::enter(const Round& round) const {
  Slots slots;
  for (const auto& [version, slot] : round.entry) slots[slot] = held_.at(version);
  return slots;
}

void Executor::run_pass(const Pass& pass, const LoadedPass& loaded, const Slots& slots, Index step) {
  std::vector<std::byte*> arrays;
  std::vector<HaloRequest> requests;
  for (const int input : pass.inputs) {
    Buffer& buffer = *slots.at(pass.values[input].slot);
    arrays.push_back(buffer.memory.get());
    // A coefficient's halo is exchanged once, and then stays up to date.
    const Offset halo = widest(buffer.halo, pass.values[input].halo);
    if (halo != buffer.halo) requests.push_back({view(buffer), halo});
    buffer.halo = halo;
  }
  for (const int output : pass.outputs) arrays.push_back(slots.at(pass.values[output].slot)->memory.get());
  exchange_.overlap(requests, loaded.rim, [&](const Box& box, Lane lane) {
    loaded.kernel({.box = box,
                   .layout = layout_,
                   .arrays = arrays,
                   .step = step,
                   .scalars = reinterpret_cast<const double*>(device_scalars_.get()),
                   .tallies = pass.reduces() ? reinterpret_cast<Tally*>(device_tallies_.get()) : nullptr,
                   .lane = lane});
  });
}

void Executor::run(const Round& round, Index step) {
  prepare(round);
  Slots slots = enter(round);
  for (const auto& [version, buffer] : held_) {
    if (!round.entry.contains(version)) free_.push_back(buffer);
  }
  for (std::size_t k = 0; k < round.passes.size(); ++k) {
    const Pass& pass = round.passes[k];
    for (const int output : pass.outputs) slots[pass.values[output].slot] = acquire();
    run_pass(pass, loaded_.at(&round)[k], slots, step);
    for (const Slot slot : pass.last_reads) free_.push_back(slots.at(slot));
  }
  held_.clear();
  for (const auto& [version, slot] : round.exit) held_[version] = slots.at(slot);
}

const std::vector<double>& Executor::reduce(const Round& round, Index step) {
  prepare(round);
  const Slots slots = enter(round);
  for (std::size_t k = 0; k < round.passes.size(); ++k) {
    const std::vector<Result>& results = round.passes[k].tasks[0].stage->results;
    std::vector<Tally> tallies(results.size());
    if (k > 0) device_.copy(device_scalars_.get(), scalars_.data(), size_in_bytes(scalars_), Lane::Main);
    device_.clear(device_tallies_.get(), size_in_bytes(tallies), Lane::Main);
    run_pass(round.passes[k], loaded_.at(&round)[k], slots, step);
    device_.copy(tallies.data(), device_tallies_.get(), size_in_bytes(tallies), Lane::Main);
    device_.finish(Lane::Main);
    machine_.communicator.merge(tallies);
    for (std::size_t r = 0; r < results.size(); ++r) {
      scalars_[results[r].target] = tallies[r].result(results[r].reduction.value_or(Reduction::Sum));
    }
  }
  return scalars_;
}

ArrayView Executor::piece_on_device(const Box& box) {
  if (!device_piece_) {
    piece_bytes_ = std::min(io_piece_bytes, layout_.bytes());
    device_piece_ = device_.allocate(piece_bytes_);
    if (!device_.is_host()) host_piece_ = device_.allocate_staging(piece_bytes_);
  }
  return {device_piece_.get(), {box, layout_.cell_bytes}};
}

void Executor::box_in(VersionId version, const Box& box, const std::function<void(std::byte*)>& fill) {
  const ArrayView piece = piece_on_device(box);
  fill(host_piece_ ? host_piece_.get() : piece.data);
  if (host_piece_) device_.copy(piece.data, host_piece_.get(), piece.layout.bytes(), Lane::Main);
  const BoxCopy unpack{piece, view(*held_.at(version)), box};
  backend_.copy({&unpack, 1}, Lane::Main);
  device_.finish(Lane::Main);
}

std::byte* Executor::box_out(VersionId version, const Box& box) {
  const ArrayView piece = piece_on_device(box);
  const BoxCopy pack{view(*held_.at(version)), piece, box};
  backend_.copy({&pack, 1}, Lane::Main);
  if (host_piece_) device_.copy(host_piece_.get(), piece.data, piece.layout.bytes(), Lane::Main);
  device_.finish(Lane::Main);
  return host_piece_ ? host_piece_.get() : piece.data;
}

}  // namespace halocline
