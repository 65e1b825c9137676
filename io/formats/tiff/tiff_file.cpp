// A TIFF file's series as arrays.
#include <fcntl.h>
#include <fmt/format.h>
#include <tiff.h>

#include <cmath>
#include <set>
#include <utility>

#include "io/formats/readers.hpp"
#include "io/formats/tiff/series.hpp"

namespace halocline::tiff {
namespace {

/// The size of a pixel by a tag of resolution, unless that is one of a screen or a printer.
std::optional<Ramp> ramp_from_resolution(const Tags& tags, int code) {
  constexpr double inch = 25400;
  constexpr double centimetre = 10000;
  const std::vector<double> unit = tags.numbers(TIFFTAG_RESOLUTIONUNIT, "u16", 1);
  const std::vector<double> ratio = tags.numbers(code, "u32", 2);
  if (unit.empty() || ratio.empty() || unit[0] == RESUNIT_NONE || ratio[0] == ratio[1]) return std::nullopt;
  const double size = (unit[0] == RESUNIT_CENTIMETER ? centimetre : inch) * ratio[1] / ratio[0];
  const auto is_near = [&](double dots) { return std::abs(inch / size - dots) < 0.1; };
  if (!std::isnormal(size) || std::ranges::any_of(std::array{72, 96, 150, 300, 600}, is_near))
    return std::nullopt;
  return Ramp{0, size, "um"};
}

/// A series with all that reading it needs.
struct Stack {
  Series series;
  ArrayInfo array;
  Page first;
  /// The array's place for each axis of a page that is longer than 1.
  std::map<int, int> places;
  /// The axes before those count the pages.
  Shape pages;

  [[nodiscard]] bool is_plain() const { return series.is_truncated || first.needs_plain_reading; }
};

/// Finds the page's axes among the array's; false if they are not its last.
bool place_pages(Stack& stack) {
  const Shape& shape = stack.series.shape;
  auto place = static_cast<int>(shape.size());
  for (int axis = InterleavedSamples; axis >= 0; --axis) {
    if (stack.first.format.shape[axis] == 1) continue;
    while (place > 0 && shape[place - 1] == 1) --place;
    if (place == 0 || shape[place - 1] != stack.first.format.shape[axis]) return false;
    stack.places[axis] = --place;
  }
  stack.pages.assign(shape.begin(), shape.begin() + place);
  return true;
}

std::string fault_in_truncation(const Stack& stack, const fs::path& path) {
  std::error_code ignored;
  const auto room = static_cast<Index>(fs::file_size(path, ignored)) - stack.first.plain_data.value_or(0);
  const Index held = stack.first.plain_data
                         ? room / stack.first.element.bytes / cells_in(stack.first.format.shape)
                         : std::ssize(stack.series.pages);
  const Index planes = cells_in(stack.pages);
  return held < planes ? fmt::format("it has {} of its {} images", held, planes) : "";
}

class TiffFile final : public ArrayFile {
 public:
  explicit TiffFile(const fs::path& path) : ArrayFile(path) {
    files_.add(path);
    std::vector<Series> found = find_series(files_);
    for (std::size_t k = 0; k < found.size(); ++k)
      stacks_.push_back(
          stack_of(std::move(found[k]), found.size() == 1 ? "/data" : fmt::format("/series{}", k)));
    stacks_.push_back(stack_of(plain_stacks(files_[0])[0], "/pages"));
    for (Stack& stack : stacks_) {
      if (!stack.array.fault.empty() && stacks_.back().array.fault.empty())
        stack.array.fault += ". The dataset 'pages' has this file's pages as they are stored";
    }
  }

  [[nodiscard]] std::string format() const override { return files_[0].is_big() ? "BigTIFF" : "TIFF"; }
  [[nodiscard]] bool has_names() const override { return stacks_.size() > 2; }

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    std::vector<ArrayInfo> all(stacks_.size() - 1);
    std::transform(stacks_.begin(), stacks_.end() - 1, all.begin(), std::mem_fn(&Stack::array));
    return all;
  }

  [[nodiscard]] std::optional<ArrayInfo> named(const std::string& name) const override {
    return name == "pages" || name == "/pages" ? stacks_.back().array : ArrayFile::named(name);
  }

  void read_stored(const ArrayInfo& array, const Slab& slab, std::byte* cells) const override {
    if (array.is_scale) {
      read_ramp(slab, cells);
      return;
    }
    const Stack& stack = stack_called(array.name);
    Slab part = Slab::whole(stack.first.format.shape);
    for (const auto& [axis, place] : stack.places) {
      part.first[axis] = slab.first[place];
      part.count[axis] = slab.count[place];
    }
    Slab pages = slab;
    pages.first.resize(stack.pages.size());
    pages.count.resize(stack.pages.size());
    const Shape pitches = pitches_of(stack.pages);
    for_each_index(pages, [&](const Shape& at) {
      read_page(stack, dot(at, pitches), part, cells);
      cells += cells_in(part.count) * stack.first.element.bytes;
    });
  }

  [[nodiscard]] std::optional<ArrayInfo> scale_of(const ArrayInfo& array, int place) const override {
    if (array.is_scale) return std::nullopt;
    const Series& series = stack_called(array.name).series;
    const auto found = series.ramps.find(series.letters[place]);
    if (found == series.ramps.end()) return std::nullopt;
    return ramp_array(array.axes[place].name, array.shape[place], found->second);
  }

  [[nodiscard]] std::optional<Ramp> stated_ramp(const ArrayInfo& array,
                                                const std::string& axis) const override {
    const Series& series = stack_called(array.name).series;
    const char letter = letter_for(axis);
    if (const auto found = series.ramps.find(letter); found != series.ramps.end()) return found->second;
    if (letter != 'X' && letter != 'Y') return std::nullopt;
    return ramp_from_resolution(files_[series.pages[0].file].tags(series.pages[0].page),
                                letter == 'X' ? TIFFTAG_XRESOLUTION : TIFFTAG_YRESOLUTION);
  }

  [[nodiscard]] std::string stacking_axis() const override {
    const Tags tags = files_[0].tags(0);
    return tags.text(TIFFTAG_SOFTWARE) == own_software ? tags.text(TIFFTAG_PAGENAME) : "";
  }

  [[nodiscard]] std::vector<fs::path> sources(const ArrayInfo& array) const override {
    const Series& series = stack_called(array.name).series;
    std::set<int> used{0};
    for (const PageName name : series.pages) used.insert(name.file);
    std::vector<fs::path> paths = series.companions;
    for (const int file : used) paths.push_back(files_.path(file));
    return paths;
  }

 private:
  [[nodiscard]] const Stack& stack_called(const std::string& name) const {
    return *std::ranges::find(stacks_, name, [](const Stack& stack) { return stack.array.name; });
  }

  Stack stack_of(Series series, const std::string& name) {
    Stack stack{std::move(series), {.name = name}};
    const Series& own = stack.series;
    stack.array.fault = own.fault;
    if (!own.fault.empty()) return stack;
    const Pages& file = files_[own.pages[0].file];
    stack.first = file[own.pages[0].page];
    ElementType element = stack.first.element;
    if (stack.is_plain()) element.big_endian = file.is_big_endian();
    ArrayInfo& array = stack.array = {.name = name,
                                      .shape = own.shape,
                                      .type = element.name(),
                                      .element = element,
                                      .packing = own.packing,
                                      .attributes = own.attributes,
                                      .fault = stack.first.fault};
    std::ranges::transform(own.letters, array.axes.begin(), axis_for);
    if (!place_pages(stack))
      array.fault = fmt::format("its shape {} does not end in that of its pages", format_shape(own.shape));
    if (array.fault.empty() && own.is_truncated) array.fault = fault_in_truncation(stack, file.path());
    for (const auto& [axis, place] : stack.places)
      array.packed[place] = stack.is_plain() ? 1 : stack.first.block[axis];
    return stack;
  }

  void read_page(const Stack& stack, Index number, const Slab& part, std::byte* cells) const {
    const auto [file, page] = stack.series.pages[stack.series.is_truncated ? 0 : number];
    if (file != open_file_) files_[std::exchange(open_file_, file)].close();
    Pages& pages = files_[file];
    const Page& first = stack.first;
    if (page >= pages.size() || pages[page].format != first.format ||
        (stack.is_plain() && !pages[page].plain_data))
      refuse_to_read(pages.path(),
                     fmt::format("page {} is missing, or unlike the first of its series", page + 1));
    if (!pages[page].fault.empty()) refuse_to_read(pages.path(), pages[page].fault);
    if (!stack.is_plain()) {
      const std::vector<double>& no_data = stack.series.packing.missing;
      pages.read(page, part, no_data.empty() ? 0 : no_data[0], cells);
      return;
    }
    const Index before =
        stack.series.is_truncated ? number * cells_in(first.format.shape) * first.element.bytes : 0;
    read_contiguous(Descriptor(open(pages.path().c_str(), O_RDONLY | O_CLOEXEC)), pages.path(),
                    {first.format.shape, first.element, pages[page].plain_data.value_or(0) + before}, part,
                    cells);
  }

  mutable FileSet files_;
  mutable int open_file_ = 0;
  /// The last is the plain stack of pages.
  std::vector<Stack> stacks_;
};

}  // namespace
}  // namespace halocline::tiff

namespace halocline {

std::unique_ptr<ArrayFile> open_tiff(const fs::path& path) { return std::make_unique<tiff::TiffFile>(path); }

}  // namespace halocline
