#include "runtime/halo_exchange.hpp"

namespace halocline {
namespace {

Index padded_bytes(const Box& piece, const ArrayView& array) {
  return round_up(piece.cells() * array.layout.cell_bytes, message_alignment);
}

}  // namespace

std::vector<HaloRequest> requests_for(const ArrayView& array, const Halo& halo,
                                      const std::vector<Box>& boxes) {
  std::vector<HaloRequest> requests;
  for (const ArrayView& part : parts_of(array, boxes))
    requests.push_back({part, halo, boxes[requests.size()]});
  return requests;
}

HaloExchange::Pieces HaloExchange::pieces_for(const std::vector<HaloRequest>& requests) {
  const int rank = machine_.communicator.rank();
  Pieces pieces;
  for (const HaloRequest& request : requests) {
    if (request.plan == nullptr && !plans_.contains(request.halo))
      plans_[request.halo] = plan_halo(partition_, rank, request.halo);
    const HaloPlan& plan = request.plan != nullptr ? *request.plan : plans_.at(request.halo);
    const auto add = [&](HaloPiece piece, bool is_sent) {
      piece.box = intersection(piece.box, request.within);
      if (piece.box.empty()) return;
      if (piece.peer != rank || machine_.transport->carries_own_halos()) {
        (is_sent ? pieces.sends : pieces.receives).push_back({piece, request.array});
      } else if (is_sent) {
        pieces.own.push_back({request.array, request.array, piece.box, piece.shift});
      }
    };
    for (const HaloPiece& piece : plan.sends) add(piece, true);
    for (const HaloPiece& piece : plan.receives) add(piece, false);
  }
  return pieces;
}

bool HaloExchange::make_room(const std::vector<HaloRequest>& requests) {
  if (machine_.transport->takes_arrays()) return false;
  const auto grow = [&](Buffer& buffer, const std::vector<Piece>& pieces) {
    Index total = 0;
    for (const auto& [where, array] : pieces) total += padded_bytes(where.box, array);
    if (total <= buffer.capacity) return false;
    // A replay does its exchanges on this stream.
    machine_.device->finish(Stream::Compute);
    machine_.device->finish(Stream::Halo);
    buffer.memory.reset();
    buffer.memory = machine_.transport->allocate(buffer.capacity = total);
    return true;
  };
  const Pieces pieces = pieces_for(requests);
  const bool has_moved = grow(send_buffer_, pieces.sends);
  return grow(receive_buffer_, pieces.receives) || has_moved;
}

MessageBuffer HaloExchange::arrange(std::vector<Piece> pieces, const Buffer& buffer, bool packing,
                                    std::vector<BoxCopy>& copies) {
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) { return piece.where.peer; });
  MessageBuffer packed{.data = buffer.memory.get()};
  for (const auto& [where, array] : pieces) {
    const ArrayView cells{packed.data + packed.bytes(), {where.box, array.layout.cell_bytes}};
    copies.push_back(packing ? BoxCopy{array, cells, where.box, where.shift}
                             : BoxCopy{cells, array, where.box});
    if (packed.messages.empty() || packed.messages.back().peer != where.peer)
      packed.messages.push_back({where.peer, packed.bytes()});
    packed.messages.back().bytes += padded_bytes(where.box, array);
  }
  if (packed.bytes() > buffer.capacity) throw std::logic_error("no room was made for an exchange");
  return packed;
}

std::unique_ptr<Channel> HaloExchange::open(Pieces pieces, std::vector<BoxCopy>& before,
                                            std::vector<BoxCopy>& after) {
  if (!machine_.transport->takes_arrays()) {
    const MessageBuffer outgoing = arrange(std::move(pieces.sends), send_buffer_, true, before);
    return machine_.transport->open(outgoing,
                                    arrange(std::move(pieces.receives), receive_buffer_, false, after));
  }
  std::vector<PeerCells> sends;
  std::vector<PeerCells> receives;
  sends.reserve(pieces.sends.size());
  receives.reserve(pieces.receives.size());
  for (const auto& [where, array] : pieces.sends)
    sends.push_back({where.peer, array, shifted(where.box, where.shift)});
  for (const auto& [where, array] : pieces.receives) receives.push_back({where.peer, array, where.box});
  return machine_.transport->open_arrays(sends, receives);
}

Box HaloExchange::interior(const Box& subdomain, const Extent& halo, Offset rim) const {
  const Box needed = partition_.domain.with_halo(subdomain, halo);
  Box inner = subdomain;
  for (int axis = 0; axis < max_axes; ++axis) {
    if (partition_.parts[axis] == 1 && !machine_.transport->carries_own_halos()) continue;
    if (needed.lo[axis] < subdomain.lo[axis]) inner.lo[axis] += rim[axis];
    if (needed.hi[axis] > subdomain.hi[axis]) inner.hi[axis] -= rim[axis];
  }
  return inner;
}

void HaloExchange::write_commands(const std::vector<HaloRequest>& requests, std::optional<Offset> rim,
                                  Phase work, const std::function<void(const Portion&, Stream)>& compute,
                                  CommandList& commands) {
  const auto enter = [&](Stream stream, Phase phase) {
    commands.emplace_back(command::EnterPhase{stream, phase});
  };
  const auto await = [&](Stream stream) { commands.emplace_back(command::Await{stream}); };
  const auto copy = [&](std::vector<BoxCopy> copies, Stream stream) {
    if (copies.empty()) return;
    enter(stream, Phase::Pack);
    commands.emplace_back(command::Copy{std::move(copies), stream});
  };
  const Box subdomain = partition_.subdomain(machine_.communicator.rank());
  if (subdomain.empty()) {
    enter(Stream::Compute, Phase::Wait);
    return;
  }
  Pieces pieces = pieces_for(requests);
  std::vector<BoxCopy> before = std::move(pieces.own);
  if (pieces.sends.empty() && pieces.receives.empty()) {
    copy(std::move(before), Stream::Compute);
    enter(Stream::Compute, work);
    compute({}, Stream::Compute);
    return;
  }

  std::vector<BoxCopy> after;
  std::unique_ptr<Channel> channel = open(std::move(pieces), before, after);
  // The two ends of a row share cache lines with the next row's, so an array's faces are copied together.
  std::ranges::stable_sort(before, std::less{}, [](const BoxCopy& one) { return one.from.data; });
  std::ranges::stable_sort(after, std::less{}, [](const BoxCopy& one) { return one.to.data; });
  const command::FinishExchange finish{channel.get()};
  Extent halo;
  for (const HaloRequest& request : requests) halo = widest(halo, request.halo.extent);
  const Box inner = rim ? interior(subdomain, halo, *rim) : Box{};

  enter(Stream::Compute, Phase::Wait);
  await(Stream::Halo);
  copy(std::move(before), Stream::Halo);
  enter(Stream::Halo, Phase::Wait);
  // The interior waits for the packing too. It and NCCL's kernel then become ready together, and NCCL gets
  // its multiprocessors by priority before the interior fills them.
  if (!inner.empty()) await(Stream::Compute);
  commands.emplace_back(command::StartExchange{std::move(channel)});
  if (!inner.empty()) {
    enter(Stream::Compute, work);
    compute({inner, false}, Stream::Compute);
    enter(Stream::Compute, Phase::Wait);
  }
  commands.emplace_back(finish);
  copy(std::move(after), Stream::Halo);
  enter(Stream::Halo, work == Phase::Interior && !inner.empty() ? Phase::Rim : work);
  compute({inner, true}, Stream::Halo);
  enter(Stream::Halo, Phase::Wait);
  await(Stream::Compute);
}

}  // namespace halocline
