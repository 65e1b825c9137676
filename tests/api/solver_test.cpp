#include <numeric>

#include "halocline/halocline.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/refusal.hpp"

namespace halocline::test {
namespace {

constexpr auto drifting = R"toml(
[grid]
x = { cells = 7, range = [0, 14] }
y = 5
z = 3
boundary = "periodic"
[fields]
u = { initial = 1, stagger = ["x"] }
k = { initial = 1, stagger = ["x"] }
idle = { initial = 2 }
[derived]
twice = "2 * u"
[model]
update = "u = k[y+1] * u[x-1, y+1, z-1] + u[t-1]"
[time]
dt = 0.5
steps = 2
[diagnostics]
total = "sum(u)"
[output]
fields = ["u", "twice"]
)toml";

template <class Value>
std::vector<double> cells_of_block(const Block& block, const Value& value) {
  const Offset first{block.first[0], block.first[1], block.first[2]};
  std::vector<double> cells;
  for_each_cell({first, first + Offset{block.size[0], block.size[1], block.size[2]}},
                [&](Offset at) { cells.push_back(static_cast<double>(value(at))); });
  return cells;
}

Index numbered(Offset at) { return (at[0] + 7) % 7 + 10 * (at[1] % 5) + 100 * ((at[2] + 3) % 3); }

void check_stepping(MPI_Comm communicator, const Options& options) {
  Solver solver = Solver::from_text(communicator, drifting, options);
  const auto cells = [&](const auto& value) { return cells_of_block(solver.block(), value); };
  CHECK(solver.grid().size == std::array<std::int64_t, 3>{7, 5, 3});
  CHECK(solver.coordinate("u", 0, 2) == 6);
  // The coefficient's halo has been sent by the time that it is replaced.
  solver.advance(5);
  CHECK(solver.read("u") == cells([](Offset) { return 13; }));
  solver.write("u", cells(numbered));
  solver.write("k", cells([](Offset at) { return at[1]; }));
  solver.write("u[t-1]", cells([](Offset) { return 0.5; }));
  CHECK(solver.diagnostics().at("total") == 105 * (3 + 20 + 100));
  solver.advance(1);
  const auto expected = [](Offset at) {
    return static_cast<double>((at[1] + 1) % 5 * numbered(at + Offset{-1, 1, -1})) + 0.5;
  };
  CHECK(solver.read("twice") == cells([&](Offset at) { return 2 * expected(at); }));
  CHECK(solver.read("u") == cells(expected));
  CHECK(solver.read("u[t-1]") == cells(numbered));
  CHECK((solver.step() == 6 && solver.time() == 3));
}

}  // namespace

TEST_CASE("the library steps what a caller writes, on the caller's own groups of ranks", "[.][ranks]") {
  const int rank = Communicator::world().rank();
  MPI_Comm group = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 3 == 0 ? 1 : 0, -rank, &group);
  check_stepping(group, {.backend = BackendKind::Reference});
  check_stepping(group, {.overrides = {"precision=f32"}, .backend = BackendKind::Cpu});
  MPI_Comm_free(&group);
  const int ranks = Communicator::world().size();
  check_stepping(MPI_COMM_WORLD, {.backend = BackendKind::Reference, .split = {1, 1, ranks}});
}

TEST_CASE("a caller may write any values to a coefficient, whatever its formula was") {
  for (const std::string initial : {"x > 2", "y", "max(z, 1) * x", "random()"}) {
    Solver solver = Solver::from_text(MPI_COMM_SELF, drifting,
                                      {.overrides = {"fields.k.initial='" + initial + "'", "time.steps=9",
                                                     "model.update='u = u * k + exp(k - 1.5 * k)'"},
                                       .backend = BackendKind::Reference});
    solver.advance(1);
    const auto cells = [&](const auto& value) { return cells_of_block(solver.block(), value); };
    const auto k = [](Offset at) { return static_cast<double>(numbered(at)) / -64; };
    solver.write("u", cells([](Offset) { return 2; }));
    solver.write("k", cells(k));
    solver.advance(1);
    CHECK_THAT(solver.read("u"),
               Catch::Approx(cells([&](Offset at) { return 2 * k(at) + std::exp(-k(at) / 2); })));
  }
}

TEST_CASE("the library takes arrays for files, and reads and writes any type with any strides") {
  std::vector<std::int16_t> numbers(105);
  std::iota(numbers.begin(), numbers.end(), 0);
  const std::vector<std::int64_t> shape{3, 5, 7};
  Solver solver = Solver::from_text(MPI_COMM_SELF, drifting,
                                    {.overrides = {"fields.u.initial={ file = 'start' }"},
                                     .backend = BackendKind::Reference,
                                     .arrays = {{"start", {numbers.data(), "i16", shape}}}});
  CHECK(solver.read("u") == std::vector<double>(numbers.begin(), numbers.end()));
  solver.write_array("k", {&numbers.back(), "i16", shape, {-70, -14, -2}});
  std::vector<float> in_fortran_order(105);
  solver.read_array("k", {in_fortran_order.data(), "f32", solver.shape("k"), {4, 12, 60}});
  CHECK(in_fortran_order[2 + 3 * 1 + 15 * 4] == 104 - (2 * 35 + 1 * 7 + 4));
  CHECK_THROWS_AS(solver.read_array("k", {in_fortran_order.data(), "f32be", shape}), Error);
  CHECK_THROWS_AS(solver.write_array("k", {numbers.data(), "i16", shape, {2}}), SharedError);
  CHECK_THROWS_AS(solver.take_probes(), SharedError);
}

TEST_CASE("the library steps what a caller writes on a GPU", "[.][gpu-ranks]") {
  check_stepping(MPI_COMM_WORLD, {.backend = BackendKind::Cuda, .transport = TransportKind::Mpi});
}

TEST_CASE("the library refuses bad input on all ranks, and can go on", "[.][ranks]") {
  const Options options{.backend = BackendKind::Reference};
  const auto refuses = [](const std::string& cause, const std::function<void()>& action) {
    const std::string message = refusal_of<SharedError>(action);
    INFO(message);
    CHECK(message.find(cause) != std::string::npos);
  };
  refuses("absent.toml", [&] { Solver::from_file(MPI_COMM_WORLD, "absent.toml", options); });
  refuses("did you mean 'grid'", [&] { Solver::from_text(MPI_COMM_WORLD, "[gird]", options); });
  refuses("negative", [&] { Solver::from_text(MPI_COMM_WORLD, drifting, {.depth = -1}); });
  CHECK_THROWS_AS(Solver::from_text(MPI_COMM_NULL, drifting), Error);

  Solver solver = Solver::from_text(MPI_COMM_WORLD, drifting, options);
  const std::vector<double> ones = solver.read("u");
  const bool is_last = Communicator::world().rank() + 1 == Communicator::world().size();
  refuses("did you mean 'twice'", [&] { solver.read("twise"); });
  refuses("never read it", [&] { solver.read("k[t-1]"); });
  refuses("derived", [&] { solver.write("twice", ones); });
  refuses("but its block has",
          [&] { solver.write("u", std::vector<double>(ones.size() + (is_last ? 1 : 0))); });
  refuses("cannot advance", [&] { solver.advance(-1); });
  refuses("absent/u.h5", [&] { solver.write_snapshot("absent/u.h5"); });
  CHECK(solver.read("u") == ones);
  refuses("'u' became non-finite", [&] { solver.advance(2000); });
}

}  // namespace halocline::test
