#include "io/results/snapshot.hpp"

#include <set>

#include "io/hdf5/parallel_file.hpp"

namespace halocline {
namespace {

double bytes_needed(const SnapshotFormat& format) {
  return format.bytes() + static_cast<double>(16 * (format.size[0] + format.size[1] + format.size[2]) +
                                              std::ssize(format.case_text));
}

class SnapshotWriter final : public GridWriter {
 public:
  SnapshotWriter(const Communicator& communicator, const fs::path& path, const SnapshotFormat& format,
                 Moment moment)
      : format_(format), file_(communicator, path, bytes_needed(format), false) {
    file_.add_attribute("/", "format_version", H5T_NATIVE_INT, &snapshot_format_version);
    file_.add_attribute("/", "step", H5T_NATIVE_LLONG, &moment.step);
    file_.add_attribute("/", "time", H5T_NATIVE_DOUBLE, &moment.time);
    file_.add_text("case", format.case_text);
    for (int axis = 0; axis < format.dims; ++axis) scale(axis, false);
    for (const StoredArray& array : format.arrays) {
      file_.add_array(array.name, array.type, shape_of(format.size, format.dims), format.compression);
      for (int axis = 0; axis < format.dims; ++axis)
        file_.attach_scale(array.name, scale(axis, array.stagger[axis]), format.dims - 1 - axis);
    }
  }

  void write(std::size_t array, const Box& box, std::byte* cells) override {
    const StoredArray& stored = format_.arrays[array];
    if (stored.type.kind == ElementType::Kind::Float && stored.type.precision() == format_.computed) {
      h5::make_nans_canonical(cells, box.cells(), format_.computed);
    } else {
      // HDF5 could convert, but not while it compresses in parallel.
      converted_.resize(box.cells() * stored.type.bytes);
      stored.store(format_.computed, cells, box.cells(), converted_.data());
      cells = converted_.data();
    }
    file_.write(stored.name, box, cells);
  }

  void publish() override { file_.publish(); }

 private:
  std::string scale(int axis, bool staggered) {
    std::string name = scale_name(axis, staggered);
    if (!scales_.insert(name).second) return name;
    file_.add_scale(name, format_.size[axis],
                    [&](Index index) { return format_.coordinate(axis, index, staggered); });
    return name;
  }

  const SnapshotFormat& format_;
  h5::ParallelFile file_;
  std::set<std::string> scales_;
  std::vector<std::byte> converted_;
};

}  // namespace

std::unique_ptr<GridWriter> begin_snapshot(const Communicator& communicator, const fs::path& path,
                                           const SnapshotFormat& format, Moment moment) {
  return std::make_unique<SnapshotWriter>(communicator, path, format, moment);
}

double SnapshotFormat::bytes() const {
  Index of_a_cell = 0;
  for (const StoredArray& array : arrays) of_a_cell += array.type.bytes;
  return volume(size) * static_cast<double>(of_a_cell);
}

std::string read_case_text(const fs::path& snapshot) {
  return h5::read_text(h5::open_to_read(snapshot), "case");
}

}  // namespace halocline
