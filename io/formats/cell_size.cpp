#include "io/formats/cell_size.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "core/error.hpp"

namespace halocline {
namespace {

/// The shortest decimal within this share of `value`, so that 0.3 / 0.1 is 3.
double tidied(double value, double tolerance) {
  for (int digits = 1; digits < 16; ++digits) {
    const double shorter = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    if (std::abs(shorter - value) <= tolerance * std::abs(value)) return shorter;
  }
  return value;
}

double tolerance_of(bool is_f32) { return is_f32 ? 0x1p-23 : 0x1p-50; }

std::optional<Ramp> size_from_coordinates(const ArrayFile& file, const ArrayInfo& array, int place) {
  const auto scale = file.scale_of(array, place);
  if (!scale || scale->shape[0] < 2) return std::nullopt;
  auto [ramp, is_even] = fitted_ramp(whole_line(file, *scale));
  if (!is_even) return std::nullopt;
  ramp.spacing = tidied(ramp.spacing, tolerance_of(scale->precision() == Precision::F32));
  return ramp;
}

/// The attribute has a value for each axis, or for those of z, y and x.
std::optional<Ramp> size_from_attribute(const ArrayInfo& array, int place) {
  const auto found = std::ranges::find(array.attributes, "element_size_um", &Attributes::value_type::first);
  const auto* sizes =
      found == array.attributes.end() ? nullptr : std::get_if<std::vector<double>>(&found->second);
  if (sizes == nullptr) return std::nullopt;
  const std::vector<int> main = main_axes(array.axes);
  if (std::ranges::count(main, place) == 0 || array.axes[place].kind == ArrayAxis::Kind::Time)
    return std::nullopt;
  const Index from_end = sizes->size() == array.shape.size() && sizes->size() != max_axes
                             ? std::ssize(array.shape) - place
                             : main.end() - std::ranges::find(main, place);
  if (from_end > std::ssize(*sizes)) return std::nullopt;
  const double size = sizes->end()[-from_end];
  if (!std::isfinite(size) || size <= 0) return std::nullopt;
  return Ramp{0, tidied(size, tolerance_of(static_cast<float>(size) == size) / 2), "um"};
}

std::optional<Ramp> cell_size(const ArrayFile& file, const ArrayInfo& array, int place) {
  if (auto stated = file.stated_ramp(array, array.axes[place].name)) return stated;
  auto measured = size_from_coordinates(file, array, place);
  if (measured && !measured->units.empty()) return measured;
  auto noted = size_from_attribute(array, place);
  return noted ? noted : measured;
}

}  // namespace

std::pair<Ramp, bool> fitted_ramp(Section scale) {
  constexpr Index most_read = 4096;
  const Index last = scale.box().hi[0] - 1;
  const Index stride = std::max<Index>(1, last / most_read);
  const std::vector<double> values = scale.read_lattice({{}, {last / stride + 1, 1, 1}, {stride, 1, 1}});
  const double end = scale.read_lattice({{last}})[0];
  if (last == 0 && scale.crop) {
    // One value has no spacing, but the axis that it was cut from has.
    scale.crop.reset();
    auto whole = fitted_ramp(scale);
    whole.first.first = end;
    return whole;
  }
  const Ramp ramp{values[0], last > 0 ? (end - values[0]) / static_cast<double>(last) : 1,
                  scale.array.units()};
  // Coordinates are often rounded, to f32 or to a few digits.
  const double rounding =
      scale.array.precision() == Precision::F32 ? 0x1p-23 * std::max(std::abs(end), std::abs(values[0])) : 0;
  bool is_even = ramp.spacing != 0;
  for (Index k = 0; k < std::ssize(values); ++k) {
    const double miss = std::abs(values[k] - ramp.first - static_cast<double>(k * stride) * ramp.spacing);
    is_even = is_even && miss <= 0.02 * std::abs(ramp.spacing) + rounding;
  }
  return {ramp, is_even};
}

std::vector<std::optional<Ramp>> cell_sizes(const ArrayFile& file, const ArrayInfo& array) {
  std::vector<std::optional<Ramp>> sizes(array.shape.size());
  for (int place = 0; place < std::ssize(sizes); ++place) sizes[place] = cell_size(file, array, place);
  return sizes;
}

std::optional<Unit> find_unit(std::string_view text) {
  static const std::vector<std::pair<Unit, Names>> known{
      {{"km", 1e3}, {"kilometre", "kilometer"}},
      {{"m", 1}, {"metre", "meter"}},
      {{"cm", 1e-2}, {"centimetre", "centimeter"}},
      {{"mm", 1e-3}, {"millimetre", "millimeter"}},
      {{"um", 1e-6}, {"\u00B5m", "\u03BCm", "micron", "micrometre", "micrometer"}},
      {{"nm", 1e-9}, {"nanometre", "nanometer"}},
      {{"\u00C5", 1e-10}, {"\u212B", "a", "angstrom"}},
      {{"pm", 1e-12}, {"picometre", "picometer"}},
      {{"in", 0.0254}, {"inch", "inches"}},
      {{"ft", 0.3048}, {"foot", "feet"}},
      {{"d", 86400, true}, {"day"}},
      {{"h", 3600, true}, {"hr", "hour"}},
      {{"min", 60, true}, {"minute"}},
      {{"s", 1, true}, {"sec", "second"}},
      {{"ms", 1e-3, true}, {"msec", "millisecond"}},
      {{"us", 1e-6, true}, {"\u00B5s", "\u03BCs", "microsecond"}},
      {{"ns", 1e-9, true}, {"nanosecond"}}};
  text = text.substr(0, text.find(" since "));
  // A symbol keeps its case, since Mm is not mm.
  std::string word = lower_case(std::string(text));
  if (word.size() > 3 && word.ends_with('s') && word != "inches") word.pop_back();
  for (const auto& [unit, names] : known) {
    if (unit.symbol == text || contains(names, word)) return unit;
  }
  return std::nullopt;
}

double converted(double value, const Unit& from, const Unit& to) {
  return from.size == to.size ? value : tidied(value * from.size / to.size, tolerance_of(false));
}

double length_in_cells(const std::string& length, const ArrayFile& file, const ArrayInfo& array, int place) {
  const auto refusal = [&](const std::string& cause) {
    return InputError(fmt::format("'{:.60}' {}", length, cause));
  };
  char* end = nullptr;
  double number = std::strtod(length.c_str(), &end);
  if (end == length.c_str() || !std::isfinite(number))
    throw refusal("is neither a number of cells nor a length such as 0.5um");
  std::string units = end;
  units.erase(0, units.find_first_not_of(' '));
  if (contains({"", "px", "cells"}, units)) return number;

  const std::optional<Ramp> cell = cell_size(file, array, place);
  const auto given = find_unit(units);
  if (!given && !(cell && cell->units == units))
    throw refusal("has an unknown unit; use m, mm, um, nm, s or the like, or none for cells");
  if (number == 0) return 0;
  const std::string where = fmt::format("along {}", axis_words(array.axes)[place]);
  if (!cell) {
    throw refusal(fmt::format("needs the size of a cell, but {} has {} {}; give it in cells",
                              file.path().string(),
                              file.scale_of(array, place) ? "no even coordinates" : "none", where));
  }
  if (cell->units != units) {
    const auto own = find_unit(cell->units);
    if (!own || !given || own->is_time != given->is_time) {
      throw refusal(
          fmt::format("cannot be converted: the cells of {} {} {}; give it in cells", file.path().string(),
                      where, cell->units.empty() ? "have no unit" : "are in " + cell->units.substr(0, 60)));
    }
    number = converted(number, *given, *own);
  }
  return tidied(number / std::abs(cell->spacing), tolerance_of(false));
}

}  // namespace halocline
