#include "io/formats/tiff/pages.hpp"

#include <fmt/format.h>
#include <tiffio.h>

#include <bit>
#include <cstdarg>

#include "io/formats/readers.hpp"

namespace halocline::tiff {
namespace {

std::string& libtiff_error() {
  thread_local std::string message;
  return message;
}

void note_error(const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 512> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  libtiff_error() = text.data();
}

template <class T>
T field(TIFF* tiff, ttag_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

Index length_in(TIFF* tiff, ttag_t tag) { return std::max<Index>(1, field<std::uint32_t>(tiff, tag)); }

bool is_colour_jpeg(TIFF* tiff) {
  return field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) == COMPRESSION_JPEG &&
         field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR;
}

std::optional<ElementType> widened_element(const PageFormat& format) {
  if (format.sample_format < SAMPLEFORMAT_UINT || format.sample_format > SAMPLEFORMAT_IEEEFP)
    return std::nullopt;
  // libtiff turns the bytes of 24-bit samples round, and no others of an odd size.
  const bool is_packed = format.sample_format == SAMPLEFORMAT_UINT && format.bits < 32 && format.bits != 24;
  const unsigned bits = is_packed ? std::bit_ceil<unsigned>(std::max(format.bits, 8)) : format.bits;
  auto element = parse_element_type(fmt::format("{}{}", "?uif"[format.sample_format], bits));
  if (element) element->big_endian = std::endian::native == std::endian::big;
  return element;
}

std::optional<Index> plain_data_of(TIFF* tiff, int bits) {
  if (TIFFIsTiled(tiff) != 0 || field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE ||
      bits % 8 != 0 || TIFFGetStrileOffset(tiff, 0) == 0)
    return std::nullopt;
  for (std::uint32_t strip = 1; strip < TIFFNumberOfStrips(tiff); ++strip) {
    if (TIFFGetStrileOffset(tiff, strip) !=
        TIFFGetStrileOffset(tiff, strip - 1) + TIFFGetStrileByteCount(tiff, strip - 1))
      return std::nullopt;
  }
  return TIFFGetStrileOffset(tiff, 0);
}

std::string fault_of(TIFF* tiff, const Page& page) {
  const PageFormat& format = page.format;
  if (!widened_element(format)) {
    return fmt::format("its samples are {} of {} bits, which cannot be read",
                       format.sample_format >= SAMPLEFORMAT_VOID ? "complex or untyped numbers" : "numbers",
                       format.bits);
  }
  if (field<std::uint16_t>(tiff, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR && !is_colour_jpeg(tiff))
    return "it is a colour image in YCbCr; save it as grey or RGB";
  if (page.needs_plain_reading && !page.plain_data)
    return "it is a volumetric TIFF in compressed strips; save it in tiles, or as pages";
  const double cells = rough_cells_in(format.shape);
  if (cells < 1 || cells > 0x1p48) return "a page of it is empty, or passes the limit of 2^48 samples";
  const double block_bytes = format.bits / 8.0 * rough_cells_in(page.block);
  return block_bytes > 0x1p34 ? "a strip or a tile of it passes the limit of 16 GiB" : "";
}

Page present_page(TIFF* tiff) {
  const Index samples = field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL);
  const bool is_planar = field<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const Shape shape{is_planar ? samples : 1, length_in(tiff, TIFFTAG_IMAGEDEPTH),
                    length_in(tiff, TIFFTAG_IMAGELENGTH), length_in(tiff, TIFFTAG_IMAGEWIDTH),
                    is_planar ? 1 : samples};
  Page page{.directory = static_cast<Index>(TIFFCurrentDirOffset(tiff)),
            .format = {shape, field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE),
                       field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT)},
            .block = {1, 1, std::min(length_in(tiff, TIFFTAG_ROWSPERSTRIP), shape[Rows]), shape[Columns],
                      shape.back()},
            .is_aside = (field<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE) &
                         (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) != 0,
            .needs_plain_reading = shape[Depth] > 1 && TIFFIsTiled(tiff) == 0};
  if (TIFFIsTiled(tiff) != 0) {
    page.block = {1, length_in(tiff, TIFFTAG_TILEDEPTH), length_in(tiff, TIFFTAG_TILELENGTH),
                  length_in(tiff, TIFFTAG_TILEWIDTH), shape.back()};
  }
  page.plain_data = plain_data_of(tiff, page.format.bits);
  page.element = widened_element(page.format).value_or(ElementType{});
  page.fault = fault_of(tiff, page);
  return page;
}

/// libtiff's own call gives only the first plane.
tmsize_t read_deep_tile(TIFF* tiff, std::uint32_t tile, void* cells, tmsize_t bytes) {
  // No compression makes data much longer.
  std::vector<std::byte> stored(
      std::min<std::uint64_t>(TIFFGetStrileByteCount(tiff, tile), 2 * bytes + 4096));
  const tmsize_t got = TIFFReadRawTile(tiff, tile, stored.data(), std::ssize(stored));
  return got > 0 && TIFFReadFromUserBuffer(tiff, tile, stored.data(), got, cells, bytes) != 0 ? bytes : -1;
}

/// Widens rows of samples in place. Each row begins on a byte, and the highest bit comes first.
void widen(std::span<std::byte> block, Index rows, Index samples, int bits, ElementType element) {
  const Index row_bytes = ceil_div(samples * bits, 8);
  std::vector<double> values(samples);
  for (Index row = rows - 1; row >= 0; --row) {
    const std::byte* next = &block[row * row_bytes];
    Bits held = 0;
    int bits_held = 0;
    for (double& value : values) {
      for (; bits_held < bits; bits_held += 8) held = held << 8U | std::to_integer<Bits>(*next++);
      bits_held -= bits;
      value = static_cast<double>(held >> static_cast<Bits>(bits_held) &
                                  ((Bits{1} << static_cast<Bits>(bits)) - 1));
    }
    encode(Precision::F64, {reinterpret_cast<const std::byte*>(values.data()), sizeof(double)}, samples,
           element, {&block[row * samples * element.bytes], element.bytes});
  }
}

}  // namespace

Pages::Pages(fs::path path) : path_(std::move(path)), handle_(nullptr, TIFFClose) {
  TIFFSetWarningHandler(nullptr);
  TIFFSetErrorHandler(note_error);
  TIFF* tiff = handle();
  is_big_ = TIFFIsBigTIFF(tiff) != 0;
  is_big_endian_ = TIFFIsBigEndian(tiff) != 0;
  for (pages_.push_back(present_page(tiff)); TIFFLastDirectory(tiff) == 0;
       pages_.push_back(present_page(tiff))) {
    if (TIFFReadDirectory(tiff) == 0)
      refuse_to_read(path_,
                     fmt::format("the file is damaged after page {}: {}", pages_.size(), libtiff_error()));
  }
  close();
}

TIFF* Pages::handle() {
  // Not mapped, since that would count as memory in use.
  if (!handle_) handle_.reset(TIFFOpen(path_.c_str(), "rm"));
  if (!handle_) refuse_to_read(path_, libtiff_error());
  return handle_.get();
}

void Pages::read_block(Index page, const Shape& first, double fill) {
  const Page& format = pages_[page];
  TIFF* tiff = handle();
  const auto fail = [&] { refuse_to_read(path_, fmt::format("page {}: {}", page + 1, libtiff_error())); };
  const auto directory = static_cast<toff_t>(format.directory);
  if (TIFFCurrentDirOffset(tiff) != directory && TIFFSetSubDirectory(tiff, directory) == 0) fail();
  if (is_colour_jpeg(tiff)) TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);

  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const auto at = [&](PageAxis axis) { return static_cast<std::uint32_t>(first[axis]); };
  const auto sample = static_cast<std::uint16_t>(first[SeparateSamples]);
  const std::uint32_t number = is_tiled ? TIFFComputeTile(tiff, at(Columns), at(Rows), at(Depth), sample)
                                        : TIFFComputeStrip(tiff, at(Rows), sample);
  const ElementType element = format.element;
  const Index cells = cells_in(format.block);
  block_.resize(cells * element.bytes);
  if (TIFFGetStrileOffset(tiff, number) == 0 || TIFFGetStrileByteCount(tiff, number) == 0) {
    std::ranges::fill(block_, std::byte{});
    encode(Precision::F64, {reinterpret_cast<const std::byte*>(&fill), 0}, cells, element,
           {block_.data(), element.bytes});
    return;
  }
  const Index samples = format.block[Columns] * format.block.back();
  const Index rows =
      is_tiled ? cells / samples : std::min(format.block[Rows], format.format.shape[Rows] - first[Rows]);
  const Index bytes = rows * ceil_div(samples * format.format.bits, 8);
  libtiff_error() = "its data are cut short";
  auto* read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  if (format.block[Depth] > 1) read = read_deep_tile;
  if (read(tiff, number, block_.data(), bytes) < bytes) fail();
  if (format.format.bits != 8 * element.bytes) widen(block_, rows, samples, format.format.bits, element);
}

void Pages::read(Index page, const Slab& slab, double fill, std::byte* cells) {
  const Shape& block = pages_[page].block;
  const Index bytes = pages_[page].element.bytes;
  const Shape from = pitches_of(block, bytes);
  const Shape to = pitches_of(slab.count, bytes);
  for_each_piece(slab, block, 0, [&](const Slab& piece) {
    Shape first = piece.first;
    for (std::size_t k = 0; k < first.size(); ++k) first[k] = round_down(first[k], block[k]);
    read_block(page, first, fill);
    const std::byte* source = &block_[dot(piece.first, from) - dot(first, from)];
    std::byte* target = cells + (dot(piece.first, to) - dot(slab.first, to));
    copy_cells(piece.count, bytes, source, from, target, to);
  });
}

}  // namespace halocline::tiff

namespace halocline {

std::string tiff_version() { return split(split(TIFFGetVersion(), '\n')[0], ' ').back(); }

}  // namespace halocline
