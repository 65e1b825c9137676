#include "decomposition/partition.hpp"

#include <fmt/format.h>

#include <numeric>
#include <optional>
#include <ranges>

#include "core/error.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// The time of a step, counted in cell updates on the busiest rank.
double cost_of(const Partition& partition, Offset reach, const Network& network) {
  constexpr double updates_per_cell_sent = 16;
  constexpr double dearest = 1e4;
  const double far_price = network.far.bandwidth < network.near.bandwidth
                               ? std::min(network.near.bandwidth / network.far.bandwidth, dearest)
                               : 1;
  const Domain& domain = partition.domain;
  double sent = 0;
  for (int axis = 0; axis < max_axes; ++axis) {
    const auto seams_of = [&](Index parts) {
      parts = std::min(parts, domain.size[axis]);
      return static_cast<double>(parts > 1 && domain.periodic[axis] ? parts : parts - 1);
    };
    const double far_seams = seams_of(partition.parts[axis] / partition.host_parts[axis]);
    const double near_price = axis == 0 ? price_across_x(partition, network) : 1;
    sent += 2 * (near_price * seams_of(partition.parts[axis]) + (far_price - 1) * far_seams) *
            static_cast<double>(reach[axis]) * (volume(domain.size) / static_cast<double>(domain.size[axis]));
  }
  const int working = partition.ranks() - partition.idle_ranks();
  // Idle ranks would shrink the traffic, but they are a last resort and not a saving.
  const double idling = partition.idle_ranks() * far_price * updates_per_cell_sent * volume(domain.size);
  return volume(partition.largest_subdomain()) + updates_per_cell_sent * sent / working + idling;
}

std::vector<Index> divisors(Index number) {
  std::vector<Index> all;
  for (Index divisor = 1; divisor <= number; ++divisor) {
    if (number % divisor == 0) all.push_back(divisor);
  }
  return all;
}

/// Each way to write the number as a product of three, with the first factor rising slowest.
std::vector<Offset> factorings(Index number) {
  std::vector<Offset> all;
  for (const Index x : divisors(number)) {
    for (const Index y : divisors(number / x)) all.emplace_back(x, y, number / x / y);
  }
  return all;
}

Offset quotients(Offset a, Offset b) { return {a[0] / b[0], a[1] / b[1], a[2] / b[2]}; }

}  // namespace

Offset place_in(Offset size, Index number) {
  return {number % size[0], number / size[0] % size[1], number / (size[0] * size[1])};
}

int number_of(Offset size, Offset place) {
  return static_cast<int>(place[0] + size[0] * (place[1] + size[1] * place[2]));
}

Offset Partition::place(int rank) const {
  const Index number = order && rank < std::ssize(order->places) ? order->places[rank] : rank;
  const Index on_host = Box{{}, host_parts}.cells();
  return products(place_in(quotients(parts, host_parts), number / on_host), host_parts) +
         place_in(host_parts, number % on_host);
}

int Partition::rank_at(Offset place) const {
  const Offset host = quotients(place, host_parts);
  const auto on_host = static_cast<int>(Box{{}, host_parts}.cells());
  const int number = number_of(quotients(parts, host_parts), host) * on_host +
                     number_of(host_parts, place - products(host, host_parts));
  return order ? order->ranks_by_host[number] : number;
}

bool Partition::share_a_host(int rank, int other) const {
  return quotients(place(rank), host_parts) == quotients(place(other), host_parts);
}

double price_across_x(const Partition& partition, const Network& network) {
  constexpr double cells_in_cache = 0x1p18;
  return volume(partition.domain.size) > cells_in_cache * partition.ranks() ? network.across_x : 1;
}

Index Partition::cut(int axis, Index part) const {
  return part * (domain.size[axis] / parts[axis]) + std::min(part, domain.size[axis] % parts[axis]);
}

Box Partition::subdomain(int rank) const {
  Box box;
  for (int axis = 0; axis < max_axes; ++axis) {
    box = with_range(box, axis, cut(axis, place(rank)[axis]), cut(axis, place(rank)[axis] + 1));
  }
  return box;
}

int Partition::owner(Offset cell) const {
  Offset place;
  for (int axis = 0; axis < max_axes; ++axis) {
    const Index index = std::clamp<Index>(cell[axis], 0, domain.size[axis] - 1);
    const Index length = domain.size[axis] / parts[axis];
    const Index longer = domain.size[axis] % parts[axis];
    place[axis] = index < cut(axis, longer) ? index / (length + 1) : (index - longer) / length;
  }
  return rank_at(place);
}

int Partition::idle_ranks() const {
  return ranks() - static_cast<int>(intersection(domain.box(), {{}, parts}).cells());
}

Partition choose_partition(const Domain& domain, int dims, int ranks, Offset reach, Offset wanted,
                           const Network& network) {
  for (int axis = dims; axis < max_axes; ++axis) {
    if (wanted[axis] > 1) {
      throw InputError(fmt::format("--split: the grid has no axis '{}'", axis_names[axis]));
    }
    wanted[axis] = 1;
  }
  std::optional<Partition> best;
  const std::vector<Offset> blocks = factorings(std::gcd(ranks, network.ranks_per_host));
  const bool is_in_order = !network.order || std::ssize(network.order->places) != ranks;
  for (const Offset& parts : factorings(ranks)) {
    const auto allowed = [&](int axis) { return wanted[axis] == 0 || wanted[axis] == parts[axis]; };
    if (!allowed(0) || !allowed(1) || !allowed(2)) continue;
    // Among equals, a host's ranks follow each other along x, as they do in files.
    for (const Offset& block : std::views::reverse(blocks)) {
      if (products(quotients(parts, block), block) != parts) continue;
      const Partition candidate{domain, parts, block, is_in_order ? nullptr : network.order};
      if (!best || cost_of(candidate, reach, network) < cost_of(*best, reach, network) * (1 - 1e-12))
        best = candidate;
    }
  }
  if (!best) {
    throw InputError(fmt::format("--split asks for {:.0f} parts, which does not fit {}",
                                 volume(widest(wanted, {1, 1, 1})), counted(ranks, "rank")));
  }
  return *best;
}

}  // namespace halocline
