#include "halocline/array_filter.hpp"

#include <fmt/format.h>

#include <utility>

#include "api/caller_array.hpp"
#include "api/filter_devices.hpp"
#include "convolve/recipe_runner.hpp"
#include "core/error.hpp"
#include "device/gpu_sharing.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

Shape as_shape(const std::vector<std::int64_t>& list) { return {list.begin(), list.end()}; }
std::vector<std::int64_t> as_list(const Shape& shape) { return {shape.begin(), shape.end()}; }

FilterJob job_for(const FilterSpec& spec, const FilterSetup& setup) {
  if (std::ranges::any_of(setup.shape, [](Index length) { return length < 0; }))
    throw InputError("an array's lengths cannot be negative");
  const ElementType input = filtered_type(setup.input_type).second;
  const ElementType output = filtered_type(setup.output_type).second;
  const bool is_cut_off = output.kind != ElementType::Kind::Float && spec.kind < FilterKind::Minimum;
  const bool is_narrow = input.precision() == Precision::F32 && output.precision() == Precision::F32;
  FilterJob job{.shape = setup.shape.empty() ? Shape{1} : as_shape(setup.shape),
                .precision = is_narrow && !is_cut_off ? Precision::F32 : Precision::F64,
                .cut_to = is_cut_off ? std::optional(output) : std::nullopt,
                .adds = setup.adds};
  // An empty array is planned for like one that has a cell.
  for (Index& length : job.shape) length = std::max<Index>(length, 1);
  job.filters = {make_filter(spec, static_cast<int>(job.shape.size()), job.precision, is_cut_off)};
  // As in NumPy, a value of f32 is compared in f32, whatever the output's type.
  if (input.precision() == Precision::F32) job.filters[0].threshold = static_cast<float>(spec.threshold);
  return job;
}

/// Which arrays of the workspace stand in for the caller's.
struct WorkspacePlan {
  WorkspacePlan(const FilterJob& job, const CallerArray& input, const CallerArray& output, int spares)
      : packs_input(!input.is_packed(job.precision)),
        packs_output(!output.is_packed(job.precision) || (!packs_input && input.may_overlap(output))),
        pitch(round_up(cells_in(input.shape) * bytes_of(job.precision), 256)),
        bytes(pitch * (spares + (packs_input ? 1 : 0) + (packs_output ? 1 : 0) + (job.adds ? 1 : 0))) {}

  bool packs_input;
  bool packs_output;
  Index pitch;
  Index bytes;
};

/// While it lives, a GPU's work comes after that on the caller's stream, and before any that follows there.
class StreamTurn {
 public:
  StreamTurn(Device& device, void* stream) : gpu_(dynamic_cast<Gpu*>(&device)), stream_(stream) {
    if (gpu_ != nullptr) order_streams(stream_, gpu_->handle_of(Stream::Compute));
  }
  StreamTurn(const StreamTurn&) = delete;
  StreamTurn& operator=(const StreamTurn&) = delete;
  ~StreamTurn() {
    try {
      if (gpu_ != nullptr) order_streams(gpu_->handle_of(Stream::Compute), stream_);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller's next work on that GPU fails too
    }
  }

 private:
  Gpu* gpu_;
  void* stream_;
};

}  // namespace

struct [[gnu::visibility("hidden")]] ArrayFilter::State {
  State(const FilterSpec& spec, const FilterSetup& setup)
      : job(job_for(spec, setup)), place(filter_device(setup.device, setup.threads)) {
    plan(true);
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    try {
      const auto selection = place->select();
      runner.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a GPU that has failed has nothing left to free
    }
  }

  void plan(bool may_take_fft) {
    runner = std::make_unique<RecipeRunner>(recipe_for(with_methods(job, may_take_fft)), *place->kernels);
    is_loaded = false;
  }

  void load() {
    if (!is_loaded) runner->load();
    is_loaded = true;
  }

  [[nodiscard]] Slab checked(const Piece& piece) const {
    const Slab slab{as_shape(piece.first), as_shape(piece.count)};
    bool is_valid = slab.first.size() == job.shape.size() && slab.count.size() == job.shape.size();
    for (std::size_t axis = 0; is_valid && axis < job.shape.size(); ++axis) {
      const Index unit = runner->cutting().unit[axis];
      const Index left = job.shape[axis] - slab.first[axis];
      is_valid = slab.first[axis] >= 0 && slab.first[axis] % unit == 0 && slab.count[axis] > 0 &&
                 (slab.count[axis] == left || (slab.count[axis] < left && slab.count[axis] % unit == 0));
    }
    if (!is_valid) throw InputError("a piece must lie in the array, on multiples of the filter's unit");
    return slab;
  }

  bool run(const CallerArray& input, const CallerArray& output, const Slab& wanted, const FilterCall& call) {
    filter::Kernels& kernels = *place->kernels;
    load();
    const WorkspacePlan needed(job, input, output, runner->spare_arrays());
    const Memory own =
        needed.bytes > call.workspace_bytes ? place->device->allocate(needed.bytes) : no_memory();
    std::byte* unused = own ? own.get() : static_cast<std::byte*>(call.workspace);
    const auto take = [&unused, pitch = needed.pitch] { return std::exchange(unused, unused + pitch); };
    const auto packed = [&](const CallerArray& array) {
      std::byte* copy = take();
      kernels.convert(array.shape, array.cells, job.precision, copy, true);
      return copy;
    };
    PieceArrays arrays{.pitch = needed.pitch};
    arrays.inputs[0] = needed.packs_input ? packed(input) : input.cells.first;
    if (job.adds) arrays.inputs[1] = packed(output);
    arrays.output = needed.packs_output ? take() : output.cells.first;
    arrays.spares = unused;
    const std::function<void()> between = call.between ? call.between : [] {};
    while (!runner->run(wanted, arrays, between)) {
      // A direct sum takes the place of each FFT, so the workspace still serves.
      plan(false);
      if (call.piece) return false;
      load();
    }
    if (needed.packs_output) kernels.convert(output.shape, output.cells, job.precision, arrays.output, false);
    return true;
  }

  FilterJob job;
  std::shared_ptr<FilterDevice> place;
  std::unique_ptr<RecipeRunner> runner;
  bool is_loaded = false;
};

ArrayFilter::ArrayFilter(const FilterSpec& spec, const FilterSetup& setup)
    : state_(std::make_unique<State>(spec, setup)) {}
ArrayFilter::ArrayFilter(ArrayFilter&& other) noexcept = default;
ArrayFilter& ArrayFilter::operator=(ArrayFilter&& other) noexcept = default;
ArrayFilter::~ArrayFilter() = default;

bool ArrayFilter::run(const ArrayIn& input, const ArrayOut& output, const FilterCall& call) {
  const CallerArray from(input);
  const CallerArray to(output);
  if (from.shape == to.shape && cells_in(from.shape) == 0) return true;
  const Slab wanted = call.piece ? state_->checked(*call.piece) : Slab::whole(state_->job.shape);
  const Shape stored = state_->runner->cutting().stored_for(wanted).count;
  if (from.shape != stored || to.shape != stored) {
    throw InputError(fmt::format("the filter needs arrays of shape {}, but was given {} and {}",
                                 format_shape(stored), format_shape(from.shape), format_shape(to.shape)));
  }
  const std::scoped_lock lock(state_->place->mutex);
  const auto selection = state_->place->select();
  const StreamTurn turn(*state_->place->device, call.stream);
  return state_->run(from, to, wanted, call);
}

std::int64_t ArrayFilter::workspace_bytes(const ArrayIn& input, const ArrayOut& output) const {
  return WorkspacePlan(state_->job, CallerArray(input), CallerArray(output), state_->runner->spare_arrays())
      .bytes;
}

std::vector<std::int64_t> ArrayFilter::unit() const { return as_list(state_->runner->cutting().unit); }

Piece ArrayFilter::needs(const Piece& piece) const {
  const Slab stored = state_->runner->cutting().stored_for(state_->checked(piece));
  return {as_list(stored.first), as_list(stored.count)};
}

std::vector<std::int64_t> ArrayFilter::most_needed(const std::vector<std::int64_t>& count) const {
  if (count.size() != state_->job.shape.size()) throw InputError("a piece needs a length for each axis");
  return as_list(state_->runner->cutting().most_stored(as_shape(count)));
}

double ArrayFilter::most_bytes(double cells) const {
  const int arrays = state_->runner->spare_arrays() + (state_->job.adds ? 3 : 2);
  return state_->runner->own_bytes() + arrays * cells * static_cast<double>(bytes_of(state_->job.precision));
}

}  // namespace halocline
