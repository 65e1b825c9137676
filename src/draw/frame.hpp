#pragma once

#include <span>

#include "draw/figure.hpp"

namespace halocline::draw {

struct Tick {
  double value = 0;
  std::string label;
};

/// An axis of a plot.
struct Scale {
  std::string title;
  double lo = 0;
  double hi = 1;
  bool is_logarithmic = false;
  std::vector<Tick> ticks;

  /// 0 at `lo`, and 1 at `hi`.
  [[nodiscard]] double share(double value) const;
  /// The other way round.
  [[nodiscard]] double value(double share) const;
};

/// With ticks at round numbers. If `widens`, its ends move out to such numbers.
Scale linear_scale(std::string title, double lo, double hi, bool widens, const std::string& unit = "");
/// With ticks at those of the rising `values` that are far enough apart.
Scale logarithmic_scale(std::string title, double lo, double hi, std::span<const double> values);

/// With as many of its ticks, evenly spaced, as have room on an axis of this length.
Scale thinned(Scale scale, double length, bool is_horizontal);

/// The area of a plot, and what its edges mean.
struct Frame {
  Rectangle place;
  Scale x;
  Scale y;

  [[nodiscard]] Point at(Point value) const {
    return {place.left + place.width() * x.share(value.x), place.bottom - place.height() * y.share(value.y)};
  }
};

/// An estimate, since the font is the reader's.
double text_width(const std::string& text, double size = 13);
/// The room that a vertical scale's labels and title take.
double scale_width(const Scale& scale);

void add_title(Figure& figure, const std::string& title, double left);
void add_grid_lines(Figure& figure, const Frame& frame);
/// The lines, ticks, labels and titles of both.
void add_scales(Figure& figure, const Frame& frame);

}  // namespace halocline::draw
