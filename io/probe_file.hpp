#pragma once

#include <span>

#include "core/files.hpp"
#include "core/text.hpp"

namespace halocline {

// One rank writes the probes' file. These throw `RunError`.

struct ProbeFormat {
  std::string name;
  Index every = 1;
  /// Each in the order x, y, z.
  std::span<const std::array<double, max_axes>> positions;
};

struct ProbeRows {
  std::vector<double> times;
  /// For each time, a value for each point.
  std::vector<double> values;
};

/// With the positions, and no samples yet.
void create_probe_file(const fs::path& path, int dims, const std::vector<ProbeFormat>& probes);

/// The file is open only during the call, so it can be read while a run goes on.
void append_to_probe_file(const fs::path& path, const Names& probes, const std::vector<ProbeRows>& rows);

}  // namespace halocline
