#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/error.hpp"
#include "plot/bins.hpp"
#include "plot/coordinates.hpp"
#include "plot/panel.hpp"
#include "plot/probe.hpp"

namespace halocline::plot {
namespace {

std::string with_units(const std::string& name, const ArrayInfo& array) {
  return array.units().empty() ? name : fmt::format("{} ({:.40})", name, array.units());
}

/// Where the vertical axis points unasked. `axis` still runs from the first row to the last.
Direction usual_direction(const Axis& axis, const std::optional<Section>& scale) {
  const Direction first_row_on_top = axis.from < axis.to ? Direction::Down : Direction::Up;
  if (!scale) return first_row_on_top;
  // A pixel's size does not turn a picture over. A GeoTIFF's coordinates have no units, and are a map's.
  if (scale->file->format().ends_with("TIFF") && !scale->array.units().empty()) return first_row_on_top;
  const bool is_depth = std::ranges::any_of(scale->array.attributes, [](const auto& attribute) {
    const auto* text = std::get_if<std::string>(&attribute.second);
    return attribute.first == "positive" && text != nullptr && lower_case(*text) == "down";
  });
  return is_depth ? Direction::Down : Direction::Up;
}

class FieldReader {
 public:
  FieldReader(const ArrayFile& file, ArrayInfo array, const Request& request)
      : section_{&file, std::move(array)},
        array_(section_.array),
        words_(axis_words(array_.axes)),
        request_(request) {}

  Panel panel() {
    Panel panel{array_.name.substr(1), with_units(array_.short_name(), array_)};
    const auto attributes = section_.file->attributes();
    const auto find = [&](const std::string& key) {
      return std::ranges::find(attributes, key, [](const auto& one) { return one.first; });
    };
    if (find("time") != attributes.end() && find("step") != attributes.end())
      panel.title += fmt::format(" at step {:.0f}, t = {:.5g}", find("step")->second, find("time")->second);
    cut(panel.title);
    const bool is_curve = section_.dims() == 1;
    const Bins bins = bins_of(section_.box(), is_curve ? most_in_a_curve : most_in_a_side, request_.shrink);
    panel.title += shrink_note(bins);
    std::vector<double> values = read_bins(section_, bins);
    if (is_curve) {
      const auto scale = section_.scale(0);
      panel.x.title = axis_title(scale, 0);
      add_curve(panel, "", bin_coordinates(scale, bins, 0), values);
      return panel;
    }
    panel.kind = PanelKind::Field;
    panel.x = image_axis(bins, 0);
    panel.y = image_axis(bins, 1);
    panel.cells = {bins.count()[0], std::move(values)};
    point_y(panel, request_.vertical.value_or(usual_direction(panel.y, section_.scale(1))));
    return panel;
  }

 private:
  [[nodiscard]] std::optional<Section> scale_at(int place) const {
    return Section{section_.file, array_, {place}}.scale(0);
  }

  [[nodiscard]] std::string axis_name(const std::optional<Section>& scale, int place) const {
    std::string word = words_[place];
    if (word.ends_with("_staggered")) word.erase(word.rfind('_'));
    if (parse_integer(word)) return "axis " + word;
    return scale || word.size() > 1 ? word : "i" + word;
  }

  [[nodiscard]] std::string axis_title(const std::optional<Section>& scale, int axis) const {
    const std::string name = axis_name(scale, section_.places[axis]);
    return scale ? with_units(name, scale->array) : name;
  }

  /// The place of its axis, and the index there.
  [[nodiscard]] std::pair<int, Index> locate(const Slice& slice) const {
    auto place = find_axis(array_.axes, slice.word);
    const bool is_index = !place && slice.word.starts_with('i');
    if (is_index) place = find_axis(array_.axes, slice.word.substr(1));
    if (!place) {
      throw InputError(fmt::format("--slice: {} has no axis {}, only {}", array_.name,
                                   slice.word.substr(is_index && slice.word.size() == 2 ? 1 : 0),
                                   joined(words_)));
    }
    const Index length = array_.shape[*place];
    const auto scale = is_index ? std::nullopt : scale_at(*place);
    const std::string axis = axis_name(scale, *place);
    if (scale) return {*place, nearest_cell(scale->read_all(), slice.at, array_.name, axis)};
    check_within(slice.at, 0, static_cast<double>(length - 1), length, array_.name, axis);
    return {*place, std::clamp<Index>(std::llround(slice.at), 0, length - 1)};
  }

  /// Holds the section at each slice, and on further axes until one or two are left.
  void cut(std::string& title) {
    std::vector<int>& places = section_.places;
    const auto count = static_cast<int>(array_.shape.size());
    for (int place = count - 1; place >= 0; --place) {
      if (array_.shape[place] > 1) places.push_back(place);
    }
    std::set<int> held;
    const auto cut_at = [&](int place, Index index) {
      if (!held.insert(place).second) throw InputError(fmt::format("--slice cuts {} twice", words_[place]));
      std::erase(places, place);
      section_.at[place] = index;
      const auto scale = scale_at(place);
      const double at = scale ? scale->read_lattice({{index}})[0] : static_cast<double>(index);
      title += fmt::format(", {} = {:.5g}", axis_name(scale, place), at);
    };
    for (const Slice& slice : request_.slices) std::apply(cut_at, locate(slice));
    const std::vector<int> main = main_axes(array_.axes);
    for (int place = 0; place < count && places.size() > 2; ++place) {
      if (std::ranges::count(places, place) > std::ranges::count(main, place)) cut_at(place, 0);
    }
    if (places.size() > 2) cut_at(places[2], array_.shape[places[2]] / 2);
    if (places.empty() && cells_in(array_.shape) > 1)
      throw InputError(fmt::format("--slice leaves only one cell of {}", array_.name));
    if (places.empty()) places = {count - 1};
  }

  /// An image needs even coordinates, and has indices where they are not.
  [[nodiscard]] Axis image_axis(Bins bins, int axis) const {
    // The bins' first cells are evenly spaced, even if the last bin is smaller.
    bins.shrink = Shrink::Skip;
    auto scale = section_.scale(axis);
    if (scale && !is_even(bin_coordinates(scale, bins, axis))) scale.reset();
    const std::vector<double> at = bin_coordinates(scale, bins, axis);
    const double width = (at.back() - at.front()) / static_cast<double>(at.size() - 1);
    const double half_a_cell = width / static_cast<double>(bins.size[axis]) / 2;
    return {axis_title(scale, axis), at.front() - half_a_cell, at.back() + (width - half_a_cell)};
  }

  Section section_;
  const ArrayInfo& array_;
  Names words_;
  const Request& request_;
};

Panel panel_of(const ArrayFile& file, const ArrayInfo& array, const Request& request) {
  if (const auto probe = as_probe(file, array)) return probe_panel(*probe, request);
  if (request.is_gather)
    throw InputError(
        fmt::format("--gather draws probes, and {} in {} is none", array.name, file.path().string()));
  if (!request.points.empty())
    throw InputError(array.name + " is no probe, so choose with --slice, and not --points");
  return FieldReader(file, array, request).panel();
}

}  // namespace

std::vector<Panel> array_panels(const ArrayFile& file, const ArrayName& name, const Request& request) {
  Names chosen = request.fields;
  if (!name.dataset.empty()) chosen.insert(chosen.begin(), name.dataset);
  if (chosen.empty()) {
    for (const ArrayInfo& array : file.arrays()) {
      if (array.is_data() && cells_in(array.shape) > 0) chosen.push_back(array.name);
    }
  }
  if (chosen.size() > most_panels) {
    throw InputError(fmt::format("{} has {} arrays to draw; choose up to {} with --field: {:.1000}",
                                 name.file.string(), chosen.size(), most_panels, joined(chosen)));
  }
  if (chosen.empty()) chosen = {""};  // for the reader to say why there is none
  std::vector<Panel> panels(chosen.size());
  std::ranges::transform(chosen, panels.begin(), [&](const std::string& field) {
    return panel_of(file, file.find_filled(field), request);
  });
  return panels;
}

}  // namespace halocline::plot
