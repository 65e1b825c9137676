#pragma once

#include <map>
#include <set>

#include "ir/graph.hpp"

namespace halocline {

/// An expression, seen as a function of some of its leaves: the unknowns.
class LinearForm {
 public:
  LinearForm(Graph& graph, NodeId root, const std::function<bool(const Node&)>& is_unknown);

  [[nodiscard]] bool has_unknowns() const { return !dependent_.empty(); }
  /// It may have a part without unknowns too. The calls below need this to hold.
  [[nodiscard]] bool is_linear() const;

  /// Without the part that has no unknown, and with each unknown put through `replace`.
  [[nodiscard]] NodeId homogeneous(const std::function<NodeId(const Node&)>& replace) const;
  /// What multiplies the unknown at each offset, in f64.
  [[nodiscard]] std::map<Offset, NodeId> factors() const;

 private:
  /// The part of an operation that has the unknown in it, from those of its operands.
  [[nodiscard]] NodeId part_of(const Node& node, const std::map<NodeId, NodeId>& parts) const;
  [[nodiscard]] bool depends(NodeId id) const { return dependent_.contains(id); }

  Graph& graph_;
  NodeId root_;
  /// The nodes that an unknown goes into, operands first.
  std::set<NodeId> dependent_;
};

}  // namespace halocline
