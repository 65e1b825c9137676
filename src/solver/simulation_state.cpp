// How a simulation's fields and scalars are read and written, by callers and for checkpoints.
#include <fmt/format.h>

#include "core/checksum.hpp"
#include "io/results/checkpoint.hpp"
#include "solver/simulation.hpp"

namespace halocline {
namespace {

/// By their names in a checkpoint.
std::map<std::string, ScalarId> solver_outcomes(const Program& program) {
  std::map<std::string, ScalarId> all;
  for (const Field& field : program.fields) {
    if (!field.solver) continue;
    all["iterations." + field.name] = field.solver->outcome;
    all["residual." + field.name] = ScalarId(field.solver->outcome.number + 1);
    all["aggregates." + field.name] = field.solver->needs_aggregates;
  }
  return all;
}

}  // namespace

void Simulation::need_fields() const {
  if (failure_) throw StepFailure(*failure_);
}

void Simulation::read(VersionId version, const Box& box, std::byte* cells) {
  need_fields();
  arrays_.box_out(version, box, cells);
}

VersionId Simulation::show(std::size_t quantity) {
  need_fields();
  arrays_.observe(plan_.quantities[quantity], step_);
  return problem_.program.quantities[quantity].version;
}

std::vector<StateArray> Simulation::state() const {
  std::vector<StateArray> arrays;
  for (const Field& field : problem_.program.named_fields()) {
    for (const VersionId version : {field.current, field.previous}) {
      if (plan_.setup.exit.contains(version))
        arrays.push_back({state_dataset(field.name, version == field.previous), version});
    }
  }
  return arrays;
}

SharedArray Simulation::share(VersionId version) {
  need_fields();
  machine_.device->finish(Stream::Compute);
  return arrays_.share(version);
}

void Simulation::note_write(VersionId version) {
  need_fields();
  arrays_.forget_halo(version);
  arrays_.forget_operators(false);
}

void Simulation::keep_in_place(const std::vector<VersionId>& versions, const std::function<void()>& steps) {
  std::map<VersionId, BufferId> homes;
  for (const VersionId version : versions) homes[version] = arrays_.buffer_of(version);
  const auto move_back = [&] {
    for (const auto& [version, buffer] : homes) arrays_.move_to(version, buffer);
  };
  try {
    steps();
  } catch (const SharedError&) {
    if (!failure_) move_back();
    throw;
  }
  move_back();
}

Bits Simulation::write(VersionId version, const std::function<void(const Box&, std::byte*)>& fill) {
  const Program& program = problem_.program;
  note_write(version);
  Bits sum = 0;
  machine_.communicator.agree([&] {
    for (const Box& piece : io_pieces(subdomain(), program.precision)) {
      arrays_.box_in(version, piece, [&](std::byte* cells) {
        fill(piece, cells);
        sum += checksum(cells, piece, program.grid.domain.size, program.precision);
      });
    }
  });
  return machine_.communicator.sum(sum);
}

Stretches Simulation::stretches() const {
  return {plan_.partition, machine_.communicator.rank(), bytes_of(problem_.program.precision),
          io_piece_bytes};
}

Bits Simulation::load(VersionId version, const std::function<void(const Box&, std::byte*)>& fill) {
  const Program& program = problem_.program;
  const Communicator& communicator = machine_.communicator;
  const Stretches parts = stretches();
  if (!parts.interleave()) return write(version, fill);
  arrays_.forget_halo(version);
  Bits sum = 0;
  std::vector<std::byte> cells;
  std::vector<std::byte> room;
  for (std::size_t turn = 0; turn < parts.turns(); ++turn) {
    const Box stretch = parts.stretch(turn);
    cells.resize(stretch.cells() * bytes_of(program.precision));
    communicator.agree([&] {
      if (!stretch.empty()) fill(stretch, cells.data());
    });
    sum += checksum(cells.data(), stretch, program.grid.domain.size, program.precision);
    const std::byte* own = parts.to_piece(communicator, turn, cells.data(), room);
    if (const Box piece = parts.piece(turn); !piece.empty()) {
      arrays_.box_in(version, piece, [&](std::byte* to) {
        std::copy_n(own, piece.cells() * bytes_of(program.precision), to);
      });
    }
  }
  return communicator.sum(sum);
}

Bits Simulation::state_checksum() {
  const Program& program = problem_.program;
  std::vector<std::byte> cells(std::min(io_piece_bytes, subdomain().cells() * bytes_of(program.precision)));
  std::string each;
  for (const auto& [dataset, version] : state()) {
    Bits sum = 0;
    for (const Box& piece : io_pieces(subdomain(), program.precision)) {
      read(version, piece, cells.data());
      sum += checksum(cells.data(), piece, program.grid.domain.size, program.precision);
    }
    each += fmt::format("{} {}\n", dataset, machine_.communicator.sum(sum));
  }
  return checksum(each);
}

std::map<std::string, double> Simulation::state_scalars() {
  std::map<std::string, double> named;
  if (const Spell& spell = clock().spell(); problem_.program.adaptive) {
    named = {{"clock.step", static_cast<double>(spell.step)},
             {"clock.time", spell.time},
             {"clock.dt", spell.dt},
             {"clock.wanted", spell.wanted}};
  }
  for (const auto& [name, scalar] : solver_outcomes(problem_.program))
    named[name] = arrays_.runner().scalars()[scalar.number];
  return named;
}

void Simulation::jump_to(Index step, const std::map<std::string, double>& scalars) {
  restore_scalars(step, scalars);
  sample_again();
}

void Simulation::restore_scalars(Index step, const std::map<std::string, double>& scalars) {
  step_ = last_finite_ = step;
  if (problem_.program.adaptive) {
    sizer_.restore({static_cast<Index>(scalars.at("clock.step")), scalars.at("clock.time"),
                    scalars.at("clock.dt"), scalars.at("clock.wanted")},
                   step);
  }
  for (const auto& [name, scalar] : solver_outcomes(problem_.program))
    arrays_.runner().set_scalars(scalar, std::array{scalars.at(name)});
}

void Simulation::sample_again() {
  for (const Probe& probe : problem_.program.probes) arrays_.samples().restart(probe.list, step_);
  sample();
}

}  // namespace halocline
