#include "io/array_file.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include "core/error.hpp"
#include "io/hdf5.hpp"

namespace halocline {
namespace {

using h5::Handle;

std::string type_text(hid_t type) {
  const std::size_t bits = 8 * H5Tget_size(type);
  switch (H5Tget_class(type)) {
    case H5T_FLOAT: return fmt::format("f{}", bits);
    case H5T_INTEGER: return fmt::format("{}{}", H5Tget_sign(type) == H5T_SGN_NONE ? 'u' : 'i', bits);
    case H5T_ENUM: return "enum";  // h5py's booleans among them
    case H5T_STRING: return "text";
    case H5T_COMPOUND: return "compound or complex";
    default: return "non-numeric";
  }
}

bool is_numeric(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  return kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM;
}

ArrayInfo describe(hid_t dataset, const std::string& name) {
  const Handle space(H5Dget_space(dataset));
  const Handle type(H5Dget_type(dataset));
  std::vector<hsize_t> shape(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, shape.data(), nullptr);
  if (H5Sget_simple_extent_type(space) == H5S_NULL) shape = {0};
  return {.name = name.starts_with('/') ? name : "/" + name,
          .shape = {shape.begin(), shape.end()},
          .type = type_text(type),
          .is_numeric = is_numeric(type),
          .is_scale = H5DSis_scale(dataset) > 0};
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

std::string why_not_opened(const fs::path& path) {
  const std::string cause = h5::last_error();
  const auto start = read_file(path, 8);
  if (!start) return system_message();
  if (start->empty()) return "the file is empty";
  if (start->starts_with("CDF")) return "this is netCDF-3, which is not HDF5; 'nccopy -k nc4' converts it";
  return cause.find("signature") != std::string::npos ? "this is not an HDF5 file"
                                                      : "the file is damaged: " + cause;
}

}  // namespace

struct ArrayFile::State {
  std::string path;
  Handle file;
};

Box ArrayInfo::box() const {
  Box whole{{}, {1, 1, 1}};
  std::ranges::reverse_copy(shape, whole.hi.begin());
  return whole;
}

ArrayFile::ArrayFile(const fs::path& path) {
  const Handle access = h5::file_access();
  Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file < 0) throw InputError(fmt::format("cannot read {}: {}", path.string(), why_not_opened(path)));
  state_ = std::make_shared<State>(State{path.string(), std::move(file)});
}

std::vector<ArrayInfo> ArrayFile::arrays() const {
  Names links;
  const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* link, void* names) -> herr_t {
    if (link->type == H5L_TYPE_HARD) static_cast<Names*>(names)->emplace_back(name);
    return 0;
  };
  if (H5Lvisit(state_->file, H5_INDEX_NAME, H5_ITER_INC, collect, &links) < 0) {
    throw InputError(fmt::format("cannot list {}: {}", state_->path, h5::last_error()));
  }
  std::vector<ArrayInfo> found;
  for (const std::string& name : links) {
    const Handle dataset(H5Dopen2(state_->file, name.c_str(), H5P_DEFAULT));
    if (dataset >= 0) found.push_back(describe(dataset, name));
  }
  return found;
}

ArrayInfo ArrayFile::find(const std::string& name) const {
  const Handle dataset(name.empty() ? H5I_INVALID_HID : H5Dopen2(state_->file, name.c_str(), H5P_DEFAULT));
  if (dataset < 0) {
    Names names;
    for (const ArrayInfo& array : arrays()) {
      if (array.is_numeric && !array.is_scale && !array.shape.empty()) names.push_back(array.name);
    }
    if (name.empty() && names.size() == 1) return find(names[0]);
    if (names.empty()) throw InputError(fmt::format("{} has no numeric array", state_->path));
    if (!name.empty()) {
      throw InputError(fmt::format("{} has no dataset '{}'{}", state_->path, name, suggestion(name, names)));
    }
    throw InputError(fmt::format("{} has several arrays, so name one with 'dataset': {:.1000}", state_->path,
                                 joined(names)));
  }
  ArrayInfo array = describe(dataset, name);
  if (!array.is_numeric) {
    throw InputError(fmt::format("{} in {} holds {} values, not real numbers or integers", array.name,
                                 state_->path, array.type));
  }
  return array;
}

void ArrayFile::read(const std::string& name, const Box& box, Precision precision, void* values) const {
  const Handle dataset(H5Dopen2(state_->file, name.c_str(), H5P_DEFAULT));
  const Handle part = h5::selection(dataset, box);
  const Handle memory = h5::space_of(box.size(), H5Sget_simple_extent_ndims(part));
  if (H5Dread(dataset, h5::native_type(precision), memory, part, H5P_DEFAULT, values) >= 0) return;
  std::string cause = h5::last_error();
  if (const std::string filter = missing_filter(dataset); !filter.empty()) {
    cause = fmt::format(
        "it is compressed with the filter {}; install that plug-in and set HDF5_PLUGIN_PATH, or save it with "
        "gzip",
        filter);
  }
  throw InputError(fmt::format("cannot read {} in {}: {}", name, state_->path, cause));
}

std::vector<std::pair<std::string, double>> ArrayFile::attributes() const {
  std::vector<std::pair<std::string, double>> found;
  const auto collect = [](hid_t owner, const char* name, const H5A_info_t* /*info*/, void* list) -> herr_t {
    const Handle attribute(H5Aopen(owner, name, H5P_DEFAULT));
    const bool single = H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == 1;
    double value = 0;
    if (single && is_numeric(Handle(H5Aget_type(attribute))) &&
        H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) >= 0) {
      static_cast<decltype(found)*>(list)->emplace_back(name, value);
    }
    return 0;
  };
  H5Aiterate2(state_->file, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &found);
  return found;
}

NumberTable read_number_table(const fs::path& path, const std::string& dataset, Index most) {
  const Handle quiet = h5::file_access();
  if (dataset.empty() && H5Fis_hdf5(path.c_str()) <= 0) {
    const auto most_bytes = static_cast<std::size_t>(32 * most);
    const auto text = read_file(path, most_bytes);
    if (!text) throw InputError(fmt::format("cannot read {}: {}", path.string(), system_message()));
    if (text->size() <= most_bytes) {
      NumberTable table = parse_number_table(*text, path.string());
      if (std::ssize(table.values) <= most) return table;
    }
    throw InputError(fmt::format("{} passes the limit of {} values", path.string(), most));
  }
  const ArrayFile file(path);
  const ArrayInfo array = file.find(dataset);
  if (array.shape.empty() || array.shape.size() > 2 || array.box().empty() ||
      volume(array.box().size()) > static_cast<double>(most)) {
    throw InputError(fmt::format("{} in {} has shape {}, but a table has one or two axes and 1 to {} values",
                                 array.name, path.string(), format_shape(array.shape), most));
  }
  NumberTable table{array.shape[0], array.shape.size() == 2 ? array.shape[1] : 1,
                    std::vector<double>(array.box().cells())};
  file.read(array.name, array.box(), Precision::F64, table.values.data());
  return table;
}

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
