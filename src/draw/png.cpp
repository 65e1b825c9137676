#include <png.h>

#include "core/error.hpp"
#include "draw/pictures.hpp"

namespace halocline::draw {
namespace {

/// libpng leaves by `longjmp` when it fails, so nothing here has a destructor.
bool encode_png(const Bitmap& bitmap, png_text& note, std::string& bytes) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr || setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_write_struct(&png, &info);
    return false;
  }
  const auto append = [](png_structp owner, png_bytep data, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(owner))->append(data, data + size);
  };
  png_set_write_fn(png, &bytes, append, [](png_structp /*owner*/) {});
  png_set_IHDR(png, info, bitmap.width, bitmap.height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_text(png, info, &note, 1);
  png_write_info(png, info);
  static_assert(sizeof(Colour) == 3);
  for (std::size_t first = 0; first < bitmap.pixels.size(); first += bitmap.width)
    png_write_row(png, reinterpret_cast<png_const_bytep>(&bitmap.pixels[first]));
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return true;
}

}  // namespace

std::string to_png(const Bitmap& bitmap) {
  std::string key = "Comment";
  std::string text(signature);
  png_text note{.compression = PNG_TEXT_COMPRESSION_NONE, .key = key.data(), .text = text.data()};
  std::string bytes;
  if (!encode_png(bitmap, note, bytes)) throw RunError("libpng could not encode the picture");
  return bytes;
}

std::string png_version() { return png_get_libpng_ver(nullptr); }

}  // namespace halocline::draw
