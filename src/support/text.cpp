#include "support/text.hpp"

#include <fmt/format.h>

#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>

namespace halocline {
namespace {

/// The length of the multi-byte character that `text` begins with; 0 if there is none.
std::size_t utf8_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  const auto continues = [](unsigned char c) { return std::countl_one(c) == 1; };
  return first >= 0xC2 && first <= 0xF4 && length <= text.size() &&
                 std::ranges::all_of(text.substr(1, length - 1), continues)
             ? length
             : 0;
}

std::optional<double> clock_seconds(std::string_view text) {
  const Names halves = split(text, '-');
  Names parts = split(halves.back(), ':');
  if (halves.size() > 2 || parts.size() > 3) return std::nullopt;
  if (halves.size() == 2) {
    parts.resize(3, "0");
    parts.insert(parts.begin(), halves[0]);
  }
  double seconds = 0;
  for (const double unit : {1, 60, 3600, 86400}) {
    if (parts.empty()) break;
    const auto count = parse_integer(parts.back());
    if (!count) return std::nullopt;
    seconds += unit * static_cast<double>(*count);
    parts.pop_back();
  }
  return seconds;
}

}  // namespace

std::string joined(const Names& names, std::string_view separator) {
  std::string text;
  for (const std::string& name : names) {
    if (&name != names.data()) text += separator;
    text += name;
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_identifier(std::string_view text) {
  const auto word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, word);
}

std::optional<Index> parse_integer(std::string_view text) {
  Index value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<double> parse_duration(std::string_view text) {
  if (text.find(':') != std::string_view::npos) return clock_seconds(text);
  const std::vector<std::pair<Names, double>> units{{{"us"}, 1e-6},
                                                    {{"ms"}, 1e-3},
                                                    {{"s", "sec", "second", "seconds"}, 1},
                                                    {{"m", "min", "minute", "minutes"}, 60},
                                                    {{"h", "hr", "hour", "hours"}, 3600},
                                                    {{"d", "day", "days"}, 86400}};
  std::string rest(text);
  std::erase(rest, ' ');
  double seconds = 0;
  do {
    double count = 0;
    const auto [end, status] =
        std::from_chars(rest.data(), rest.data() + rest.size(), count, std::chars_format::fixed);
    rest.erase(0, end - rest.data());
    const std::string name = rest.substr(0, rest.find_first_of("0123456789."));
    const auto unit =
        std::ranges::find_if(units, [&](const auto& known) { return contains(known.first, name); });
    if (status != std::errc{} || !std::isfinite(count) || count < 0 || unit == units.end())
      return std::nullopt;
    seconds += count * unit->second;
    rest.erase(0, name.size());
  } while (!rest.empty());
  return seconds;
}

std::string lower_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string as_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    const std::size_t length = first < 0x80 ? 1 : utf8_length(text);
    valid += text.substr(0, length);
    if (length == 0) valid += {static_cast<char>(0xC0U | first >> 6U), static_cast<char>(first & 0xBFU)};
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::string markup_text(std::string_view text) {
  std::string safe;
  for (const char c : as_utf8(text)) {
    if (std::string_view("<>&\"'").find(c) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? ' ' : c;
    }
  }
  return safe;
}

std::string format_figure(double value, int digits) {
  const double size = std::abs(value);
  if (std::isnan(size) || size < 1e-4 || size >= 1e9) return fmt::format("{:.{}g}", value, digits);
  return fmt::format("{:.{}f}", value,
                     std::max(0, digits - 1 - static_cast<int>(std::floor(std::log10(size)))));
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_bytes(double bytes) {
  if (bytes < 1024) return fmt::format("{:.0f} B", bytes);
  for (const char* unit : {"KiB", "MiB", "GiB", "TiB", "PiB"}) {
    bytes /= 1024;
    if (bytes < 1024) return fmt::format("{:.{}f} {}", bytes, bytes < 10 ? 2 : 1, unit);
  }
  return fmt::format("{:.3g} EiB", bytes / 1024);
}

std::string format_duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 0);
  const double minutes = std::floor(seconds / 60);
  if (minutes < 60) return fmt::format("{:.0f} min {:.0f} s", minutes, std::floor(seconds - 60 * minutes));
  return fmt::format("{:.0f} h {:.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

std::string format_axes(Offset values, int axes) {
  Names parts;
  for (int axis = 0; axis < axes; ++axis) {
    parts.push_back(fmt::format("{}={}", axis_names[axis], values[axis]));
  }
  return joined(parts);
}

std::string format_shape(const std::vector<Index>& shape) {
  Names parts;
  for (const Index length : shape) parts.push_back(std::to_string(length));
  return "(" + joined(parts) + ")";
}

}  // namespace halocline
