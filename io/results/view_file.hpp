#pragma once

#include "io/results/rewrite_pace.hpp"
#include "io/results/view_hdf5.hpp"
#include "io/results/view_journal.hpp"

namespace halocline {

/// A view's samples on the disk. HDF5 cannot append safely, so new ones go to a journal, and now and then the
/// file is made anew from itself and that. Every call is collective, and throws `SharedError`.
class ViewFile {
 public:
  /// For a run that starts at `step`, it takes the earlier samples from the files in `directory`. The format
  /// must outlive it.
  ViewFile(Communicator communicator, const fs::path& directory, const ViewFormat& format, Index step);

  [[nodiscard]] Index samples() const { return std::ssize(moments_); }
  /// Of an earlier file that could not be read, and has been put aside.
  [[nodiscard]] const std::optional<std::string>& warning() const { return warning_; }

  /// The packed cells in this rank's subdomain. A sample's arrays come in their order.
  void append(Moment moment, std::size_t array, std::span<const double> own);
  /// Makes the samples so far safe for a run that resumes.
  void flush() { journal_.flush(); }
  /// Brings the file up to date, and removes the journal.
  void close();

 private:
  void open_file();
  void take_earlier_samples(Index step);
  [[nodiscard]] Index samples_in_file() const { return samples() - std::ssize(records_); }
  /// Makes the file anew with all samples. The journal is then no longer needed.
  void rewrite();

  Communicator communicator_;
  fs::path path_;
  const ViewFormat& format_;
  ViewJournal journal_;
  std::optional<ViewReader> file_;
  /// Of every sample: first those that are kept of the file, and then the journal's `records_`.
  std::vector<Moment> moments_;
  std::vector<Index> records_;
  RewritePace pace_;
  std::optional<std::string> warning_;
};

}  // namespace halocline
