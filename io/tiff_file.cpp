// Reads TIFF and BigTIFF. Only this file sees libtiff.
#include <fmt/format.h>
#include <tiffio.h>

#include <bit>
#include <cstdarg>
#include <cstdlib>

#include "io/formats.hpp"

namespace halocline {
namespace {

std::string& last_error() {
  thread_local std::string message;
  return message;
}

void note_error(const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  last_error() = text.data();
}

template <class T>
T field(TIFF* tiff, ttag_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

/// What all pages of a stack have in common.
struct Page {
  Index width = 0;
  Index height = 0;
  Index samples = 1;
  Index bits = 8;
  int format = SAMPLEFORMAT_UINT;
  /// The samples of a pixel lie in separate planes.
  bool planar = false;

  friend bool operator==(const Page&, const Page&) = default;
};

Page page_of(TIFF* tiff) {
  return {field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH),
          field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH),
          field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL),
          field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE),
          field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT),
          field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE};
}

class TiffFile final : public ArrayFile {
 public:
  explicit TiffFile(const fs::path& path) : ArrayFile(path) {
    TIFFSetWarningHandler(nullptr);
    TIFFSetErrorHandler(note_error);
    // Not mapped, since that would count as memory in use.
    tiff_.reset(TIFFOpen(path.c_str(), "rm"));
    if (!tiff_) fail(last_error());
    const char* description = field<const char*>(tiff(), TIFFTAG_IMAGEDESCRIPTION);
    description_ = description != nullptr ? description : "";
    page_ = page_of(tiff());
    if (!is_interleaved()) array_.packed = block_size();
    find_element();
    find_pages();
    find_shape();
  }

  [[nodiscard]] std::string format() const override {
    return TIFFIsBigTIFF(tiff()) != 0 ? "BigTIFF" : "TIFF";
  }
  [[nodiscard]] std::vector<ArrayInfo> arrays() const override { return {array_}; }

  void read(const std::string& name, const Box& box, const ArrayView& into) const override {
    if (name != array_.name) {
      const double apart = spacing(name.back() - 'x').value_or(1);
      for_each_cell(box, [&](Offset at) {
        *reinterpret_cast<double*>(into.at(at)) = static_cast<double>(at[0]) * apart;
      });
    } else if (contiguous_) {
      contiguous_->read(name, box, into);
    } else if (is_interleaved()) {
      // The array's axes are rows, columns and samples.
      read_plane(0, {{box.lo[1], box.lo[2], 0}, {box.hi[1], box.hi[2], 1}},
                 [&](Offset at, const std::byte* pixels, Index count) {
                   for (Index sample = box.lo[0]; sample < box.hi[0]; ++sample) {
                     decode(
                         element_, {pixels + sample * element_.bytes, page_.samples * element_.bytes}, count,
                         precision_of(into),
                         {into.at({sample, at[0], at[1]}), into.layout.row_pitch() * into.layout.cell_bytes});
                   }
                 });
    } else {
      for (Index z = box.lo[2]; z < box.hi[2]; ++z) {
        read_plane(z, with_range(box, 2, 0, 1), [&](Offset at, const std::byte* pixels, Index count) {
          decode(element_, {pixels, element_.bytes}, count, precision_of(into),
                 {into.at({at[0], at[1], z}), into.layout.cell_bytes});
        });
      }
    }
  }

  [[nodiscard]] std::optional<ArrayInfo> scale_of(const ArrayInfo& array, int axis) const override {
    if (axis >= std::ssize(array.shape) || !spacing(axis)) return std::nullopt;
    return ArrayInfo{
        .name = "/" + std::string(axis_names[axis]), .shape = {array.box().hi[axis]}, .is_scale = true};
  }

  [[nodiscard]] Attributes attributes_of(const ArrayInfo& array) const override {
    if (!array.is_scale) return {};
    return {{"units", imagej("unit") == R"(\u00B5m)" ? "um" : imagej("unit")}};
  }

 private:
  [[nodiscard]] TIFF* tiff() const { return tiff_.get(); }
  [[nodiscard]] bool is_interleaved() const { return page_.samples > 1 && !page_.planar; }

  /// Only ImageJ's scale is trusted: other writers leave a meaningless 72 dots an inch.
  [[nodiscard]] std::optional<double> spacing(int axis) const {
    if (imagej("unit").empty() || page_.samples > 1) return std::nullopt;
    go_to(0);
    const double apart =
        axis == 2 ? std::strtod(imagej("spacing").c_str(), nullptr)
                  : 1 / double{field<float>(tiff(), axis == 0 ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION)};
    return apart > 0 && apart < infinity() ? std::optional(apart) : std::nullopt;
  }

  [[nodiscard]] std::string imagej(const std::string& key) const {
    const std::size_t at =
        description_.starts_with("ImageJ=") ? description_.find("\n" + key + "=") : std::string::npos;
    return at == std::string::npos ? "" : split(description_.substr(at + key.size() + 2), '\n')[0];
  }

  void find_element() {
    const std::string_view kind = page_.format <= SAMPLEFORMAT_IEEEFP
                                      ? std::array{"?", "u", "i", "f"}[page_.format]
                                      : "complex or untyped ";
    const auto element =
        parse_element_type(fmt::format("{}{}", kind, page_.bits == 1 && page_.samples == 1 ? 8 : page_.bits));
    if (!element)
      fail(fmt::format(
          "its samples are {}{}; real numbers and integers of 1, 8, 16, 32 or 64 bits can be read", kind,
          page_.bits));
    element_ = *element;
    element_.big_endian = std::endian::native == std::endian::big;  // libtiff has swapped the bytes
    if (field<std::uint16_t>(tiff(), TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR)
      fail("it is a colour image in YCbCr; save it as grey or RGB");
  }

  void find_pages() {
    last_error().clear();
    do {
      if (!pages_.empty() &&
          (field<std::uint32_t>(tiff(), TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0)
        continue;
      if (const Page page = page_of(tiff()); page != page_) {
        fail(fmt::format(
            "its pages are no stack: the first has {} x {} pixels of {} bits, but page {} has {} x {} of {}",
            page_.width, page_.height, page_.bits, pages_.size() + 1, page.width, page.height, page.bits));
      }
      pages_.push_back(TIFFCurrentDirOffset(tiff()));
      array_.working_bytes =
          std::max<Index>(array_.working_bytes,
                          2 * (TIFFIsTiled(tiff()) != 0 ? TIFFTileSize(tiff()) : TIFFStripSize(tiff())));
    } while (TIFFLastDirectory(tiff()) == 0 && read_next_page());
  }

  bool read_next_page() {
    if (TIFFReadDirectory(tiff()) == 0)
      fail(fmt::format("the file is damaged after page {}: {}", pages_.size(), last_error()));
    return true;
  }

  void find_shape() {
    const Index planes = std::max<Index>(std::ssize(pages_), parse_integer(imagej("images")).value_or(0));
    std::vector<Index>& shape = array_.shape;
    for (const char* key : {"frames", "slices", "channels"}) {
      if (const Index length = parse_integer(imagej(key)).value_or(1); length > 1) shape.push_back(length);
    }
    if (shape.size() < 2) shape.assign(planes > 1 ? 1 : 0, planes);
    if (page_.samples > 1 && page_.planar) shape.push_back(page_.samples);
    shape.insert(shape.end(), {page_.height, page_.width});
    if (is_interleaved()) shape.push_back(page_.samples);
    array_.name = "/data";
    array_.type = element_.name();
    array_.element = element_;
    if (planes == std::ssize(pages_)) return;

    // Past 4 GiB, ImageJ describes only the first page, and the others follow it without a gap.
    go_to(0);
    if (field<std::uint16_t>(tiff(), TIFFTAG_COMPRESSION) != COMPRESSION_NONE || page_.bits == 1)
      fail(fmt::format("it has {} of its {} images", pages_.size(), planes));
    const ElementType stored{element_.kind, element_.bytes, TIFFIsBigEndian(tiff()) != 0};
    contiguous_ = open_raw(path_, {shape, stored, static_cast<Index>(TIFFGetStrileOffset(tiff(), 0))},
                           Order::C, "", true);
  }

  /// Of this page's tiles or strips.
  [[nodiscard]] Offset block_size() const {
    if (TIFFIsTiled(tiff()) != 0)
      return {field<std::uint32_t>(tiff(), TIFFTAG_TILEWIDTH),
              field<std::uint32_t>(tiff(), TIFFTAG_TILELENGTH), 1};
    return {page_.width, std::min<Index>(field<std::uint32_t>(tiff(), TIFFTAG_ROWSPERSTRIP), page_.height),
            1};
  }

  void go_to(Index page) const {
    if (TIFFCurrentDirOffset(tiff()) != pages_[page] && TIFFSetSubDirectory(tiff(), pages_[page]) == 0)
      fail(last_error());
  }

  /// Calls `take(first pixel, its bytes, pixels)` for the stretches of rows that make up `box`.
  template <class Take>
  void read_plane(Index plane, const Box& box, const Take& take) const {
    const auto sample = static_cast<std::uint16_t>(page_.samples > 1 ? plane : 0);
    go_to(plane - sample);
    const bool tiled = TIFFIsTiled(tiff()) != 0;
    const Offset size = block_size();
    const Index row_bytes = tiled ? TIFFTileRowSize(tiff()) : TIFFScanlineSize(tiff());
    const Index pixel_bytes = element_.bytes * (is_interleaved() ? page_.samples : 1);
    std::vector<std::byte> block(row_bytes * size[1]);
    std::vector<std::byte> bits(page_.bits == 1 ? size[0] : 0);
    for (const Box& covered :
         tiles({{round_down(box.lo[0], size[0]), round_down(box.lo[1], size[1]), 0}, box.hi}, size)) {
      const auto x = static_cast<std::uint32_t>(covered.lo[0]);
      const auto y = static_cast<std::uint32_t>(covered.lo[1]);
      const tmsize_t got = tiled ? TIFFReadEncodedTile(tiff(), TIFFComputeTile(tiff(), x, y, 0, sample),
                                                       block.data(), std::ssize(block))
                                 : TIFFReadEncodedStrip(tiff(), TIFFComputeStrip(tiff(), y, sample),
                                                        block.data(), std::ssize(block));
      if (got < covered.size()[1] * row_bytes)
        fail(fmt::format("page {}: {}", plane - sample + 1, last_error()));
      const Box part = intersection(covered, box);
      for_each_row(part, [&](Offset first) {
        const std::byte* row = &block[(first[1] - y) * row_bytes];
        for (std::size_t k = 0; k < bits.size(); ++k) bits[k] = row[k / 8] >> (7 - k % 8) & std::byte{1};
        take(first, (bits.empty() ? row : bits.data()) + (first[0] - x) * pixel_bytes, part.size()[0]);
      });
    }
  }

  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
  std::string description_;
  Page page_;
  ElementType element_;
  std::vector<toff_t> pages_;
  ArrayInfo array_;
  std::unique_ptr<ArrayFile> contiguous_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_tiff(const fs::path& path) { return std::make_unique<TiffFile>(path); }

std::string tiff_version() { return split(split(TIFFGetVersion(), '\n')[0], ' ').back(); }

}  // namespace halocline
