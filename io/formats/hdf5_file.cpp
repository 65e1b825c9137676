// Reads HDF5, with the conventions that CF and MATLAB lay over it.
#include <fmt/format.h>
#include <hdf5_hl.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "io/formats/hdf5_attributes.hpp"
#include "io/formats/hdf5_links.hpp"
#include "io/formats/readers.hpp"
#include "io/hdf5/lzf_filter.hpp"

namespace halocline {
namespace {

using namespace h5;

bool is_dimension_alone(hid_t dataset) {
  return text_in(dataset, "NAME").starts_with("This is a netCDF dimension but not");
}

bool is_netcdf(hid_t file) {
  if (H5Aexists(file, "_NCProperties") > 0 || H5Aexists(file, "_nc3_strict") > 0) return true;
  // Older releases of netCDF marked only the datasets.
  const auto is_marked = [](hid_t root, const char* name, const H5L_info_t* link, void* left) -> herr_t {
    if (--*static_cast<int*>(left) < 0) return -1;
    const Handle dataset(link->type == H5L_TYPE_HARD ? H5Dopen2(root, name, H5P_DEFAULT) : H5I_INVALID_HID);
    return dataset >= 0 && (H5Aexists(dataset, "_Netcdf4Dimid") > 0 || is_dimension_alone(dataset)) ? 1 : 0;
  };
  int most_to_try = 200;
  return H5Literate(file, H5_INDEX_NAME, H5_ITER_INC, nullptr, is_marked, &most_to_try) > 0;
}

/// Empty if it has none.
std::string attached_scale(hid_t dataset, unsigned place) {
  std::string name;
  const auto take_first = [](hid_t /*owner*/, unsigned /*place*/, hid_t scale, void* found) -> herr_t {
    *static_cast<std::string*>(found) =
        name_from([&](char* to, std::size_t room) { return H5Iget_name(scale, to, room); });
    return 1;
  };
  if (H5DSget_num_scales(dataset, place) > 0) H5DSiterate_scales(dataset, place, nullptr, take_first, &name);
  return name;
}

/// From its labels, its scales, or the tags that ilastik writes.
void name_axes(hid_t dataset, ArrayAxes& axes) {
  const auto tags = nlohmann::json::parse(text_in(dataset, "axistags"), nullptr, false);
  for (unsigned place = 0; place < axes.size(); ++place) {
    std::array<char, 256> label{};
    H5DSget_label(dataset, place, label.data(), label.size());
    std::string name =
        label[0] != '\0' ? label.data() : fs::path(attached_scale(dataset, place)).filename().string();
    const nlohmann::json::json_pointer key(fmt::format("/axes/{}/key", place));
    if (name.empty() && tags.contains(key) && tags[key].is_string()) name = tags[key];
    axes[place] = ArrayAxis::called(name);
  }
}

/// The real number with which netCDF marks what was never written, if the dataset is filled with that.
std::optional<double> netcdf_fill(hid_t creation) {
  double fill = 0;
  const bool has_it = H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill) >= 0 &&
                      fill == static_cast<float>(9.9692099683868690e36);
  return has_it ? std::optional(fill) : std::nullopt;
}

ArrayInfo describe(hid_t dataset, const std::string& name) {
  const Handle space(H5Dget_space(dataset));
  const Handle type(H5Dget_type(dataset));
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  const bool is_empty =
      H5Sget_simple_extent_type(space) == H5S_NULL || !numbers_in(dataset, "MATLAB_empty").values.empty();
  if (is_empty) shape = {0};
  ArrayInfo array{.name = name,
                  .shape = {shape.begin(), shape.end()},
                  .type = H5Tget_class(type) == H5T_COMPOUND ? "compound or complex" : "non-numeric",
                  .is_scale = H5DSis_scale(dataset) > 0};
  if (H5Tget_class(type) == H5T_STRING || text_in(dataset, "MATLAB_class") == "char") {
    array.type = "text";
    return array;
  }
  auto element = element_of(type);
  if (!element) return array;
  const Handle creation(H5Dget_create_plist(dataset));
  array.packing = packing_by_convention(*element, attributes_of(dataset), netcdf_fill(creation));
  array.element = element;
  array.type = ElementType{element->kind, static_cast<Index>(H5Tget_size(type))}.name();
  array.attributes = describing_attributes(attributes_of(dataset), array.is_scale);
  array.is_contiguous = H5Pget_layout(creation) == H5D_CONTIGUOUS;
  if (is_empty) return array;
  name_axes(dataset, array.axes);
  const Sources sources = sources_of(dataset);
  array.fault = sources.fault;
  std::copy_n(sources.packed.rbegin(), std::min(sources.packed.size(), shape.size()), array.packed.rbegin());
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

Handle reading_access() {
  Handle access = file_access();
  // HDF5 reads this much for each run of cells, however short.
  H5Pset_sieve_buf_size(access, 4096);
  // The index of many chunks takes far more memory than it counts for in this cache, which would grow.
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.set_initial_size = true;
  cache.min_size = cache.initial_size = cache.max_size = std::size_t{256} << 10U;
  H5Pset_mdc_config(access, &cache);
  return access;
}

class Hdf5File final : public ArrayFile {
 public:
  Hdf5File(const fs::path& path, Handle file) : ArrayFile(path), file_(std::move(file)) {}

  [[nodiscard]] std::string format() const override {
    if (read_file(path_, 8).value_or("").starts_with("MATLAB"))
      return "MATLAB v7.3; the axes are reversed, so MATLAB's first is x";
    return "HDF5";
  }

  [[nodiscard]] bool has_names() const override { return true; }

  [[nodiscard]] std::vector<ArrayInfo> arrays() const override try {
    std::vector<ArrayInfo> found;
    for (const Link& link : dataset_links(file_)) {
      if (auto array = named(link.name)) found.emplace_back(std::move(*array)).is_alias = link.is_alias;
    }
    return found;
  } catch (const InputError& error) {
    fail(error.what());
  }

  [[nodiscard]] std::optional<ArrayInfo> named(const std::string& name) const override {
    const std::string whole = name.starts_with('/') ? name : "/" + name;
    if (const Handle dataset = open(whole); dataset >= 0) return describe(dataset, whole);
    for (fs::path part = whole; part.has_relative_path(); part = part.parent_path()) {
      if (std::string fault = broken_link(file_, part); !fault.empty())
        return ArrayInfo{.name = whole, .fault = std::move(fault)};
    }
    return std::nullopt;
  }

  void read_stored(const ArrayInfo& array, const Slab& slab, std::byte* cells) const override {
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // a thread-safe library keeps this for each thread
    if (array.name != in_hand_.first) in_hand_ = {array.name, open(array.name)};
    const hid_t dataset = in_hand_.second;
    // With the sign that it has in the file, whatever an attribute says.
    const ElementType type = element_of(Handle(H5Dget_type(dataset))).value_or(ElementType{});
    if (!read_slab(dataset, type, slab, cells)) fail_to_read(dataset, array.name);
  }

  [[nodiscard]] std::vector<std::pair<std::string, double>> attributes() const override {
    std::vector<std::pair<std::string, double>> found;
    const auto collect = [](hid_t owner, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
      if (const std::vector<double> values = numbers_in(owner, name).values; values.size() == 1)
        static_cast<decltype(found)*>(list)->emplace_back(name, values[0]);
      return 0;
    };
    H5Aiterate2(file_, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &found);
    return found;
  }

  [[nodiscard]] std::optional<ArrayInfo> scale_of(const ArrayInfo& array, int place) const override {
    const Handle dataset = open(array.name);
    const std::string name = attached_scale(dataset, place);
    // A scale's name is that in the array's own file, which a link may have led to.
    const Handle found(name.empty() ? H5I_INVALID_HID : H5Dopen2(dataset, name.c_str(), H5P_DEFAULT));
    if (found < 0 || is_dimension_alone(found)) return std::nullopt;
    ArrayInfo scale = describe(found, array.name + beside + name);
    if (!scale.element || !scale.fault.empty() || scale.shape != Shape{array.shape[place]})
      return std::nullopt;
    return scale;
  }

  [[nodiscard]] std::vector<fs::path> sources(const ArrayInfo& array) const override {
    std::vector<fs::path> files = sources_of(open(array.name)).files;
    files.push_back(path_);
    return files;
  }

 private:
  /// A scale is named by its array, this mark, and its own name in that array's file. No name in HDF5 has the
  /// mark.
  static constexpr char beside = '\0';

  [[nodiscard]] Handle open(const std::string& name) const {
    Handle dataset(H5Dopen2(file_, name.c_str(), H5P_DEFAULT));
    const std::size_t mark = name.find(beside);
    return mark == std::string::npos ? std::move(dataset)
                                     : Handle(H5Dopen2(dataset, &name[mark + 1], H5P_DEFAULT));
  }

  [[noreturn]] void fail_to_read(hid_t dataset, const std::string& name) const {
    std::string cause = last_error();
    if (const std::string filter = missing_filter(dataset); !filter.empty()) {
      cause = fmt::format(
          "it is compressed with the filter {}; install that plug-in and set HDF5_PLUGIN_PATH, or save it "
          "with gzip",
          filter);
    }
    refuse_to_read(fmt::format("{} in {}", name.substr(name.find(beside) + 1), path_.string()), cause);
  }

  Handle file_;
  /// The dataset that was read last stays open, with its cache.
  mutable std::pair<std::string, Handle> in_hand_;
};

}  // namespace

bool is_hdf5(const fs::path& path) {
  const Handle quiet = file_access();
  return H5Fis_hdf5(path.c_str()) > 0;
}

std::unique_ptr<ArrayFile> open_hdf5(const fs::path& path) {
  const Handle access = reading_access();
  add_lzf_filter();
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file < 0) refuse_to_read(path, "the file is damaged: " + last_error());
  try {
    if (is_netcdf(file)) return open_netcdf(path);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): h5py can add what netCDF does not open
  }
  return std::make_unique<Hdf5File>(path, std::move(file));
}

void start_hdf5() {
  // For the files that netCDF opens: locks hang on some cluster file systems.
  setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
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
