#pragma once

#include "convolve/recipe.hpp"
#include "solver/simulation.hpp"

namespace halocline {

struct BenchmarkResult {
  int depth = 1;
  /// Of each repeat.
  Index steps = 0;
  /// The median of the repeats.
  double gcells_per_second = 0;
  /// The rate if a step did nothing but move each array that it reads or writes once, as fast as a copy.
  double roofline = 0;
  /// What all ranks allocated, in fields of the grid's size.
  double copies = 0;
  /// Of the last solve for each field.
  std::map<std::string, Index> iterations;
};

/// Zeros would take less power, and so run faster, than real data.
void fill_with_noise(Device& device, std::byte* cells, Index count, Precision precision);

/// Collective: bytes read and written in a second by plain copies, summed over the ranks.
double copy_bandwidth(Machine& machine);

/// Collective: times the case's steps, or as many as take about `most_seconds`. Writes nothing.
BenchmarkResult run_benchmark(const Case& problem, Machine& machine, const SolverOptions& options,
                              double bandwidth, double most_seconds);

/// Collective: times a filter whose method is settled, on random values that stay on the device.
BenchmarkResult run_benchmark(const FilterJob& job, Machine& machine, const SolverOptions& options,
                              double bandwidth, double most_seconds);

}  // namespace halocline
