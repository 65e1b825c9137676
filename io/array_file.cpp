#include "io/array_file.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/formats.hpp"

namespace halocline {
namespace {

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), cause));
}

}  // namespace

std::unique_ptr<ArrayFile> open_if_known(const ArrayName& name) {
  using namespace std::string_view_literals;
  const fs::path& path = name.file;
  const auto start = read_file(path, 8);
  if (!start) refuse(path, system_message());
  if (start->empty()) refuse(path, "the file is empty");
  if (start->starts_with("\x93NUMPY")) return open_npy(path);
  for (const std::string_view mark : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (start->starts_with(mark)) return open_tiff(path);
  }
  if (is_hdf5(path) || start->starts_with("\x89HDF")) return open_hdf5(path);
  if (name.raw) return open_raw(path, *name.raw, Order::C, "raw binary", false);
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> unread{{
      {"CDF\1", "this is netCDF-3, which is not HDF5; 'nccopy -k nc4' converts it"},
      {"CDF\2", "this is netCDF-3, which is not HDF5; 'nccopy -k nc4' converts it"},
      {"CDF\5", "this is netCDF-3, which is not HDF5; 'nccopy -k nc4' converts it"},
      {"MATLAB 5", "this is a MATLAB file older than v7.3; save it with the option -v7.3"},
      {"\x0e\x03\x13\x01", "this is HDF4; 'h4toh5' converts it"},
      {"PK\3\4", "this is a zip archive, as .npz files are; unpack it, and name one file from it"},
      {"\x1f\x8b\x08", "this is compressed with gzip; unpack it first"},
      {"\x89PNG", "this is a PNG image; save it as TIFF"},
  }};
  for (const auto& [mark, cause] : unread) {
    if (start->starts_with(mark)) refuse(path, cause);
  }
  return nullptr;
}

void ArrayFile::fail(const std::string& cause) const { refuse(path_, cause); }

std::optional<ArrayInfo> ArrayFile::named(const std::string& name) const {
  for (const ArrayInfo& array : arrays()) {
    if (array.name == name || array.name == "/" + name) return array;
  }
  return std::nullopt;
}

ArrayInfo ArrayFile::find(const std::string& name) const {
  const std::string path = path_.string();
  if (const auto array = name.empty() ? std::nullopt : named(name)) {
    if (array->element) return *array;
    throw InputError(fmt::format("{} in {} holds {} values, not real numbers or integers", array->name, path,
                                 array->type));
  }
  Names names;
  Names descriptions;
  for (const ArrayInfo& array : arrays()) {
    if (!array.is_data()) continue;
    names.push_back(array.name);
    descriptions.push_back(fmt::format("{} {}", array.name, format_shape(array.shape)));
  }
  if (name.empty() && names.size() == 1) return find(names[0]);
  if (names.empty()) throw InputError(fmt::format("{} has no numeric array", path));
  if (!name.empty())
    throw InputError(fmt::format("{} has no dataset '{}'{}", path, name, suggestion(name, names)));
  throw InputError(
      fmt::format("{} has several arrays, so name one, with 'dataset' in a case and as FILE:DATASET in a "
                  "command: {:.1000}",
                  path, joined(descriptions)));
}

ArrayInfo ArrayFile::find_grid(const std::string& name) const {
  ArrayInfo array = find(name);
  if (array.shape.empty() || array.shape.size() > max_axes || std::ranges::min(array.shape) < 1) {
    throw InputError(fmt::format("{} in {} has shape {}, but a grid has 1 to 3 axes, none empty", array.name,
                                 path_.string(), format_shape(array.shape)));
  }
  return array;
}

std::vector<double> ArrayFile::read_all(const ArrayInfo& array) const {
  std::vector<double> values(array.box().cells());
  read(array.name, array.box(), {reinterpret_cast<std::byte*>(values.data()), {array.box()}});
  return values;
}

std::vector<double> ArrayFile::read_lattice(const ArrayInfo& array, const Lattice& lattice) const {
  // Cells come in one read if they are close together in a row or in a narrow column, or are packed together.
  constexpr Index most_cells = Index{1} << 20U;
  const Offset& stride = lattice.stride;
  const Index across = stride[0] <= 1024 ? most_cells / stride[0] : 1;
  const Index down = std::max<Index>(1, (lattice.count[0] == 1 ? most_cells : array.packed[1]) / stride[1]);
  const Layout result{{{}, lattice.count}};
  std::vector<double> values(result.stored.cells());
  std::vector<double> cells;
  for (const Box& numbers : tiles(result.stored, {across, down, 1})) {
    const Layout around{
        {lattice.cell(numbers.lo), lattice.cell(numbers.hi - Offset{1, 1, 1}) + Offset{1, 1, 1}}};
    cells.resize(around.stored.cells());
    read(array.name, around.stored, {reinterpret_cast<std::byte*>(cells.data()), around});
    for_each_cell(numbers, [&](Offset number) {
      values[result.position(number)] = cells[around.position(lattice.cell(number))];
    });
  }
  return values;
}

Annotations ArrayFile::annotations(const ArrayInfo& array) const {
  Annotations notes{attributes_of(array)};
  for (int axis = 0; axis < max_axes; ++axis) {
    if (const auto scale = scale_of(array, axis))
      notes.axes[axis] = {scale->short_name(), read_all(*scale), attributes_of(*scale)};
  }
  return notes;
}

std::unique_ptr<ArrayFile> open_array_file(const ArrayName& name) {
  if (auto file = open_if_known(name)) return file;
  refuse(name.file,
         "this is not an HDF5, netCDF-4, MATLAB v7.3, .npy or TIFF file; raw binary needs its shape and type "
         "(--raw-shape and --raw-dtype, or 'shape' and 'dtype' in a case)");
}

NumberTable read_number_table(const ArrayName& name, Index most) {
  const std::string path = name.file.string();
  const std::string too_long = fmt::format("{} passes the limit of {} values", path, most);
  if (const auto file = open_if_known(name)) {
    const ArrayInfo array = file->find_grid(name.dataset);
    if (volume(array.box().size()) > static_cast<double>(most)) throw InputError(too_long);
    return {array.shape, file->read_all(array)};
  }
  const auto most_bytes = static_cast<std::size_t>(32 * most);
  const auto text = read_file(name.file, most_bytes);
  if (!text) refuse(name.file, system_message());
  if (text->size() > most_bytes) throw InputError(too_long);
  if (!name.dataset.empty())
    refuse(name.file, fmt::format("this is not HDF5, so it has no dataset '{}'", name.dataset));
  NumberTable table = parse_number_table(*text, path);
  if (std::ssize(table.values) > most) throw InputError(too_long);
  return table;
}

}  // namespace halocline
