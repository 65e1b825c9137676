#pragma once

#include "core/slab.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline {

/// Names with a number in them, as "slice_%04d.tif" stands for.
struct NumberedName {
  std::string before;
  /// Shorter numbers get zeros in front.
  int digits = 1;
  std::string after;

  /// From a name with `%d` or `%04d` in it.
  static std::optional<NumberedName> parse(const std::string& text);

  [[nodiscard]] std::string operator()(Index number) const;
  /// Whether `name` is one of these, maybe with more zeros.
  [[nodiscard]] bool covers(std::string_view name) const;
};

bool has_tiff_extension(const fs::path& path);

/// Whether this is a folder, or a pattern that is no file's own name.
bool stands_for_slices(const fs::path& path);

/// What to call things that are made from a file or a folder: its stem, and for a pattern its folder's.
std::string short_name_of(const fs::path& path);

/// The numbered files of a folder or a pattern, sorted into series.
class NumberedFiles {
 public:
  /// Of a folder only TIFF and .npy files count, unless the slices are raw. Throws `InputError`.
  NumberedFiles(fs::path path, bool are_raw);

  [[nodiscard]] bool empty() const { return series_.empty(); }
  /// The first file of the longest series.
  [[nodiscard]] fs::path first() const { return folder_ / series_[0][0].name; }
  /// That series, in order. Throws `InputError` if it has a gap or a number twice, or if there is another
  /// that may be meant.
  [[nodiscard]] std::vector<fs::path> slices() const;
  /// Throws `InputError` unless the files of this OME set are what is meant.
  void check_set(const std::vector<fs::path>& files) const;

 private:
  struct File {
    std::string name;
    /// Where each run of digits begins, and its length.
    std::vector<std::pair<std::size_t, std::size_t>> runs;
    Shape values;
    /// The run that counts the slices.
    std::size_t counter = 0;

    [[nodiscard]] Index number() const { return values[counter]; }
    [[nodiscard]] NumberedName pattern() const;
  };
  using Files = std::vector<File>;

  void add_series(Files alike);
  void check_rival(const Files& rival, std::size_t chosen) const;

  fs::path path_;
  fs::path folder_;
  /// The longest first, and each in order.
  std::vector<Files> series_;
};

}  // namespace halocline
