#include "cli/filter_axes.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/error.hpp"

namespace halocline::cli {
namespace {

Places every_place(const ArrayInfo& array) {
  Places all(array.shape.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// From "zyx", "lat,lon" or "1,2", in the order given.
Places places_named(const std::string& text, const ArrayInfo& array) {
  Names words = split(text, ',');
  if (words.size() == 1 && !find_axis(array.axes, text) && !text.empty() &&
      lower_case(text).find_first_not_of("xyztcsp") == std::string::npos) {
    words.clear();
    for (const char letter : text) words.push_back({letter});
  }
  Places places;
  for (const std::string& word : words) {
    const auto place = find_axis(array.axes, word);
    if (!place) {
      throw InputError(
          fmt::format("--axes: the input has no axis '{}'; it has {}", word, joined(axis_words(array.axes))));
    }
    if (std::ranges::count(places, *place) > 0) throw InputError(fmt::format("--axes names {} twice", word));
    places.push_back(*place);
  }
  return places;
}

}  // namespace

std::string words_for(const ArrayInfo& array, const Places& places, std::string_view separator) {
  const Names all = axis_words(array.axes);
  Names words;
  for (const int place : places) words.push_back(all[place]);
  return joined(words, separator);
}

std::size_t AxisChoice::item_for(const std::string& flag, std::size_t items, int place) const {
  if (items == 1) return 0;
  if (items == named.size()) return std::ranges::find(named, place) - named.begin();
  if (items == array.shape.size()) return place;
  throw InputError(fmt::format(
      "{} has {} values, but the input has {} {}{}; give one value, or one for each axis in array order",
      flag, items, array.shape.size(), array.shape.size() == 1 ? "axis" : "axes",
      named.size() == array.shape.size() ? "" : ", of which " + words_for(array, named) + " are filtered"));
}

AxisChoice choose_axes(const ArrayInfo& array, const std::vector<bool>& reaches, bool has_kernel,
                       const std::string& named) {
  const bool is_for_each = reaches.size() == array.shape.size() && (reaches.size() > 1 || has_kernel);
  Places places = is_for_each ? every_place(array) : main_axes(array.axes);
  // One series has nothing else to be filtered along.
  if (array.shape.size() == 1) places = {0};
  if (!named.empty()) places = places_named(named, array);
  if (is_for_each && named.empty()) {
    std::erase_if(places, [&](int place) {
      return !reaches[place] && (reaches.size() > max_axes || array.axes[place].separates());
    });
    if (places.empty()) places = {static_cast<int>(reaches.size()) - 1};
  }
  for (int place = 0; is_for_each && place < std::ssize(reaches) && places.size() < reaches.size(); ++place) {
    if (reaches[place] && std::ranges::count(places, place) == 0)
      throw InputError(
          fmt::format("the filter reaches along {}, which --axes leaves out", words_for(array, {place})));
  }
  if (places.empty() || places.size() > max_axes) {
    throw InputError(
        fmt::format("a filter takes 1 to 3 axes, not {}; the input has shape {}, and --axes chooses",
                    places.size(), array.shape_and_axes()));
  }
  AxisChoice choice{array, places, places, named.empty() && !is_for_each};
  std::ranges::sort(choice.filtered);
  return choice;
}

}  // namespace halocline::cli
