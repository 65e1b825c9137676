// The two calls by which HDF5 writes through MPI-IO, replaced as MPI's profiling interface allows. Outside a
// `WriteGuard` they only pass the call on. They are in this layer because the library exports no other's
// symbols.
#include "api/mpi_hooks.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <array>
#include <cerrno>

#include "io/hdf5/imports.hpp"
#include "io/hdf5/write_guard.hpp"
#include "support/files.hpp"

namespace halocline {
namespace {

using WriteCall = decltype(&PMPI_File_write_at);

/// That of a profiler which is loaded after this, or else MPI's own.
WriteCall next_call(const char* name, WriteCall own) {
  void* found = dlsym(RTLD_NEXT, name);
  return found != nullptr ? reinterpret_cast<WriteCall>(found) : own;
}

int plain_write(MPI_File file, MPI_Offset at, const void* data, int count, MPI_Datatype type,
                MPI_Status* status) {
  static const WriteCall call = next_call("MPI_File_write_at", PMPI_File_write_at);
  return call(file, at, data, count, type, status);
}

std::string cause_of_failure(int result) {
  // Open MPI's codes say nothing, but the system's is still there.
  for (const int known : {ENOSPC, EDQUOT, EFBIG, EIO, EROFS, ESTALE}) {
    if (errno == known) return system_message();
  }
  if (result == MPI_SUCCESS) return "the disk took only a part of a write, and may be out of space";
  int kind = 0;
  MPI_Error_class(result, &kind);
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(kind, text.data(), &length);
  return std::string("MPI-IO failed: ") + text.data();
}

int guarded_write(MPI_File file, MPI_Offset at, const void* data, int count, MPI_Datatype type,
                  MPI_Status* status) {
  MPI_Count each = 0;
  MPI_Type_size_x(type, &each);
  const MPI_Count wanted = each * count;
  MPI_Status own{};
  errno = 0;
  const int result = plain_write(file, at, data, count, type, &own);
  MPI_Count written = 0;
  if (result == MPI_SUCCESS) MPI_Get_elements_x(&own, MPI_BYTE, &written);
  if (result != MPI_SUCCESS || written < wanted) WriteGuard::note(cause_of_failure(result));
  if (status != MPI_STATUS_IGNORE) MPI_Status_set_elements_x(status, MPI_BYTE, wanted);
  return MPI_SUCCESS;
}

int hooked_write(MPI_File file, MPI_Offset at, const void* data, int count, MPI_Datatype type,
                 MPI_Status* status) {
  return (WriteGuard::is_active() ? guarded_write : plain_write)(file, at, data, count, type, status);
}

// The collective call hangs, or reports success, when some ranks' writes fail. Each rank writes for itself.
int hooked_write_all(MPI_File file, MPI_Offset at, const void* data, int count, MPI_Datatype type,
                     MPI_Status* status) {
  static const WriteCall call = next_call("MPI_File_write_at_all", PMPI_File_write_at_all);
  return (WriteGuard::is_active() ? guarded_write : call)(file, at, data, count, type, status);
}

}  // namespace

void claim_hdf5_writes() {
  redirect_hdf5_import("MPI_File_write_at", reinterpret_cast<void*>(hooked_write));
  redirect_hdf5_import("MPI_File_write_at_all", reinterpret_cast<void*>(hooked_write_all));
}

}  // namespace halocline

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)

extern "C" int MPI_File_write_at(MPI_File file, MPI_Offset at, const void* data, int count, MPI_Datatype type,
                                 MPI_Status* status) {
  return halocline::hooked_write(file, at, data, count, type, status);
}

extern "C" int MPI_File_write_at_all(MPI_File file, MPI_Offset at, const void* data, int count,
                                     MPI_Datatype type, MPI_Status* status) {
  return halocline::hooked_write_all(file, at, data, count, type, status);
}

#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
