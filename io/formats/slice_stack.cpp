// Numbered files, each with one slice, as one array.
#include <fmt/format.h>

#include "io/formats/cell_size.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/slice_names.hpp"

namespace halocline {
namespace {

struct OpenSlice {
  std::unique_ptr<ArrayFile> file;
  ArrayInfo array;
  /// Leading axes of length 1, which a slice that was cut from a volume may have kept.
  Index spare_axes = 0;

  explicit OpenSlice(const ArrayName& name)
      : file(open_array_file(name)), array(file->find_filled(name.dataset)) {
    while (array.shape[spare_axes] == 1 && std::ssize(array.shape) - spare_axes > 2) ++spare_axes;
  }

  template <class List>
  [[nodiscard]] List own(const List& all) const {
    return {all.begin() + spare_axes, all.end()};
  }
};

bool unpack_alike(const Packing& a, const Packing& b) {
  const auto numbers = [](const Packing& packing) {
    return fmt::format("{} {} {} {} {} {} {}", packing.scale, packing.offset, fmt::join(packing.missing, ","),
                       packing.valid_stored.least, packing.valid_stored.most, packing.valid_scaled.least,
                       packing.valid_scaled.most);
  };
  return numbers(a) == numbers(b);
}

/// Volumes follow each other in time, and pictures in depth.
ArrayAxis axis_of_stack(const ArrayFile& file, const ArrayAxes& own) {
  if (std::string stated = file.stacking_axis(); !stated.empty()) return ArrayAxis::called(std::move(stated));
  const auto plain = std::ranges::count(own, ArrayAxis::Kind::Plain, &ArrayAxis::kind);
  if (plain == 2) return {"z"};
  return plain > 2 && !find_axis(own, "time") ? ArrayAxis::called("time") : ArrayAxis{};
}

/// Only one slice is open at a time.
class SliceStack final : public ArrayFile {
 public:
  SliceStack(const ArrayName& name, std::vector<fs::path> paths)
      : ArrayFile(name.file), name_(name), paths_(std::move(paths)) {
    const OpenSlice first(name_of(0));
    describe(first);
    if (std::error_code ignored; fs::is_directory(path_, ignored)) sources_.push_back(path_);
    for (Index number = 0; number < std::ssize(paths_); ++number) {
      const OpenSlice& slice = opened(number);
      for (fs::path& source : slice.file->sources(slice.array)) sources_.push_back(std::move(source));
    }
  }

  [[nodiscard]] std::string format() const override {
    return fmt::format("{} in {}, from {} to {}", counted(std::ssize(paths_), "slice"), format_,
                       paths_.front().filename().string(), paths_.back().filename().string());
  }
  [[nodiscard]] std::vector<ArrayInfo> arrays() const override { return {array_}; }
  [[nodiscard]] std::optional<ArrayInfo> named(const std::string& name) const override {
    return name == name_.dataset ? array_ : ArrayFile::named(name);
  }
  [[nodiscard]] std::vector<fs::path> sources(const ArrayInfo& /*array*/) const override { return sources_; }

  [[nodiscard]] std::optional<ArrayInfo> scale_of(const ArrayInfo& array, int place) const override {
    const std::optional<Ramp>& ramp = ramps_[place];
    if (array.is_scale || !ramp) return std::nullopt;
    return ramp_array(axis_words(array.axes)[place], array.shape[place], *ramp);
  }
  [[nodiscard]] std::optional<Ramp> stated_ramp(const ArrayInfo& array,
                                                const std::string& axis) const override {
    const auto place = std::ranges::find(array.axes, axis, &ArrayAxis::name) - array.axes.begin();
    return axis.empty() || place == std::ssize(ramps_) ? std::nullopt : ramps_[place];
  }

  void read_stored(const ArrayInfo& array, const Slab& slab, std::byte* cells) const override {
    if (array.is_scale) {
      read_ramp(slab, cells);
      return;
    }
    const Slab part{{slab.first.begin() + 1, slab.first.end()}, {slab.count.begin() + 1, slab.count.end()}};
    const Index bytes = cells_in(part.count) * element_.bytes;
    for (Index k = 0; k < slab.count[0]; ++k) read_slice(opened(slab.first[0] + k), part, cells + k * bytes);
  }

 private:
  [[nodiscard]] ArrayName name_of(Index number) const { return {paths_[number], name_.dataset, name_.raw}; }

  void describe(const OpenSlice& first) {
    const ArrayInfo& own = first.array;
    format_ = first.file->format();
    element_ = own.element.value_or(ElementType{});
    slice_shape_ = first.own(own.shape);
    const auto stacked = [](auto item, auto rest) {
      rest.insert(rest.begin(), std::move(item));
      return rest;
    };
    const ArrayAxis axis = axis_of_stack(*first.file, first.own(own.axes));
    array_ = {.name = own.name,
              .shape = stacked(std::ssize(paths_), slice_shape_),
              .axes = stacked(axis, first.own(own.axes)),
              .type = own.type,
              .element = element_,
              .packing = own.packing,
              .attributes = own.attributes,
              .packed = stacked(1, first.own(own.packed))};
    ramps_ = stacked(first.file->stated_ramp(own, axis.name), first.own(cell_sizes(*first.file, own)));
  }

  const OpenSlice& opened(Index number) const {
    if (open_ && open_number_ == number) return *open_;
    open_.reset();
    OpenSlice slice(name_of(number));
    const ArrayInfo& own = slice.array;
    const auto refuse = [&](const std::string& is, const std::string& first_is) {
      fail(fmt::format("{} {}, but {} {}", paths_[number].filename().string(), is,
                       paths_[0].filename().string(), first_is));
    };
    if (slice.own(own.shape) != slice_shape_)
      refuse("has shape " + format_shape(slice.own(own.shape)), "has " + format_shape(slice_shape_));
    const ElementType element = own.element.value_or(ElementType{});
    if (element.kind != element_.kind || element.bytes != element_.bytes)
      refuse("holds " + own.type, "holds " + array_.type);
    if (!unpack_alike(own.packing, array_.packing))
      refuse("has one calibration or mark for missing values", "has another");
    open_number_ = number;
    return open_.emplace(std::move(slice));
  }

  /// In C order and in the first slice's byte order, whatever this one has.
  void read_slice(const OpenSlice& slice, Slab part, std::byte* cells) const {
    part.first.insert(part.first.begin(), slice.spare_axes, 0);
    part.count.insert(part.count.begin(), slice.spare_axes, 1);
    const Index bytes = element_.bytes;
    const Index total = cells_in(part.count) * bytes;
    if (slice.array.is_reversed) {
      Shape pitches = pitches_of(part.count, bytes);
      for (Shape* list : {&part.first, &part.count, &pitches}) std::ranges::reverse(*list);
      std::vector<std::byte> stored(total);
      slice.file->read_stored(slice.array, part, stored.data());
      copy_cells(part.count, bytes, stored.data(), pitches_of(part.count, bytes), cells, pitches);
    } else {
      slice.file->read_stored(slice.array, part, cells);
    }
    if (slice.array.element.value_or(element_).big_endian == element_.big_endian) return;
    for (Index at = 0; at < total; at += bytes) std::reverse(cells + at, cells + at + bytes);
  }

  ArrayName name_;
  std::vector<fs::path> paths_;
  std::vector<fs::path> sources_;
  std::string format_;
  ElementType element_;
  Shape slice_shape_;
  ArrayInfo array_;
  std::vector<std::optional<Ramp>> ramps_;
  mutable std::optional<OpenSlice> open_;
  mutable Index open_number_ = 0;
};

/// The files of an OME set say themselves where each belongs. Null if `first` stands alone.
std::unique_ptr<ArrayFile> open_set(const NumberedFiles& files, const ArrayName& first) {
  auto file = open_array_file(first);
  if (!file->format().ends_with("TIFF")) return nullptr;
  const std::vector<fs::path> sources = file->sources(file->find(first.dataset));
  if (std::ranges::count_if(sources, has_tiff_extension) < 2) return nullptr;
  files.check_set(sources);
  return file;
}

}  // namespace

bool holds_slices(const ArrayName& name) {
  return stands_for_slices(name.file) && !NumberedFiles(name.file, name.raw.has_value()).empty();
}

std::unique_ptr<ArrayFile> open_slices(const ArrayName& name) {
  const NumberedFiles files(name.file, name.raw.has_value());
  std::error_code ignored;
  if (files.empty()) {
    refuse_to_read(name.file, fs::exists(name.file, ignored)
                                  ? "it is a directory with no numbered slices in TIFF or .npy, such as "
                                    "slice_001.tif; name a file, or a pattern such as 'slices/*.h5'"
                                  : "no file has this name, and no numbered file matches it as a pattern");
  }
  if (auto set = open_set(files, {files.first(), name.dataset, name.raw})) return set;
  return std::make_unique<SliceStack>(name, files.slices());
}

}  // namespace halocline
