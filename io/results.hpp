#pragma once

#include "core/stopwatch.hpp"
#include "io/probe_file.hpp"
#include "io/snapshot.hpp"

namespace halocline {

/// Refuses a directory that holds results, unless they may be replaced and none is one of `inputs`.
/// Throws `InputError`, and changes nothing.
void check_output_directory(const fs::path& directory, bool overwrite, const std::vector<fs::path>& inputs);

/// The files of one run. Every call is collective, and throws `SharedError`.
class Results {
 public:
  /// Removes an earlier run's results, and no other file.
  Results(Communicator communicator, fs::path directory, SnapshotFormat format, const Names& diagnostics,
          const std::vector<ProbeFormat>& probes);

  void add_diagnostics(Moment moment, const std::vector<double>& values);
  void add_snapshot(Moment moment, const Box& block, const OpenArray& open);
  /// For each probe; only the root's count.
  void add_samples(const std::vector<ProbeRows>& rows);

  /// Writes `run.json`, and `final.h5` if the run came to its end.
  void close(const std::string& report, bool finished);

 private:
  void write_index();

  Communicator communicator_;
  fs::path directory_;
  SnapshotFormat format_;
  Names probes_;
  std::vector<Moment> snapshots_;
  Stopwatch since_index_;
};

}  // namespace halocline
