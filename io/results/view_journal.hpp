#pragma once

#include "io/results/view_format.hpp"
#include "support/files.hpp"

namespace halocline {

class SharedFile;

/// The samples of a view that are not in its HDF5 file yet. Each is a record of fixed size, in which every
/// strip has its place, so the ranks write side by side. docs/output.md gives the format.
class ViewJournal {
 public:
  struct Record {
    Index number = 0;
    Moment moment;
  };

  /// The format must outlive it. Until `restart`, it is the journal that an earlier run left, if any.
  ViewJournal(Communicator communicator, fs::path path, const ViewFormat& format);
  ViewJournal(const ViewJournal&) = delete;
  ViewJournal& operator=(const ViewJournal&) = delete;
  ~ViewJournal();

  // These are collective, and throw `SharedError`.

  /// Replaces it with an empty one.
  void restart();
  /// Waits for the disk. Any rank can then read all that has been written.
  void flush();
  /// The records that are whole and match their hashes.
  [[nodiscard]] std::vector<Record> sound_records();
  void remove();

  // These are not collective, and throw `RunError`.

  void write(const Record& record, std::size_t array, std::size_t strip, std::span<const double> values);
  /// The strip as it is stored, until the next call.
  std::span<const std::byte> read(Index record, std::size_t array, std::size_t strip);

 private:
  struct Place {
    Index first = 0;
    Index cell_bytes = 0;
    /// With its header and its padding.
    Index bytes = 0;
  };

  /// Fills `room_`; nothing if the strip is cut short or damaged.
  std::optional<Moment> try_reading(Index record, const Place& place);
  [[nodiscard]] Bits hash_of_room(Index position) const;

  Communicator communicator_;
  fs::path path_;
  const ViewFormat& format_;
  /// In a record, by array and strip.
  std::vector<std::vector<Place>> places_;
  Index record_bytes_ = 0;
  std::unique_ptr<SharedFile> written_;
  std::optional<Descriptor> read_;
  std::vector<std::byte> room_;
};

}  // namespace halocline
