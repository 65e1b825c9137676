#include "io/formats/array_file.hpp"

#include <fmt/format.h>

#include "io/formats/readers.hpp"
#include "io/formats/slice_names.hpp"

namespace halocline {
namespace {

constexpr Index piece_cells = Index{1} << 18U;
/// HDF5 takes some kilobytes for each chunk of a read, however small that is.
constexpr Index piece_chunks = 512;

Shape reversed(Shape values) {
  std::ranges::reverse(values);
  return values;
}

/// `room` is scratch space, which the caller keeps from line to line.
void unpack_line(const ArrayInfo& array, Strided<const std::byte> from, Index length, Precision precision,
                 Strided<std::byte> to, std::vector<double>& room) {
  const ElementType stored = array.element.value_or(ElementType{});
  if (array.packing.is_plain()) {
    decode(stored, from, length, precision, to);
    return;
  }
  constexpr Index most_at_once = 4096;
  for (Index done = 0; done < length; done += most_at_once) {
    room.resize(std::min(most_at_once, length - done));
    auto* values = reinterpret_cast<std::byte*>(room.data());
    decode(stored, {from.first + done * from.stride, from.stride}, std::ssize(room), Precision::F64,
           {values, sizeof(double)});
    array.packing.unpack(room);
    decode({}, {values, sizeof(double)}, std::ssize(room), precision,
           {to.first + done * to.stride, to.stride});
  }
}

}  // namespace

std::string ArrayInfo::units() const {
  for (const auto& [key, value] : attributes) {
    const auto* text = std::get_if<std::string>(&value);
    if (text != nullptr && key.starts_with("unit")) return *text;
  }
  return "";
}

Index ArrayInfo::working_bytes() const {
  constexpr Index caches = Index{4} << 20U;
  // A chunk is held as it is stored, once unpacked, and as a piece.
  return (3 * cells_in(packed) + piece_cells) * element.value_or(ElementType{}).bytes + caches;
}

std::string ArrayInfo::shape_and_axes() const {
  if (!names_axes()) return format_shape(shape);
  return fmt::format("{}, axes {}", format_shape(shape), joined(axis_words(axes)));
}

std::unique_ptr<ArrayFile> open_if_known(const ArrayName& name) {
  const fs::path& path = name.file;
  if (stands_for_slices(path)) return open_slices(name);
  const auto start = read_file(path, 8);
  if (!start) refuse_to_read(path, system_message());
  if (start->empty()) refuse_to_read(path, "the file is empty");
  if (begins_as_npy(*start)) return open_npy(path);
  if (begins_as_tiff(*start)) return open_tiff(path);
  if (is_hdf5(path) || start->starts_with("\x89HDF")) return open_hdf5(path);
  if (name.raw) return open_raw(path, *name.raw, Order::C, "raw binary", false);
  if (contains({"CDF\1", "CDF\2", "CDF\5"}, start->substr(0, 4))) return open_netcdf(path);
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> unread{{
      {"MATLAB 5", "this is a MATLAB file older than v7.3; save it with the option -v7.3"},
      {"\x0e\x03\x13\x01", "this is HDF4; 'h4toh5' converts it"},
      {"PK\3\4", "this is a zip archive, as .npz files are; unpack it, and name one file from it"},
      {"\x1f\x8b\x08", "this is compressed with gzip; unpack it first"},
      {"\x89PNG", "this is a PNG image; save it as TIFF"},
  }};
  for (const auto& [mark, cause] : unread) {
    if (start->starts_with(mark)) refuse_to_read(path, cause);
  }
  return nullptr;
}

std::unique_ptr<ArrayFile> open_array_file(const ArrayName& name) {
  if (auto file = open_if_known(name)) return file;
  refuse_to_read(
      name.file,
      "this is not an HDF5, netCDF, MATLAB v7.3, .npy or TIFF file; raw binary needs its shape and "
      "type (--raw-shape and --raw-dtype, or 'shape' and 'dtype' in a case)");
}

void ArrayFile::fail(const std::string& cause) const { refuse_to_read(path_, cause); }

std::optional<ArrayInfo> ArrayFile::named(const std::string& name) const {
  for (const ArrayInfo& array : arrays()) {
    if (array.name == name || array.name == "/" + name) return array;
  }
  return std::nullopt;
}

ArrayInfo ArrayFile::find(const std::string& name) const {
  const std::string path = path_.string();
  if (const auto array = name.empty() ? std::nullopt : named(name)) {
    if (!array->fault.empty()) refuse_to_read(has_names() ? array->name + " in " + path : path, array->fault);
    if (array->element) return *array;
    throw InputError(fmt::format("{} in {} holds {} values, not real numbers or integers", array->name, path,
                                 array->type));
  }
  Names names;
  Names descriptions;
  for (const ArrayInfo& array : arrays()) {
    if (!array.is_data()) continue;
    names.push_back(array.name);
    descriptions.push_back(fmt::format(
        "{} {}", array.name, array.fault.empty() ? format_shape(array.shape) : "(" + array.fault + ")"));
  }
  if (name.empty() && names.size() == 1) return find(names[0]);
  if (names.empty()) throw InputError(fmt::format("{} has no numeric array", path));
  if (!name.empty()) {
    throw InputError(fmt::format("{} has no dataset '{}'{}", path, name,
                                 suggestion(name.starts_with('/') ? name : "/" + name, names)));
  }
  throw InputError(
      fmt::format("{} has several arrays, so name one, with 'dataset' in a case and as FILE:DATASET in a "
                  "command: {:.1000}",
                  path, joined(descriptions)));
}

ArrayInfo ArrayFile::find_filled(const std::string& name) const {
  ArrayInfo array = find(name);
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{} in {} has shape {}, {}", array.name, path_.string(),
                                 format_shape(array.shape), cause));
  };
  if (array.shape.empty() || std::ranges::min(array.shape) < 1)
    refuse("but an axis is needed, and none may be empty");
  if (rough_cells_in(array.shape) > 0x1p58) refuse("which passes the limit of 2^58 cells");
  return array;
}

std::vector<double> ArrayFile::read_values(const ArrayInfo& array, const Slab& slab) const {
  std::vector<double> values(cells_in(slab.count));
  read(array, slab,
       {reinterpret_cast<std::byte*>(values.data()), Precision::F64, pitches_of(slab.count, sizeof(double))});
  return values;
}

void ArrayFile::read(const ArrayInfo& array, const Slab& slab, const SlabView& into) const {
  const auto in_file_order = [&](const Shape& values) {
    return array.is_reversed ? reversed(values) : values;
  };
  const Slab wanted{in_file_order(slab.first), in_file_order(slab.count)};
  const SlabView view{into.first, into.precision, in_file_order(into.pitches)};
  const Shape unit = in_file_order(array.packed);
  Index unit_cells = 1;
  for (std::size_t k = 0; k < unit.size(); ++k) unit_cells *= std::min(unit[k], wanted.count[k]);
  const Index most = cells_in(unit) > 1 ? std::min(piece_cells, piece_chunks * unit_cells) : piece_cells;
  const Index bytes = array.element.value_or(ElementType{}).bytes;
  std::vector<std::byte> stored;
  std::vector<double> room;
  for_each_piece(wanted, unit, most, [&](const Slab& piece) {
    stored.resize(std::max<std::size_t>(stored.size(), cells_in(piece.count) * bytes));
    read_stored(array, piece, stored.data());
    std::byte* to = view.from(piece, wanted).first;
    for_each_line(piece.count, pitches_of(piece.count, bytes), view.pitches, [&](const CellLine& line) {
      unpack_line(array, {&stored[line.first[0]], line.step[0]}, line.length, view.precision,
                  {to + line.first[1], line.step[1]}, room);
    });
  });
}

}  // namespace halocline
