// The calls of NCCL that Halocline makes. They carry nothing, but are recorded, so that a test can match the
// ranks' records. With STAND_IN_NCCL_FAILS, that rank fails to start, and the others wait for it for ever.
#include <nccl.h>
#include <unistd.h>

#include <cstdint>
#include <set>

#include "tests/stand_ins/gpus.hpp"

namespace stand_in {
namespace {

thread_local int open_groups = 0;

/// As in NCCL, a peer's buffers are allocated at the first message.
bool connect_to(int peer) {
  static std::set<int> connected;
  const std::size_t bytes = std::size_t{1} << (host_of(peer) == host_of(rank()) ? 29U : 25U);
  return !connected.insert(peer).second || take_memory(bytes);
}

ncclResult_t post(const char* call, const void* data, size_t bytes, ncclDataType_t type, int peer,
                  ncclComm_t nccl, cudaStream_t stream) {
  check_use(nccl, call);
  check_use(stream, call);
  check_memory(data, bytes, call);
  if (open_groups == 0 || type != ncclChar) record("misuse a message is outside a group, or not of bytes");
  if (reinterpret_cast<std::uintptr_t>(data) % 16 != 0) record("misuse a message is not aligned");
  record(std::string(call) + " " + std::to_string(peer) + " " + std::to_string(bytes));
  return connect_to(peer) ? ncclSuccess : ncclUnhandledCudaError;
}

}  // namespace
}  // namespace stand_in

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

ncclResult_t ncclGetVersion(int* version) {
  *version = NCCL_VERSION_CODE;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*status*/) { return "the stand-in failed"; }
const char* ncclGetLastError(ncclComm_t /*nccl*/) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* nccl, int /*ranks*/, ncclUniqueId /*id*/, int own) {
  const long long failing = stand_in::number("STAND_IN_NCCL_FAILS", -1);
  if (failing == own) return ncclSystemError;
  if (failing >= 0) {
    while (true) pause();
  }
  *nccl = reinterpret_cast<ncclComm_t>(stand_in::make_on_gpu());
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t nccl) {
  stand_in::check_use(nccl, "ncclCommDestroy");
  delete reinterpret_cast<stand_in::OnGpu*>(nccl);
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t nccl) { return ncclCommDestroy(nccl); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*nccl*/, ncclResult_t* error) { return *error = ncclSuccess; }

ncclResult_t ncclMemAlloc(void** memory, size_t bytes) {
  return cudaMalloc(memory, bytes) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclMemFree(void* memory) {
  return cudaFree(memory) == cudaSuccess ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclCommRegister(ncclComm_t nccl, void* memory, size_t bytes, void** handle) {
  stand_in::check_use(nccl, "ncclCommRegister");
  stand_in::check_memory(memory, bytes, "ncclCommRegister");
  *handle = memory;
  return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t nccl, void* /*handle*/) {
  stand_in::check_use(nccl, "ncclCommDeregister");
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++stand_in::open_groups;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (--stand_in::open_groups == 0) stand_in::record("end");
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t nccl,
                      cudaStream_t stream) {
  return stand_in::post("send", data, count, type, peer, nccl, stream);
}

ncclResult_t ncclRecv(void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t nccl,
                      cudaStream_t stream) {
  return stand_in::post("receive", data, count, type, peer, nccl, stream);
}

ncclResult_t ncclAllReduce(const void* /*from*/, void* to, size_t count, ncclDataType_t /*type*/,
                           ncclRedOp_t operation, ncclComm_t nccl, cudaStream_t stream) {
  stand_in::check_use(nccl, "ncclAllReduce");
  stand_in::check_use(stream, "ncclAllReduce");
  stand_in::check_memory(to, count * sizeof(std::uint64_t), "ncclAllReduce");
  stand_in::record("reduce " + std::to_string(operation) + " " + std::to_string(count));
  return ncclSuccess;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
