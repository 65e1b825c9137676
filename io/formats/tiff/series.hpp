#pragma once

#include <map>

#include "io/formats/array_file.hpp"
#include "io/formats/tiff/pages.hpp"

namespace halocline::tiff {

/// TIFF files by their paths, each scanned when it is first needed.
class FileSet {
 public:
  /// The number of a file. The first that is added is 0.
  int add(const fs::path& path);
  [[nodiscard]] const fs::path& path(int file) const { return paths_[file]; }
  Pages& operator[](int file);

 private:
  std::vector<fs::path> paths_;
  std::map<fs::path, int> numbers_;
  std::map<int, Pages> scanned_;
};

struct PageName {
  int file = 0;
  Index page = 0;
};

/// An array whose last axes are those of a page, and whose others count pages in C order. Axes go by
/// tifffile's letters.
struct Series {
  Shape shape;
  std::string letters;
  std::vector<PageName> pages;
  /// Only the first page has a directory, and the others follow it without a gap.
  bool is_truncated = false;
  std::map<char, Ramp> ramps;
  Packing packing;
  Attributes attributes;
  /// Other files that describe it.
  std::vector<fs::path> companions;
  /// Why it cannot be read; empty if it can.
  std::string fault;

  void add_axis(char letter, Index length);
  /// The same, but only if it is longer than 1.
  void add_long_axis(char letter, Index length);
  void add_page_axes(const PageFormat& format);
  /// Only if the spacing is finite and not 0.
  void add_ramp(char letter, Ramp ramp);
};

/// The axis that one of tifffile's letters stands for.
ArrayAxis axis_for(char letter);
/// The letter of the axis of this name; 0 if there is none.
char letter_for(const std::string& name);

/// What ImageJ and OME call the unit of sizes that have none.
inline constexpr std::string_view imagej_no_unit = "unit";
inline constexpr std::string_view ome_no_unit = "reference frame";
/// In the tag Software of the files that this program writes.
inline constexpr std::string_view own_software = "Halocline";

/// The pages of the first file that are not set aside, in one stack for each format.
std::vector<Series> plain_stacks(const Pages& pages);

/// What the first file holds, by the first convention that it follows.
std::vector<Series> find_series(FileSet& files);

// Each of these gives none if the file does not follow its convention.

std::vector<Series> tifffile_series(const Pages& pages);
std::vector<Series> ome_series(FileSet& files, const Tags& tags);
std::vector<Series> imagej_series(const Pages& pages, const Tags& tags);
std::vector<Series> microscope_series(const Pages& pages, const Tags& tags);

}  // namespace halocline::tiff
