#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
#include "plot/panel.hpp"

namespace halocline::plot {
namespace {

/// Along a side of an image, and along a curve. Beyond that, cells are skipped.
constexpr Index most_in_a_side = 1024;
constexpr Index most_in_a_curve = Index{1} << 18U;

/// Spreads the lattice over an axis, with at most `most` cells.
void spread(Lattice& lattice, int axis, Index length, Index most) {
  lattice.stride[axis] = ceil_div(length, most);
  lattice.count[axis] = ceil_div(length, lattice.stride[axis]);
  lattice.first[axis] = (length - 1 - (lattice.count[axis] - 1) * lattice.stride[axis]) / 2;
}

bool is_even(const std::vector<double>& coordinates) {
  const double spacing =
      (coordinates.back() - coordinates.front()) / static_cast<double>(coordinates.size() - 1);
  double expected = coordinates.front() - spacing;
  return std::ranges::all_of(
      coordinates, [&](double at) { return std::abs(at - (expected += spacing)) < std::abs(spacing) / 4; });
}

class ArrayReader {
 public:
  ArrayReader(const ArrayFile& file, ArrayInfo array, const Request& request)
      : file_(file), array_(std::move(array)), size_(array_.box().size()), request_(request) {}

  Panel panel() {
    const auto time = file_.scale_of(array_, 1);
    const bool is_probe = array_.shape.size() == 2 && time && time->name == array_.name + "_time";
    if (is_probe ? !request_.slices.empty() : !request_.points.empty()) {
      throw InputError(array_.name + (is_probe ? " is a probe, so choose with --points, and not --slice"
                                               : " is no probe, so choose with --slice, and not --points"));
    }
    return is_probe ? probe_panel() : field_panel();
  }

 private:
  [[nodiscard]] std::string with_units(const std::string& name, const ArrayInfo& array) const {
    for (const auto& [key, value] : file_.attributes_of(array)) {
      const auto* text = std::get_if<std::string>(&value);
      if (text != nullptr && key.starts_with("unit")) return fmt::format("{} ({:.40})", name, *text);
    }
    return name;
  }

  /// Of the lattice's cells along an axis; their indices, if `scale` is nothing.
  [[nodiscard]] std::vector<double> coordinates(const std::optional<ArrayInfo>& scale, const Lattice& lattice,
                                                int axis) const {
    if (scale)
      return file_.read_lattice(
          *scale, {{lattice.first[axis]}, {lattice.count[axis], 1, 1}, {lattice.stride[axis], 1, 1}});
    std::vector<double> indices(lattice.count[axis]);
    for (Index k = 0; k < std::ssize(indices); ++k)
      indices[k] = static_cast<double>(lattice.cell(along(axis, k))[axis]);
    return indices;
  }

  static std::string axis_name(const std::optional<ArrayInfo>& scale, int axis) {
    const std::string own(axis_names[axis]);
    if (!scale) return "i" + own;
    return scale->short_name() == own + "_staggered" ? own : scale->short_name();
  }

  [[nodiscard]] std::string axis_title(const std::optional<ArrayInfo>& scale, int axis) const {
    return scale ? with_units(axis_name(scale, axis), *scale) : axis_name(scale, axis);
  }

  [[nodiscard]] Index index_of(const Slice& slice) const {
    const std::string_view axis = axis_names[slice.axis];
    if (slice.axis >= std::ssize(array_.shape))
      throw InputError(fmt::format("--slice: {} has no axis {}", array_.name, axis));
    const Index length = size_[slice.axis];
    const auto scale = slice.is_index ? std::nullopt : file_.scale_of(array_, slice.axis);
    const std::vector<double> all =
        scale ? file_.read_all(*scale) : std::vector{0.0, static_cast<double>(length - 1)};
    const auto [least, most] = std::ranges::minmax(all);
    const double half_a_cell = length > 1 ? 0.51 * (most - least) / static_cast<double>(length - 1) : 0.5;
    if (std::isnan(slice.at) || slice.at < least - half_a_cell || slice.at > most + half_a_cell) {
      throw InputError(fmt::format("--slice: {:g} is outside {}, whose {} runs from {:g} to {:g}", slice.at,
                                   array_.name, axis_name(scale, slice.axis), least, most));
    }
    if (!scale) return std::clamp<Index>(std::llround(slice.at), 0, length - 1);
    return std::ranges::min_element(all, {}, [&](double at) { return std::abs(at - slice.at); }) -
           all.begin();
  }

  /// Places the lattice on each slice, and returns the one or two axes that are left.
  std::vector<int> cut(Lattice& lattice, std::string& title) const {
    std::vector<int> axes;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (size_[axis] > 1) axes.push_back(axis);
    }
    const auto cut_at = [&](int axis, Index index) {
      std::erase(axes, axis);
      lattice.first[axis] = index;
      const auto scale = file_.scale_of(array_, axis);
      title += fmt::format(", {} = {:.5g}", axis_name(scale, axis), coordinates(scale, lattice, axis)[0]);
    };
    for (const Slice& slice : request_.slices) cut_at(slice.axis, index_of(slice));
    if (axes.size() == max_axes) cut_at(2, size_[2] / 2);
    if (axes.empty() && volume(size_) > 1)
      throw InputError(fmt::format("--slice leaves only one cell of {}", array_.name));
    return axes.empty() ? std::vector{0} : axes;
  }

  /// An image needs even coordinates, and has indices where they are not.
  [[nodiscard]] Axis image_axis(const Lattice& lattice, int axis) const {
    auto scale = file_.scale_of(array_, axis);
    if (scale && !is_even(coordinates(scale, lattice, axis))) scale.reset();
    const std::vector<double> at = coordinates(scale, lattice, axis);
    const double half = (at.back() - at.front()) / static_cast<double>(at.size() - 1) / 2;
    return {axis_title(scale, axis), at.front() - half, at.back() + half};
  }

  [[nodiscard]] Panel field_panel() const {
    Panel panel{array_.name.substr(1), with_units(array_.short_name(), array_)};
    const auto attributes = file_.attributes();
    const auto find = [&](const std::string& key) {
      return std::ranges::find(attributes, key, [](const auto& one) { return one.first; });
    };
    if (find("time") != attributes.end() && find("step") != attributes.end())
      panel.title += fmt::format(" at step {:.0f}, t = {:.5g}", find("step")->second, find("time")->second);
    Lattice lattice;
    const std::vector<int> axes = cut(lattice, panel.title);
    for (const int axis : axes)
      spread(lattice, axis, size_[axis], axes.size() == 1 ? most_in_a_curve : most_in_a_side);
    if (const Index stride = std::ranges::max(lattice.stride); stride > 1)
      panel.title += fmt::format(" (one cell in {})", stride);
    std::vector<double> values = file_.read_lattice(array_, lattice);
    if (axes.size() == 1) {
      const auto scale = file_.scale_of(array_, axes[0]);
      panel.x.title = axis_title(scale, axes[0]);
      add_curve(panel, "", coordinates(scale, lattice, axes[0]), values);
      return panel;
    }
    panel.x = image_axis(lattice, axes[0]);
    panel.y = image_axis(lattice, axes[1]);
    panel.columns = static_cast<int>(lattice.count[axes[0]]);
    panel.values = std::move(values);
    // Coordinates rise upwards. An array without any is a picture, with its first row on top.
    if (panel.y.from > panel.y.to || !file_.scale_of(array_, axes[1])) turn_over(panel);
    return panel;
  }

  static void turn_over(Panel& panel) {
    std::swap(panel.y.from, panel.y.to);
    std::ranges::reverse(panel.values);
    for (auto row = panel.values.begin(); row != panel.values.end(); row += panel.columns)
      std::reverse(row, row + panel.columns);
  }

  /// By default as many as there are colours, evenly spread.
  [[nodiscard]] std::vector<Index> chosen_points() const {
    if (!request_.points.empty()) return request_.points;
    std::vector<Index> points(std::min<Index>(size_[0], draw::palette.size()));
    for (Index k = 1; k < std::ssize(points); ++k) points[k] = k * (size_[0] - 1) / (std::ssize(points) - 1);
    return points;
  }

  [[nodiscard]] Panel probe_panel() const {
    Panel panel{"probe " + array_.short_name(), array_.short_name(), {"time"}};
    const std::vector<Index> points = chosen_points();
    if (std::ssize(points) < size_[0])
      panel.title += fmt::format(", {} of its {} points", points.size(), size_[0]);
    Lattice lattice;
    spread(lattice, 1, size_[1], most_in_a_curve);
    const std::vector<double> times = coordinates(file_.scale_of(array_, 1), lattice, 1);
    for (const Index point : points) {
      if (point >= size_[0])
        throw InputError(fmt::format("--points: those of {} run from 0 to {}", array_.name, size_[0] - 1));
      lattice.first[0] = point;
      Names place;
      for (const std::string_view axis : axis_names) {
        if (const auto scale = file_.named(fmt::format("{}_{}", array_.name, axis)))
          place.push_back(fmt::format("{} = {:.4g}", axis, coordinates(scale, lattice, 0)[0]));
      }
      add_curve(panel, joined(place), times, file_.read_lattice(array_, lattice));
    }
    return panel;
  }

  const ArrayFile& file_;
  ArrayInfo array_;
  Offset size_;
  const Request& request_;
};

}  // namespace

std::vector<Panel> array_panels(const ArrayFile& file, const ArrayName& name, const Request& request) {
  Names chosen = request.fields;
  if (!name.dataset.empty()) chosen.insert(chosen.begin(), name.dataset);
  if (chosen.empty()) {
    for (const ArrayInfo& array : file.arrays()) {
      if (array.is_data() && array.shape.size() <= max_axes && !array.box().empty())
        chosen.push_back(array.name);
    }
  }
  if (chosen.size() > most_panels) {
    throw InputError(fmt::format("{} has {} arrays to draw; choose up to {} with --field: {:.1000}",
                                 name.file.string(), chosen.size(), most_panels, joined(chosen)));
  }
  if (chosen.empty()) chosen = {""};  // for the reader to say why there is none
  std::vector<Panel> panels(chosen.size());
  std::ranges::transform(chosen, panels.begin(), [&](const std::string& field) {
    return ArrayReader(file, file.find_grid(field), request).panel();
  });
  return panels;
}

}  // namespace halocline::plot
