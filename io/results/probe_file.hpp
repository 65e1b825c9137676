#pragma once

#include <optional>
#include <span>

#include "io/results/probe_journal.hpp"
#include "io/results/rewrite_pace.hpp"
#include "support/text.hpp"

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

/// HDF5 cannot append safely. So rows go to a journal, and probes.h5 is made anew from that now and then.
class ProbeFile {
 public:
  /// For a run that starts at `step`, it takes the earlier rows from the files in `directory`. Without a
  /// `dt` the steps differ in length, and each row of the journal ends with its time.
  ProbeFile(const fs::path& directory, int dims, std::vector<ProbeFormat> probes, Index step,
            std::optional<double> dt);

  /// The earlier rows that could not be read, and are NaN.
  [[nodiscard]] Index lost_rows() const { return lost_rows_; }

  /// Rows for each probe.
  void append(const std::vector<ProbeRows>& rows);
  /// Makes the rows so far safe for a run that resumes.
  void flush() const { journal_.flush(); }
  /// Brings probes.h5 up to date, and removes the journal.
  void close();

 private:
  void take_earlier_rows(const fs::path& journal, Index step);
  /// The numbers in a row of the journal.
  [[nodiscard]] Index row_width(std::size_t probe) const {
    return std::ssize(probes_[probe].positions) + (dt_ ? 0 : 1);
  }
  void add_to_journal(std::size_t probe, const ProbeRows& rows);
  void rewrite();

  fs::path path_;
  int dims_;
  std::vector<ProbeFormat> probes_;
  std::optional<double> dt_;
  ProbeJournal journal_;
  Index lost_rows_ = 0;
  bool is_up_to_date_ = false;
  RewritePace pace_;
};

}  // namespace halocline
