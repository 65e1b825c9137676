#pragma once

#include <memory>
#include <string_view>

#include "draw/figure.hpp"

namespace halocline::draw {

// The files that a figure becomes.

/// Each file has this near its start, which tells `plot` that it may replace it.
inline constexpr std::string_view signature = "Drawn by Halocline";

/// One element, which serves as a file and inside HTML.
std::string to_svg(const Figure& figure);

/// With `zoom` pixels for each of the figure's.
Bitmap to_bitmap(const Figure& figure, double zoom);

std::string to_png(const Bitmap& bitmap);

std::string png_version();
std::string freetype_version();
std::string gif_version();

/// An animation that loops. Its size and its 256 colours are taken from the first frame.
class GifWriter {
 public:
  explicit GifWriter(double frames_per_second);
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;
  ~GifWriter();

  void add(const Bitmap& frame);
  /// The file's bytes.
  std::string finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halocline::draw
