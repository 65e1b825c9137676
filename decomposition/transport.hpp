#pragma once

#include "decomposition/communicator.hpp"
#include "device/gpu.hpp"

namespace halocline {

/// Messages begin at multiples of this, and so do their lengths. NCCL copies any others byte by byte.
inline constexpr Index message_alignment = 16;

/// All that goes to, or comes from, one rank in one exchange.
struct Message {
  int peer = 0;
  Index offset = 0;
  Index bytes = 0;
};

/// Messages packed one after the other in device memory.
struct MessageBuffer {
  std::byte* data = nullptr;
  std::vector<Message> messages;

  [[nodiscard]] Index bytes() const {
    return messages.empty() ? 0 : messages.back().offset + messages.back().bytes;
  }
};

/// Cells of an array that go to one rank, or come from it.
struct PeerCells {
  int peer = 0;
  ArrayView array;
  Box box;
};

/// One exchange of messages between fixed buffers, set up once and run any number of times. It keeps the
/// order of the halo stream.
class Channel {
 public:
  Channel() = default;
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() = default;

  /// Work that the caller queues on the compute stream before `finish` overlaps the exchange.
  virtual void start() = 0;
  /// Afterwards, work on the halo stream sees what has arrived.
  virtual void finish() = 0;
};

/// Moves halos between ranks.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Whether a rank's messages to itself come here too, and are not simply copied.
  [[nodiscard]] virtual bool carries_own_halos() const = 0;

  /// Its exchanges can be part of a recording, if all ranks record them.
  [[nodiscard]] virtual bool can_be_recorded() const { return false; }
  /// It can read and write the arrays themselves, so that nothing need be packed.
  [[nodiscard]] virtual bool takes_arrays() const { return false; }

  /// For messages. It must not outlive the transport.
  virtual Memory allocate(Index bytes) = 0;

  /// It must not outlive the transport, or the buffers' memory.
  virtual std::unique_ptr<Channel> open(const MessageBuffer& outgoing, const MessageBuffer& incoming) = 0;
  /// The same, if it `takes_arrays`. Two ranks list what is between them in the same order.
  virtual std::unique_ptr<Channel> open_arrays(const std::vector<PeerCells>& /*sends*/,
                                               const std::vector<PeerCells>& /*receives*/) {
    return nullptr;
  }

  /// Collective: makes accumulators in device memory those of all ranks together, on the compute stream.
  virtual void merge(Accumulator* accumulators, std::span<const Reduction> kinds) = 0;

  /// What has gone wrong in the background, if anything. Any thread may ask.
  [[nodiscard]] virtual std::optional<std::string> fault() const { return std::nullopt; }
};

/// A GPU's messages go through pinned host memory, so MPI need not know of CUDA.
std::unique_ptr<Transport> make_mpi_transport(const Communicator& communicator, Device& device);

/// Collective. Throws `SharedError` if NCCL refuses.
std::unique_ptr<Transport> make_nccl_transport(const Communicator& communicator, Gpu& gpu,
                                               bool carries_own_halos);

/// The GPU memory that NCCL may take for its buffers, which it allocates only at its first messages. `near`
/// peers are on this host, and `far` ones are not.
constexpr double nccl_buffer_bytes(Index near, Index far) {
  constexpr double for_reductions = 0x1p29;
  return for_reductions + 0x1p29 * static_cast<double>(near) + 0x1p26 * static_cast<double>(far);
}

/// Nothing in a build without NCCL, or on a host without it.
std::optional<std::string> nccl_version();
/// Why a build with NCCL cannot load it, and what to do. Otherwise nothing.
std::optional<std::string> nccl_absence();

}  // namespace halocline
