#include "io/formats/output/tiff_layout.hpp"

#include <tiffio.h>

#include <bit>
#include <cmath>
#include <utility>

#include "io/formats/cell_size.hpp"
#include "io/formats/tiff/series.hpp"

namespace halocline {
namespace {

/// A whole number of so many bytes, in this host's order.
std::string number_bytes(Index value, Index bytes) {
  const auto* all = reinterpret_cast<const char*>(&value);
  return {std::endian::native == std::endian::big ? all + sizeof(value) - bytes : all,
          static_cast<std::size_t>(bytes)};
}

/// The tags of one page.
class TagList {
 public:
  explicit TagList(bool is_big) : word_(is_big ? 8 : 4) {}

  void add(int code, TIFFDataType type, const std::vector<Index>& numbers) {
    const Index parts = type == TIFF_RATIONAL ? 2 : 1;
    std::string bytes;
    for (const Index number : numbers) bytes += number_bytes(number, TIFFDataWidth(type) / parts);
    tags_[code] = {type, std::move(bytes)};
  }
  void add_text(int code, std::string_view text) { tags_[code] = {TIFF_ASCII, std::string(text) + '\0'}; }
  /// As a directory at `position`, with the values that do not fit in it behind.
  [[nodiscard]] std::string bytes(Index position, Index next) const {
    std::string entries = number_bytes(std::ssize(tags_), word_ == 8 ? 8 : 2);
    const Index behind = position + std::ssize(entries) + std::ssize(tags_) * (4 + 2 * word_) + word_;
    std::string values;
    for (const auto& [code, tag] : tags_) {
      const auto& [type, value] = tag;
      const Index length = std::ssize(value);
      entries +=
          number_bytes(code, 2) + number_bytes(type, 2) + number_bytes(length / TIFFDataWidth(type), word_);
      if (length <= word_) {
        entries += value + std::string(word_ - length, '\0');
      } else {
        entries += number_bytes(behind + std::ssize(values), word_);
        values += value + std::string(length % 2, '\0');
      }
    }
    return entries + number_bytes(next, word_) + values;
  }

 private:
  Index word_;
  std::map<int, std::pair<TIFFDataType, std::string>> tags_;
};

/// The best fraction of two 31-bit numbers, by continued fractions; nothing if there is none but 0.
std::optional<std::vector<Index>> as_fraction(double value) {
  constexpr double limit = 0x1p31;
  std::array<double, 2> best{1, 0};
  std::array<double, 2> before{0, 1};
  for (double rest = value; best[1] == 0 || std::abs(best[0] / best[1] - value) > 0x1p-51 * value;) {
    const double whole = std::floor(rest);
    const std::array next{whole * best[0] + before[0], whole * best[1] + before[1]};
    if (whole >= limit || next[0] >= limit || next[1] >= limit) break;
    before = std::exchange(best, next);
    rest = 1 / (rest - whole);
  }
  if (best[0] == 0 || best[1] == 0) return std::nullopt;
  return std::vector{static_cast<Index>(best[0]), static_cast<Index>(best[1])};
}

/// ImageJ's description has the unit. Beside OME it is the centimetre, for programs that read no XML.
void add_resolution(TagList& tags, const Picture& picture) {
  constexpr double centimetre = 0.01;
  tags.add(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, {RESUNIT_NONE});
  for (const auto& [letter, code] : {std::pair{'X', TIFFTAG_XRESOLUTION}, {'Y', TIFFTAG_YRESOLUTION}}) {
    if (!picture.ramps.contains(letter)) continue;
    const Ramp& ramp = picture.ramps.at(letter);
    const auto unit = find_unit(ramp.units);
    if (picture.is_ome && !unit) continue;
    const auto fraction = as_fraction((picture.is_ome && unit ? centimetre / unit->size : 1) / ramp.spacing);
    if (!fraction) continue;
    tags.add(code, TIFF_RATIONAL, *fraction);
    if (picture.is_ome) tags.add(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, {RESUNIT_CENTIMETER});
  }
}

void add_sample_tags(TagList& tags, const Picture& picture) {
  constexpr std::array formats{SAMPLEFORMAT_UINT, SAMPLEFORMAT_INT, SAMPLEFORMAT_IEEEFP};
  const Index samples = picture.samples;
  tags.add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, {samples});
  tags.add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, Shape(samples, 8 * picture.type.bytes));
  tags.add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, Shape(samples, formats[static_cast<int>(picture.type.kind)]));
  tags.add(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, {picture.is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK});
  if (samples == 1) return;
  tags.add(TIFFTAG_PLANARCONFIG, TIFF_SHORT,
           {picture.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG});
  if (const Index extra = samples - (picture.is_rgb ? 3 : 1); extra > 0) {
    tags.add(TIFFTAG_EXTRASAMPLES, TIFF_SHORT,
             Shape(extra, picture.is_rgb ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED));
  }
}

/// Readers take a strip whole, so they are small.
void add_strips(TagList& tags, const Picture& picture, Index first_byte) {
  constexpr Index strip_bytes = Index{1} << 16U;
  const Index planes = picture.is_planar ? picture.samples : 1;
  const Index row_bytes = picture.page_bytes() / planes / picture.rows;
  const Index rows = std::clamp<Index>(strip_bytes / row_bytes, 1, picture.rows);
  Shape positions;
  Shape lengths;
  for (Index plane = 0; plane < planes; ++plane) {
    for (Index row = 0; row < picture.rows; row += rows) {
      positions.push_back(first_byte + (plane * picture.rows + row) * row_bytes);
      lengths.push_back(std::min(rows, picture.rows - row) * row_bytes);
    }
  }
  tags.add(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, {rows});
  tags.add(TIFFTAG_STRIPOFFSETS, picture.is_big ? TIFF_LONG8 : TIFF_LONG, positions);
  tags.add(TIFFTAG_STRIPBYTECOUNTS, picture.is_big ? TIFF_LONG8 : TIFF_LONG, lengths);
}

}  // namespace

TiffLayout::TiffLayout(Picture picture) : picture_(std::move(picture)) {
  measure();
  if (file_bytes() < Index{1} << 32U) return;
  picture_.is_big = true;
  measure();
}

void TiffLayout::measure() {
  constexpr int longest_brightest = 255;
  constexpr Index alignment = 16;
  first_byte_ = round_up(std::ssize(header()) + std::ssize(directory(0, longest_brightest)), alignment);
  directory_bytes_ = std::ssize(directory(1, 0));
}

Index TiffLayout::directory_position(Index page) const {
  if (page == 0) return std::ssize(header());
  return round_up(first_byte_ + picture_.pages() * picture_.page_bytes(), 2) + (page - 1) * directory_bytes_;
}

std::string TiffLayout::header() const {
  const std::string order = std::endian::native == std::endian::big ? "MM" : "II";
  if (!picture_.is_big) return order + number_bytes(TIFF_VERSION_CLASSIC, 2) + number_bytes(8, 4);
  return order + number_bytes(TIFF_VERSION_BIG, 2) + number_bytes(8, 2) + number_bytes(0, 2) +
         number_bytes(16, 8);
}

std::string TiffLayout::directory(Index page, int brightest) const {
  TagList tags(picture_.is_big);
  tags.add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, {picture_.columns});
  tags.add(TIFFTAG_IMAGELENGTH, TIFF_LONG, {picture_.rows});
  tags.add(TIFFTAG_COMPRESSION, TIFF_SHORT, {COMPRESSION_NONE});
  add_sample_tags(tags, picture_);
  add_strips(tags, picture_, first_byte_ + page * picture_.page_bytes());
  add_resolution(tags, picture_);
  if (page == 0) {
    tags.add_text(TIFFTAG_IMAGEDESCRIPTION, description_of(picture_, brightest));
    tags.add_text(TIFFTAG_SOFTWARE, tiff::own_software);
    if (!picture_.stacking_axis.empty()) tags.add_text(TIFFTAG_PAGENAME, picture_.stacking_axis);
  }
  return tags.bytes(directory_position(page), page + 1 < picture_.pages() ? directory_position(page + 1) : 0);
}

void TiffLayout::write(const Descriptor& file, const fs::path& path, int brightest) const {
  constexpr std::size_t most_at_once = std::size_t{1} << 18U;
  const auto put = [&](Index position, const std::string& bytes) {
    if (!file.write_at(position, std::as_bytes(std::span(bytes)))) fail_writing(path);
  };
  put(0, header() + directory(0, brightest));
  for (Index page = 1; page < picture_.pages();) {
    const Index position = directory_position(page);
    std::string bytes;
    while (page < picture_.pages() && bytes.size() < most_at_once) bytes += directory(page++, 0);
    put(position, bytes);
  }
}

void BrightestByte::note(std::span<const std::byte> cells) {
  if (!counts_) return;
  unsigned char brightest = brightest_;
  for (const std::byte cell : cells) brightest = std::max(brightest, std::to_integer<unsigned char>(cell));
  brightest_ = brightest;
}

}  // namespace halocline
