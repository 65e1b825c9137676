// Halocline conducts heat through a plate, while this program plays a thermostat: it reads the temperature,
// and sets a heater. The plate loses heat at the rate `loss * T`, so holding its mean at 40 takes 40 * loss.
#include <cmath>
#include <cstdio>
#include <halocline/halocline.hpp>

namespace {

constexpr auto plate = R"toml(
[grid]
x = { cells = 48, range = [0, 1.5] }
y = { cells = 32, range = [0, 1] }
boundary = { neumann = 0 }

[parameters]
loss = 0.5

[fields]
T = { initial = 0 }
heater = { initial = 0 }

[model]
equations = "d/dt T = 0.02 * laplace(T) + heater - loss * T"

[time]
dt = 0.01
steps = 10

[diagnostics]
temperature = "mean(T)"
power = "mean(heater)"
)toml";

/// This rank's part of a round heater.
std::vector<double> heater(const halocline::Solver& solver, double strength) {
  const auto [first, size] = solver.block();
  std::vector<double> values;
  for (auto iy = first[1]; iy < first[1] + size[1]; ++iy) {
    for (auto ix = first[0]; ix < first[0] + size[0]; ++ix) {
      const double distance =
          std::hypot(solver.coordinate("heater", 0, ix) - 0.5, solver.coordinate("heater", 1, iy) - 0.5);
      values.push_back(distance < 0.25 ? strength : 0);
    }
  }
  return values;
}

void regulate(bool speaks) {
  auto solver = halocline::Solver::from_text(MPI_COMM_WORLD, plate);
  double past_error = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const double error = 40 - solver.diagnostics().at("temperature");
    past_error += error;
    solver.write("heater", heater(solver, 15 * error + past_error));
    solver.advance(10);
  }
  solver.write_snapshot("plate.h5");
  const auto found = solver.diagnostics();
  if (speaks)
    std::printf("at t = %g, %.3f degrees take a power of %.3f\n", solver.time(), found.at("temperature"),
                found.at("power"));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    regulate(rank == 0);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
