#include "io/results/view_strips.hpp"

namespace halocline {
namespace {

/// Journals are laid out by this, so it may never change.
constexpr Index cells_of_a_strip = Index{1} << 16U;

}  // namespace

ViewStrips::ViewStrips(const Lattice& lattice, const Partition& partition)
    : lattice_(lattice), strips_(slabs(lattice.numbers(), cells_of_a_strip)) {
  for (int rank = 0; rank < partition.ranks(); ++rank)
    parts_.push_back(lattice.numbers_in(partition.subdomain(rank)));
}

std::vector<std::vector<double>> ViewStrips::regroup(const Communicator& communicator,
                                                     std::span<const double> own) const {
  const std::size_t ranks = parts_.size();
  const Layout had{parts_[communicator.rank()]};
  std::vector<std::vector<double>> sent(ranks);
  for (std::size_t k = 0; k < strips_.size(); ++k) {
    // What a strip shares with a box is unbroken in that box.
    const Box shared = intersection(strips_[k], had.stored);
    if (shared.empty()) continue;
    const std::span cells = own.subspan(had.position(shared.lo), shared.cells());
    sent[k % ranks].insert(sent[k % ranks].end(), cells.begin(), cells.end());
  }
  const std::vector<std::vector<double>> received = communicator.deliver(std::move(sent));

  std::vector<Index> taken(ranks);
  std::vector<std::vector<double>> whole;
  for (std::size_t k = communicator.rank(); k < strips_.size(); k += ranks) {
    const Layout strip{strips_[k]};
    std::vector<double>& cells = whole.emplace_back(strip.stored.cells());
    for (std::size_t peer = 0; peer < ranks; ++peer) {
      const Box shared = intersection(strip.stored, parts_[peer]);
      for_each_row(shared, [&](Offset first) {
        std::copy_n(&received[peer][taken[peer]], shared.size()[0], &cells[strip.position(first)]);
        taken[peer] += shared.size()[0];
      });
    }
  }
  return whole;
}

}  // namespace halocline
