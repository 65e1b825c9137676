#pragma once

#include "core/lattice.hpp"
#include "core/layout.hpp"
#include "io/formats/array_file.hpp"
#include "support/number_table.hpp"

namespace halocline {

/// Up to three axes of an array as x, y and z, with each other axis held at one index. The file must outlive
/// it. Everything here throws `InputError`.
struct Section {
  const ArrayFile* file = nullptr;
  ArrayInfo array;
  /// The places of x, y and z among the array's axes.
  std::vector<int> places;
  /// The index at which each axis of the array is held; 0 on x, y and z.
  Shape at = Shape(array.shape.size());
  /// The part of x, y and z that it shows, if not all. Its own cells count from that part's first.
  std::optional<Box> crop;

  /// Of `values`, which has one for each axis of the array, those for x, y and z; else 1.
  [[nodiscard]] Offset of_axes(const Shape& values) const;
  [[nodiscard]] int dims() const { return static_cast<int>(places.size()); }
  [[nodiscard]] Box box() const { return {{}, crop ? crop->size() : of_axes(array.shape)}; }
  /// In the order z, y, x.
  [[nodiscard]] Shape shape() const;
  /// The coordinates along x, y or z.
  [[nodiscard]] std::optional<Section> scale(int axis) const;

  /// Reads the cells of `box` into the same cells of `into`, whose cell size gives the precision.
  void read(const Box& box, const ArrayView& into) const;
  [[nodiscard]] std::vector<double> read_all() const;
  /// The lattice's cells in C order. It reads few others.
  [[nodiscard]] std::vector<double> read_lattice(const Lattice& lattice) const;
};

/// All of an array that has one axis.
inline Section whole_line(const ArrayFile& file, ArrayInfo array) { return {&file, std::move(array), {0}}; }

/// What is left of the named array once the name's selection and crop are made.
Section find_section(const ArrayFile& file, const ArrayName& name);

/// `box` on the axes at `places`, which are x, y and z, and `rest` on the others.
Slab slab_at(Slab rest, const std::vector<int>& places, const Box& box);
/// The memory of that slab. Along the other axes, whole arrays like `cells` follow each other `pitch` apart.
SlabView view_at(const Slab& slab, const std::vector<int>& places, const Box& box, const ArrayView& cells,
                 Index pitch);

/// The named array of a file that is open. Refuses more than `most` values.
NumberTable table_in(const ArrayFile& file, const ArrayName& name, Index most);

/// From an array in any format, or from text. Refuses more than `most` values.
NumberTable read_number_table(const ArrayName& name, Index most);

}  // namespace halocline
