#include "ir/weighted_sum.hpp"

#include <fmt/format.h>

#include <cmath>
#include <ranges>
#include <unordered_set>

#include "core/layout.hpp"

namespace halocline {
namespace {

/// Follows the chain that ends at `id` back to its start, and tells `visit` of each link.
template <class Visit>
std::optional<WeightedSum> follow_chain(const Graph& graph, NodeId id, const Visit& visit) {
  WeightedSum sum;
  for (bool more = true; more; id = graph[id].operands[2]) {
    const Node& node = graph[id];
    more = node.op == Op::Fma;
    if (!more && node.op != Op::Mul && node.op != Op::Load) return std::nullopt;
    const Node& load = node.op == Op::Load ? node : graph[node.operands[1]];
    const Node weight = node.op == Op::Load ? Node{.value = 1} : graph[node.operands[0]];
    // Kernels take a constant weight of 0 for a tap that is not there.
    const bool is_plain = weight.op == Op::Constant && weight.value != 0 && std::isfinite(weight.value);
    if (load.op != Op::Load || (!is_plain && weight.op != Op::Parameter)) return std::nullopt;
    sum.is_parametric = sum.is_parametric || !is_plain;
    if (!sum.taps.empty() &&
        (load.version() != sum.version || !in_c_order(load.offset, sum.taps.back().offset)))
      return std::nullopt;
    const Box cell{load.offset, load.offset + Offset{1, 1, 1}};
    sum.box = sum.taps.empty() ? cell : hull(sum.box, cell);
    sum.version = load.version();
    sum.taps.push_back({load.offset, weight.value});
    visit(id);
  }
  std::ranges::reverse(sum.taps);
  return sum;
}

}  // namespace

NodeId weighted_sum(Graph& graph, NodeId value, const Weights& weights, const std::string& name) {
  const Precision type = graph[value].type;
  NodeId sum = no_node;
  for_each_cell(weights.box, [&](Offset offset) {
    const double number = weights.at(offset);
    const NodeId weight =
        name.empty()
            ? graph.constant(number, type)
            : graph.convert(
                  graph.parameter(fmt::format("weight {} of {}", Layout{weights.box}.position(offset), name),
                                  number),
                  type);
    if (graph[weight].value == 0) return;
    const NodeId term = graph.shift(value, offset);
    sum = sum == no_node ? graph.apply(Op::Mul, weight, term) : graph.apply(Op::Fma, weight, term, sum);
  });
  return sum == no_node ? graph.constant(0, type) : sum;
}

std::vector<double> WeightedSum::weights() const {
  std::vector<double> all(taps.size());
  std::ranges::transform(taps, all.begin(), &Tap::weight);
  return all;
}

std::optional<WeightedSum> as_weighted_sum(const Graph& graph, const Stage& stage) {
  if (!stage.stores() || stage.results.size() != 1) return std::nullopt;
  return follow_chain(graph, stage.results[0].node, [](NodeId /*link*/) {});
}

std::vector<std::pair<NodeId, WeightedSum>> long_sums(const Graph& graph, const std::vector<NodeId>& roots) {
  const std::vector<NodeId> nodes = graph.reachable(roots);
  std::vector<std::pair<NodeId, WeightedSum>> found;
  std::unordered_set<NodeId> links;
  for (const NodeId id : std::views::reverse(nodes)) {
    if (links.contains(id)) continue;
    auto sum = follow_chain(graph, id, [&](NodeId link) { links.insert(link); });
    if (sum && sum->taps.size() > longest_inline_sum) found.emplace_back(id, std::move(*sum));
  }
  return found;
}

}  // namespace halocline
