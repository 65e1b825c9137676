#pragma once

#include <hdf5.h>

#include <string>
#include <utility>

#include "core/error.hpp"
#include "core/slab.hpp"
#include "support/element.hpp"
#include "support/files.hpp"

namespace halocline::h5 {

/// Owns an HDF5 identifier of any kind.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

/// The properties for opening a file without locks. It also keeps the library from printing its own errors.
Handle file_access();

/// For a new file, whose large arrays begin at multiples of `unit` bytes.
Handle aligned_file_access(Index unit);

/// The root cause of the last call's failure.
std::string last_error();

/// Passes on the status of a call that writes to `path`. Throws `RunError` if it failed.
template <class Status>
Status checked(Status status, const fs::path& path) {
  if (status < 0) throw RunError("cannot write " + path.string() + ": " + last_error());
  return status;
}

/// The same for a call that reads, which throws `InputError` with the cause alone.
template <class Status>
Status was_read(Status status) {
  if (status < 0) throw InputError(last_error());
  return status;
}

/// These two throw `InputError` with the cause alone.
Handle open_to_read(const fs::path& path);
Handle open_dataset(hid_t file, const std::string& name);

/// A dataset of one string of fixed length. Throws `InputError`.
std::string read_text(hid_t file, const std::string& name);

/// Negative if it is absent.
Handle open_attribute(hid_t owner, const char* name);
/// An attribute; empty if it is absent or is not one text.
std::string text_in(hid_t owner, const char* name);

/// New properties of a class such as `H5P_FILE_CREATE`, without time stamps, so that equal results are equal
/// files.
Handle unstamped(hid_t creation_class);

/// The properties of a dataset whose space is set aside at once, and is not filled.
Handle unfilled_dataset();

/// Chunks of at most so many bytes, in the order in which cells are written. By default they fit HDF5's
/// cache.
Shape chunk_shape(const Shape& shape, ElementType type, Index bytes = Index{1} << 20U);

/// The properties of a dataset in chunks, shuffled and compressed at this level of gzip.
Handle compressed_dataset(const Shape& chunk, int level);

hid_t native_type(Precision precision);
/// In this host's byte order, and not for f16.
Handle type_of(ElementType element);

/// A dataspace of this size with `dims` axes.
Handle space_of(Offset size, int dims);
Handle space_of(const Shape& shape);

/// A `stride` spreads the box's cells out from its first.
void select(hid_t space, const Box& box, Offset stride = {1, 1, 1});

/// The part of a dataset that `box` covers; nothing if that is empty.
Handle selection(hid_t dataset, const Box& box);
Handle selection(hid_t dataset, const Slab& slab);

/// Packs the slab's cells, and returns whether it could.
bool read_slab(hid_t dataset, ElementType type, const Slab& slab, void* cells);

/// Throws `InputError`.
Shape dataset_shape(hid_t dataset);

/// Gives all NaNs the same bits, since their sign and payload differ between processors.
void make_nans_canonical(std::byte* cells, Index count, Precision precision);

}  // namespace halocline::h5
