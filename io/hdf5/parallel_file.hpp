#pragma once

#include <map>

#include "io/hdf5/read_back.hpp"
#include "io/hdf5/shared_file.hpp"

namespace halocline::h5 {

/// An HDF5 file that all ranks write together, and that appears whole or not at all. Every call is
/// collective, and throws `SharedError`. MPI-IO's word is not taken: all that went in is read back before the
/// file gets its name.
class ParallelFile {
 public:
  /// With `guards_structure`, HDF5 keeps checksums of its own records.
  ParallelFile(const Communicator& communicator, fs::path path, double bytes, bool guards_structure);
  ParallelFile(const ParallelFile&) = delete;
  ParallelFile& operator=(const ParallelFile&) = delete;
  ~ParallelFile();

  void add_attribute(const std::string& owner, const char* name, hid_t type, const void* value);
  /// A short text.
  void add_attribute(const std::string& owner, const char* name, const std::string& text);
  void add_group(const std::string& name);
  /// A dataset of fixed length: long attributes and variable lengths both fail in parallel.
  void add_text(const std::string& name, const std::string& text);
  /// `compression` is a level of gzip.
  void add_array(const std::string& name, ElementType type, const Shape& shape, int compression = 0);
  void add_array(const std::string& name, Precision precision, Offset size, int dims) {
    add_array(name, {.bytes = bytes_of(precision)}, shape_of(size, dims));
  }
  /// The coordinates of an axis, in f64.
  void add_scale(const std::string& name, Index length, const std::function<double(Index)>& coordinate);
  void attach_scale(const std::string& array, const std::string& scale, unsigned dimension);
  /// Each rank's box, which may be empty, should be one unbroken stretch of the array.
  void write(const std::string& array, const Box& box, const void* cells);
  void write_slab(const std::string& array, const std::optional<Slab>& slab, const void* cells);

  /// Closes the file, waits for the disk, and reads it back.
  void finish();
  /// Finishes it, and gives it its name.
  void publish();

  [[nodiscard]] const Communicator& communicator() const { return communicator_; }

 private:
  struct Dataset {
    Handle id;
    ElementType type;
    int dims = 0;
    bool is_compressed = false;
  };

  /// Makes calls of HDF5, after which the ranks agree on whether any write has failed.
  void together(const std::function<void()>& calls);
  template <class Status>
  Status checked(Status status) const {  // NOLINT(modernize-use-nodiscard): most calls only need checking
    return h5::checked(status, shared_.path());
  }

  Communicator communicator_;
  SharedFile shared_;
  Handle file_;
  std::map<std::string, Dataset> datasets_;
  std::string failure_;
  ReadBack read_back_;
};

}  // namespace halocline::h5
