#include "schedule/traffic.hpp"

#include <set>

#include "decomposition/halo_plan.hpp"

namespace halocline {
namespace {

Traffic traffic_to(int rank, const Program& program, const Partition& partition, const Network& network,
                   const Pass& pass, AxisFlags wraps) {
  Traffic traffic;
  std::set<int> peers;
  for (const ValueId input : pass.inputs) {
    const Value& value = pass.values[input];
    if (!program.fields[value.field].assigned) continue;
    for (const HaloPiece& piece :
         plan_halo(partition, rank, {without_axes(value.halo, wraps), value.halo_axes}).receives) {
      const auto bytes = static_cast<double>(
          bytes_of({piece.box, bytes_of(program.precision)}, boxes_of(value.region, partition.domain.size)));
      if (piece.peer == rank && !network.carries_own_halos) {
        traffic.wrapped_bytes += bytes;
      } else if (bytes > 0) {
        Traffic::OverLink& link = partition.share_a_host(rank, piece.peer) ? traffic.near : traffic.far;
        link.messages += peers.insert(piece.peer).second ? 1 : 0;
        link.bytes += bytes;
        traffic.bytes_across_x += piece.box.size()[0] <= value.halo.reach()[0] ? bytes : 0;
      }
    }
  }
  return traffic;
}

double travelling_seconds(const Traffic& traffic, const Network& network) {
  const auto over = [&](const Link& link, const Traffic::OverLink& load) {
    const Index in_turn = network.is_asynchronous ? std::min<Index>(load.messages, 1) : load.messages;
    return static_cast<double>(in_turn) * link.latency + load.bytes / link.bandwidth;
  };
  const double near = over(network.near, traffic.near);
  const double far = over(network.far, traffic.far);
  return network.is_asynchronous ? std::max(near, far) : near + far;
}

/// The part of a subdomain that can be computed before its halo has come.
double interior_share(const Partition& partition, const Network& network, Offset rim) {
  const Offset whole = partition.largest_subdomain();
  Offset inner = whole;
  for (int axis = 0; axis < max_axes; ++axis) {
    const bool periodic = partition.domain.periodic[axis];
    if (partition.parts[axis] == 1 && !(periodic && network.carries_own_halos)) continue;
    inner[axis] =
        std::max<Index>(0, inner[axis] - (partition.parts[axis] > 2 || periodic ? 2 : 1) * rim[axis]);
  }
  return volume(inner) / volume(whole);
}

}  // namespace

int middle_rank(const Partition& partition) {
  Offset place;
  for (int axis = 0; axis < max_axes; ++axis)
    place[axis] = (std::min(partition.parts[axis], partition.domain.size[axis]) - 1) / 2;
  return partition.rank_at(place);
}

Traffic traffic_of(const Program& program, const Partition& partition, const Network& network,
                   const Pass& pass, AxisFlags wraps) {
  // A rank at the far corner of its host's share has the most neighbours on other hosts.
  Offset place = partition.place(middle_rank(partition));
  for (int axis = 0; axis < max_axes; ++axis) {
    const Index parts = partition.host_parts[axis];
    if (parts < partition.parts[axis])
      place[axis] = std::min(round_down(place[axis], parts) + parts, partition.domain.size[axis]) - 1;
  }
  return traffic_to(partition.rank_at(place), program, partition, network, pass, wraps);
}

ExchangeTime exchange_time(const Traffic& traffic, const Partition& partition, const Network& network,
                           const ExchangeSetting& setting) {
  // An interior and its rim fill a GPU less well than one launch does. These fit an H100's loss on deep
  // passes of 128^3 to 512^3 cells.
  constexpr double launches_lost = 20;
  constexpr double rim_slower_by = 0.55;
  const double packed = network.is_asynchronous ? traffic.bytes() : 0;
  const int copies = packed > 0 ? 2 : static_cast<int>(traffic.wrapped_bytes > 0);
  ExchangeTime time{
      .packing = copies * setting.launch + (4 * packed + 2 * traffic.wrapped_bytes) / setting.copying,
      .waiting = travelling_seconds(traffic, network)};
  time.packing += (price_across_x(partition, network) - 1) * traffic.bytes_across_x / network.near.bandwidth;
  const double share = interior_share(partition, network, setting.rim);
  const double loss = launches_lost * setting.launch + rim_slower_by * (1 - share) * setting.computing;
  const double gain = std::min(time.waiting, share * setting.computing) - loss;
  // MPI moves a large message only while a rank waits for it, so a CPU would hide nothing.
  time.overlaps = network.is_asynchronous && gain > 0;
  if (time.overlaps) time.waiting -= gain;
  return time;
}

}  // namespace halocline
