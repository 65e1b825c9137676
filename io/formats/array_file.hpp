#pragma once

#include <memory>
#include <variant>

#include "core/slab.hpp"
#include "io/formats/packing.hpp"
#include "support/array_axis.hpp"
#include "support/array_name.hpp"

namespace halocline {

using Attributes = std::vector<std::pair<std::string, std::variant<std::string, std::vector<double>>>>;

/// Evenly spaced coordinates.
struct Ramp {
  double first = 0;
  /// Negative if they fall.
  double spacing = 1;
  std::string units;
};

struct ArrayInfo {
  /// With its leading slash. A format without names has "/data".
  std::string name;
  Shape shape;
  ArrayAxes axes = ArrayAxes(shape.size());
  /// "f32", "u8", "text" and so on.
  std::string type;
  /// As `ArrayFile::read_stored` gives them; nothing if it holds no real numbers.
  std::optional<ElementType> element;
  Packing packing;
  /// Only the attributes that describe its values, such as `units`.
  Attributes attributes;
  /// The cells that are read together, such as a compressed chunk.
  Shape packed = Shape(shape.size(), 1);
  /// Why it cannot be read; empty if it can.
  std::string fault;
  /// It holds the coordinates of an axis.
  bool is_scale = false;
  /// It is another name for an array of the same file.
  bool is_alias = false;
  /// Its cells lie in the file as they are, in C order.
  bool is_contiguous = false;
  /// They lie in Fortran's order.
  bool is_reversed = false;

  /// Without the groups that it is in.
  [[nodiscard]] std::string short_name() const { return name.substr(name.rfind('/') + 1); }
  /// It can be what a file's name alone stands for.
  [[nodiscard]] bool is_data() const {
    return !is_scale && !is_alias && (!fault.empty() || (element && !shape.empty()));
  }
  /// The narrower precision that holds its values.
  [[nodiscard]] Precision precision() const {
    return packing.precision.value_or(element.value_or(ElementType{}).precision());
  }
  /// Empty if it has none.
  [[nodiscard]] std::string units() const;
  /// What reading it takes, beside the values that are asked for.
  [[nodiscard]] Index working_bytes() const;
  [[nodiscard]] bool names_axes() const {
    return !std::ranges::all_of(axes, &std::string::empty, &ArrayAxis::name);
  }
  /// "(5, 6, 7), axes z, y, x", or the shape alone if the file names no axis.
  [[nodiscard]] std::string shape_and_axes() const;
};

/// A file of arrays, opened for reading by this rank alone. Everything here throws `InputError`.
class ArrayFile {
 public:
  explicit ArrayFile(fs::path path) : path_(std::move(path)) {}
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  virtual ~ArrayFile() = default;

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// For people: "TIFF".
  [[nodiscard]] virtual std::string format() const = 0;
  [[nodiscard]] virtual bool has_names() const { return false; }
  [[nodiscard]] virtual std::vector<ArrayInfo> arrays() const = 0;

  /// By default it searches `arrays`.
  [[nodiscard]] virtual std::optional<ArrayInfo> named(const std::string& name) const;
  /// The numeric array of this name or, given no name, the file's only one besides coordinates.
  [[nodiscard]] ArrayInfo find(const std::string& name) const;
  /// The same, if it has an axis and is not empty.
  [[nodiscard]] ArrayInfo find_filled(const std::string& name) const;

  /// The values of a slab.
  void read(const ArrayInfo& array, const Slab& slab, const SlabView& into) const;
  /// The same, packed in C order.
  [[nodiscard]] std::vector<double> read_values(const ArrayInfo& array, const Slab& slab) const;
  /// Its numbers as they are stored, packed in C order. Of an array that is reversed, the slab is too.
  virtual void read_stored(const ArrayInfo& array, const Slab& slab, std::byte* cells) const = 0;

  /// The numeric attributes of the root that hold one value.
  [[nodiscard]] virtual std::vector<std::pair<std::string, double>> attributes() const { return {}; }
  /// The array that holds the coordinates of the axis at this place.
  [[nodiscard]] virtual std::optional<ArrayInfo> scale_of(const ArrayInfo& /*array*/, int /*place*/) const {
    return std::nullopt;
  }
  /// What the file's description says of the cells along the axis of this name, which a slice may lack.
  [[nodiscard]] virtual std::optional<Ramp> stated_ramp(const ArrayInfo& /*array*/,
                                                        const std::string& /*axis*/) const {
    return std::nullopt;
  }
  /// The axis that the file was cut from as a slice; empty if it does not say.
  [[nodiscard]] virtual std::string stacking_axis() const { return ""; }
  /// All files that the array's values or description come from.
  [[nodiscard]] virtual std::vector<fs::path> sources(const ArrayInfo& /*array*/) const { return {path_}; }

 protected:
  [[noreturn]] void fail(const std::string& cause) const;

  fs::path path_;
};

/// Tells the format from the content. A file of no known format is raw, if the name says how. A folder or a
/// pattern stands for its numbered slices.
std::unique_ptr<ArrayFile> open_array_file(const ArrayName& name);
/// The same, but null for a file of no known format, such as text.
std::unique_ptr<ArrayFile> open_if_known(const ArrayName& name);
/// Whether the name is that of a folder or a pattern, and there are slices in it.
bool holds_slices(const ArrayName& name);

std::string hdf5_version();
std::string tiff_version();

/// Call before MPI starts. It keeps HDF5 from tidying up at the end, where it crashes on a file that it
/// failed to close, as after a full disk.
void start_hdf5();

}  // namespace halocline
