#pragma once

#include "decomposition/halo_plan.hpp"
#include "runtime/machine.hpp"

namespace halocline {

/// The key of what is held at 0: walls, and nodes that have been left out.
inline constexpr Index ground = -1;

/// Brings a rank the values of some nodes that others have. An array then holds the rank's own nodes, a 0 for
/// the ground, those that it receives, and those that it sends.
struct NodeFetch {
  HaloPlan plan;
  /// The places of the nodes to send, which are picked to `first_sent` and on.
  std::vector<int> sent;
  int first_sent = 0;

  [[nodiscard]] Index places() const { return first_sent + std::ssize(sent); }
};

/// A node that a rank reads at a place that is not the node's own.
struct Ghost {
  int owner = 0;
  Index key = 0;
  int place = 0;

  friend auto operator<=>(const Ghost&, const Ghost&) = default;
};

/// Where a rank's nodes are, by their keys.
class NodeDirectory {
 public:
  struct Found {
    std::vector<int> places;
    std::vector<Ghost> ghosts;
    NodeFetch fetch;
  };

  /// The keys are in the order of their places.
  explicit NodeDirectory(const std::vector<Index>& keys);

  static constexpr int elsewhere = -1;

  /// `elsewhere` for another rank's node.
  [[nodiscard]] int place_of(Index key) const;

  /// Collective. Finds each of the keys, in an array that `Found::fetch` has filled. `owner` names the rank
  /// that has the key at an index.
  [[nodiscard]] Found find(const std::vector<Index>& keys, const std::function<int(Index)>& owner,
                           const Machine& machine) const;

 private:
  std::vector<std::pair<Index, int>> by_key_;
};

/// Collective. Tells each owner which keys the ghosts have, in their order. Returns what each rank asks of
/// this.
std::vector<std::vector<Index>> ask_owners(const std::vector<Ghost>& ghosts,
                                           const Communicator& communicator);

}  // namespace halocline
