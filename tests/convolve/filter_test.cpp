// Filters give the reference evaluator's bits on every back end, however the grid is cut into chunks.
#include <fmt/format.h>

#include "convolve/filter_stream.hpp"
#include "kernels/fft/overlap_save.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/emulated_gpu.hpp"

namespace halocline::test {
namespace {

Weights random_kernel(Dice& dice, int dims, int longest) {
  Offset size{1, 1, 1};
  Offset origin;
  for (int axis = 0; axis < dims; ++axis) {
    const int length = dice.between(1, longest);
    size[axis] = length;
    origin[axis] = dice.one_in(3) ? dice.between(-(length / 2), (length - 1) / 2) : 0;
  }
  std::vector<double> values(Box{{}, size}.cells());
  for (double& value : values) value = dice.one_in(8) ? 0 : dice.fraction() - 0.3;
  return convolution(size, values, origin);
}

FilterJob random_job(unsigned seed) {
  Dice dice(seed);
  FilterJob job{.dims = std::array{3, 2, 3, 2, 1}[seed % 5],
                .precision = dice.one_in(3) ? Precision::F64 : Precision::F32};
  const std::array<std::vector<int>, max_axes> lengths{
      {{2, 37, job.dims == 3 ? 70 : 1100}, {1, 9, 41}, {1, 5, 19}}};
  for (int axis = 0; axis < job.dims; ++axis)
    job.size[axis] = dice.one_in(2) ? lengths[axis].back() : dice.pick(lengths[axis]);
  job.mode = dice.pick<RuleKind>(
      {RuleKind::Periodic, RuleKind::Reflect, RuleKind::Mirror, RuleKind::Nearest, RuleKind::Constant});
  job.cval = 0.75;
  const Sigmas sigmas{2.5 * dice.fraction(), 2.5 * dice.fraction(), 2.5 * dice.fraction()};
  switch (seed % 6) {
    case 0: job.filter = gaussian_filter(job.dims, sigmas, 4); break;
    case 1:
      job.filter =
          kernel_filter(random_kernel(dice, job.dims, std::array{200, 17, 7}[job.dims - 1]), job.precision);
      break;
    case 2:
      job.filter = dice.one_in(2) ? sobel_filter(job.dims, 0) : laplacian_of_gaussian(job.dims, sigmas, 2);
      break;
    case 3: job.filter = kernel_filter(random_kernel(dice, job.dims, 4), job.precision); break;
    case 4: job.filter = kernel_filter(gaussian_filter(job.dims, sigmas, 3).whole(), job.precision); break;
    default:
      // Too long for registers, so it runs from a table.
      job.filter = kernel_filter(along_axis(job.dims - 1, gaussian(30 + sigmas[0], 4)), job.precision);
  }
  job.ignores_nan = seed % 12 == 6;
  job.method = choose_method(job, false);
  return job;
}

/// A pattern that is periodic with the grid, and has a few NaNs.
double input_at(const FilterJob& job, Offset cell) {
  for (int axis = 0; axis < max_axes; ++axis) cell[axis] -= round_down(cell[axis], job.size[axis]);
  const Index mixed = (Layout{{{}, job.size}}.position(cell) + 1) * 7919 % 10007;
  return mixed == 77 || (job.ignores_nan && mixed % 5 == 0) ? not_a_number()
                                                            : static_cast<double>(mixed) / 10007;
}

Outcome filtered(const FilterJob& job, Machine& machine, Offset chunk, const TileRequest& tile = {}) {
  const auto filter = make_chunk_filter(job, machine, tile);
  filter->plan(chunk);
  filter->load();
  const Layout whole{{{}, job.size}};
  std::vector<double> result(whole.stored.cells());
  for (const Box& part : tiles(whole.stored, chunk)) {
    const Layout layout = aligned_layout(filter->input_box(part), bytes_of(job.precision));
    REQUIRE(layout.bytes() <= array_bytes(job, chunk));
    with_type(job.precision, [&]<class T>(T) {
      std::vector<T> cells(layout.stored.cells(), static_cast<T>(not_a_number()));
      for_each_cell(filter->input_box(part),
                    [&](Offset cell) { cells[layout.position(cell)] = static_cast<T>(input_at(job, cell)); });
      const Memory input = upload(*machine.device, std::as_bytes(std::span(cells)));
      const Memory output = machine.device->allocate(layout.bytes());
      filter->run(part, {input.get(), layout}, output.get());
      machine.device->copy(cells.data(), output.get(), layout.bytes(), Stream::Compute);
      machine.device->finish(Stream::Compute);
      for_each_cell(part, [&](Offset cell) { result[whole.position(cell)] = cells[layout.position(cell)]; });
    });
  }
  return {.fields = {result}};
}

void check_filters(Machine& machine, const std::vector<unsigned>& chosen, const Names& tile_requests) {
  Machine reference = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  for (const unsigned seed : chosen) {
    const FilterJob job = random_job(seed);
    const Outcome expected = filtered(job, reference, job.size);
    const Offset part{ceil_div(2 * job.size[0], 3), ceil_div(job.size[1], 2), ceil_div(job.size[2], 3)};
    for (const std::string& tile : tile_requests) {
      INFO("seed " << seed << ", tiles " << tile);
      // NOLINTNEXTLINE(readability-container-size-empty): this way it is printed
      CHECK(first_difference(filtered(job, machine, seed % 4 < 2 ? part : job.size, parse_tile_request(tile)),
                             expected) == "");
    }
  }
}

void check_stream(Machine& machine) {
  const FilterJob job{.filter = gaussian_filter(3, {1, 0.5, 1}, 3),
                      .dims = 3,
                      .size = {70, 33, 23},
                      .precision = Precision::F64,
                      .mode = RuleKind::Periodic,
                      .method = Method::Separable};
  const Box whole{{}, job.size};
  const TemporaryDirectory directory;
  const ArrayName input{directory.path() / "in.raw", "", RawFormat{job.grid().shape()}};
  const ArrayName output{directory.path() / "out.h5", "/data"};
  std::vector<double> values;
  for_each_cell(whole, [&](Offset cell) { values.push_back(input_at(job, cell)); });
  write_file(input.file, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});

  const auto filter = make_chunk_filter(job, machine, {});
  const Offset chunk{41, 20, 9};
  filter->plan(chunk);
  filter->load();
  VolumeWriter writer(machine.communicator, Destination::of(output), {job.grid().shape()});
  const auto file = open_array_file(input);
  const Section section = find_section(*file, input);
  const VolumeGroups groups(section.array.shape, section.array.packed, section.places, 1, 1);
  FilterStream stream(job, {groups, {0, 1}, whole, chunk, array_bytes(job, chunk)}, *filter, *machine.device);
  REQUIRE(stream.run(section, writer, [](double /*done*/) {}));
  writer.publish();

  const auto written = open_array_file(output);
  Machine reference = open_machine(Communicator::self(), {.backend = BackendKind::Reference});
  CHECK(first_difference({.fields = {find_section(*written, output).read_all()}},
                         filtered(job, reference, job.size))
            .empty());
}

}  // namespace

TEST_CASE("filters in CPU code give the same bits in any chunks", "[.][threads]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cpu, .threads = 2});
  check_filters(machine, seeds(18, 200), {""});
}

TEST_CASE("filters give the same bits on the emulated GPU", "[.][emulated]") {
  Machine machine = emulated_machine(Communicator::self());
  check_filters(machine, seeds(6, 90), {"general,cells=2,chunk=7"});
  check_filters(machine, seeds(2, 30), {"", "general,cells=8"});
}

TEST_CASE("a file streams through the emulated GPU in many chunks", "[.][emulated]") {
  Machine machine = emulated_machine(Communicator::self());
  check_stream(machine);
}

TEST_CASE("a file streams through the GPU in many chunks", "[.][gpu-filters]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  check_stream(machine);
}

TEST_CASE("filters give the same bits on the GPU", "[.][gpu-filters]") {
  Machine machine = open_machine(Communicator::self(), {.backend = BackendKind::Cuda});
  check_filters(machine, seeds(12, 120), {"", "general,cells=2,chunk=7", "general,cells=8"});
}

TEST_CASE("NVRTC compiles the kernels of filters without a GPU", "[.][nvrtc]") {
  const Compiler compiler = cuda_compiler(90).value_or(Compiler{});
  CHECK(compiler.compile(cuda_fft_code(Precision::F32)).starts_with("\177ELF"));
  for (const unsigned seed : seeds(6, 30)) {
    const FilterJob job = random_job(seed);
    const Program program = filter_program(job);
    const Round round = single_round(program, program.step);
    const std::array rounds{&round};
    CHECK(
        compiler.compile(make_cuda_backend(program, {.subdomain = job.size}, nullptr, nullptr)->code(rounds))
            .starts_with("\177ELF"));
  }
}

TEST_CASE("a kernel is separated only if it is a product, zeros included") {
  const auto is_separated = [](std::vector<double> values) {
    return !kernel_filter(correlation({3, 2, 1}, std::move(values)), Precision::F64).chains.empty();
  };
  CHECK(is_separated({1, 0, 3, 0.1, 0, 0.1 * 3}));
  CHECK_FALSE(is_separated({1, 0, 3, 0.1, 1e-30, 0.1 * 3}));
  CHECK_FALSE(is_separated({1, 2, 3, 2, 4, 6.0000001}));
}

}  // namespace halocline::test
