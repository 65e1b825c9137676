#pragma once

#include "support/element.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace halocline::tiff {

/// The tags of one directory, straight from the file. libtiff drops a tag's second copy, where tifffile keeps
/// an array's shape, and reads private tags differently from release to release.
class Tags {
 public:
  /// Throws `InputError`.
  Tags(const fs::path& path, Index directory);

  [[nodiscard]] bool has(int code) const { return count(code) > 0; }
  [[nodiscard]] Index count(int code) const;
  /// The text of each copy of the tag.
  [[nodiscard]] Names texts(int code) const;
  /// That of the first copy; empty if there is none.
  [[nodiscard]] std::string text(int code) const;
  /// So many numbers from a place in a tag's value, whatever its declared type; none if the file lacks them.
  [[nodiscard]] std::vector<double> numbers(int code, std::string_view type, Index count,
                                            Index skipped_bytes = 0) const;

 private:
  struct Entry {
    int code = 0;
    Index count = 0;
    /// Of its value in the file.
    Index position = 0;
  };

  [[nodiscard]] std::vector<double> numbers_at(Index position, std::string_view type, Index count) const;

  Descriptor file_;
  Index file_bytes_ = 0;
  bool is_big_endian_ = false;
  std::vector<Entry> entries_;
};

}  // namespace halocline::tiff
