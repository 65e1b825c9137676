#include "case/linear_step.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

namespace halocline {
namespace {

/// The weight of each read of an assigned field.
using ReadWeights = std::map<std::pair<VersionId, Offset>, double>;
using FactorValues = std::map<NodeId, double>;

void add_scaled(ReadWeights& sum, const ReadWeights& terms, double factor) {
  for (const auto& [read, weight] : terms) sum[read] += factor * weight;
}

bool reads_state(const Program& program, const Node& node) {
  return node.op == Op::Load && program.field_of(node.version()).assigned;
}

ReadWeights weights_of(const Program& program, const Graph& graph, NodeId root, const FactorValues& factors) {
  const std::vector<NodeId> nodes = graph.reachable({root});
  std::map<NodeId, ReadWeights> forms;
  std::map<NodeId, int> uses;
  for (const NodeId id : nodes) {
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  // A long sum hands its terms on, since copying them at each addition would take quadratic time.
  const auto take = [&](NodeId id) { return uses[id] == 1 ? std::move(forms[id]) : forms[id]; };
  const auto value = [&](NodeId id) {
    const auto known = graph.constant_value(id);
    return known ? *known : factors.at(id);
  };
  const auto add_product = [&](ReadWeights& sum, NodeId terms, NodeId factor) {
    if (!forms[terms].empty()) add_scaled(sum, forms[terms], value(factor));
  };
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    const auto [a, b, c] = node.operands;
    ReadWeights& form = forms[id];
    if (reads_state(program, node)) form[{node.version(), node.offset}] = 1;
    if (std::ranges::all_of(node.operands, [&](NodeId operand) { return forms[operand].empty(); })) continue;
    if (node.op == Op::Where) {
      form = take(value(a) != 0 ? b : c);
    } else if (node.op == Op::Neg || node.op == Op::Div) {
      add_scaled(form, forms[a], node.op == Op::Neg ? -1 : 1 / value(b));
    } else if (node.op == Op::Mul || node.op == Op::Fma) {
      form = take(c);
      add_product(form, a, b);
      add_product(form, b, a);
    } else {
      form = take(a);
      add_scaled(form, forms[b], node.op == Op::Sub ? -1 : 1);
    }
  }
  return forms[root];
}

}  // namespace

LinearStep::LinearStep(const Program& program) : program_(program) {
  constexpr std::size_t most_state = 32;
  constexpr int most_cost = 4000;
  for (const Carry& carry : program.step.carries) {
    if (program.field_of(carry.to).assigned) state_.push_back(carry);
  }
  int cost = 0;
  for (const Stage& stage : program.step.stages) cost += stage.cost;
  if (state_.empty()) obstacle_ = "no step reads what the last one made";
  if (state_.size() > most_state)
    obstacle_ = fmt::format("it has more than {} fields and time levels", most_state);
  if (cost > most_cost) obstacle_ = fmt::format("a step has more than {} operations", most_cost);
  if (!obstacle_.empty()) return;

  graph_ = program.graph.with_more_room();
  for (const Stage& stage : program.step.stages) {
    for (Result result : stage.stores() ? stage.results : std::vector<Result>{}) {
      result.node = graph_.rewrite(result.node, [&](Node leaf) {
        if (leaf.op == Op::Near) return graph_.constant(0);
        if (!reads_state(program, leaf)) leaf.offset = {};
        return graph_.insert(leaf);
      });
      find_factors(results_.emplace_back(result).node);
    }
  }
  if (obstacle_.empty() && (graph_.uses(factors_, Op::Scalar) || graph_.uses(factors_, Op::Random)))
    obstacle_ = "a reduction or noise multiplies a field";
}

void LinearStep::find_factors(NodeId root) {
  std::set<NodeId> with_state;
  for (const NodeId id : graph_.reachable({root})) {
    const Node& node = graph_[id];
    const auto has_state = [&](NodeId operand) { return with_state.contains(operand); };
    if (!reads_state(program_, node) && std::ranges::none_of(node.operands, has_state)) continue;
    with_state.insert(id);
    const auto [a, b, c] = node.operands;
    NodeId factor = no_node;
    switch (node.op) {
      case Op::Load:
      case Op::Convert:
      case Op::Neg:
      case Op::Add:
      case Op::Sub: continue;
      case Op::Mul:
      case Op::Fma:
        if (!has_state(a) && !has_state(b)) continue;
        factor = has_state(a) ? b : a;
        break;
      case Op::Div: factor = b; break;
      case Op::Where: factor = a; break;
      default: factor = id;
    }
    if (has_state(factor)) obstacle_ = "the step is not linear in its fields";
    if (!graph_.constant_value(factor) && std::ranges::count(factors_, factor) == 0)
      factors_.push_back(factor);
  }
}

std::optional<Amplification> LinearStep::frozen(const std::vector<double>& values) const {
  FactorValues known;
  for (std::size_t k = 0; k < factors_.size(); ++k) known[factors_[k]] = values[k];
  std::vector<Amplification::Term> terms;
  for (const Result& made : results_) {
    for (const auto& [read, weight] : weights_of(program_, graph_, made.node, known)) {
      if (!std::isfinite(weight)) return std::nullopt;
      terms.push_back({made.version(), read.first, read.second, weight});
    }
  }
  return Amplification(program_, state_, std::move(terms));
}

}  // namespace halocline
