#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace halocline::draw {

// A picture as plain data, in pixels from the top left corner.

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  friend auto operator<=>(const Colour&, const Colour&) = default;
};

inline constexpr Colour ink{34, 34, 34};
inline constexpr Colour grey{130, 130, 130};
inline constexpr Colour faint{228, 228, 228};
inline constexpr Colour paper{255, 255, 255};

struct Point {
  double x = 0;
  double y = 0;
};

struct Rectangle {
  double left = 0;
  double top = 0;
  double right = 0;
  double bottom = 0;

  [[nodiscard]] double width() const { return right - left; }
  [[nodiscard]] double height() const { return bottom - top; }
};

struct Stroke {
  std::vector<Point> points;
  Colour colour = ink;
  double width = 1;
  /// The length of a dash, and of a gap; 0 for an unbroken line.
  double dash = 0;
};

struct Patch {
  Rectangle place;
  Colour colour;
};

struct Disc {
  Point centre;
  double radius = 0;
  Colour colour;
};

enum class Anchor : std::uint8_t { Start, Middle, End };

struct Label {
  /// Halfway up the letters.
  Point at;
  std::string text;
  Anchor anchor = Anchor::Start;
  double size = 13;
  /// It reads upwards.
  bool is_upright = false;
};

struct Bitmap {
  int width = 0;
  int height = 0;
  /// Row by row, from the top.
  std::vector<Colour> pixels;
};

/// Stretched over its place, with sharp edges between the pixels.
struct Image {
  Rectangle place;
  Bitmap bitmap;
};

using Shape = std::variant<Stroke, Patch, Disc, Label, Image>;

struct Figure {
  double width = 0;
  double height = 0;
  /// For those who cannot see it.
  std::string description;
  /// Later ones cover earlier ones.
  std::vector<Shape> shapes;
};

/// In rows, on a page that is about as high as it is wide.
Figure side_by_side(std::vector<Figure> panels);

}  // namespace halocline::draw
