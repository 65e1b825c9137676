// Reads HDF5, with the conventions that netCDF-4 and MATLAB lay over it.
#include <fmt/core.h>
#include <hdf5_hl.h>

#include <cmath>

#include "core/error.hpp"
#include "io/formats.hpp"
#include "io/hdf5.hpp"

namespace halocline {
namespace {

using h5::Handle;
using Kind = ElementType::Kind;

std::optional<ElementType> element_of(hid_t type) {
  const auto bytes = static_cast<Index>(H5Tget_size(type));
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_FLOAT) return ElementType{Kind::Float, bytes};
  if (kind != H5T_INTEGER && kind != H5T_ENUM) return std::nullopt;  // h5py's booleans are an enum
  return ElementType{H5Tget_sign(type) == H5T_SGN_NONE ? Kind::Unsigned : Kind::Signed, bytes};
}

Handle open_attribute(hid_t owner, const char* name) {
  return Handle(H5Aexists(owner, name) > 0 ? H5Aopen(owner, name, H5P_DEFAULT) : H5I_INVALID_HID);
}

/// None if the attribute is absent or is not numeric.
std::vector<double> numbers_in(hid_t owner, const char* name) {
  const Handle attribute = open_attribute(owner, name);
  if (attribute < 0 || !element_of(Handle(H5Aget_type(attribute)))) return {};
  std::vector<double> values(
      std::max<hssize_t>(H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))), 0));
  if (!values.empty() && H5Aread(attribute, H5T_NATIVE_DOUBLE, values.data()) < 0) values.clear();
  return values;
}

std::string text_in(hid_t owner, const char* name) {
  const Handle attribute = open_attribute(owner, name);
  if (attribute < 0) return "";
  const Handle type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    return "";
  if (H5Tis_variable_str(type) <= 0) {
    std::string text(H5Tget_size(type), '\0');
    H5Aread(attribute, type, text.data());
    return text.substr(0, text.find('\0'));
  }
  char* held = nullptr;
  H5Aread(attribute, type, static_cast<void*>(&held));
  std::string text = held != nullptr ? held : "";
  H5free_memory(held);
  return text;
}

Attributes attributes_among(hid_t owner, std::initializer_list<const char*> names) {
  Attributes found;
  for (const char* name : names) {
    if (std::string text = text_in(owner, name); !text.empty()) found.emplace_back(name, std::move(text));
    if (std::vector<double> numbers = numbers_in(owner, name); !numbers.empty())
      found.emplace_back(name, std::move(numbers));
  }
  return found;
}

bool is_marked_unsigned(hid_t dataset) {
  return contains({"true", "True", "TRUE"}, text_in(dataset, "_Unsigned"));
}

/// How stored numbers become values, by the CF conventions.
struct Packing {
  std::vector<double> missing;
  /// What a negative number lacks, if it is really unsigned.
  double wrap = 0;
  double scale = 1;
  double offset = 0;

  explicit Packing(hid_t dataset) : missing(numbers_in(dataset, "_FillValue")) {
    const ElementType element = element_of(Handle(H5Dget_type(dataset))).value_or(ElementType{});
    // Without the attribute, netCDF still marks what was never written with the type's default.
    const double unwritten = static_cast<float>(9.9692099683868690e36);
    double fill = 0;
    if (element.kind == Kind::Float &&
        H5Pget_fill_value(Handle(H5Dget_create_plist(dataset)), H5T_NATIVE_DOUBLE, &fill) >= 0 &&
        fill == unwritten)
      missing.push_back(fill);
    std::ranges::copy(numbers_in(dataset, "missing_value"), std::back_inserter(missing));
    if (element.kind == Kind::Float && element.bytes == 4) {
      for (double& value : missing) value = static_cast<float>(value);
    }
    if (element.kind == Kind::Signed && is_marked_unsigned(dataset))
      wrap = std::ldexp(1, static_cast<int>(8 * element.bytes));
    for (const double value : numbers_in(dataset, "scale_factor")) scale = value;
    for (const double value : numbers_in(dataset, "add_offset")) offset = value;
  }

  [[nodiscard]] bool is_plain() const { return missing.empty() && wrap == 0 && scale == 1 && offset == 0; }

  template <class T>
  void unpack(std::span<T> row) const {
    for (T& value : row) {
      const double whole = value < 0 ? value + wrap : value;
      const bool is_missing = std::ranges::any_of(
          missing, [&](double mark) { return value == static_cast<T>(mark) || whole == mark; });
      value = static_cast<T>(is_missing ? not_a_number() : whole * scale + offset);
    }
  }
};

/// The shape of the chunks if they are compressed; otherwise none.
std::vector<Index> packed_shape(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  std::array<hsize_t, H5S_MAX_RANK> chunk{};
  const int axes = H5Pget_nfilters(properties) > 0 ? H5Pget_chunk(properties, chunk.size(), chunk.data()) : 0;
  return {chunk.begin(), chunk.begin() + std::clamp(axes, 0, max_axes)};
}

ArrayInfo describe(hid_t dataset, const std::string& name) {
  const Handle space(H5Dget_space(dataset));
  const Handle type(H5Dget_type(dataset));
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  if (H5Sget_simple_extent_type(space) == H5S_NULL || !numbers_in(dataset, "MATLAB_empty").empty())
    shape = {0};
  ArrayInfo array{.name = name.starts_with('/') ? name : "/" + name,
                  .shape = {shape.begin(), shape.end()},
                  .type = H5Tget_class(type) == H5T_COMPOUND ? "compound or complex" : "non-numeric",
                  .is_scale = H5DSis_scale(dataset) > 0};
  if (H5Tget_class(type) == H5T_STRING || text_in(dataset, "MATLAB_class") == "char") {
    array.type = "text";
  } else if (auto element = element_of(type)) {
    if (element->kind == Kind::Signed && is_marked_unsigned(dataset)) element->kind = Kind::Unsigned;
    array.element = element;
    array.type = element->name();
    array.packed = size_of(packed_shape(dataset));
    // A chunk is held twice while it is unpacked, beside the library's cache and its buffer for conversion.
    array.working_bytes = 2 * Box{{}, array.packed}.cells() * element->bytes + (Index{2} << 20U);
  }
  return array;
}

/// The name of a filter that the dataset needs and the library lacks, or nothing.
std::string missing_filter(hid_t dataset) {
  const Handle properties(H5Dget_create_plist(dataset));
  for (int k = 0; k < H5Pget_nfilters(properties); ++k) {
    std::array<char, 128> name{};
    std::size_t no_values = 0;
    const H5Z_filter_t filter =
        H5Pget_filter2(properties, k, nullptr, &no_values, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0) return fmt::format("'{}' (number {})", name.data(), filter);
  }
  return "";
}

std::string name_of(hid_t object) {
  std::string name(std::max<ssize_t>(H5Iget_name(object, nullptr, 0), 0), '\0');
  H5Iget_name(object, name.data(), name.size() + 1);
  return name;
}

class Hdf5File final : public ArrayFile {
 public:
  explicit Hdf5File(const fs::path& path) : ArrayFile(path) {
    const Handle access = h5::file_access();
    file_ = Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
    if (file_ < 0) fail("the file is damaged: " + h5::last_error());
  }

  [[nodiscard]] std::string format() const override {
    if (read_file(path_, 8).value_or("").starts_with("MATLAB"))
      return "MATLAB v7.3; the axes are reversed, so MATLAB's first is x";
    return H5Aexists(file_, "_NCProperties") > 0 ? "netCDF-4" : "HDF5";
  }

  [[nodiscard]] bool has_names() const override { return true; }

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    Names links;
    const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* link,
                            void* names) -> herr_t {
      // MATLAB keeps the parts of cell arrays under #refs#.
      if (link->type == H5L_TYPE_HARD && name[0] != '#') static_cast<Names*>(names)->emplace_back(name);
      return 0;
    };
    if (H5Lvisit(file_, H5_INDEX_NAME, H5_ITER_INC, collect, &links) < 0) fail(h5::last_error());
    std::vector<ArrayInfo> found;
    for (const std::string& name : links) {
      if (auto array = named(name)) found.push_back(std::move(*array));
    }
    return found;
  }

  void read(const std::string& name, const Box& box, const ArrayView& into) const override {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // a thread-safe library keeps this for each thread
    const Handle dataset = open(name);
    const Handle part = h5::selection(dataset, box);
    const Handle memory = h5::space_of(into.layout.stored.size(), H5Sget_simple_extent_ndims(part));
    h5::select(memory, shifted(box, Offset{} - into.layout.stored.lo));
    if (H5Dread(dataset, h5::native_type(precision_of(into)), memory, part, H5P_DEFAULT, into.data) < 0) {
      std::string cause = h5::last_error();
      if (const std::string filter = missing_filter(dataset); !filter.empty()) {
        cause = fmt::format(
            "it is compressed with the filter {}; install that plug-in and set HDF5_PLUGIN_PATH, or save it "
            "with gzip",
            filter);
      }
      throw InputError(fmt::format("cannot read {} in {}: {}", name, path_.string(), cause));
    }
    const Packing packing(dataset);
    if (packing.is_plain()) return;
    for_each_row(box, [&](Offset first) {
      with_type(precision_of(into), [&]<class T>(T) {
        packing.unpack(std::span(reinterpret_cast<T*>(into.at(first)), box.size()[0]));
      });
    });
  }

  [[nodiscard]] std::vector<std::pair<std::string, double>> attributes() const override {
    std::vector<std::pair<std::string, double>> found;
    const auto collect = [](hid_t owner, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
      if (const std::vector<double> values = numbers_in(owner, name); values.size() == 1)
        static_cast<decltype(found)*>(list)->emplace_back(name, values[0]);
      return 0;
    };
    H5Aiterate2(file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &found);
    return found;
  }

  [[nodiscard]] Annotations annotations(const ArrayInfo& array) const override {
    const Handle dataset = open(array.name);
    Annotations notes{attributes_among(dataset, {"units", "unit", "long_name", "element_size_um"})};
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      std::string name;
      const auto take_first = [](hid_t /*owner*/, unsigned /*dimension*/, hid_t scale,
                                 void* found) -> herr_t {
        *static_cast<std::string*>(found) = name_of(scale);
        return 1;
      };
      const auto dimension = static_cast<unsigned>(array.shape.size() - 1 - axis);
      if (H5DSget_num_scales(dataset, dimension) > 0)
        H5DSiterate_scales(dataset, dimension, nullptr, take_first, &name);
      const auto scale = name.empty() ? std::nullopt : named(name);
      if (!scale || !scale->element || scale->shape != std::vector{array.shape[dimension]}) continue;
      const Handle owner = open(name);
      if (text_in(owner, "NAME").starts_with("This is a netCDF dimension but not")) continue;
      notes.axes[axis] = {name.substr(name.rfind('/') + 1), read_all(*scale),
                          attributes_among(owner, {"units", "unit", "long_name", "standard_name", "axis",
                                                   "positive", "calendar"})};
    }
    return notes;
  }

 protected:
  [[nodiscard]] std::optional<ArrayInfo> named(const std::string& name) const override {
    const Handle dataset = open(name);
    if (dataset < 0) return std::nullopt;
    return describe(dataset, name);
  }

 private:
  [[nodiscard]] Handle open(const std::string& name) const {
    return Handle(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
  }

  Handle file_;
};

}  // namespace

bool is_hdf5(const fs::path& path) {
  const Handle quiet = h5::file_access();
  return H5Fis_hdf5(path.c_str()) > 0;
}

std::unique_ptr<ArrayFile> open_hdf5(const fs::path& path) { return std::make_unique<Hdf5File>(path); }

void start_hdf5() {
  H5dont_atexit();
  H5open();
}

std::string hdf5_version() {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned release = 0;
  H5get_libversion(&major, &minor, &release);
  return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace halocline
