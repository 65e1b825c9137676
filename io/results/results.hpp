#pragma once

#include "decomposition/stretches.hpp"
#include "io/results/checkpoint.hpp"
#include "io/results/directory_claim.hpp"
#include "io/results/output_queue.hpp"
#include "io/results/probe_file.hpp"
#include "io/results/view_file.hpp"
#include "io/results/write_rate.hpp"

namespace halocline {

struct ResultsFormat {
  Stretches stretches;
  SnapshotFormat snapshots;
  StateFormat state;
  Names diagnostics;
  std::vector<ProbeFormat> probes;
  std::vector<ViewFormat> views;
  /// Nothing if the step adapts.
  std::optional<double> dt;
  /// As in `CheckpointHeader`.
  std::map<std::string, Bits> inputs;
};

/// Among a checkpoint's scalars: how many samples a view has taken.
inline std::string samples_scalar(const std::string& view) { return "samples." + view; }

/// The files of one run. Every call is collective. Most only queue their work, and a failure is thrown, as a
/// `SharedError`, by `drain` or `close`.
class Results {
 public:
  /// Starts at step 0 unless `resumed`. `replaces` removes an earlier run's results, and no other file. The
  /// claim must outlive it.
  Results(const Communicator& communicator, const DirectoryClaim& claim, ResultsFormat format,
          const std::optional<CheckpointHeader>& resumed, bool replaces);

  /// On the root: the earlier results that should be there, and are not.
  [[nodiscard]] const Names& warnings() const { return warnings_; }

  void add_diagnostics(Moment moment, std::vector<double> values);
  /// Rows for each probe. Only the root's are used.
  void add_samples(std::vector<ProbeRows> rows);

  /// One array of a view's sample: the packed cells in this rank's subdomain.
  void add_to_view(std::size_t view, Moment moment, std::size_t array, std::vector<double> own);

  /// Each is followed by `add_cells` for each turn of each of its arrays, and then by `end_file`.
  void begin_snapshot(Moment moment);
  void begin_checkpoint(Moment moment, const std::map<std::string, double>& scalars);
  /// This rank's packed piece, which is let go once it is written.
  void add_cells(std::size_t array, std::size_t turn, std::shared_ptr<std::byte> cells);
  /// After those, each sum of a checkpoint, which has the cells of this array of a view.
  void add_sum(std::size_t dataset, std::size_t view, std::size_t array, std::vector<double> own);
  void end_file();

  /// Not collective, and true on some ranks before others.
  [[nodiscard]] bool has_failed() const { return queue_.has_failed(); }
  void drain() { queue_.drain(); }
  [[nodiscard]] double seconds_writing() const { return queue_.seconds(); }
  /// The arrays of the whole grid in files that are published.
  [[nodiscard]] Index arrays_written() const { return arrays_written_; }
  [[nodiscard]] const ResultsFormat& format() const { return format_; }
  [[nodiscard]] const WriteRate& rate() const { return rate_; }

  /// Brings every file up to date, and waits for that.
  void flush();
  /// After `flush`: writes `run.json`, and `final.h5` if the run came to its end.
  void close(const std::string& report, bool finished);

 private:
  void open_views(const std::optional<CheckpointHeader>& resumed);
  /// Queues the opening of a file whose arrays take so many bytes, and what the root does once it is
  /// published.
  void begin_file(double bytes, std::function<std::unique_ptr<GridWriter>()> open,
                  std::function<void()> once_published);
  void write_index();
  /// Removes every checkpoint but this one and the last sound one before it.
  void keep_only(Index checkpoint);

  const DirectoryClaim& claim_;
  fs::path directory_;
  ResultsFormat format_;
  Names warnings_;
  Index diagnostics_rows_ = 0;

  // Only the queue's tasks touch these.
  std::optional<ProbeFile> probes_;
  std::deque<ViewFile> views_;
  std::vector<Moment> snapshots_;
  RewritePace index_pace_;
  /// On the root: the steps of the checkpoints in the directory.
  std::vector<Index> checkpoints_;
  /// The newest that is known to be sound.
  std::optional<Index> last_checkpoint_;
  std::unique_ptr<GridWriter> file_;
  std::function<void()> once_published_;
  std::vector<std::byte> stretch_;
  Stopwatch since_opening_;
  double file_bytes_ = 0;
  Index arrays_in_file_ = 0;
  WriteRate rate_;
  std::atomic<Index> arrays_written_;

  OutputQueue queue_;
};

}  // namespace halocline
