#pragma once

#include "io/array_file.hpp"

namespace halocline {

// The readers behind `open_array_file`.

/// With netCDF-4 and MATLAB v7.3, which are HDF5.
bool is_hdf5(const fs::path& path);
std::unique_ptr<ArrayFile> open_hdf5(const fs::path& path);

std::unique_ptr<ArrayFile> open_npy(const fs::path& path);
std::unique_ptr<ArrayFile> open_tiff(const fs::path& path);

enum class Order : std::uint8_t { C, Fortran };

/// `format` is for people. Bytes after the array are refused unless they `may_follow`.
std::unique_ptr<ArrayFile> open_raw(const fs::path& path, const RawFormat& raw, Order order,
                                    const std::string& format, bool may_follow);

inline Precision precision_of(const ArrayView& view) {
  return view.layout.cell_bytes == 4 ? Precision::F32 : Precision::F64;
}

}  // namespace halocline
