#include "kernels/cpu/fission.hpp"

#include <set>

namespace halocline {
namespace {

using RowsOfLoads = std::map<NodeId, std::size_t>;

/// The nodes that each loop computes, loads aside.
std::vector<std::vector<NodeId>> share_out(const Graph& graph, const std::vector<NodeId>& nodes,
                                           const RowsOfLoads& row_of) {
  // Fewer rows than this leave a stage bound by memory, and one loop overlaps that best.
  constexpr std::size_t most_rows_uncut = 48;
  constexpr std::size_t most_rows = 13;
  constexpr std::size_t most_nodes = 200;
  std::set<std::size_t> rows;
  for (const auto& [load, row] : row_of) rows.insert(row);
  const std::size_t limit = rows.size() > most_rows_uncut ? most_rows : most_rows_uncut;
  rows.clear();
  std::vector<std::vector<NodeId>> shares(1);
  for (const NodeId id : nodes) {
    if (row_of.contains(id)) continue;
    std::set<std::size_t> own;
    for (const NodeId operand : graph[id].operands) {
      if (row_of.contains(operand)) own.insert(row_of.at(operand));
    }
    rows.insert(own.begin(), own.end());
    if (rows.size() > limit || shares.back().size() == most_nodes) {
      shares.emplace_back();
      rows = own;
    }
    shares.back().push_back(id);
  }
  return shares;
}

/// Hands out the lowest numbers that are free.
class Places {
 public:
  int take() {
    if (free_.empty()) return count_++;
    return free_.extract(free_.begin()).value();
  }
  void give_back(int place) { free_.insert(place); }

 private:
  std::set<int> free_;
  int count_ = 0;
};

}  // namespace

std::vector<RowLoop> cut_into_loops(const Graph& graph, const std::vector<NodeId>& nodes,
                                    const RowsOfLoads& row_of, const std::vector<NodeId>& results) {
  const std::vector<std::vector<NodeId>> shares = share_out(graph, nodes, row_of);
  std::map<NodeId, std::size_t> last_use;
  for (std::size_t k = 0; k < shares.size(); ++k) {
    for (const NodeId id : shares[k]) {
      for (const NodeId operand : graph[id].operands) last_use[operand] = k;
    }
  }
  for (const NodeId result : results) last_use[result] = shares.size() - 1;

  std::vector<RowLoop> loops;
  std::map<NodeId, int> kept;
  Places places;
  for (const std::vector<NodeId>& share : shares) {
    const std::size_t number = loops.size();
    RowLoop& loop = loops.emplace_back();
    std::set<NodeId> at_hand;
    const auto bring = [&](NodeId id) {
      if (!at_hand.insert(id).second) return;
      if (row_of.contains(id)) loop.push_back({id});
      if (!kept.contains(id)) return;
      loop.push_back({id, LoopAction::Recall, kept.at(id)});
      if (last_use.at(id) == number) places.give_back(kept.at(id));
    };
    for (const NodeId id : share) {
      std::ranges::for_each(graph[id].operands, bring);
      loop.push_back({id});
      at_hand.insert(id);
      if (last_use.at(id) > number) loop.push_back({id, LoopAction::Keep, kept[id] = places.take()});
    }
    if (loops.size() == shares.size()) std::ranges::for_each(results, bring);
  }
  return loops;
}

}  // namespace halocline
