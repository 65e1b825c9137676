#include "cli/flag_values.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "io/formats/cell_size.hpp"

namespace halocline::cli {
namespace {

[[noreturn]] void refuse(const std::string& flag, const std::string& text, std::string_view expected) {
  throw InputError(fmt::format("{}: cannot use '{}'; expected {}", flag, text, expected));
}

/// The number that `text` begins with, or else 0, and the rest without its spaces.
std::pair<double, std::string> number_and_unit(const std::string& text) {
  double value = 0;
  std::string unit(std::from_chars(text.data(), text.data() + text.size(), value).ptr,
                   text.data() + text.size());
  std::erase(unit, ' ');
  return {value, unit};
}

}  // namespace

Names items_of(std::string text) {
  std::erase_if(text, [](char c) { return std::string_view(" ()[]'\"").find(c) != std::string_view::npos; });
  return split(text, ',');
}

Offset parse_split(const std::string& text) {
  Offset parts;
  for (const std::string& item : split(text, ',')) {
    const Names sides = split(item, '=');
    const auto axis = std::ranges::find(axis_names, sides[0]) - axis_names.begin();
    const Index count = sides.size() == 2 ? parse_integer(sides[1]).value_or(0) : 0;
    if (axis == max_axes || count < 1 || count > most_ranks || parts[axis] != 0) {
      throw InputError(
          fmt::format("--split: cannot use '{}'; expected the parts on each axis, such as x=2,y=2", item));
    }
    parts[axis] = count;
  }
  return parts;
}

double parse_real(const std::string& flag, const std::string& text) {
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size())
    refuse(flag, text, "a number, with a decimal point if any");
  return value;
}

std::pair<double, bool> split_length(const std::string& flag, const std::string& text) {
  double value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), text.data() + text.size(), value);
  const std::string_view unit(end, text.data() + text.size());
  if (error != std::errc{} || (!unit.empty() && !find_unit(unit)))
    refuse(flag, text, "a number, with a decimal point if any, in cells or with a unit as in 0.5um");
  if (!std::isfinite(value) || value < 0) refuse(flag, text, "a finite number that is not negative");
  return {value, !unit.empty()};
}

Names parse_lengths(const std::string& flag, const std::string& text) {
  Names items = items_of(text);
  for (const std::string& item : items) split_length(flag, item);
  return items;
}

Names parse_sizes(const std::string& flag, const std::string& text) {
  Names items = items_of(text);
  for (const std::string& item : items) {
    if (parse_integer(item) || !split_length(flag, item).second) parse_integers(flag, item, 1);
  }
  return items;
}

int parse_count(const std::string& flag, const std::string& text, int most) {
  const Index count = parse_integer(text).value_or(0);
  if (count < 1 || count > most)
    throw InputError(fmt::format("{} is a whole number from 1 to {}, not '{}'", flag, most, text));
  return static_cast<int>(count);
}

std::vector<Index> parse_integers(const std::string& flag, const std::string& text, Index least) {
  std::vector<Index> values;
  for (const std::string& item : items_of(text)) {
    const auto value = parse_integer(item);
    if (!value || *value < least)
      refuse(flag, item,
             least < 0 ? "whole numbers, between commas"
                       : fmt::format("whole numbers of at least {}, between commas", least));
    values.push_back(*value);
  }
  return values;
}

Index parse_index(const std::string& flag, const std::string& text) {
  return parse_integers(flag, text, 0).at(0);
}

double parse_bytes(const std::string& flag, const std::string& text) {
  auto [value, unit] = number_and_unit(text);
  unit = lower_case(unit);
  if (unit.ends_with('b')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('i')) unit.pop_back();
  const Names prefixes{"", "k", "m", "g", "t"};
  const auto power = std::ranges::find(prefixes, unit) - prefixes.begin();
  if (power == std::ssize(prefixes) || !std::isfinite(value) || value <= 0)
    refuse(flag, text, "a size such as 512M or 2G");
  return std::ldexp(value, static_cast<int>(10 * power));
}

std::vector<int> parse_rank_counts(const std::string& flag, const std::string& text) {
  std::set<int> counts;
  for (const std::string& item : items_of(text)) {
    const bool doubles = item.find("..") != std::string::npos;
    const Names ends = split(item, doubles ? '.' : '-');
    const Index first = parse_integer(ends.front()).value_or(0);
    const Index last = parse_integer(ends.back()).value_or(0);
    if (first < 1 || last < first || last > most_ranks || ends.size() > (doubles ? 3 : 2) ||
        (doubles && !ends[1].empty()))
      refuse(flag, item, "rank counts such as 1,2,4, or 1-8 for each, or 1..64 for doubling ones");
    for (Index count = first; count < last; count += doubles ? count : 1)
      counts.insert(static_cast<int>(count));
    counts.insert(static_cast<int>(last));
  }
  return {counts.begin(), counts.end()};
}

double parse_positive(const std::string& flag, const std::string& text) {
  const double value = parse_real(flag, text);
  if (!std::isfinite(value) || value <= 0) refuse(flag, text, "a number that is more than 0");
  return value;
}

double parse_bandwidth(const std::string& flag, const std::string& text) {
  const auto [value, unit] = number_and_unit(text);
  const std::map<std::string, double> units{{"MB/s", 1e6},  {"GB/s", 1e9},     {"GB", 1e9},      {"G", 1e9},
                                            {"TB/s", 1e12}, {"Mb/s", 1e6 / 8}, {"Gb/s", 1e9 / 8}};
  if (!units.contains(unit) || !std::isfinite(value) || value <= 0)
    refuse(flag, text, "a rate such as 25GB/s or 200Gb/s");
  return value * units.at(unit);
}

double parse_seconds(const std::string& flag, const std::string& text) {
  const double seconds = parse_duration(text).value_or(0);
  if (seconds <= 0) refuse(flag, text, duration_forms);
  return seconds;
}

std::vector<plot::Slice> parse_slices(const std::string& flag, const std::string& text) {
  std::vector<plot::Slice> slices;
  for (const std::string& item : split(text, ',')) {
    const Names sides = split(item, '=');
    const bool is_index = contains({"ix", "iy", "iz"}, sides[0]);
    if (sides.size() != 2 || sides[0].empty() || (is_index && !parse_integer(sides[1])))
      throw InputError(fmt::format("{} takes a coordinate such as z=0.5, or an index such as iz=10, not '{}'",
                                   flag, item));
    slices.push_back({sides[0], parse_real(flag, sides[1])});
  }
  return slices;
}

plot::Range parse_range(const std::string& flag, const std::string& text) {
  const Names ends = split(text, ',');
  const plot::Range range{parse_real(flag, ends.front()), parse_real(flag, ends.back())};
  if (ends.size() != 2 || !std::isfinite(range.lo) || !std::isfinite(range.hi) || range.lo >= range.hi)
    throw InputError(fmt::format("{} takes a number and a higher one, such as -1,1, not '{}'", flag, text));
  return range;
}

std::vector<double> parse_percentiles(const std::string& flag, const std::string& text) {
  std::vector<double> percents;
  for (const std::string& item : split(text, ',')) percents.push_back(parse_real(flag, item));
  const double lower = percents.size() == 2 ? percents.front() : 0;
  const bool is_valid = !percents.empty() && percents.size() <= 2 && lower >= 0 && lower < percents.back() &&
                        percents.back() <= 100;
  if (!is_valid) {
    throw InputError(fmt::format(
        "{} takes two rising numbers from 0 to 100, such as 1,99, or one above 0, such as 98, not '{}'", flag,
        text));
  }
  return percents;
}

ElementType parse_type(const std::string& flag, const std::string& text) {
  const auto type = parse_element_type(text);
  if (!type) refuse(flag, text, element_types);
  return *type;
}

ArrayName RawFlags::array(const std::string& text) const {
  ArrayName name = existing_array(text);
  if (shape.empty() && !type && offset == 0) return name;
  if (shape.empty() || !type) throw InputError("raw binary needs both --raw-shape and --raw-dtype");
  name.raw = {shape, *type, offset};
  return name;
}

}  // namespace halocline::cli
