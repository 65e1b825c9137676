#pragma once

#include <map>

#include "io/formats/output/destination.hpp"

namespace halocline {

/// An axis whose indices are pages of a TIFF file.
struct PageCounter {
  /// T, Z or C.
  char letter = 'Z';
  Index length = 1;
  /// OME can split off a faster axis, of a kind such as "angle".
  std::string inner_kind;
  Index inner_length = 1;
};

/// An array in the terms of a TIFF file, or of each of its slices. The cells keep their order.
struct Picture {
  ElementType type;
  Index files = 1;
  /// The name of the axis that counts the files.
  std::string stacking_axis;
  /// One each for T, Z and C, the slowest first.
  std::vector<PageCounter> counters;
  Index rows = 1;
  Index columns = 1;
  /// Of each pixel.
  Index samples = 1;
  /// A page has all of one sample before the next.
  bool is_planar = false;
  bool is_rgb = false;
  /// By the letters X, Y, Z and T. The spacings are positive.
  std::map<char, Ramp> ramps;
  bool is_ome = false;
  bool is_big = false;
  Names warnings;

  [[nodiscard]] Index count(char letter) const;
  [[nodiscard]] Index pages() const { return count('T') * count('Z') * count('C'); }
  [[nodiscard]] Index page_bytes() const { return rows * columns * samples * type.bytes; }
};

/// Throws `InputError` if TIFF cannot hold the array.
Picture picture_of(const NewArray& array, const Destination& destination);

/// The text that tells other programs the axes and their sizes, in OME's XML or as ImageJ writes it. ImageJ
/// shows `brightest` as white, unless it is 0.
std::string description_of(const Picture& picture, int brightest);

}  // namespace halocline
