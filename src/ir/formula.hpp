#pragma once

#include "ir/graph.hpp"

namespace halocline {

/// A node with its graph, so that the compiler's own expressions can be written with operators.
class Formula {
 public:
  Formula(Graph& graph, NodeId node) : graph_(&graph), node_(node) {}

  [[nodiscard]] NodeId node() const { return node_; }
  [[nodiscard]] Precision type() const { return (*graph_)[node_].type; }
  [[nodiscard]] Formula number(double value) const { return {*graph_, graph_->constant(value)}; }
  [[nodiscard]] Formula as(Precision type) const { return {*graph_, graph_->convert(node_, type)}; }
  [[nodiscard]] Formula wide() const { return as(Precision::F64); }
  [[nodiscard]] Formula at(Offset offset) const { return {*graph_, graph_->shift(node_, offset)}; }
  [[nodiscard]] Formula apply(Op op, NodeId b = no_node, NodeId c = no_node) const {
    return {*graph_, graph_->apply(op, node_, b, c)};
  }
  [[nodiscard]] bool is(double value) const { return graph_->constant_value(node_) == value; }

  Formula operator-() const { return apply(Op::Neg); }
  Formula operator!() const { return apply(Op::Equal, number(0).node_); }
  friend Formula operator+(Formula a, Formula b) { return a.apply(Op::Add, b.node_); }
  friend Formula operator-(Formula a, Formula b) { return a.apply(Op::Sub, b.node_); }
  friend Formula operator*(Formula a, Formula b) { return a.apply(Op::Mul, b.node_); }
  friend Formula operator*(double a, Formula b) { return b.number(a) * b; }
  friend Formula operator/(Formula a, Formula b) { return a.apply(Op::Div, b.node_); }
  friend Formula operator>(Formula a, Formula b) { return b.apply(Op::Less, a.node_); }
  friend Formula operator>(Formula a, double b) { return a > a.number(b); }

  friend Formula abs(Formula a) { return a.apply(Op::Abs); }
  friend Formula sqrt(Formula a) { return a.apply(Op::Sqrt); }
  friend Formula square(Formula a) { return a * a; }
  friend Formula larger(Formula a, Formula b) { return a.apply(Op::Max, b.node_); }
  /// a * b + c
  friend Formula fused(Formula a, Formula b, Formula c) { return a.apply(Op::Fma, b.node_, c.node_); }
  friend Formula where(Formula test, Formula a, Formula b) { return test.apply(Op::Where, a.node_, b.node_); }
  friend Formula where(Formula test, Formula a, double b) { return where(test, a, a.number(b)); }

 private:
  Graph* graph_;
  NodeId node_;
};

}  // namespace halocline
