#include "runtime/network_probe.hpp"

#include <numeric>

#include "support/stopwatch.hpp"

namespace halocline {
namespace {

constexpr int no_peer = -1;

/// The ranks of each host, by their first.
std::vector<std::vector<int>> ranks_of_hosts(const Communicator& communicator) {
  std::vector<double> firsts(communicator.size());
  firsts[communicator.rank()] = communicator.node().minimum(communicator.rank());
  firsts = communicator.maximum(std::move(firsts));
  std::vector<std::vector<int>> hosts(firsts.size());
  for (int rank = 0; rank < communicator.size(); ++rank)
    hosts[static_cast<int>(firsts[rank])].push_back(rank);
  std::erase_if(hosts, [](const std::vector<int>& ranks) { return ranks.empty(); });
  return hosts;
}

std::shared_ptr<const RankOrder> order_of(const std::vector<std::vector<int>>& hosts) {
  RankOrder order;
  for (const std::vector<int>& ranks : hosts)
    std::ranges::copy(ranks, std::back_inserter(order.ranks_by_host));
  if (std::ranges::is_sorted(order.ranks_by_host)) return nullptr;
  order.places.resize(order.ranks_by_host.size());
  for (int place = 0; place < std::ssize(order.places); ++place)
    order.places[order.ranks_by_host[place]] = place;
  return std::make_shared<const RankOrder>(std::move(order));
}

/// The time that the slowest pair takes to swap so many bytes.
double swapping_seconds(Machine& machine, int peer, Index bytes, double seconds) {
  constexpr double most_repeats = 32;
  const Communicator& communicator = machine.communicator;
  Transport& transport = *machine.transport;
  // Halos that are not packed lie in rows, with gaps between them.
  const Index row = std::min<Index>(bytes, 2048);
  const Box box{{}, {row, bytes / row, 1}};
  const Layout layout{transport.takes_arrays() ? with_range(box, 0, 0, row + 64) : box, 1};
  std::array<Memory, 2> buffers{no_memory(), no_memory()};
  communicator.agree(
      [&] { std::ranges::generate(buffers, [&] { return transport.allocate(layout.bytes()); }); });
  std::unique_ptr<Channel> channel;
  if (peer != no_peer && transport.takes_arrays()) {
    machine.device->clear(buffers[0].get(), layout.bytes(), Stream::Halo);
    channel = transport.open_arrays({{peer, {buffers[0].get(), layout}, box}},
                                    {{peer, {buffers[1].get(), layout}, box}});
  } else if (peer != no_peer) {
    channel = transport.open({buffers[0].get(), {{peer, 0, bytes}}}, {buffers[1].get(), {{peer, 0, bytes}}});
  }
  const auto time = [&](int repeats) {
    const Stopwatch watch;
    for (int k = 0; k < repeats && channel; ++k) {
      channel->start();
      channel->finish();
    }
    machine.device->finish(Stream::Halo);
    return communicator.maximum(watch.seconds()) / repeats;
  };
  time(1);
  const double once = time(1);
  const auto repeats = static_cast<int>(std::min(seconds / 2 / once, most_repeats));
  return repeats < 1 ? once : std::min(time(repeats), time(repeats));
}

Link measure_link(Machine& machine, int peer, double seconds) {
  const Index most_bytes = Index{machine.transport->takes_arrays() ? 4 : 16} << 20U;
  if (peer != no_peer) machine.connected_peers.insert(peer);
  const double latency = swapping_seconds(machine, peer, message_alignment, seconds);
  for (Index bytes = Index{64} << 10U;; bytes *= 4) {
    const double taken = swapping_seconds(machine, peer, bytes, seconds);
    if (taken > seconds || bytes == most_bytes)
      return {latency, static_cast<double>(bytes) / std::max(taken - latency, taken / 4), true};
  }
}

}  // namespace

Network measure_network(Machine& machine, double seconds) {
  const int rank = machine.communicator.rank();
  const std::vector<std::vector<int>> hosts = ranks_of_hosts(machine.communicator);
  Network network{.order = order_of(hosts),
                  .is_asynchronous = machine.device->traits().is_asynchronous,
                  .across_x = machine.transport->takes_arrays() ? across_x_on_cpus : 1,
                  .carries_own_halos = machine.transport->carries_own_halos()};
  int near = hosts.size() == 1 && hosts[0].size() == 1 ? rank : no_peer;
  int far = no_peer;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    const std::vector<int>& ranks = hosts[host];
    network.ranks_per_host = std::gcd(network.ranks_per_host, static_cast<int>(ranks.size()));
    const std::size_t place = std::ranges::find(ranks, rank) - ranks.begin();
    if (place == ranks.size()) continue;
    if ((place ^ 1U) < ranks.size()) near = ranks[place ^ 1U];
    if ((host ^ 1U) < hosts.size() && place < hosts[host ^ 1U].size()) far = hosts[host ^ 1U][place];
  }
  const bool has_near = machine.communicator.any(near != no_peer);
  if (has_near) network.near = measure_link(machine, near, seconds);
  network.far = hosts.size() > 1 ? measure_link(machine, far, seconds)
                                 : Link{network.near.latency, network.near.bandwidth};
  if (!has_near) network.near = {network.far.latency, network.far.bandwidth};
  if (hosts.size() == 1) network.ranks_per_host = 0;
  return network;
}

}  // namespace halocline
