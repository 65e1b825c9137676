#include "io/formats/tiff/series.hpp"

#include <cfloat>
#include <cmath>
#include <cstdlib>

namespace halocline::tiff {
namespace {

const std::map<char, std::string>& names_by_letter() {
  static const std::map<char, std::string> names{
      {'X', "x"},      {'Y', "y"},        {'Z', "z"},        {'T', "time"},     {'C', "channel"},
      {'S', "colour"}, {'R', "tile"},     {'M', "mosaic"},   {'P', "position"}, {'E', "wavelength"},
      {'A', "angle"},  {'H', "lifetime"}, {'L', "exposure"}, {'V', "event"}};
  return names;
}

void add_no_data(const Tags& tags, Series& series, ElementType element) {
  constexpr int gdal_no_data = 42113;
  std::string text = tags.text(gdal_no_data);
  std::ranges::replace(text, ',', '.');
  char* end = nullptr;
  double mark = std::strtod(text.c_str(), &end);
  if (end == text.c_str()) return;
  if (element.name() == "f32") {
    // The largest f32 is often written with too few digits.
    mark = std::abs(std::abs(mark) / FLT_MAX - 1) < 1e-5 ? std::copysign(FLT_MAX, mark)
                                                         : static_cast<float>(mark);
  }
  series.packing.missing = {mark};
}

/// The coordinates of the pixels' centres, in a GeoTIFF that is not rotated.
void add_map_coordinates(const Tags& tags, Series& series) {
  constexpr int pixel_scale = 33550;
  constexpr int tie_point = 33922;
  constexpr int geo_keys = 34735;
  constexpr std::array pixel_is_point{1025.0, 0.0, 1.0, 2.0};
  const std::vector<double> scale = tags.numbers(pixel_scale, "f64", 2);
  const std::vector<double> tie = tags.numbers(tie_point, "f64", 6);
  if (scale.empty() || tie.empty()) return;
  const std::vector<double> keys = tags.numbers(geo_keys, "u16", tags.count(geo_keys));
  const double centre = std::ranges::search(keys, pixel_is_point).empty() ? 0.5 : 0;
  series.add_ramp('X', {tie[3] + (centre - tie[0]) * scale[0], scale[0]});
  series.add_ramp('Y', {tie[4] - (centre - tie[1]) * scale[1], -scale[1]});
}

}  // namespace

ArrayAxis axis_for(char letter) {
  const auto found =
      names_by_letter().find(static_cast<char>(std::toupper(static_cast<unsigned char>(letter))));
  return found == names_by_letter().end() ? ArrayAxis{} : ArrayAxis::called(found->second);
}

char letter_for(const std::string& name) {
  for (const auto& [letter, own] : names_by_letter()) {
    if (own == name) return letter;
  }
  return 0;
}

int FileSet::add(const fs::path& path) {
  const auto [found, is_new] = numbers_.emplace(path.lexically_normal(), paths_.size());
  if (is_new) paths_.push_back(path);
  return found->second;
}

Pages& FileSet::operator[](int file) { return scanned_.try_emplace(file, paths_[file]).first->second; }

void Series::add_axis(char letter, Index length) {
  letters += letter;
  shape.push_back(length);
}

void Series::add_long_axis(char letter, Index length) {
  if (length > 1) add_axis(letter, length);
}

void Series::add_page_axes(const PageFormat& format) {
  add_long_axis('S', format.shape[SeparateSamples]);
  add_long_axis('Z', format.shape[Depth]);
  add_axis('Y', format.shape[Rows]);
  add_axis('X', format.shape[Columns]);
  add_long_axis('S', format.shape[InterleavedSamples]);
}

void Series::add_ramp(char letter, Ramp ramp) {
  if (!std::isfinite(ramp.first + ramp.spacing) || ramp.spacing == 0) return;
  if (contains({R"(\u00B5m)", "\u00B5m", "\u03BCm", "\xB5m"}, ramp.units)) ramp.units = "um";
  if (contains({R"(\u00C5)", "\xC5"}, ramp.units)) ramp.units = "\u00C5";
  if (ramp.units == imagej_no_unit || ramp.units == ome_no_unit) ramp.units.clear();
  ramps[letter] = std::move(ramp);
}

std::vector<Series> plain_stacks(const Pages& pages) {
  std::map<std::tuple<Shape, int, int>, std::size_t> by_format;
  std::vector<Series> stacks;
  for (Index page = 0; page < pages.size(); ++page) {
    if (pages[page].is_aside) continue;
    const auto& [shape, bits, sample_format] = pages[page].format;
    const auto [found, is_new] = by_format.emplace(std::tuple{shape, bits, sample_format}, stacks.size());
    if (is_new) stacks.emplace_back();
    stacks[found->second].pages.push_back({0, page});
  }
  if (stacks.empty()) stacks.push_back({.pages = {{}}});
  for (Series& stack : stacks) {
    stack.add_long_axis('I', std::ssize(stack.pages));
    stack.add_page_axes(pages[stack.pages[0].page].format);
  }
  return stacks;
}

std::vector<Series> find_series(FileSet& files) {
  const Pages& pages = files[0];
  const Tags tags = pages.tags(0);
  std::vector<Series> found = tifffile_series(pages);
  if (found.empty()) found = ome_series(files, tags);
  if (found.empty()) found = imagej_series(pages, tags);
  if (found.empty()) found = microscope_series(pages, tags);
  if (found.empty()) found = plain_stacks(pages);
  for (Series& series : found) {
    if (!series.fault.empty()) continue;
    const auto [file, page] = series.pages[0];
    const Tags own = files[file].tags(page);
    add_no_data(own, series, files[file][page].element);
    add_map_coordinates(own, series);
  }
  return found;
}

}  // namespace halocline::tiff
