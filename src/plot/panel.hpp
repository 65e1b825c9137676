#pragma once

#include "draw/chart.hpp"
#include "draw/mean.hpp"
#include "io/formats/section.hpp"
#include "plot/request.hpp"

namespace halocline::plot {

struct Axis {
  std::string title;
  /// At the left or the bottom, and at the other end.
  double from = 0;
  double to = 1;
};

enum class PanelKind : std::uint8_t { Curves, Field, Gather };

/// What one plot shows, before its scale is chosen: curves, or else values on a grid.
struct Panel {
  std::string title;
  /// What the values are.
  std::string quantity;
  Axis x;
  PanelKind kind = PanelKind::Curves;
  std::vector<draw::Series> curves;
  Axis y;
  /// Row by row, from the bottom left corner. Of curves, the values of all their points.
  draw::Cells cells;
};

/// Of a scale of values.
struct Limits {
  Range range;
  /// The ends were asked for, so they do not move out to round numbers.
  bool is_exact = false;
};

/// More would be too small to read.
inline constexpr std::size_t most_panels = 16;

// These keep only what a picture can show, and throw `InputError`.

/// A panel for each field or probe of a file of arrays.
std::vector<Panel> array_panels(const ArrayFile& file, const ArrayName& name, const Request& request);
/// A panel for each column of a text table, such as `diagnostics.csv`.
std::vector<Panel> table_panels(const ArrayName& name, const Request& request);

/// Adds a curve. Of points that are too close to tell apart, it keeps the extremes.
void add_curve(Panel& panel, std::string name, std::span<const double> x, std::span<const double> y);

/// Turns an image over, unless its y already rises in this direction.
void point_y(Panel& panel, Direction direction);

/// `zoom` is that of the bitmap which it is for, if any.
draw::Figure to_figure(Panel panel, const Limits& limits, const Request& request, std::optional<double> zoom);

}  // namespace halocline::plot
