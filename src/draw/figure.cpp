#include "draw/figure.hpp"

#include <algorithm>
#include <cmath>

namespace halocline::draw {
namespace {

void move_by(Point& point, Point by) { point = {point.x + by.x, point.y + by.y}; }
void move_by(Rectangle& place, Point by) {
  place = {place.left + by.x, place.top + by.y, place.right + by.x, place.bottom + by.y};
}
void move_by(Stroke& stroke, Point by) {
  for (Point& point : stroke.points) move_by(point, by);
}
void move_by(Patch& patch, Point by) { move_by(patch.place, by); }
void move_by(Disc& disc, Point by) { move_by(disc.centre, by); }
void move_by(Label& label, Point by) { move_by(label.at, by); }
void move_by(Image& image, Point by) { move_by(image.place, by); }

}  // namespace

Figure side_by_side(std::vector<Figure> panels) {
  Point cell;
  for (const Figure& panel : panels) cell = {std::max(cell.x, panel.width), std::max(cell.y, panel.height)};
  const auto count = static_cast<double>(panels.size());
  const double rows = std::max(1.0, std::round(std::sqrt(count * cell.x / cell.y / 1.5)));
  const double columns = std::ceil(count / rows);
  Figure page{columns * cell.x, std::ceil(count / columns) * cell.y};
  double number = 0;
  for (Figure& panel : panels) {
    const Point corner{std::fmod(number, columns) * cell.x, std::floor(number / columns) * cell.y};
    page.description += (number++ > 0 ? "; " : "") + panel.description;
    for (Shape& shape : panel.shapes) {
      std::visit([&](auto& one) { move_by(one, corner); }, shape);
      page.shapes.push_back(std::move(shape));
    }
  }
  return page;
}

}  // namespace halocline::draw
