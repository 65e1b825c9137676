#include "io/parallel_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace halocline::h5 {

namespace {

/// Quotas and limits on a file's size show only when space is asked for.
void try_room(const fs::path& partial, const fs::path& path, double bytes) {
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (file.get() >= 0 && fallocate(file.get(), 0, 0, static_cast<off_t>(bytes)) == 0) return;
  if (file.get() < 0 || errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
    throw RunError(fmt::format("cannot write {}: {}", path.string(), system_message()));
}

}  // namespace

ParallelFile::ParallelFile(Communicator communicator, fs::path path, double bytes, bool guards_structure)
    : communicator_(std::move(communicator)), path_(std::move(path)), transfer_(H5Pcreate(H5P_DATASET_XFER)) {
  communicator_.on_root([&] {
    check_room(path_, bytes);
    partial_.path = partial_name(path_);
    try_room(partial_.path, path_, bytes);
  });
  std::string name = partial_.path.string();
  communicator_.broadcast(name);
  const Handle access = file_access();
  if (guards_structure) note(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  if (communicator_.size() > 1) {
    note(H5Pset_fapl_mpio(access, MPI_Comm_f2c(communicator_.handle()), MPI_INFO_NULL));
    note(H5Pset_dxpl_mpio(transfer_, H5FD_MPIO_COLLECTIVE));
  }
  // Without time stamps, equal results are equal files.
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_obj_track_times(creation, false);
  file_ = Handle(note(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, creation, access)));
  settle();
}

ParallelFile::~ParallelFile() {
  // After a failure the file is left open. Closing writes to it, and if that fails on one rank HDF5 hangs
  // them all.
  if (communicator_.size() == 1) return;
  for (Handle& dataset : datasets_) dataset.release();
  file_.release();
}

void ParallelFile::add_attribute(const std::string& owner, const char* name, hid_t type, const void* value) {
  const Handle object(note(H5Oopen(file_, owner.c_str(), H5P_DEFAULT)));
  const Handle attribute(
      note(H5Acreate2(object, name, type, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT)));
  note(H5Awrite(attribute, type, value));
}

void ParallelFile::add_group(const std::string& name) {
  const Handle creation(H5Pcreate(H5P_GROUP_CREATE));
  H5Pset_obj_track_times(creation, false);
  const Handle group(note(H5Gcreate2(file_, name.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT)));
}

void ParallelFile::add_text(const std::string& name, const std::string& text) {
  const Handle type(H5Tcopy(H5T_C_S1));
  // Without a zero at its end, netCDF reads on past it.
  H5Tset_size(type, text.size() + 1);
  H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  const hid_t dataset = create(name, type, Handle(H5Screate(H5S_SCALAR)), unfilled_dataset());
  if (communicator_.is_root()) note(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text.c_str()));
}

hid_t ParallelFile::add_array(const std::string& name, Precision precision, Offset size, int dims,
                              int compression) {
  const Handle creation =
      compression > 0 ? compressed_dataset(size, dims, precision, compression) : unfilled_dataset();
  return create(name, native_type(precision), space_of(size, dims), creation);
}

void ParallelFile::write(hid_t dataset, Precision precision, const Box& box, const void* cells) {
  const Handle part = selection(dataset, box);
  const Handle memory = space_of(widest(box.size(), {1, 1, 1}), H5Sget_simple_extent_ndims(part));
  if (box.empty()) H5Sselect_none(memory);
  // HDF5 wants a pointer even with nothing to write.
  note(H5Dwrite(dataset, native_type(precision), memory, part, transfer_, box.empty() ? &box : cells));
  settle();
}

void ParallelFile::publish() {
  for (Handle& dataset : datasets_) note(H5Dclose(dataset.release()));
  note(H5Fflush(file_, H5F_SCOPE_GLOBAL));
  note(H5Fclose(file_.release()));
  settle();
  communicator_.on_root([&] { publish_file(partial_.path, path_); });
}

hid_t ParallelFile::create(const std::string& name, hid_t type, hid_t space, hid_t creation) {
  datasets_.emplace_back(
      note(H5Dcreate2(file_, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
  settle();
  return datasets_.back();
}

void ParallelFile::settle() const {
  communicator_.agree([&] {
    if (!failure_.empty()) throw RunError(fmt::format("cannot write {}: {}", path_.string(), failure_));
  });
}

}  // namespace halocline::h5
