#include "frontend/linear.hpp"

#include <ranges>

#include "ir/formula.hpp"

namespace halocline {

LinearForm::LinearForm(Graph& graph, NodeId root, const std::function<bool(const Node&)>& is_unknown)
    : graph_(graph), root_(root) {
  for (const NodeId id : graph.reachable({root})) {
    if (is_leaf(graph[id].op)
            ? is_unknown(graph[id])
            : std::ranges::any_of(graph[id].operands, [&](NodeId one) { return depends(one); }))
      dependent_.insert(id);
  }
}

bool LinearForm::is_linear() const {
  return std::ranges::all_of(dependent_, [&](NodeId id) {
    const auto [a, b, c] = graph_[id].operands;
    switch (graph_[id].op) {
      case Op::Convert:
      case Op::Neg:
      case Op::Add:
      case Op::Sub: return true;
      case Op::Mul:
      case Op::Fma: return !depends(a) || !depends(b);
      case Op::Div: return !depends(b);
      case Op::Where: return !depends(a);
      default: return is_leaf(graph_[id].op);
    }
  });
}

NodeId LinearForm::part_of(const Node& node, const std::map<NodeId, NodeId>& parts) const {
  const auto [a, b, c] = node.operands;
  const auto factor = [&](NodeId one) { return depends(one) ? parts.at(one) : one; };
  const auto term = [&](NodeId one) { return depends(one) ? parts.at(one) : graph_.constant(0, node.type); };
  if (node.op == Op::Convert) return graph_.convert(term(a), node.type);
  if (node.op == Op::Where) return graph_.apply(Op::Where, a, term(b), term(c));
  if ((node.op == Op::Add || node.op == Op::Sub) && !depends(b)) return term(a);
  if (node.op == Op::Add && !depends(a)) return term(b);
  if (node.op == Op::Sub && !depends(a)) return graph_.apply(Op::Neg, term(b));
  if (node.op == Op::Fma && !depends(c)) return graph_.apply(Op::Mul, factor(a), factor(b));
  if (node.op == Op::Fma && !depends(a) && !depends(b)) return term(c);
  return graph_.apply(node.op, factor(a), factor(b), factor(c));
}

NodeId LinearForm::homogeneous(const std::function<NodeId(const Node&)>& replace) const {
  std::map<NodeId, NodeId> parts;
  for (const NodeId id : dependent_) {
    const Node node = graph_[id];
    parts[id] = is_leaf(node.op) ? replace(node) : part_of(node, parts);
  }
  return has_unknowns() ? parts.at(root_) : graph_.constant(0, graph_[root_].type);
}

std::map<Offset, NodeId> LinearForm::factors() const {
  // From the root down, as in reverse-mode differentiation.
  std::map<NodeId, NodeId> of_node{{root_, graph_.constant(1)}};
  std::map<Offset, NodeId> of_unknown;
  for (const NodeId id : std::views::reverse(dependent_)) {
    const Node node = graph_[id];
    const auto [a, b, c] = node.operands;
    const Formula own(graph_, of_node.at(id));
    const auto wide = [&](NodeId one) { return Formula(graph_, one).wide(); };
    const auto pass = [&](NodeId to, const std::function<Formula()>& share) {
      if (!depends(to)) return;
      const NodeId more = share().node();
      const auto [known, is_new] = of_node.try_emplace(to, more);
      if (!is_new) known->second = graph_.apply(Op::Add, known->second, more);
    };
    if (is_leaf(node.op)) {
      of_unknown[node.offset] = own.node();
    } else if (node.op == Op::Mul || node.op == Op::Fma) {
      pass(a, [&] { return own * wide(node.operands[1]); });
      pass(b, [&] { return own * wide(node.operands[0]); });
      pass(c, [&] { return own; });
    } else if (node.op == Op::Div) {
      pass(a, [&] { return own / wide(node.operands[1]); });
    } else if (node.op == Op::Where) {
      pass(b, [&] { return where(wide(node.operands[0]), own, 0); });
      pass(c, [&] { return where(wide(node.operands[0]), own.number(0), own); });
    } else {
      pass(a, [&] { return node.op == Op::Neg ? -own : own; });
      pass(b, [&] { return node.op == Op::Sub ? -own : own; });
    }
  }
  return of_unknown;
}

}  // namespace halocline
