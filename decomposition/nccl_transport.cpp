#include <fmt/format.h>
#include <nccl.h>

#include <cstring>
#include <exception>

#include "decomposition/transport.hpp"
#include "device/cuda_library.hpp"
#include "support/process.hpp"

namespace halocline {
namespace {

const LateLibrary& nccl_library() {
  static const LateLibrary loaded = load_cuda_library("libnccl.so.2", "use --transport mpi");
  return loaded;
}

struct NcclCalls {
  const LateLibrary& library = nccl_library();
  HC_LATE_FUNCTION(error_text, ncclGetErrorString);
  HC_LATE_FUNCTION(last_error, ncclGetLastError);
  HC_LATE_FUNCTION(make_id, ncclGetUniqueId);
  HC_LATE_FUNCTION(connect, ncclCommInitRank);
  HC_LATE_FUNCTION(destroy, ncclCommDestroy);
  HC_LATE_FUNCTION(abort, ncclCommAbort);
  HC_LATE_FUNCTION(status, ncclCommGetAsyncError);
  HC_LATE_FUNCTION(begin_group, ncclGroupStart);
  HC_LATE_FUNCTION(end_group, ncclGroupEnd);
  HC_LATE_FUNCTION(send, ncclSend);
  HC_LATE_FUNCTION(receive, ncclRecv);
  HC_LATE_FUNCTION(all_reduce, ncclAllReduce);
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
  HC_LATE_FUNCTION(allocate, ncclMemAlloc);
  HC_LATE_FUNCTION(free, ncclMemFree);
  HC_LATE_FUNCTION(register_memory, ncclCommRegister);
  HC_LATE_FUNCTION(deregister_memory, ncclCommDeregister);
#endif
};

const NcclCalls& nccl_calls() {
  static const NcclCalls calls;
  return calls;
}

void check(ncclResult_t status, std::string_view action) {
  if (status == ncclSuccess) return;
  const std::string_view detail = nccl_calls().last_error(nullptr);
  const bool shared_gpu = detail.find("Duplicate GPU") != std::string_view::npos;
  throw RunError(fmt::format(
      "NCCL could not {}: {}{}{}; {}", action, nccl_calls().error_text(status), detail.empty() ? "" : ": ",
      detail, shared_gpu ? "ranks that share a GPU need --transport mpi" : "NCCL_DEBUG=WARN tells more"));
}

struct CloseNccl {
  void operator()(ncclComm_t nccl) const {
    // After an error the peers may never answer, and destroying would wait for them.
    (std::uncaught_exceptions() > 0 ? nccl_calls().abort : nccl_calls().destroy)(nccl);
  }
};

class NcclChannel final : public Channel {
 public:
  NcclChannel(ncclComm_t nccl, cudaStream_t stream, MessageBuffer outgoing, MessageBuffer incoming)
      : nccl_(nccl), stream_(stream), outgoing_(std::move(outgoing)), incoming_(std::move(incoming)) {}

  void start() override {
    check(nccl_calls().begin_group(), "begin an exchange");
    for (const auto& [peer, offset, bytes] : outgoing_.messages)
      check(nccl_calls().send(outgoing_.data + offset, bytes, ncclChar, peer, nccl_, stream_), "send");
    for (const auto& [peer, offset, bytes] : incoming_.messages)
      check(nccl_calls().receive(incoming_.data + offset, bytes, ncclChar, peer, nccl_, stream_), "receive");
    check(nccl_calls().end_group(), "exchange halos");
  }

  void finish() override {}

 private:
  ncclComm_t nccl_;
  cudaStream_t stream_;
  MessageBuffer outgoing_;
  MessageBuffer incoming_;
};

class NcclTransport final : public Transport {
 public:
  NcclTransport(const Communicator& communicator, Gpu& gpu, bool carries_own_halos)
      : gpu_(gpu), carries_own_halos_(carries_own_halos) {
    communicator.agree([] { nccl_calls(); });
    ncclUniqueId id{};
    communicator.on_root([&] { check(nccl_calls().make_id(&id), "start"); });
    std::string bytes(id.internal, sizeof id.internal);
    communicator.broadcast(bytes);
    std::memcpy(id.internal, bytes.data(), bytes.size());
    // NCCL can fail on one rank before the meeting at which the others wait for it.
    communicator.agree_or_abort([&] {
      ncclComm_t started = nullptr;
      check(nccl_calls().connect(&started, communicator.size(), id, communicator.rank()),
            "connect the ranks from " + host_name());
      nccl_.reset(started);
    });
  }

  [[nodiscard]] std::string_view name() const override { return "nccl"; }
  [[nodiscard]] bool carries_own_halos() const override { return carries_own_halos_; }

  [[nodiscard]] bool can_be_recorded() const override { return true; }

  /// NCCL sends from memory that is registered with it, and into such memory, without a buffer in between.
  Memory allocate(Index bytes) override {
#if NCCL_VERSION_CODE >= NCCL_VERSION(2, 19, 0)
    void* pointer = nullptr;
    check(nccl_calls().allocate(&pointer, bytes), "allocate memory for messages");
    const auto registration = std::make_shared<void*>();
    Memory memory(static_cast<std::byte*>(pointer), [nccl = nccl_.get(), registration](void* block) {
      // After an error, work that uses it may never end.
      if (std::uncaught_exceptions() > 0) return;
      if (*registration != nullptr) nccl_calls().deregister_memory(nccl, *registration);
      nccl_calls().free(block);
    });
    check(nccl_calls().register_memory(nccl_.get(), pointer, bytes, registration.get()),
          "register memory for messages");
    return memory;
#else
    return gpu_.allocate(bytes);
#endif
  }

  std::unique_ptr<Channel> open(const MessageBuffer& outgoing, const MessageBuffer& incoming) override {
    return std::make_unique<NcclChannel>(nccl_.get(), static_cast<cudaStream_t>(gpu_.handle_of(Stream::Halo)),
                                         outgoing, incoming);
  }

  void merge(Accumulator* accumulators, std::span<const Reduction> kinds) override {
    // One communicator keeps to one stream, so that its operations cannot overtake each other.
    auto* stream = static_cast<cudaStream_t>(gpu_.handle_of(Stream::Halo));
    gpu_.await_other(Stream::Halo);
    check(nccl_calls().begin_group(), "begin a reduction");
    for (const Reduction kind : kinds) {
      const bool sums = kind == Reduction::Sum;
      Index* words = reinterpret_cast<Index*>(accumulators++) + (sums ? 0 : accumulator::largest_word);
      check(nccl_calls().all_reduce(words, words, sums ? accumulator::largest_word : 1, ncclUint64,
                                    sums ? ncclSum : ncclMax, nccl_.get(), stream),
            "reduce");
    }
    check(nccl_calls().end_group(), "finish a reduction");
    gpu_.await_other(Stream::Compute);
  }

  [[nodiscard]] std::optional<std::string> fault() const override {
    ncclResult_t status = ncclSuccess;
    nccl_calls().status(nccl_.get(), &status);
    if (status == ncclSuccess || status == ncclInProgress) return std::nullopt;
    return fmt::format("NCCL failed: {}; NCCL_DEBUG=WARN tells more", nccl_calls().error_text(status));
  }

 private:
  Gpu& gpu_;
  bool carries_own_halos_;
  std::unique_ptr<ncclComm, CloseNccl> nccl_;
};

}  // namespace

std::unique_ptr<Transport> make_nccl_transport(const Communicator& communicator, Gpu& gpu,
                                               bool carries_own_halos) {
  return std::make_unique<NcclTransport>(communicator, gpu, carries_own_halos);
}

std::optional<std::string> nccl_version() {
  const auto version = nccl_library().look_for<decltype(ncclGetVersion)>("ncclGetVersion");
  if (version == nullptr) return std::nullopt;
  int code = 0;
  version(&code);
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

std::optional<std::string> nccl_absence() { return nccl_library().absence(); }

}  // namespace halocline
