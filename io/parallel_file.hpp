#pragma once

#include "decomposition/communicator.hpp"
#include "io/hdf5.hpp"

namespace halocline::h5 {

/// An HDF5 file that all ranks write together, and that appears whole or not at all. Every call is
/// collective. A rank that left early would hang the others, so a failure is only noted, and all ranks throw
/// `SharedError` together when they next agree.
class ParallelFile {
 public:
  /// With `guards_structure`, HDF5 keeps checksums of its own records.
  ParallelFile(Communicator communicator, fs::path path, double bytes, bool guards_structure);
  ParallelFile(const ParallelFile&) = delete;
  ParallelFile& operator=(const ParallelFile&) = delete;
  ~ParallelFile();

  void add_attribute(const std::string& owner, const char* name, hid_t type, const void* value);
  void add_group(const std::string& name);
  /// A dataset of fixed length: long attributes and variable lengths both fail in parallel.
  void add_text(const std::string& name, const std::string& text);
  /// `compression` is a level of gzip. The file keeps the dataset open.
  hid_t add_array(const std::string& name, Precision precision, Offset size, int dims, int compression = 0);
  /// The box may be empty.
  void write(hid_t dataset, Precision precision, const Box& box, const void* cells);
  void publish();

  template <class Status>
  Status note(Status status) {
    if (status < 0 && failure_.empty()) failure_ = last_error();
    return status;
  }

  [[nodiscard]] const Communicator& communicator() const { return communicator_; }

 private:
  hid_t create(const std::string& name, hid_t type, hid_t space, hid_t creation);
  void settle() const;

  Communicator communicator_;
  fs::path path_;
  /// On the root.
  Leftover partial_;
  Handle transfer_;
  Handle file_;
  std::vector<Handle> datasets_;
  std::string failure_;
};

}  // namespace halocline::h5
