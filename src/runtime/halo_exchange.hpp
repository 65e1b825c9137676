#pragma once

#include "core/region.hpp"
#include "decomposition/halo_plan.hpp"
#include "runtime/commands.hpp"
#include "runtime/machine.hpp"

namespace halocline {

struct HaloRequest {
  ArrayView array;
  Halo halo;
  /// The array has no cells outside this.
  Box within = everywhere;
  /// For an array on another grid, in place of the two above.
  const HaloPlan* plan = nullptr;
};

/// One for each part of the array.
std::vector<HaloRequest> requests_for(const ArrayView& array, const Halo& halo,
                                      const std::vector<Box>& boxes);

/// Writes the commands that fill the halos of arrays, with one message for each pair of ranks.
class HaloExchange {
 public:
  HaloExchange(const Partition& partition, Machine& machine) : partition_(partition), machine_(machine) {}

  /// `compute` adds the commands for a portion of this rank's subdomain, and is called where the halo that it
  /// reads will be there. With a `rim`, the rest of the subdomain runs while the messages travel. Its time
  /// counts as `work`.
  void write_commands(const std::vector<HaloRequest>& requests, std::optional<Offset> rim, Phase work,
                      const std::function<void(const Portion&, Stream)>& compute, CommandList& commands);

  /// Exchanges that pack share one send buffer and one receive buffer. This makes them large enough for these
  /// requests, as they must be before their commands are written. Returns whether they moved, which ends all
  /// earlier commands.
  [[nodiscard]] bool make_room(const std::vector<HaloRequest>& requests);

  [[nodiscard]] Index bytes() const { return send_buffer_.capacity + receive_buffer_.capacity; }

  [[nodiscard]] Offset grid_size() const { return partition_.domain.size; }

 private:
  struct Buffer {
    Memory memory = no_memory();
    Index capacity = 0;
  };

  struct Piece {
    HaloPiece where;
    ArrayView array;
  };

  struct Pieces {
    std::vector<Piece> sends;
    std::vector<Piece> receives;
    /// Those that wrap round within this rank, and need no message.
    std::vector<BoxCopy> own;
  };

  Pieces pieces_for(const std::vector<HaloRequest>& requests);
  /// Adds the copies that go before the messages and after them, if the transport needs any.
  std::unique_ptr<Channel> open(Pieces pieces, std::vector<BoxCopy>& before, std::vector<BoxCopy>& after);
  /// Lays the pieces out in the buffer, peer by peer, and adds the copies that pack or unpack them.
  static MessageBuffer arrange(std::vector<Piece> pieces, const Buffer& buffer, bool packing,
                               std::vector<BoxCopy>& copies);
  [[nodiscard]] Box interior(const Box& subdomain, const Extent& halo, Offset rim) const;

  const Partition& partition_;
  Machine& machine_;
  std::map<Halo, HaloPlan> plans_;
  Buffer send_buffer_;
  Buffer receive_buffer_;
};

}  // namespace halocline
