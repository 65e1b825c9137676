#pragma once

#include <array>

#include "draw/frame.hpp"

namespace halocline::draw {

/// Okabe and Ito's colours, which stay apart for most colour-blind readers.
inline constexpr std::array<Colour, 7> palette{{{0, 114, 178},
                                                {213, 94, 0},
                                                {0, 158, 115},
                                                {204, 121, 167},
                                                {230, 159, 0},
                                                {86, 180, 233},
                                                {60, 60, 60}}};

enum class Style : std::uint8_t { Line, Dashed, Dotted, Discs, Rings, Crosses, Bars };

struct Series {
  std::string name;
  Style style = Style::Line;
  Colour colour = palette[0];
  /// A line breaks at one that is not finite. Bars stand on those of earlier series.
  std::vector<Point> points;
  /// The ends of each point's error bar, if it has any.
  std::vector<std::array<double, 2>> ranges;
};

struct Chart {
  std::string title;
  Scale x;
  Scale y;
  std::vector<Series> series;
};

/// Series that have a name and points get a line in the legend, under the plot.
Figure to_figure(const Chart& chart, double width = 560, double height = 360);

}  // namespace halocline::draw
