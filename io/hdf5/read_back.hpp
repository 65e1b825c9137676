#pragma once

#include <functional>

#include "io/hdf5/handles.hpp"

namespace halocline::h5 {

/// What one rank has put in a file, so that it can be looked for there afterwards without MPI-IO.
class ReadBack {
 public:
  void expect_attribute(const std::string& owner, const char* name, hid_t type, const void* value);
  void expect_text(const std::string& name, const std::string& text);
  void expect_scale(const std::string& array, const std::string& scale, unsigned dimension);
  /// Keeps only hashes of the packed cells.
  void expect_cells(const std::string& array, ElementType type, const Slab& slab, const void* cells);

  /// The first object that is not in the closed file as it should be; nothing if all are.
  [[nodiscard]] std::optional<std::string> find_damage(const fs::path& path) const;

 private:
  using Test = std::function<bool(hid_t file, std::vector<std::byte>& room)>;

  std::vector<std::pair<std::string, Test>> tests_;
};

}  // namespace halocline::h5
