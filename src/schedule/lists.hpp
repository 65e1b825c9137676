#pragma once

#include "ir/program.hpp"

namespace halocline {

// What the cell lists of sources and probes take on a device, and which of them a stepping kernel can hold.

/// The rows of samples that wait on the device for a list: a power of 2, and the same on all ranks, so that
/// they fill up together. A source has one row.
Index sample_rows(const Program& program, const CellList& list);

/// No rank needs more for the cells, their weights and their samples.
double listed_bytes(const Program& program);

/// Finds a cell's place in a list with two reads. `entries` begins with one for each row of `box`, in C
/// order: -1, or the entry at which the places of that row's cells begin. A cell that is not listed has -1
/// there.
struct CellMap {
  Box box;
  std::vector<int> entries;
};

CellMap map_of(const std::vector<Offset>& cells);

/// Whether the sources are few enough, and their maps small enough, for a stepping kernel.
bool sources_fit_a_kernel(const Program& program);

/// The probes that such a kernel can sample too.
std::vector<const Probe*> probes_for_a_kernel(const Program& program);

}  // namespace halocline
