#include "cli/flag_values.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "cli/commands.hpp"

namespace halocline::cli {
namespace {

[[noreturn]] void refuse(const std::string& flag, const std::string& text, std::string_view expected) {
  throw InputError(fmt::format("{}: cannot use '{}'; expected {}", flag, text, expected));
}

/// Spaces, and the brackets of a tuple or a list from Python, are dropped.
Names items_of(std::string text) {
  std::erase_if(text, [](char c) { return std::string_view(" ()[]").find(c) != std::string_view::npos; });
  return split(text, ',');
}

}  // namespace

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

std::vector<double> parse_lengths(const std::string& flag, const std::string& text) {
  std::vector<double> values;
  for (const std::string& item : items_of(text)) {
    const double value = values.emplace_back(parse_real(flag, item));
    if (!std::isfinite(value) || value < 0) refuse(flag, item, "a finite number that is not negative");
  }
  return values;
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

double parse_bytes(const std::string& flag, const std::string& text) {
  double value = 0;
  std::string unit(std::from_chars(text.data(), text.data() + text.size(), value).ptr,
                   text.data() + text.size());
  std::erase(unit, ' ');
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (unit.ends_with('b')) unit.pop_back();
  if (unit.size() == 2 && unit.ends_with('i')) unit.pop_back();
  const Names prefixes{"", "k", "m", "g", "t"};
  const auto power = std::ranges::find(prefixes, unit) - prefixes.begin();
  if (power == std::ssize(prefixes) || !std::isfinite(value) || value <= 0)
    refuse(flag, text, "a size such as 512M or 2G");
  return std::ldexp(value, static_cast<int>(10 * power));
}

double parse_seconds(const std::string& flag, const std::string& text) {
  const double seconds = parse_duration(text).value_or(0);
  if (seconds <= 0) refuse(flag, text, duration_forms);
  return seconds;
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
