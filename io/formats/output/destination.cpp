#include "io/formats/output/destination.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "io/formats/cell_size.hpp"
#include "io/formats/output/hidden_files.hpp"
#include "io/formats/output/picture.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/tiff/series.hpp"
#include "support/known_files.hpp"

namespace halocline {
namespace {

constexpr int usual_digits = 4;

std::optional<NumberedName> slice_pattern(const fs::path& name) {
  if (!name.has_filename()) return NumberedName{"slice_", usual_digits, ".tif"};
  if (!has_tiff_extension(name)) return std::nullopt;
  const std::string leaf = name.filename().string();
  if (auto numbered = NumberedName::parse(leaf)) return numbered;
  const std::size_t star = leaf.find('*');
  if (star == std::string::npos) return std::nullopt;
  return NumberedName{leaf.substr(0, star), usual_digits, leaf.substr(star + 1)};
}

Coordinates coordinates_in(const ArrayFile& file, const ArrayInfo& scale) {
  Coordinates line{.name = scale.short_name(), .attributes = scale.attributes};
  const ElementType stored = scale.element.value_or(ElementType{});
  // Times in nanoseconds have more digits than an f64.
  const bool is_whole =
      stored.kind != ElementType::Kind::Float && scale.packing.scale == 1 && scale.packing.offset == 0;
  if (is_whole) line.type = stored;
  line.values.resize(scale.shape[0] * line.type.bytes);
  if (is_whole) {
    file.read_stored(scale, Slab::whole(scale.shape), line.values.data());
  } else {
    file.read(scale, Slab::whole(scale.shape), {line.values.data(), Precision::F64, {sizeof(double)}});
  }
  return line;
}

void check_writable(const Destination& destination, const fs::path& folder) {
  if (access(folder.c_str(), W_OK | X_OK) != 0) destination.refuse(folder.string() + ": " + system_message());
}

void check_new_file(const Destination& destination, bool overwrite, const KnownFiles& inputs) {
  const fs::path& path = destination.path;
  std::error_code ignored;
  if (inputs.has(path))
    destination.refuse("it is an input too, and an input is never changed; name another file");
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    destination.refuse("it is a directory or a device; name a file, or end a folder for slices with /");
  if (fs::exists(path, ignored) && !overwrite)
    destination.refuse("it exists already; name another file, or replace all of this one with --overwrite");
  check_writable(destination, fs::absolute(path).parent_path());
}

bool is_own_slice(const fs::path& path) {
  constexpr std::size_t head = 4096;
  const std::string start = read_file(path, head).value_or("");
  return begins_as_tiff(start) && start.find(tiff::own_software) != std::string::npos;
}

void check_new_slices(const Destination& destination, Index count, bool overwrite, const KnownFiles& inputs) {
  const fs::path& folder = destination.path;
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(folder, ignored))) {
    check_writable(destination, folder.parent_path());
    return;
  }
  if (!fs::is_directory(folder, ignored)) destination.refuse(folder.string() + " is not a folder");
  check_writable(destination, folder);
  const std::vector<fs::path> earlier = destination.earlier_files();
  for (const fs::path& path : earlier) {
    if (!inputs.has(path)) continue;
    destination.refuse(fmt::format("{} is an input too, and an input is never changed; name another folder",
                                   path.filename().string()));
  }
  // With a second series in it, the folder would no longer read as it did.
  if (inputs.has(folder))
    destination.refuse("the input's slices are there, and an input is never changed; name another folder");
  if (!overwrite && !earlier.empty()) {
    destination.refuse(
        fmt::format("{} exists already; name another folder, or replace its slices with --overwrite",
                    earlier[0].filename().string()));
  }
  std::set<std::string> written;
  for (Index number = 0; number < count && !earlier.empty(); ++number)
    written.insert(destination.slices(number));
  for (const fs::path& path : earlier) {
    const std::string name = path.filename().string();
    if (fs::is_regular_file(path, ignored) && (written.contains(name) || is_own_slice(path))) continue;
    destination.refuse(fmt::format(
        "{} would be taken for one of its slices, but Halocline did not write it; move it away", name));
  }
}

}  // namespace

bool names_tiff_output(const fs::path& name) { return !name.has_filename() || has_tiff_extension(name); }

Destination Destination::of(const ArrayName& name, int compression) {
  Destination to{.name = name.file, .path = name.file, .dataset = name.dataset, .compression = compression};
  if (name.file.empty()) throw InputError("the output has no name");
  if (!names_tiff_output(name.file)) {
    if (contains({".npy", ".mat", ".raw"}, name.file.extension().string()))
      to.refuse("the output is HDF5 or TIFF, so give it a name that ends in .h5, .tif or .ome.tif");
    if (to.dataset.empty()) to.dataset = "/data";
    if (to.dataset.ends_with('/') || contains(split(to.dataset, '/'), "."))
      to.refuse(fmt::format("'{}' cannot name a dataset", to.dataset));
    return to;
  }
  if (!name.dataset.empty()) to.refuse("a TIFF file has no datasets");
  if (compression > 0) to.refuse("--compress is for HDF5; give it a name that ends in .h5");
  to.format = Format::Tiff;
  to.is_ome = lower_case(name.file.stem().extension().string()) == ".ome";
  to.is_big = contains({".btf", ".tf2", ".tf8"}, lower_case(name.file.extension().string()));
  if (const auto pattern = slice_pattern(name.file)) {
    to.format = Format::Slices;
    to.slices = *pattern;
    if (to.slices(0).starts_with('.')) to.refuse("slices whose names begin with a dot would not be read");
    std::error_code failure;
    to.path = fs::weakly_canonical(fs::absolute(name.file).parent_path(), failure);
    if (failure) to.refuse(failure.message());
    if (!to.path.has_filename()) to.path = to.path.parent_path();
  }
  return to;
}

void Destination::refuse(std::string_view cause) const {
  throw InputError(fmt::format("cannot write {}: {}", name.string(), cause));
}

std::vector<fs::path> Destination::earlier_files() const {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, absent)) {
    if (slices.covers(entry.path().filename().string())) found.push_back(entry.path());
  }
  std::ranges::sort(found, {}, [](const fs::path& file) { return std::pair(file.native().size(), file); });
  return found;
}

Annotations annotations_of(const ArrayFile& file, const ArrayInfo& array) {
  Annotations notes{
      .attributes = array.attributes, .axes = array.axes, .cell_sizes = cell_sizes(file, array)};
  for (int place = 0; place < std::ssize(array.shape); ++place) {
    const auto scale = file.scale_of(array, place);
    notes.coordinates.push_back(scale ? std::optional(coordinates_in(file, *scale)) : std::nullopt);
  }
  return notes;
}

Names check_destination(const Destination& destination, const NewArray& array, bool overwrite,
                        const std::vector<fs::path>& inputs) {
  const KnownFiles known(inputs);
  if (destination.format != Destination::Format::Slices) check_new_file(destination, overwrite, known);
  if (destination.format == Destination::Format::Hdf5) return {};
  const Picture picture = picture_of(array, destination);
  if (destination.format == Destination::Format::Slices)
    check_new_slices(destination, picture.files, overwrite, known);
  return picture.warnings;
}

void remove_abandoned_output(const Destination& destination) {
  remove_abandoned_hidden_files(destination.path);
  if (destination.format == Destination::Format::Slices)
    remove_abandoned_hidden_files(destination.path / destination.slices(0));
}

}  // namespace halocline
