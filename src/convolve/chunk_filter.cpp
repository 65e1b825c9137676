#include "convolve/chunk_filter.hpp"

#include "runtime/fft.hpp"
#include "runtime/finite_check.hpp"
#include "runtime/runner.hpp"
#include "transforms/complete.hpp"

namespace halocline {
namespace {

/// The one round of a program that reads one array and leaves at most one, on boxes that stand alone.
class ChunkRound {
 public:
  /// Collective. It plans, and does not yet compile or allocate.
  ChunkRound(const Program& program, const Sequence& sequence, Machine& machine, Offset chunk,
             const TileRequest& tile)
      : program_(program), machine_(machine), backend_(make_backend(program, machine, chunk, tile)) {
    const auto cost = [&](const Pass& pass) {
      return backend_->estimate(pass).value_or(Estimate{.cost = infinity()}).cost;
    };
    round_ = single_round(program, sequence, [&](const Pass& first, const Pass& second, const Pass& joined) {
      return cost(joined) < cost(first) + cost(second);
    });
    BufferPool pool;
    for (Index k = 0; k <= round_.most_made({}); ++k) pool[BufferId(k)] = {};
    Holdings held;
    for (const auto& [version, slot] : round_.entry) held[version] = {input_buffer};
    binding_ = bind_buffers(round_, RoundEffect::Observes, held, pool);
    // The output's buffer serves earlier passes too.
    for (const auto& [version, left] : binding_.left) output_buffer_ = left.buffer;
    for (const auto& [buffer, region] : pool) {
      if (buffer != input_buffer && buffer != output_buffer_) spares_[buffer] = no_memory();
    }
  }

  /// On the device, besides the input and the output.
  [[nodiscard]] double bytes(Index array_bytes) const {
    double scratch = 0;
    for (const Pass& pass : round_.passes)
      scratch = std::max(scratch, estimate_of(*backend_, pass).scratch_bytes);
    return scratch + static_cast<double>(spares_.size()) * static_cast<double>(array_bytes);
  }

  /// Collective.
  void load(Index array_bytes) {
    runner_ = std::make_unique<Runner>(program_, machine_, *backend_);
    runner_->load(round_);
    machine_.communicator.agree([&] {
      for (auto& [buffer, memory] : spares_) memory = machine_.device->allocate(array_bytes);
    });
  }

  void run(const Box& box, const ArrayView& input, std::byte* output) {
    const auto view = [&](BufferId buffer) -> ArrayView {
      if (buffer == input_buffer) return input;
      return {buffer == output_buffer_ ? output : spares_.at(buffer).get(), input.layout};
    };
    runner_->run(runner_->write_commands(round_, binding_.passes, {box, view}), 0);
  }

  const std::vector<double>& scalars() { return runner_->fetch_scalars(); }

 private:
  static constexpr BufferId input_buffer{0};

  const Program& program_;
  Machine& machine_;
  std::unique_ptr<Backend> backend_;
  Round round_;
  Binding binding_;
  BufferId output_buffer_;
  std::map<BufferId, Memory> spares_;
  std::unique_ptr<Runner> runner_;
};

/// The direct and the separable method.
class ProgramFilter final : public ChunkFilter {
 public:
  ProgramFilter(const FilterJob& job, Machine& machine, const TileRequest& tile)
      : job_(job), machine_(machine), tile_(tile), program_(filter_program(job)) {}

  [[nodiscard]] Box input_box(const Box& chunk) const override {
    return program_.grid.domain.with_halo(chunk, both_ways(halo_of(job_.filter)));
  }

  double plan(Offset chunk) override {
    array_bytes_ = array_bytes(job_, chunk);
    round_ = std::make_unique<ChunkRound>(program_, program_.step, machine_, chunk, tile_);
    return round_->bytes(array_bytes_);
  }

  void load() override { round_->load(array_bytes_); }
  void run(const Box& chunk, const ArrayView& input, std::byte* output) override {
    round_->run(chunk, input, output);
  }

 private:
  const FilterJob& job_;
  Machine& machine_;
  TileRequest tile_;
  Program program_;
  Index array_bytes_ = 0;
  std::unique_ptr<ChunkRound> round_;
};

/// It does nothing but check its one field for NaNs.
Program checking_program(const FilterJob& job) {
  Program program{.precision = job.precision, .grid = job.grid()};
  program.fields.add({.assigned = true, .current = program.versions.add({FieldId(0)})});
  add_finite_check(program);
  return program;
}

class FftFilter final : public ChunkFilter {
 public:
  FftFilter(const FilterJob& job, Machine& machine)
      : job_(job),
        machine_(machine),
        plan_(plan_fft(machine, job.filter.box().size(), job.grid(), job.precision)),
        checking_(checking_program(job)) {}

  [[nodiscard]] Offset unit() const override { return plan_.tiling.unit; }
  [[nodiscard]] Box input_box(const Box& chunk) const override { return grown(chunk, halo_of(job_.filter)); }

  double plan(Offset chunk) override {
    check_ = std::make_unique<ChunkRound>(checking_, checking_.finite_check, machine_, chunk, TileRequest{});
    return plan_.bytes + check_->bytes(0);
  }

  void load() override {
    check_->load(0);
    sums_ = load_fft(machine_, job_.filter.whole(), plan_.tiling, job_.precision);
  }

  bool accepts(const Box& chunk, const ArrayView& input) override {
    check_->run(input_box(chunk), input, nullptr);
    return non_finite_fields(field_sizes(checking_, check_->scalars())).empty();
  }

  void run(const Box& chunk, const ArrayView& input, std::byte* output) override {
    sums_->run(chunk, input, output);
  }

 private:
  const FilterJob& job_;
  Machine& machine_;
  FftPlan plan_;
  Program checking_;
  std::unique_ptr<ChunkRound> check_;
  std::unique_ptr<OverlapSave> sums_;
};

}  // namespace

Offset halo_of(const Filter& filter) { return reach_of(filter.box()); }

Index array_bytes(const FilterJob& job, Offset chunk) {
  const Offset halo = halo_of(job.filter);
  Offset size = chunk + halo + halo;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (job.method != Method::Fft && job.mode != RuleKind::Periodic)
      size[axis] = std::min(size[axis], job.size[axis]);
  }
  // A row is padded most when it begins just before a cache line.
  size[0] = aligned_layout({{-1}, {size[0], 1, 1}}, bytes_of(job.precision)).row_pitch() + 32;
  return static_cast<Index>(std::min(volume(size) * static_cast<double>(bytes_of(job.precision)), 0x1p58));
}

std::unique_ptr<ChunkFilter> make_chunk_filter(const FilterJob& job, Machine& machine,
                                               const TileRequest& tile) {
  if (job.method == Method::Fft) return std::make_unique<FftFilter>(job, machine);
  return std::make_unique<ProgramFilter>(job, machine, tile);
}

}  // namespace halocline
