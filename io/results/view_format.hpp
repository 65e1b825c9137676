#pragma once

#include "io/results/stored_array.hpp"
#include "io/results/view_strips.hpp"

namespace halocline {

inline constexpr int view_format_version = 1;

/// What all samples of a view have in common.
struct ViewFormat {
  std::string name;
  /// The grid's.
  int dims = 1;
  /// The axes that are held at one index, and that its arrays lack.
  AxisFlags is_plane{};
  std::vector<StoredArray> arrays;
  /// For each array.
  std::vector<ViewStrips> cells;
  bool averages = false;
  std::function<double(int axis, Index index, bool staggered)> coordinate;
  /// Of the coordinates; empty where they are not known.
  std::array<std::string, max_axes> units;
  std::string case_text;

  /// The dataset with the times, which gives way to an array of its name.
  [[nodiscard]] std::string time_name() const {
    return std::ranges::count(arrays, "time", &StoredArray::name) == 0 ? "time" : "t";
  }

  [[nodiscard]] double bytes_of_a_sample() const {
    double bytes = sizeof(Moment);
    for (std::size_t k = 0; k < arrays.size(); ++k)
      bytes += volume(cells[k].lattice().count) * static_cast<double>(arrays[k].type.bytes);
    return bytes;
  }
};

}  // namespace halocline
