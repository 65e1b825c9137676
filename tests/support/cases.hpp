#pragma once

#include "solver/simulation.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {

/// Every input array has the shape (3, 4), and a table's "file" is its text.
Case load(const std::string& text, const Names& overrides = {}, bool optimises = true);

/// The message with which `load` refuses a case, or else "accepted".
std::string refusal(const std::string& text, const Names& overrides = {});

/// A case with a random grid, boundary rules and program, whose values stay finite.
std::string random_case(unsigned seed);

/// A case whose locals are dear and read at several offsets, often with sources and probes.
struct RandomScheme {
  std::string text;
  int dims = 1;
  /// No rule on the last axis needs the image, so a kernel that streams along it may take several stages.
  bool fuses_when_streamed = false;
  /// Two of its steps fit in a small tile.
  bool is_light = false;
};

RandomScheme random_scheme(unsigned seed);

/// Where a run ends.
struct Outcome {
  /// Each whole output, in C order.
  std::vector<std::vector<double>> fields;
  /// Those at the start and at the end.
  std::vector<double> diagnostics;
  /// Each probe's rows.
  std::vector<std::vector<double>> probes;
  /// The most steps that ran in one round, and the tile of each of its passes on a GPU.
  int depth = 0;
  Names tiles;
};

/// Collective; every rank gets the whole outcome, but only the root the probes.
Outcome run(const Case& problem, Machine& machine, const SolverOptions& options = {});
/// The same from step 0, with a stop after each of the first `stretches`.
Outcome run(Simulation& simulation, const Case& problem, const Communicator& communicator,
            const std::vector<Index>& stretches);

/// On this rank alone, one step at a time.
Outcome run_reference(const Case& problem);

/// The first place where the bits differ; empty if there is none.
std::string first_difference(const Outcome& a, const Outcome& b);

}  // namespace halocline::test
