#pragma once

#include "io/formats/array_file.hpp"
#include "io/formats/slice_names.hpp"

namespace halocline {

/// Where an array is to go, and in what format.
struct Destination {
  enum class Format : std::uint8_t { Hdf5, Tiff, Slices };

  /// The format follows from the name. `compression` is a level of gzip. Throws `InputError`.
  static Destination of(const ArrayName& name, int compression = 0);

  Format format = Format::Hdf5;
  /// As the user gave it.
  fs::path name;
  /// The file, or the folder of the slices.
  fs::path path;
  /// In HDF5.
  std::string dataset;
  int compression = 0;
  NumberedName slices;
  /// Otherwise a TIFF file is described as ImageJ does it, if it can be.
  bool is_ome = false;
  /// BigTIFF, whatever its size.
  bool is_big = false;

  /// Throws `InputError`.
  [[noreturn]] void refuse(std::string_view cause) const;
  /// The slices that are in its folder now, in order.
  [[nodiscard]] std::vector<fs::path> earlier_files() const;
};

/// Whether a name asks for a TIFF file or for slices.
bool names_tiff_output(const fs::path& name);

struct Coordinates {
  std::string name;
  /// Integers stay as they are, and all else is f64.
  ElementType type;
  std::vector<std::byte> values;
  Attributes attributes;
};

/// What stays true of an array once it has been filtered. The lists are empty, or have an item for each axis.
struct Annotations {
  Attributes attributes;
  ArrayAxes axes;
  std::vector<std::optional<Coordinates>> coordinates;
  std::vector<std::optional<Ramp>> cell_sizes;
};

Annotations annotations_of(const ArrayFile& file, const ArrayInfo& array);

/// An array that is to be written. Only the root needs its annotations.
struct NewArray {
  Shape shape;
  ElementType type;
  Annotations annotations;

  [[nodiscard]] Index bytes() const { return cells_in(shape) * type.bytes; }
};

/// Throws `InputError` unless the array may be written there: `inputs` are never replaced, and other files
/// only with `overwrite`. Returns warnings of what the format cannot keep.
Names check_destination(const Destination& destination, const NewArray& array, bool overwrite,
                        const std::vector<fs::path>& inputs);

/// Removes what writers that were killed have left.
void remove_abandoned_output(const Destination& destination);

}  // namespace halocline
