#pragma once

#include "decomposition/communicator.hpp"
#include "io/formats/output/picture.hpp"

namespace halocline {

/// A TIFF file whose cells lie in one block, as ImageJ needs them and so that any rank can write any of them.
/// The first page's tags come before the block, and the others' after it. libtiff cannot leave such room.
class TiffLayout {
 public:
  /// It is BigTIFF if it must be.
  explicit TiffLayout(Picture picture);

  [[nodiscard]] Index first_byte() const { return first_byte_; }
  [[nodiscard]] Index file_bytes() const { return directory_position(picture_.pages()); }

  /// Writes all but the cells. Throws `RunError`, which names `path`.
  void write(const Descriptor& file, const fs::path& path, int brightest) const;

 private:
  void measure();
  [[nodiscard]] Index directory_position(Index page) const;
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string directory(Index page, int brightest) const;

  Picture picture_;
  Index first_byte_ = 0;
  /// The size of each page's directory but the first's.
  Index directory_bytes_ = 0;
};

/// The largest value of an array of u8, without which ImageJ would show a mask of 0 and 1 as black.
class BrightestByte {
 public:
  explicit BrightestByte(ElementType type) : counts_(type.name() == "u8") {}

  void note(std::span<const std::byte> cells);
  /// Collective. 0 for any other type.
  [[nodiscard]] int of_all(const Communicator& communicator) const {
    return static_cast<int>(communicator.maximum(brightest_));
  }

 private:
  bool counts_;
  unsigned char brightest_ = 0;
};

}  // namespace halocline
