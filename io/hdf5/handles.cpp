#include "io/hdf5/handles.hpp"

#include <cmath>
#include <span>

namespace halocline::h5 {
namespace {

std::vector<hsize_t> as_sizes(const Shape& values) { return {values.begin(), values.end()}; }
std::vector<hsize_t> in_array_order(Offset values, int dims) { return as_sizes(shape_of(values, dims)); }

}  // namespace

Handle file_access() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
  H5Pset_file_locking(access, false, true);  // locks hang on some cluster file systems
#endif
  return access;
}

Handle aligned_file_access(Index unit) {
  constexpr Index least_units = 16;
  Handle access = file_access();
  H5Pset_alignment(access, least_units * unit, unit);
  return access;
}

std::string last_error() {
  std::string cause;
  const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  // A failed system call is reported with a page of detail around its message.
  constexpr std::string_view marker = "error message = '";
  if (const std::size_t at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    return cause.substr(0, cause.find('\''));
  }
  return cause.empty() ? "HDF5 gave no cause" : cause;
}

Handle open_to_read(const fs::path& path) {
  // It must outlive the check, since closing it would clear the error.
  const Handle access = file_access();
  return Handle(was_read(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access)));
}

Handle open_dataset(hid_t file, const std::string& name) {
  return Handle(was_read(H5Dopen2(file, name.c_str(), H5P_DEFAULT)));
}

std::string read_text(hid_t file, const std::string& name) {
  const Handle dataset = open_dataset(file, name);
  const Handle type(H5Dget_type(dataset));
  if (H5Tget_class(type) != H5T_STRING || H5Tis_variable_str(type) != 0 ||
      H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))) != 1)
    throw InputError(name + " is not text");
  std::string text(H5Tget_size(type), '\0');
  was_read(H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.data()));
  return text.erase(text.find_last_not_of('\0') + 1);
}

Handle open_attribute(hid_t owner, const char* name) {
  return Handle(H5Aexists(owner, name) > 0 ? H5Aopen(owner, name, H5P_DEFAULT) : H5I_INVALID_HID);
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

Handle unstamped(hid_t creation_class) {
  Handle creation(H5Pcreate(creation_class));
  H5Pset_obj_track_times(creation, false);
  return creation;
}

Handle unfilled_dataset() {
  Handle creation = unstamped(H5P_DATASET_CREATE);
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  return creation;
}

Shape chunk_shape(const Shape& shape, ElementType type, Index bytes) {
  Index room = bytes / type.bytes;
  Shape chunk(shape.size());
  for (std::size_t k = shape.size(); k-- > 0;) {
    chunk[k] = ceil_div(shape[k], ceil_div(shape[k], room));
    room = chunk[k] < shape[k] ? 1 : room / chunk[k];
  }
  return chunk;
}

Handle compressed_dataset(const Shape& chunk, int level) {
  Handle creation = unstamped(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, static_cast<int>(chunk.size()), as_sizes(chunk).data());
  H5Pset_shuffle(creation);
  H5Pset_deflate(creation, level);
  return creation;
}

hid_t native_type(Precision precision) {
  return precision == Precision::F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

Handle type_of(ElementType element) {
  if (element.kind == ElementType::Kind::Float) return Handle(H5Tcopy(native_type(element.precision())));
  Handle integer(H5Tcopy(element.kind == ElementType::Kind::Signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8));
  H5Tset_precision(integer, 8 * element.bytes);
  return integer;
}

Handle space_of(Offset size, int dims) { return space_of(shape_of(size, dims)); }

Handle space_of(const Shape& shape) {
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), as_sizes(shape).data(), nullptr));
}

void select(hid_t space, const Box& box, Offset stride) {
  const int dims = H5Sget_simple_extent_ndims(space);
  if (box.empty()) {
    H5Sselect_none(space);
  } else if (dims > 0) {
    H5Sselect_hyperslab(space, H5S_SELECT_SET, in_array_order(box.lo, dims).data(),
                        in_array_order(stride, dims).data(), in_array_order(box.size(), dims).data(),
                        nullptr);
  }
}

Handle selection(hid_t dataset, const Box& box) {
  Handle space(H5Dget_space(dataset));
  select(space, box);
  return space;
}

Handle selection(hid_t dataset, const Slab& slab) {
  Handle space(H5Dget_space(dataset));
  if (!slab.count.empty()) {
    H5Sselect_hyperslab(space, H5S_SELECT_SET, as_sizes(slab.first).data(), nullptr,
                        as_sizes(slab.count).data(), nullptr);
  }
  return space;
}

bool read_slab(hid_t dataset, ElementType type, const Slab& slab, void* cells) {
  const Handle part = selection(dataset, slab);
  return H5Dread(dataset, type_of(type), space_of(slab.count), part, H5P_DEFAULT, cells) >= 0;
}

Shape dataset_shape(hid_t dataset) {
  std::array<hsize_t, H5S_MAX_RANK> sizes{};
  const int dims = H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), sizes.data(), nullptr);
  return {sizes.begin(), sizes.begin() + was_read(dims)};
}

void make_nans_canonical(std::byte* cells, Index count, Precision precision) {
  with_type(precision, [&]<class T>(T) {
    for (T& value : std::span(reinterpret_cast<T*>(cells), count)) {
      if (std::isnan(value)) value = static_cast<T>(not_a_number());
    }
  });
}

}  // namespace halocline::h5
