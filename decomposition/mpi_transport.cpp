#include <mpi.h>

#include <map>

#include "decomposition/transport.hpp"

namespace halocline {
namespace {

/// One message for each peer, as a type of MPI's that holds the cells' addresses. The types go with this.
class MessageTypes {
 public:
  explicit MessageTypes(const std::vector<PeerCells>& all) {
    std::map<int, std::vector<const PeerCells*>> by_peer;
    for (const PeerCells& cells : all) by_peer[cells.peer].push_back(&cells);
    for (const auto& [peer, pieces] : by_peer) types[peer] = joined_type(pieces);
  }
  MessageTypes(const MessageTypes&) = delete;
  MessageTypes& operator=(const MessageTypes&) = delete;
  ~MessageTypes() {
    for (auto& [peer, type] : types) MPI_Type_free(&type);
  }

  std::map<int, MPI_Datatype> types;

 private:
  static MPI_Datatype joined_type(const std::vector<const PeerCells*>& pieces) {
    // MPI counts in `int`.
    constexpr Index most_cells = Index{1} << 27U;
    std::vector<MPI_Datatype> parts;
    std::vector<MPI_Aint> addresses;
    for (const PeerCells* piece : pieces) {
      const Layout& layout = piece->array.layout;
      for (const Box& box : slabs(piece->box, most_cells)) {
        MPI_Datatype plane = MPI_DATATYPE_NULL;
        MPI_Type_create_hvector(static_cast<int>(box.size()[1]),
                                static_cast<int>(box.size()[0] * layout.cell_bytes),
                                layout.row_pitch() * layout.cell_bytes, MPI_BYTE, &plane);
        MPI_Type_create_hvector(static_cast<int>(box.size()[2]), 1, layout.plane_pitch() * layout.cell_bytes,
                                plane, &parts.emplace_back());
        MPI_Type_free(&plane);
        MPI_Get_address(piece->array.at(box.lo), &addresses.emplace_back());
      }
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(static_cast<int>(parts.size()), std::vector(parts.size(), 1).data(),
                           addresses.data(), parts.data(), &type);
    MPI_Type_commit(&type);
    for (MPI_Datatype& part : parts) MPI_Type_free(&part);
    return type;
  }
};

/// Between buffers or arrays in host memory, with MPI's persistent requests.
class MpiChannel final : public Channel {
 public:
  MpiChannel(const Communicator& communicator, const MessageBuffer& outgoing, const MessageBuffer& incoming) {
    for (const Message& message : incoming.messages) add(communicator, incoming.data, message, MPI_Recv_init);
    for (const Message& message : outgoing.messages) {
      const bool is_answered = std::ranges::count(incoming.messages, message.peer, &Message::peer) > 0;
      add(communicator, outgoing.data, message, sender(is_answered));
    }
  }

  MpiChannel(const Communicator& communicator, const MessageTypes& outgoing, const MessageTypes& incoming) {
    MPI_Comm native = MPI_Comm_f2c(communicator.handle());
    for (const auto& [peer, type] : incoming.types)
      MPI_Recv_init(MPI_BOTTOM, 1, type, peer, 0, native, &requests_.emplace_back());
    for (const auto& [peer, type] : outgoing.types)
      sender(incoming.types.contains(peer))(MPI_BOTTOM, 1, type, peer, 0, native, &requests_.emplace_back());
  }

  ~MpiChannel() override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended != 0) return;
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  void start() override {
    // MPI_Startall may take them in any order.
    for (MPI_Request& request : requests_) MPI_Start(&request);
  }
  void finish() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  /// A rank that hears nothing back would run ahead without limit, and pile its messages up at the receiver.
  static decltype(&MPI_Send_init) sender(bool is_answered) {
    return is_answered ? MPI_Send_init : MPI_Ssend_init;
  }

  /// MPI counts in `int`, so a long message goes in parts, which arrive in order.
  template <class Call>
  void add(const Communicator& communicator, std::byte* data, const Message& message, const Call& call) {
    constexpr Index longest = Index{1} << 30U;
    for (Index done = 0; done < message.bytes; done += longest) {
      call(data + message.offset + done, static_cast<int>(std::min(longest, message.bytes - done)), MPI_BYTE,
           message.peer, 0, MPI_Comm_f2c(communicator.handle()), &requests_.emplace_back());
    }
  }

  std::vector<MPI_Request> requests_;
};

/// Between buffers in a device's own memory, by way of the host's.
class StagedChannel final : public Channel {
 public:
  StagedChannel(const Communicator& communicator, Device& device, std::shared_ptr<std::byte> staging,
                const MessageBuffer& outgoing, const MessageBuffer& incoming)
      : device_(device),
        staging_(std::move(staging)),
        outgoing_(outgoing),
        incoming_(incoming),
        on_host_(communicator, {staging_.get(), outgoing.messages}, {arrivals(), incoming.messages}) {}

  void start() override { device_.copy(staging_.get(), outgoing_.data, outgoing_.bytes(), Stream::Halo); }

  void finish() override {
    device_.finish(Stream::Halo);
    on_host_.start();
    on_host_.finish();
    device_.copy(incoming_.data, arrivals(), incoming_.bytes(), Stream::Halo);
  }

 private:
  [[nodiscard]] std::byte* arrivals() const { return staging_.get() + outgoing_.bytes(); }

  Device& device_;
  std::shared_ptr<std::byte> staging_;
  MessageBuffer outgoing_;
  MessageBuffer incoming_;
  MpiChannel on_host_;
};

class MpiTransport final : public Transport {
 public:
  MpiTransport(const Communicator& communicator, Device& device)
      : communicator_(communicator.split(0)), device_(device) {}

  [[nodiscard]] std::string_view name() const override { return "mpi"; }
  [[nodiscard]] bool carries_own_halos() const override { return false; }

  [[nodiscard]] bool takes_arrays() const override { return device_.traits().shares_host_memory; }

  Memory allocate(Index bytes) override { return device_.allocate(bytes); }

  std::unique_ptr<Channel> open_arrays(const std::vector<PeerCells>& sends,
                                       const std::vector<PeerCells>& receives) override {
    return std::make_unique<MpiChannel>(communicator_, MessageTypes(sends), MessageTypes(receives));
  }

  std::unique_ptr<Channel> open(const MessageBuffer& outgoing, const MessageBuffer& incoming) override {
    if (const Index bytes = outgoing.bytes() + incoming.bytes(); bytes > capacity_ || !staging_)
      staging_ = device_.allocate_staging(capacity_ = bytes);
    return std::make_unique<StagedChannel>(communicator_, device_, staging_, outgoing, incoming);
  }

  void merge(Accumulator* accumulators, std::span<const Reduction> kinds) override {
    if (communicator_.size() == 1) return;
    std::vector<Accumulator> on_host(kinds.size());
    const auto bytes = static_cast<Index>(std::span(on_host).size_bytes());
    device_.copy(on_host.data(), accumulators, bytes, Stream::Compute);
    device_.finish(Stream::Compute);
    communicator_.merge(on_host);
    device_.copy(accumulators, on_host.data(), bytes, Stream::Compute);
    device_.finish(Stream::Compute);
  }

 private:
  Communicator communicator_;
  Device& device_;
  /// Channels run one at a time, so they share it.
  std::shared_ptr<std::byte> staging_;
  Index capacity_ = 0;
};

}  // namespace

std::unique_ptr<Transport> make_mpi_transport(const Communicator& communicator, Device& device) {
  return std::make_unique<MpiTransport>(communicator, device);
}

}  // namespace halocline
