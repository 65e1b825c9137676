#include <map>

#include "core/error.hpp"
#include "core/layout.hpp"
#include "decomposition/communicator.hpp"
#include "decomposition/halo_plan.hpp"
#include "decomposition/partition.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {
namespace {

Offset split_of(Offset size, int dims, int ranks, Offset reach = {1, 1, 1}, Offset wanted = {}) {
  return choose_partition({size}, dims, ranks, reach, wanted).parts;
}

Partition random_partition(Dice& dice) {
  Partition partition;
  for (int axis = 0; axis < max_axes; ++axis) {
    partition.domain.size[axis] = dice.between(1, 7);
    partition.domain.periodic[axis] = dice.one_in(2);
    partition.parts[axis] = dice.between(1, 3);
  }
  return partition;
}

bool holds(const Box& outer, const Box& inner) { return intersection(outer, inner) == inner; }

/// Whether the pieces come from their owners' subdomains by whole periods, and cover the halo exactly once.
bool fills_halo(const Partition& partition, int rank, const Extent& halo,
                const std::vector<HaloPiece>& pieces) {
  const Layout layout{partition.domain.with_halo(partition.subdomain(rank), halo)};
  std::vector<int> covered(layout.stored.cells());
  const auto cover = [&](const Box& box) {
    for (const Box& cell : tiles(box, {1, 1, 1})) ++covered[layout.position(cell.lo)];
  };
  cover(partition.subdomain(rank));
  for (const auto& [peer, box, shift] : pieces) {
    if (!holds(layout.stored, box) || !holds(partition.subdomain(peer), shifted(box, shift))) return false;
    const Offset size = partition.domain.size;
    if (shift[0] % size[0] != 0 || shift[1] % size[1] != 0 || shift[2] % size[2] != 0) return false;
    cover(box);
  }
  return std::ranges::count(covered, 1) == std::ssize(covered);
}

}  // namespace

TEST_CASE("the split is the cheapest, and cuts x last") {
  CHECK(split_of({256, 256, 1}, 2, 2) == Offset{1, 2, 1});
  CHECK(split_of({256, 256, 1}, 2, 4) == Offset{2, 2, 1});
  CHECK(split_of({4096, 16, 1}, 2, 4) == Offset{4, 1, 1});
  CHECK(split_of({256, 256, 256}, 3, 4) == Offset{1, 2, 2});
  CHECK(split_of({256, 256, 256}, 3, 7) == Offset{1, 1, 7});
  CHECK(split_of({256, 256, 256}, 3, 4096) == Offset{16, 16, 16});
  CHECK(split_of({256, 256, 1}, 2, 4, {0, 1, 0}) == Offset{4, 1, 1});
  CHECK(split_of({100, 2, 1}, 2, 4, {1, 0, 0}) == Offset{2, 2, 1});
  CHECK(split_of({256, 256, 1}, 2, 6, {1, 1, 0}, {6, 0, 0}) == Offset{6, 1, 1});
  CHECK_THROWS_AS(split_of({256, 256, 1}, 2, 6, {1, 1, 0}, {2, 2, 0}), InputError);
  CHECK_THROWS_AS(split_of({256, 256, 1}, 2, 2, {1, 1, 0}, {0, 0, 2}), InputError);
}

TEST_CASE("a slow link between hosts gets the least surface, however the launcher has dealt out the ranks") {
  const Domain cube{{512, 512, 512}};
  Network network{.near = {0, 100}, .far = {0, 1}, .ranks_per_host = 8};
  const Partition in_order = choose_partition(cube, 3, 64, {1, 1, 1}, {}, network);
  CHECK(std::pair(in_order.parts, in_order.host_parts) == std::pair<Offset, Offset>({4, 4, 4}, {2, 2, 2}));

  // Rank r is on host r % 8.
  RankOrder dealt{std::vector<int>(64), std::vector<int>(64)};
  for (int rank = 0; rank < 64; ++rank)
    dealt.ranks_by_host[dealt.places[rank] = rank % 8 * 8 + rank / 8] = rank;
  network.order = std::make_shared<const RankOrder>(dealt);
  const Partition partition = choose_partition(cube, 3, 64, {1, 1, 1}, {}, network);
  for (int rank = 0; rank < 64; ++rank) {
    CHECK(partition.rank_at(partition.place(rank)) == rank);
    const auto is_near = [&](const HaloPiece& piece) { return piece.peer % 8 == rank % 8; };
    CHECK(std::ranges::count_if(plan_halo(partition, rank, {both_ways({1, 1, 1}), 1}).receives, is_near) ==
          3);
  }
}

TEST_CASE("CPUs cut a large grid across x only where that saves much") {
  const Network network = assumed_for_cpus(16);
  CHECK(choose_partition({{384, 384, 384}}, 3, 16, {1, 1, 1}, {}, network).parts == Offset{1, 4, 4});
  CHECK(choose_partition({{16384, 128, 128}}, 3, 16, {1, 1, 1}, {}, network).parts == Offset{16, 1, 1});
}

TEST_CASE("every halo cell comes once from its owner, which knows to send it") {
  Dice dice(5);
  for (int trial = 0; trial < 200; ++trial) {
    const Partition partition = random_partition(dice);
    const auto one_side = [&] { return Offset{dice.between(0, 5), dice.between(0, 3), dice.between(0, 2)}; };
    const Extent halo{one_side(), one_side()};
    std::map<std::pair<int, int>, std::vector<std::pair<Box, Offset>>> sent;
    auto received = sent;
    Index cells = 0;
    for (int rank = 0; rank < partition.ranks(); ++rank) {
      const HaloPlan plan = plan_halo(partition, rank, {halo});
      REQUIRE(fills_halo(partition, rank, halo, plan.receives));
      for (const auto& [peer, box, shift] : plan.sends) sent[{rank, peer}].emplace_back(box, shift);
      for (const auto& [peer, box, shift] : plan.receives) received[{peer, rank}].emplace_back(box, shift);
      cells += partition.subdomain(rank).cells();
    }
    REQUIRE(sent == received);
    REQUIRE(cells == partition.domain.box().cells());
  }
}

TEST_CASE("an error on one rank is thrown on all", "[.][ranks]") {
  const Communicator world = Communicator::world();
  std::string message;
  try {
    world.agree([&] {
      if (world.rank() == world.size() - 1) throw InputError("only here");
    });
  } catch (const SharedError& error) {
    if (error.status() == ExitStatus::BadInput) message = error.what();
  }
  CHECK(!world.any(!message.ends_with("only here")));
}

}  // namespace halocline::test
