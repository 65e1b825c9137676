#include "io/snapshot.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include <map>

#include "io/hdf5.hpp"

namespace halocline {
namespace {

using h5::Handle;
using h5::make_nans_canonical;

/// Every HDF5 call here is collective. A rank that left early would hang the others, so a failure is only
/// noted, and all ranks leave together at the next `settle`.
class SnapshotWriter {
 public:
  SnapshotWriter(const Communicator& communicator, const fs::path& partial, fs::path path)
      : communicator_(communicator), path_(std::move(path)) {
    const Handle access = h5::file_access();
    transfer_ = Handle(H5Pcreate(H5P_DATASET_XFER));
    if (communicator.size() > 1) {
      note(H5Pset_fapl_mpio(access, MPI_Comm_f2c(communicator.handle()), MPI_INFO_NULL));
      note(H5Pset_dxpl_mpio(transfer_, H5FD_MPIO_COLLECTIVE));
    }
    // Without time stamps, equal results are equal files.
    const Handle creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_obj_track_times(creation, false);
    file_ = Handle(note(H5Fcreate(partial.c_str(), H5F_ACC_TRUNC, creation, access)));
    settle();
  }

  void add_attribute(const char* name, hid_t type, const void* value) {
    const Handle attribute(
        note(H5Acreate2(file_, name, type, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT)));
    note(H5Awrite(attribute, type, value));
  }

  /// A dataset of fixed length: long attributes and variable lengths both fail in parallel.
  void add_text(const std::string& name, const std::string& text) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, std::max<std::size_t>(text.size(), 1));
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    const Handle dataset = create(name, type, Handle(H5Screate(H5S_SCALAR)));
    if (communicator_.is_root()) note(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.c_str()));
  }

  Handle add_array(const std::string& name, Precision precision, Offset size, int dims, const Box& block,
                   const std::function<const void*(const Box&)>& fetch) {
    const hid_t type = h5::native_type(precision);
    Handle dataset = create(name, type, h5::space_of(size, dims));
    std::vector<Box> pieces = slabs(block, io_piece_bytes / bytes_of(precision));
    pieces.resize(static_cast<std::size_t>(communicator_.maximum(static_cast<double>(pieces.size()))));
    for (const Box& piece : pieces) {
      const void* cells = &piece;  // HDF5 wants a pointer even with nothing to write
      communicator_.agree([&] {
        if (!piece.empty()) cells = fetch(piece);
      });
      const Handle memory = h5::space_of(widest(piece.size(), {1, 1, 1}), dims);
      const Handle part = h5::selection(dataset, piece);
      if (piece.empty()) H5Sselect_none(memory);
      note(H5Dwrite(dataset, type, memory, part, transfer_, cells));
    }
    settle();
    return dataset;
  }

  void close() {
    note(H5Fflush(file_, H5F_SCOPE_GLOBAL));
    note(H5Fclose(file_.release()));
    settle();
  }

  template <class Status>
  Status note(Status status) {
    if (status < 0 && failure_.empty()) failure_ = h5::last_error();
    return status;
  }

 private:
  Handle create(const std::string& name, hid_t type, hid_t space) {
    const Handle creation = h5::unfilled_dataset();
    Handle dataset(note(H5Dcreate2(file_, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
    settle();
    return dataset;
  }

  void settle() const {
    communicator_.agree([&] {
      if (!failure_.empty()) throw RunError(fmt::format("cannot write {}: {}", path_.string(), failure_));
    });
  }

  const Communicator& communicator_;
  fs::path path_;
  Handle transfer_;
  Handle file_;
  std::string failure_;
};

Handle add_scale(SnapshotWriter& writer, const SnapshotFormat& format, int axis, bool staggered,
                 const Box& block) {
  // Of the ranks that share a stretch of the axis, the one at the start of the other axes writes it.
  const bool writes = !block.empty() && block.lo == along(axis, block.lo[axis]);
  const Box stretch = writes ? Box{{block.lo[axis]}, {block.hi[axis], 1, 1}} : Box{};
  const std::string name = scale_name(axis, staggered);
  std::vector<double> values;
  Handle scale =
      writer.add_array(name, Precision::F64, {format.size[axis]}, 1, stretch, [&](const Box& piece) {
        values.clear();
        for (Index index = piece.lo[0]; index < piece.hi[0]; ++index) {
          values.push_back(format.coordinate(axis, index, staggered));
        }
        return values.data();
      });
  writer.note(H5DSset_scale(scale, name.c_str()));
  return scale;
}

void add_arrays(SnapshotWriter& writer, const SnapshotFormat& format, const Box& block,
                const OpenArray& open) {
  std::map<std::string, Handle> scales;
  const auto scale = [&](int axis, bool staggered) -> hid_t {
    Handle& known = scales[scale_name(axis, staggered)];
    if (known < 0) known = add_scale(writer, format, axis, staggered, block);
    return known;
  };
  for (int axis = 0; axis < format.dims; ++axis) scale(axis, false);
  for (std::size_t index = 0; index < format.arrays.size(); ++index) {
    const auto& [name, stagger] = format.arrays[index];
    const FetchCells fetch = open(index);
    const Handle dataset =
        writer.add_array(name, format.precision, format.size, format.dims, block, [&](const Box& piece) {
          std::byte* cells = fetch(piece);
          make_nans_canonical(cells, piece.cells(), format.precision);
          return cells;
        });
    for (int axis = 0; axis < format.dims; ++axis) {
      writer.note(H5DSattach_scale(dataset, scale(axis, stagger[axis]), format.dims - 1 - axis));
    }
  }
}

double bytes_needed(const SnapshotFormat& format) {
  return volume(format.size) * static_cast<double>(bytes_of(format.precision) * std::ssize(format.arrays)) +
         static_cast<double>(16 * (format.size[0] + format.size[1] + format.size[2]) +
                             std::ssize(format.case_text));
}

}  // namespace

void write_snapshot(const Communicator& communicator, const fs::path& path, const SnapshotFormat& format,
                    Moment moment, const Box& block, const OpenArray& open) {
  std::string partial;
  communicator.on_root([&] {
    h5::check_room(path, bytes_needed(format));
    partial = partial_name(path).string();
  });
  communicator.broadcast(partial);
  try {
    SnapshotWriter writer(communicator, partial, path);
    writer.add_attribute("format_version", H5T_NATIVE_INT, &snapshot_format_version);
    writer.add_attribute("step", H5T_NATIVE_LLONG, &moment.step);
    writer.add_attribute("time", H5T_NATIVE_DOUBLE, &moment.time);
    writer.add_text("case", format.case_text);
    add_arrays(writer, format, block, open);
    writer.close();
  } catch (const SharedError&) {
    std::error_code ignored;
    if (communicator.is_root()) fs::remove(partial, ignored);
    throw;
  }
  communicator.on_root([&] { publish_file(partial, path); });
}

}  // namespace halocline
