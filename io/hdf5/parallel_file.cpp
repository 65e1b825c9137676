#include "io/hdf5/parallel_file.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include "io/hdf5/striping.hpp"
#include "io/hdf5/write_guard.hpp"

namespace halocline::h5 {
namespace {

Handle text_type(const std::string& text) {
  Handle type(H5Tcopy(H5T_C_S1));
  // Without a zero at its end, netCDF reads on past it.
  H5Tset_size(type, text.size() + 1);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

}  // namespace

ParallelFile::ParallelFile(const Communicator& communicator, fs::path path, double bytes,
                           bool guards_structure)
    : communicator_(communicator), shared_(communicator, std::move(path), bytes) {
  together([&] {
    const Striping striping = striping_for(bytes);
    const Handle access = aligned_file_access(striping.unit);
    if (guards_structure) checked(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
    const bool is_parallel = communicator_.size() > 1;
    if (is_parallel)
      checked(H5Pset_fapl_mpio(access, MPI_Comm_f2c(communicator_.handle()), FileHints(striping).get()));
    const Handle creation = unstamped(H5P_FILE_CREATE);
    const std::string name = is_parallel ? shared_.name_for_mpi() : shared_.hidden_path().string();
    file_ = Handle(checked(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, creation, access)));
    // Only now, since truncating gives the space back.
    if (communicator_.is_root() && !shared_.descriptor().reserve(bytes)) failure_ = system_message();
  });
}

ParallelFile::~ParallelFile() {
  // Closing is collective, and this rank may be the only one that is leaving.
  if (communicator_.size() == 1) return;
  for (auto& [name, dataset] : datasets_) dataset.id.release();
  file_.release();
}

void ParallelFile::together(const std::function<void()>& calls) {
  bool is_in_step = false;
  try {
    communicator_.agree_or_abort(
        [&] {
          const WriteGuard guard(failure_);
          calls();
          is_in_step = true;
          if (!failure_.empty())
            throw RunError(fmt::format("cannot write {}: {}", shared_.path().string(), failure_));
        },
        [&] { shared_.discard(); });
  } catch (const SharedError&) {
    if (communicator_.any(!is_in_step)) throw;
    const WriteGuard guard(failure_);
    datasets_.clear();
    file_ = Handle();
    throw;
  }
}

void ParallelFile::add_attribute(const std::string& owner, const char* name, hid_t type, const void* value) {
  together([&] {
    const Handle object(checked(H5Oopen(file_, owner.c_str(), H5P_DEFAULT)));
    const Handle attribute(
        checked(H5Acreate2(object, name, type, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(attribute, type, value));
  });
  if (communicator_.is_root()) read_back_.expect_attribute(owner, name, type, value);
}

void ParallelFile::add_attribute(const std::string& owner, const char* name, const std::string& text) {
  add_attribute(owner, name, text_type(text), text.c_str());
}

void ParallelFile::add_group(const std::string& name) {
  together([&] {
    const Handle creation = unstamped(H5P_GROUP_CREATE);
    const Handle group(checked(H5Gcreate2(file_, name.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT)));
  });
}

void ParallelFile::add_text(const std::string& name, const std::string& text) {
  together([&] {
    const Handle type = text_type(text);
    const hid_t dataset = datasets_[name].id =
        Handle(checked(H5Dcreate2(file_, name.c_str(), type, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT,
                                  unfilled_dataset(), H5P_DEFAULT)));
    if (!communicator_.is_root()) return;
    checked(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.c_str()));
    read_back_.expect_text(name, text);
  });
}

void ParallelFile::add_array(const std::string& name, ElementType type, const Shape& shape, int compression) {
  together([&] {
    const Handle creation =
        compression > 0 ? compressed_dataset(chunk_shape(shape, type), compression) : unfilled_dataset();
    datasets_[name] = {Handle(checked(H5Dcreate2(file_, name.c_str(), type_of(type), space_of(shape),
                                                 H5P_DEFAULT, creation, H5P_DEFAULT))),
                       type, static_cast<int>(shape.size()), compression > 0};
  });
}

void ParallelFile::add_scale(const std::string& name, Index length,
                             const std::function<double(Index)>& coordinate) {
  const Offset size{length, 1, 1};
  add_array(name, Precision::F64, size, 1);
  for (const Box& piece : io_pieces({{}, size}, Precision::F64)) {
    const Box own = communicator_.is_root() ? piece : Box{};
    std::vector<double> values(own.cells());
    for (Index k = 0; k < own.cells(); ++k) values[k] = coordinate(own.lo[0] + k);
    write(name, own, values.data());
  }
  together([&] { checked(H5DSset_scale(datasets_.at(name).id, name.c_str())); });
}

void ParallelFile::attach_scale(const std::string& array, const std::string& scale, unsigned dimension) {
  together([&] { checked(H5DSattach_scale(datasets_.at(array).id, datasets_.at(scale).id, dimension)); });
  if (communicator_.is_root()) read_back_.expect_scale(array, scale, dimension);
}

void ParallelFile::write(const std::string& array, const Box& box, const void* cells) {
  const int dims = datasets_.at(array).dims;
  const Slab slab{shape_of(box.lo, dims), shape_of(box.size(), dims)};
  write_slab(array, box.empty() ? std::nullopt : std::optional(slab), cells);
}

void ParallelFile::write_slab(const std::string& array, const std::optional<Slab>& slab, const void* cells) {
  const Dataset& dataset = datasets_.at(array);
  together([&] {
    const Handle transfer(H5Pcreate(H5P_DATASET_XFER));
    if (dataset.is_compressed && communicator_.size() > 1) {
      // The ranks must place the chunks together, but each can write its own.
      checked(H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE));
      checked(H5Pset_dxpl_mpio_collective_opt(transfer, H5FD_MPIO_INDIVIDUAL_IO));
    } else if (!slab) {
      return;
    }
    const Handle part = slab ? selection(dataset.id, *slab) : selection(dataset.id, Box{});
    const Handle memory = space_of(slab ? slab->count : Shape(dataset.dims, 1));
    if (!slab) H5Sselect_none(memory);
    // HDF5 wants a pointer even with nothing to write.
    checked(H5Dwrite(dataset.id, type_of(dataset.type), memory, part, transfer, slab ? cells : &dataset));
    if (slab) read_back_.expect_cells(array, dataset.type, *slab, cells);
  });
}

void ParallelFile::finish() {
  together([&] {
    for (auto& [name, dataset] : datasets_) checked(H5Dclose(dataset.id.release()));
    checked(H5Fclose(file_.release()));
  });
  shared_.flush();
  together([&] {
    if (const auto damaged = read_back_.find_damage(shared_.hidden_path()))
      failure_ = *damaged + " does not read back as it was written; the disk may be out of space, or failing";
  });
}

void ParallelFile::publish() {
  finish();
  shared_.publish();
}

}  // namespace halocline::h5
