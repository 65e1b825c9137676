// Filters give the reference's bits on every back end, however the array is cut into pieces.
#include <fmt/format.h>

#include "convolve/filter_stream.hpp"
#include "kernels/cell_code.hpp"
#include "kernels/filters/window_plan.hpp"
#include "kernels/kernel_file.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"

namespace halocline::test {
namespace {

Filter random_filter(Dice& dice, FilterKind kind, const FilterJob& job) {
  const auto dims = static_cast<int>(job.shape.size());
  const bool has_kernel = kind <= FilterKind::Convolve || kind == FilterKind::Deconvolve;
  const bool is_wide = kind != FilterKind::Deconvolve && dice.one_in(6);
  const int longest = std::array{is_wide ? 300 : 30, is_wide ? 15 : 6, is_wide ? 6 : 3, 3}[dims - 1];
  FilterSpec spec{.kind = kind, .cval = 0.75, .threshold = 0.5, .iterations = 2, .is_line = dims == 1};
  const auto mode = static_cast<FilterMode>(dice.between(0, 4));
  Index cells = 1;
  for (int axis = 0; axis < dims; ++axis) {
    if (dice.one_in(7)) continue;
    const int size = dice.between(1, longest);
    spec.axes.push_back({.axis = axis,
                         .mode = dice.one_in(3) ? static_cast<FilterMode>(dice.between(0, 4)) : mode,
                         .size = size,
                         .origin = dice.one_in(3) ? dice.between(-(size / 2), (size - 1) / 2) : 0,
                         .sigma = (is_wide ? 0.1 * longest + 1 : 1.5) * dice.fraction(),
                         .order = spec.axes.empty() ? dice.between(0, 3) : 0});
    cells *= size;
  }
  const bool is_product = dice.one_in(3);
  const bool has_weights = has_kernel || (kind >= FilterKind::Minimum && dice.one_in(3));
  for (Index k = 0; k < cells && has_weights; ++k)
    spec.weights.push_back(is_product || k == 0 ? 0.25 : dice.fraction() * dice.between(0, 7));
  Filter filter = make_filter(spec, dims, job.precision, job.cut_to.has_value());
  filter.ignores_nan = kind == FilterKind::Uniform && !job.cut_to && dice.one_in(2);
  return filter;
}

FilterJob random_job(unsigned seed) {
  constexpr unsigned kinds = static_cast<unsigned>(FilterKind::Deconvolve) + 1;
  Dice dice(seed);
  const int dims = std::array{3, 2, 3, 2, 1, 3, 2, 3, 4}[seed % 9];
  FilterJob job{.precision = dice.one_in(3) ? Precision::F64 : Precision::F32};
  // Long rows, some aligned, have tiles that are clear of the faces.
  const std::array<std::vector<int>, 4> lengths{
      {{3, 37, dims > 2 ? 70 : 1101, dims > 2 ? 140 : 800}, {1, 9, dims > 3 ? 5 : 72}, {1, 5, 11}, {2, 4}}};
  for (int axis = dims - 1; axis >= 0; --axis)
    job.shape.push_back(dice.one_in(2) ? lengths[axis].back() : dice.pick(lengths[axis]));
  const auto kind = static_cast<FilterKind>(seed % kinds);
  if (job.precision == Precision::F64 && kind < FilterKind::Minimum && dice.one_in(2))
    job.cut_to = ElementType{ElementType::Kind::Signed, 1};
  job.filters.push_back(random_filter(dice, kind, job));
  if (!job.cut_to && dice.one_in(4))
    job.filters.push_back(random_filter(dice, static_cast<FilterKind>(dice.between(0, kinds - 2)), job));
  return with_methods(job, false);
}

/// A pattern that is periodic with the array, and has a few values that are not finite.
double input_at(const FilterJob& job, Shape cell) {
  for (std::size_t axis = 0; axis < cell.size(); ++axis)
    cell[axis] -= round_down(cell[axis], job.shape[axis]);
  const Index mixed = (dot(cell, pitches_of(job.shape)) + 1) * 7919 % 100'003;
  if (job.cut_to) return static_cast<double>(mixed % 200 - 100);
  if (mixed == 77 || (job.filters[0].ignores_nan && mixed % 5 == 0)) return not_a_number();
  return mixed == 78 ? -infinity() : static_cast<double>(mixed % 1000 - 100) / 1000;
}

template <class Real>
void filter_piece(const FilterJob& job, RecipeRunner& runner, Device& device, const Slab& wanted,
                  std::vector<double>& result) {
  const Slab stored = runner.cutting().stored_for(wanted);
  std::vector<Real> cells;
  for_each_index(stored, [&](const Shape& cell) { cells.push_back(static_cast<Real>(input_at(job, cell))); });
  REQUIRE(std::ssize(cells) <= cells_in(runner.cutting().most_stored(wanted.count)));
  const Index bytes = std::ssize(std::as_bytes(std::span(cells)));
  const Memory input = upload(device, std::as_bytes(std::span(cells)));
  const Memory output = device.allocate(bytes);
  const Memory spares = device.allocate(bytes * runner.spare_arrays());
  REQUIRE(runner.run(wanted, {{input.get()}, output.get(), spares.get(), bytes}));
  device.copy(cells.data(), output.get(), bytes, Stream::Compute);
  device.finish(Stream::Compute);
  const Shape pitches = pitches_of(stored.count);
  const Shape whole_pitches = pitches_of(job.shape);
  for_each_index(wanted, [&](const Shape& cell) {
    result[dot(cell, whole_pitches)] = cells[dot(cell, pitches) - dot(stored.first, pitches)];
  });
}

Outcome filtered(const FilterJob& job, Machine& machine, const SolverOptions& options, bool in_pieces) {
  const auto kernels = filter_kernels(machine, options);
  RecipeRunner runner(recipe_for(job), *kernels);
  runner.load();
  Shape piece = job.shape;
  for (std::size_t axis = 0; axis < piece.size() && in_pieces; ++axis)
    piece[axis] = round_up(ceil_div(2 * piece[axis], 3), runner.cutting().unit[axis]);
  std::vector<double> result(cells_in(job.shape));
  for_each_piece(Slab::whole(job.shape), piece, 0, [&](const Slab& wanted) {
    with_type(job.precision,
              [&]<class T>(T) { filter_piece<T>(job, runner, *machine.device, wanted, result); });
  });
  return {.fields = {result}};
}

Outcome filtered_by_reference(const FilterJob& job) {
  const SolverOptions options{.backend = BackendKind::Reference};
  Machine machine = open_machine(Communicator::self(), options);
  return filtered(job, machine, options, false);
}

void check_filters(Machine& machine, const std::vector<unsigned>& chosen, const Names& tile_requests) {
  for (const unsigned seed : chosen) {
    const FilterJob job = random_job(seed);
    const Outcome expected = filtered_by_reference(job);
    for (const std::string& tile : tile_requests) {
      INFO("seed " << seed << ", tiles " << tile);
      // NOLINTNEXTLINE(readability-container-size-empty): this way it is printed
      CHECK(first_difference(filtered(job, machine, {.tile = parse_tile_request(tile)}, seed % 4 == 1),
                             expected) == "");
    }
  }
}

void check_stream(Machine& machine) {
  const FilterMode wrap = FilterMode::Wrap;
  const FilterSpec spec{.axes = {{0, wrap, 1, 0, 0.7}, {1, wrap, 1, 0, 0.4}, {2, wrap, 1, 0, 0.7}}};
  const FilterJob job =
      with_methods({{make_filter(spec, 3, Precision::F64)}, {23, 33, 70}, Precision::F64}, true);
  std::vector<double> result(cells_in(job.shape));
  const auto each_cell = [](const Slab& slab, const SlabView& view, const auto& action) {
    for_each_index(slab, [&](const Shape& cell) {
      action(cell, *reinterpret_cast<double*>(view.from({cell}, slab).first));
    });
  };
  const SlabTransfer read = [&](const Slab& slab, const SlabView& view) {
    each_cell(slab, view, [&](const Shape& cell, double& value) { value = input_at(job, cell); });
  };
  const SlabTransfer write = [&](const Slab& slab, const SlabView& view) {
    each_cell(slab, view,
              [&](const Shape& cell, double value) { result[dot(cell, pitches_of(job.shape))] = value; });
  };
  const auto kernels = filter_kernels(machine, {});
  RecipeRunner runner(recipe_for(job), *kernels);
  runner.load();
  const ChunkPlan plan{
      {job.shape, {1, 1, 1}, {2, 1, 0}, 1, 1}, {0, 1}, {{}, size_of(job.shape)}, {41, 20, 9}, 1 << 18};
  REQUIRE(FilterStream(runner, plan, *machine.device).run({read}, write, [](double /*done*/) {}));
  CHECK(first_difference({.fields = {result}}, filtered_by_reference(job)).empty());
}

}  // namespace

TEST_CASE("filters on a CPU give the same bits in any pieces", "[.][threads][cpu-filters]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cpu, .threads = 2});
  check_filters(machine, seeds(70, 2000), {""});
}

TEST_CASE("filters give the same bits on the emulated GPU", "[.][emulated][emulated-filters]") {
  Machine machine = emulated_machine(Communicator::self());
  check_filters(machine, seeds(14, 200), {"chunk=7"});
  check_filters(machine, seeds(3, 30), {"general"});
}

TEST_CASE("rows of each alignment give the same bits on the emulated GPU",
          "[.][emulated][emulated-filters]") {
  Machine machine = emulated_machine(Communicator::self());
  // Both have a tile that is clear of the faces. A gradient also reads a second array.
  Shape shape = GENERATE(Shape{5, 1100}, Shape{3, 70, 140});
  shape.back() += GENERATE(0, 1, 2, 3);
  const FilterMode mode = GENERATE(FilterMode::Reflect, FilterMode::Constant);
  const auto dims = static_cast<int>(shape.size());
  FilterSpec spec{.kind = FilterKind::GradientMagnitude, .cval = 0.75};
  for (int axis = 0; axis < dims; ++axis) spec.axes.push_back({.axis = axis, .mode = mode, .sigma = 0.5});
  const FilterJob job =
      with_methods({{make_filter(spec, dims, Precision::F32)}, shape, Precision::F32}, false);
  CHECK(first_difference(filtered(job, machine, {}, false), filtered_by_reference(job)).empty());
}

TEST_CASE("an array streams through the emulated GPU in many chunks", "[.][emulated][emulated-filters]") {
  Machine machine = emulated_machine(Communicator::self());
  check_stream(machine);
}

TEST_CASE("an array streams through the GPU in many chunks", "[.][gpu-filters]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  check_stream(machine);
}

TEST_CASE("filters give the same bits on the GPU", "[.][gpu-filters]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  check_filters(machine, seeds(28, 500), {"", "chunk=7", "general"});
}

TEST_CASE("NVRTC compiles the kernels of filters without a GPU", "[.][nvrtc][nvrtc-filters]") {
  const Compiler compiler = cuda_compiler(90).value_or(Compiler{});
  CHECK(compiler.compile(cuda_fft_code(Precision::F32)).starts_with("\177ELF"));
  CHECK(compiler.compile(filter::by_cell_code(Precision::F64)).starts_with("\177ELF"));
  for (const FilterKind kind : {FilterKind::Gaussian, FilterKind::Median, FilterKind::Minimum}) {
    FilterSpec spec{.kind = kind};
    for (int axis = 0; axis < 3; ++axis) spec.axes.push_back({.axis = axis, .size = 3, .sigma = 0.5});
    const FilterJob job = with_methods({{make_filter(spec, 3, Precision::F32)}, {9, 9, 9}}, true);
    std::vector<filter::Operation> operations;
    for (const Recipe::Step& step : recipe_for(job).steps) operations.push_back(step.operation);
    const auto plan = filter::plan_window({operations, job.shape}, job.precision, {}, {});
    REQUIRE(plan);
    const std::string code = filter::window_code(plan.value_or(filter::WindowPlan{}));
    CHECK(compiler.compile(kernel_file({"kernels/cuda/device/window.cuh"}, code)).starts_with("\177ELF"));
  }
}

TEST_CASE("a selection network finds each rank") {
  Dice dice(1);
  for (int count = 1; count <= filter::most_exchanged; ++count) {
    for (int trial = 0; trial < 20; ++trial) {
      std::vector<int> values(count);
      for (int& value : values) value = dice.between(0, 2 * count);
      std::vector<int> sorted = values;
      std::ranges::sort(sorted);
      const int rank = dice.between(0, count - 1);
      for (const auto& [low, high] : filter::selection_network(count, rank)) {
        if (values[low] > values[high]) std::swap(values[low], values[high]);
      }
      REQUIRE(values[rank] == sorted[rank]);
    }
  }
}

TEST_CASE("a kernel is separated only if it is a product, zeros included") {
  const auto is_separated = [](std::vector<double> values) {
    const FilterSpec spec{
        FilterKind::Correlate, {{.axis = 0, .size = 2}, {.axis = 1, .size = 3}}, std::move(values)};
    return !make_filter(spec, 2, Precision::F64).chains.empty();
  };
  CHECK(is_separated({1, 0, 3, 0.1, 0, 0.1 * 3}));
  CHECK_FALSE(is_separated({1, 0, 3, 0.1, 1e-30, 0.1 * 3}));
  CHECK_FALSE(is_separated({1, 2, 3, 2, 4, 6.0000001}));
}

}  // namespace halocline::test
