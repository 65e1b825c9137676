#pragma once

#include "core/error.hpp"
#include "io/formats/array_file.hpp"

namespace halocline {

// The readers behind `open_array_file`, and what they share.

/// MATLAB v7.3 and netCDF-4 are HDF5 too. `open_hdf5` hands netCDF-4 on to `open_netcdf`.
bool is_hdf5(const fs::path& path);
std::unique_ptr<ArrayFile> open_hdf5(const fs::path& path);

std::unique_ptr<ArrayFile> open_netcdf(const fs::path& path);
std::unique_ptr<ArrayFile> open_npy(const fs::path& path);
std::unique_ptr<ArrayFile> open_tiff(const fs::path& path);
std::unique_ptr<ArrayFile> open_slices(const ArrayName& name);

/// `start` is a file's first bytes.
bool begins_as_tiff(std::string_view start);
inline bool begins_as_npy(std::string_view start) { return start.starts_with("\x93NUMPY"); }

enum class Order : std::uint8_t { C, Fortran };

/// `format` is for people. Bytes after the array are refused unless they `may_follow`.
std::unique_ptr<ArrayFile> open_raw(const fs::path& path, const RawFormat& raw, Order order,
                                    const std::string& format, bool may_follow);

/// Packs a slab of the array that lies in C order in an open file, whose `path` is for messages.
void read_contiguous(const Descriptor& file, const fs::path& path, const RawFormat& raw, const Slab& slab,
                     std::byte* cells);

/// The coordinates of an axis, as an array whose stored numbers `read_ramp` gives.
ArrayInfo ramp_array(const std::string& axis, Index length, const Ramp& ramp);
void read_ramp(const Slab& slab, std::byte* cells);

/// Those of an array's attributes that stay true of it when it is filtered.
Attributes describing_attributes(const AttributeReader& attributes, bool is_scale);

/// What `ArrayInfo::packed` should be for chunks of this shape. Large ones that are not compressed can be
/// read in parts.
inline Shape packed_for(const Shape& chunk, bool is_compressed) {
  return is_compressed || cells_in(chunk) <= (Index{1} << 17U) ? chunk : Shape(chunk.size(), 1);
}

[[noreturn]] void refuse_to_read(const fs::path& path, std::string_view cause);

}  // namespace halocline
