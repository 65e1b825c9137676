#include "runtime/multigrid/node_directory.hpp"

#include "kernels/parallel.hpp"

namespace halocline {
namespace {

/// Adds the place to the last piece, or begins one for another peer.
void add_place(std::vector<HaloPiece>& pieces, int peer, Index place) {
  if (pieces.empty() || pieces.back().peer != peer) pieces.push_back({peer, {{place, 0, 0}, {place, 1, 1}}});
  ++pieces.back().box.hi[0];
}

}  // namespace

NodeDirectory::NodeDirectory(const std::vector<Index>& keys) {
  by_key_.reserve(keys.size() + 1);
  for (const Index key : keys) by_key_.emplace_back(key, by_key_.size());
  by_key_.emplace_back(ground, by_key_.size());
  std::ranges::sort(by_key_);
}

int NodeDirectory::place_of(Index key) const {
  const auto found = std::ranges::lower_bound(by_key_, key, {}, &std::pair<Index, int>::first);
  return found != by_key_.end() && found->first == key ? found->second : elsewhere;
}

NodeDirectory::Found NodeDirectory::find(const std::vector<Index>& keys,
                                         const std::function<int(Index)>& owner,
                                         const Machine& machine) const {
  constexpr Index batch = 1 << 14;
  Found found{.places = std::vector<int>(keys.size())};
  parallel_for(ceil_div(std::ssize(keys), batch), machine.target.threads, [&](Index part, int /*thread*/) {
    for (Index k = part * batch; k < std::min<Index>((part + 1) * batch, std::ssize(keys)); ++k)
      found.places[k] = place_of(keys[k]);
  });

  std::vector<std::tuple<int, Index, Index>> missing;
  for (Index k = 0; k < std::ssize(keys); ++k) {
    if (found.places[k] == elsewhere) missing.emplace_back(owner(k), keys[k], k);
  }
  std::ranges::sort(missing);
  auto next_place = static_cast<int>(by_key_.size());
  for (const auto& [peer, key, k] : missing) {
    if (found.ghosts.empty() || found.ghosts.back().key != key) {
      add_place(found.fetch.plan.receives, peer, next_place);
      found.ghosts.push_back({peer, key, next_place++});
    }
    found.places[k] = found.ghosts.back().place;
  }

  found.fetch.first_sent = next_place;
  const std::vector<std::vector<Index>> asked = ask_owners(found.ghosts, machine.communicator);
  for (int peer = 0; peer < std::ssize(asked); ++peer) {
    for (const Index key : asked[peer]) {
      add_place(found.fetch.plan.sends, peer, next_place++);
      found.fetch.sent.push_back(place_of(key));
    }
  }
  return found;
}

std::vector<std::vector<Index>> ask_owners(const std::vector<Ghost>& ghosts,
                                           const Communicator& communicator) {
  std::vector<std::vector<Index>> wanted(communicator.size());
  for (const Ghost& ghost : ghosts) wanted[ghost.owner].push_back(ghost.key);
  return communicator.deliver(std::move(wanted));
}

}  // namespace halocline
