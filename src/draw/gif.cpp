#include <fmt/format.h>
#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/error.hpp"
#include "draw/colour_map.hpp"
#include "draw/pictures.hpp"

namespace halocline::draw {
namespace {

constexpr int gif_colours = 256;

int colour_distance(Colour a, Colour b) {
  const auto square = [](int value) { return value * value; };
  return 2 * square(a.red - b.red) + 4 * square(a.green - b.green) + square(a.blue - b.blue);
}

/// The palette. Each entry is the colour that those before it serve worst, so that a thin colour bar counts
/// as much as the field.
std::vector<Colour> choose_colours(const Bitmap& bitmap) {
  // A later frame may have the first NaN.
  std::map<Colour, int> distances{{amber, 1 << 30}};
  for (const Colour colour : bitmap.pixels) distances.try_emplace(colour, 1 << 30);
  std::vector<Colour> chosen{paper};
  while (chosen.size() < gif_colours) {
    for (auto& [colour, distance] : distances)
      distance = std::min(distance, colour_distance(colour, chosen.back()));
    chosen.push_back(
        std::ranges::max_element(distances, {}, [](const auto& one) { return one.second; })->first);
  }
  return chosen;
}

}  // namespace

struct GifWriter::State {
  /// In hundredths of a second.
  int delay = 0;
  std::string bytes;
  GifFileType* file = nullptr;
  std::vector<Colour> colours;
  std::map<Colour, GifPixelType> numbers;

  void check(int status) const {
    if (status == GIF_OK) return;
    const char* cause = file != nullptr ? GifErrorString(file->Error) : nullptr;
    throw RunError(std::string("giflib could not encode the animation: ") +
                   (cause != nullptr ? cause : "no memory"));
  }

  void begin(const Bitmap& first) {
    const auto append = [](GifFileType* owner, const GifByteType* data, int size) {
      static_cast<std::string*>(owner->UserData)->append(data, data + size);
      return size;
    };
    file = EGifOpen(&bytes, append, nullptr);
    check(file != nullptr ? GIF_OK : GIF_ERROR);
    EGifSetGifVersion(file, true);
    colours = choose_colours(first);
    std::array<GifColorType, gif_colours> table{};
    std::ranges::transform(colours, table.begin(),
                           [](Colour one) { return GifColorType{one.red, one.green, one.blue}; });
    const ColorMapObject map{gif_colours, 8, false, table.data()};
    check(EGifPutScreenDesc(file, first.width, first.height, 8, 0, &map));
    constexpr std::string_view looping = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> for_ever{1, 0, 0};
    check(EGifPutExtensionLeader(file, APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file, looping.size(), looping.data()));
    check(EGifPutExtensionBlock(file, for_ever.size(), for_ever.data()));
    check(EGifPutExtensionTrailer(file));
    check(EGifPutComment(file, std::string(signature).c_str()));
  }

  GifPixelType number_of(Colour colour) {
    const auto [known, is_new] = numbers.try_emplace(colour);
    if (is_new) {
      const auto distance = [&](Colour other) { return colour_distance(colour, other); };
      known->second =
          static_cast<GifPixelType>(std::ranges::min_element(colours, {}, distance) - colours.begin());
    }
    return known->second;
  }
};

GifWriter::GifWriter(double frames_per_second) : state_(std::make_unique<State>()) {
  // Browsers slow down any shorter delay.
  state_->delay = static_cast<int>(std::clamp(std::round(100 / frames_per_second), 2.0, 65535.0));
}

GifWriter::~GifWriter() {
  if (state_->file != nullptr) EGifCloseFile(state_->file, nullptr);
}

void GifWriter::add(const Bitmap& frame) {
  State& state = *state_;
  if (state.file == nullptr) state.begin(frame);
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, state.delay, NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> block{};
  EGifGCBToExtension(&control, block.data());
  state.check(EGifPutExtension(state.file, GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
  const int width = state.file->SWidth;
  state.check(EGifPutImageDesc(state.file, 0, 0, width, state.file->SHeight, false, nullptr));
  std::vector<GifPixelType> row(width);
  for (int y = 0; y < state.file->SHeight; ++y) {
    for (int x = 0; x < width; ++x)
      row[x] =
          state.number_of(x < frame.width && y < frame.height ? frame.pixels[y * frame.width + x] : paper);
    state.check(EGifPutLine(state.file, row.data(), width));
  }
}

std::string GifWriter::finish() {
  state_->check(EGifCloseFile(std::exchange(state_->file, nullptr), nullptr));
  return std::move(state_->bytes);
}

std::string gif_version() { return fmt::format("{}.{}.{}", GIFLIB_MAJOR, GIFLIB_MINOR, GIFLIB_RELEASE); }

}  // namespace halocline::draw
