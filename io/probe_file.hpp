#pragma once

#include <span>

#include "core/files.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"

namespace halocline {

// One rank writes the probes' file. Everything here throws `RunError`.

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

/// HDF5 cannot append safely, so rows go to a hidden file, and copies of that replace the one at `path`.
class ProbeFile {
 public:
  /// For a run that starts at `step`, it takes the earlier rows from the file at `path`.
  ProbeFile(fs::path path, int dims, std::vector<ProbeFormat> probes, Index step, double dt);

  /// The earlier rows that could not be read, and are NaN.
  [[nodiscard]] Index lost_rows() const { return lost_rows_; }

  /// Rows for each probe. They are published soon, if that takes little of the time.
  void append(const std::vector<ProbeRows>& rows);
  void publish();

 private:
  void take_earlier_rows(Index step, double dt);

  fs::path path_;
  std::vector<ProbeFormat> probes_;
  Leftover working_;
  Index lost_rows_ = 0;
  bool is_published_ = false;
  double seconds_publishing_ = 0;
  Stopwatch since_published_;
};

}  // namespace halocline
