#include "decomposition/stretches.hpp"

#include "tests/support/catch.hpp"
#include "tests/support/dice.hpp"

namespace halocline::test {
namespace {

Offset random_size(Dice& dice) { return {dice.between(1, 9), dice.between(1, 9), dice.between(1, 9)}; }

std::vector<Index> positions_in(const Box& box, const Layout& file) {
  std::vector<Index> positions;
  for_each_cell(box, [&](Offset cell) { positions.push_back(file.position(cell)); });
  return positions;
}

bool is_unbroken(const std::vector<Index>& positions) {
  return positions.empty() || positions.back() - positions.front() + 1 == std::ssize(positions);
}

}  // namespace

TEST_CASE("stretches are unbroken, and they and the pieces each cover the grid once") {
  Dice dice(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Partition partition{{random_size(dice)},
                              {dice.between(1, 4), dice.between(1, 4), dice.between(1, 4)}};
    const Index most_cells = dice.between(1, 100);
    const Layout file{partition.domain.box()};
    std::vector<int> in_pieces(file.stored.cells());
    std::vector<int> in_stretches(file.stored.cells());
    bool is_sound = true;
    for (int rank = 0; rank < partition.ranks(); ++rank) {
      const Stretches parts(partition, rank, 1, most_cells);
      for (std::size_t turn = 0; turn < parts.turns(); ++turn) {
        const std::vector<Index> stretch = positions_in(parts.stretch(turn), file);
        for (const Index at : stretch) ++in_stretches[at];
        for (const Index at : positions_in(parts.piece(turn), file)) ++in_pieces[at];
        is_sound = is_sound && is_unbroken(stretch) && std::ssize(stretch) <= 4 * most_cells &&
                   parts.piece(turn).cells() <= std::min(most_cells, parts.piece(0).cells());
      }
    }
    INFO("trial " << trial);
    REQUIRE(is_sound);
    REQUIRE(in_pieces == std::vector(in_pieces.size(), 1));
    REQUIRE(in_stretches == in_pieces);
  }
}

TEST_CASE("cells go from pieces to stretches and back", "[.][ranks]") {
  const Communicator world = Communicator::world();
  Dice dice(2);
  for (int trial = 0; trial < 12; ++trial) {
    Partition partition{{random_size(dice)}, {1, 1, 1}};
    for (int left = world.size(), factor = 2; left > 1; ++factor) {
      for (; left % factor == 0; left /= factor) partition.parts[dice.between(0, 2)] *= factor;
    }
    const Layout file{partition.domain.box()};
    const Stretches parts(partition, world.rank(), sizeof(Index), dice.between(8, 40) * Index{sizeof(Index)});
    std::array<std::vector<std::byte>, 2> rooms;
    bool is_right = true;
    for (std::size_t turn = 0; turn < parts.turns(); ++turn) {
      const auto holds = [&](const std::byte* cells, const Box& box) {
        const std::vector<Index> wanted = positions_in(box, file);
        return std::equal(wanted.begin(), wanted.end(), reinterpret_cast<const Index*>(cells));
      };
      std::vector<Index> piece = positions_in(parts.piece(turn), file);
      std::byte* stretch =
          parts.to_stretch(world, turn, reinterpret_cast<std::byte*>(piece.data()), rooms[0]);
      const std::byte* back = parts.to_piece(world, turn, stretch, rooms[1]);
      is_right = is_right && holds(stretch, parts.stretch(turn)) && holds(back, parts.piece(turn));
    }
    CHECK(!world.any(!is_right));
  }
}

}  // namespace halocline::test
