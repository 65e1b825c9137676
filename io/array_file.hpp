#pragma once

#include <memory>

#include "core/files.hpp"
#include "core/number_table.hpp"
#include "core/precision.hpp"
#include "core/text.hpp"

namespace halocline {

struct ArrayInfo {
  /// With its leading slash.
  std::string name;
  /// In array order.
  std::vector<Index> shape;
  /// "f32", "u8", "text" and so on.
  std::string type;
  bool is_numeric = false;
  /// It holds the coordinates of an axis.
  bool is_scale = false;

  /// For up to three axes.
  [[nodiscard]] Box box() const;
};

/// A file of arrays, opened for reading by this rank alone. Everything here throws `InputError`.
class ArrayFile {
 public:
  explicit ArrayFile(const fs::path& path);

  [[nodiscard]] std::vector<ArrayInfo> arrays() const;

  /// The numeric array of this name or, given no name, the file's only one besides coordinates.
  [[nodiscard]] ArrayInfo find(const std::string& name) const;

  /// Converts the cells of `box` to `precision`, and packs them into `values`.
  void read(const std::string& name, const Box& box, Precision precision, void* values) const;

  /// The numeric attributes of the root that hold one value.
  [[nodiscard]] std::vector<std::pair<std::string, double>> attributes() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// From a dataset of one or two axes, or from text. Refuses more than `most` values.
NumberTable read_number_table(const fs::path& path, const std::string& dataset, Index most);

std::string hdf5_version();

/// Call before MPI starts. It keeps HDF5 from tidying up at the end, where it crashes on a file that it
/// failed to close, as after a full disk.
void start_hdf5();

}  // namespace halocline
