#pragma once

#include <functional>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "core/box.hpp"
#include "ir/ids.hpp"
#include "ir/ops.hpp"

namespace halocline {

/// One rounded operation. `Op` says which of the members it uses.
struct Node {
  Op op = Op::Constant;
  Precision type = Precision::F64;
  std::array<NodeId, 3> operands{no_node, no_node, no_node};
  Index id = 0;
  Offset offset;
  double value = 0;

  [[nodiscard]] VersionId version() const { return VersionId(id); }
  [[nodiscard]] ScalarId scalar() const { return ScalarId(id); }
};

/// The case has grown past what ir/limits.hpp allows.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Nodes, each held once.
class NodeSet {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] NodeId next_id() const { return nodes_.next_id(); }
  NodeId insert(const Node& node);

 private:
  struct Hash {
    std::size_t operator()(const Node& node) const;
  };
  struct Same {
    bool operator()(const Node& a, const Node& b) const;
  };

  IdVector<NodeId, Node> nodes_;
  std::unordered_map<Node, NodeId, Hash, Same> ids_;
};

/// The expressions of a program. Equal nodes are one node, and operands have lower ids than their users.
/// Building a node folds numbers, but never changes a rounding.
///
/// A parameter is a number that generated code does not hold. It is told from others by its name, or by how
/// it was folded from them, and never by its value: `alpha * dt` is one parameter, and stays apart from a
/// constant 2 when it happens to be 2. So the nodes are the same for all values that take the same branches.
class Graph {
 public:
  const Node& operator[](NodeId id) const { return nodes_[id]; }
  [[nodiscard]] NodeId next_id() const { return nodes_.next_id(); }

  // These four take parameters as the plain numbers that they are now. Lowering chooses roundings by them, so
  // a name and its value written in its place give the same bits.

  /// Whether a field or noise goes into it.
  [[nodiscard]] bool has_data(NodeId id) const { return has_data_[plain_ids_[id].number]; }
  [[nodiscard]] std::optional<double> constant_value(NodeId id) const;
  [[nodiscard]] bool are_equal(NodeId a, NodeId b) const { return plain_ids_[a] == plain_ids_[b]; }
  [[nodiscard]] std::size_t count_distinct(std::vector<NodeId> ids) const;

  /// What a node of `Op::Parameter` is: its name, or an operation on numbers.
  [[nodiscard]] const std::variant<std::string, Node>& definition_of(const Node& parameter) const {
    return definitions_[parameter.id];
  }

  NodeId insert(const Node& node);
  NodeId constant(double value, Precision type = Precision::F64);
  /// In f64. A name must always come with the same value.
  NodeId parameter(const std::string& name, double value);
  NodeId load(VersionId version, Precision type, Offset offset = {});
  NodeId scalar(ScalarId scalar);
  NodeId convert(NodeId id, Precision type);

  /// A function of the operands, in f32 if any of them is f32.
  NodeId apply(Op op, NodeId a, NodeId b = no_node, NodeId c = no_node);

  /// The roots and all that they depend on, operands first.
  [[nodiscard]] std::vector<NodeId> reachable(const std::vector<NodeId>& roots) const;

  [[nodiscard]] bool uses(const std::vector<NodeId>& roots, Op op) const;
  /// Those that the roots load, at any offset.
  [[nodiscard]] std::set<VersionId> versions_read(const std::vector<NodeId>& roots) const;
  /// If not, it is one number for the whole grid.
  [[nodiscard]] bool varies_over_grid(NodeId id) const { return has_data(id) || uses({id}, Op::Position); }

  /// `root` with each leaf put through `replace`, which must keep its type.
  NodeId rewrite(NodeId root, const std::function<NodeId(Node)>& replace);

  /// `root` with some nodes, leaves or not, replaced by others of the same type.
  NodeId substitute(NodeId root, const std::unordered_map<NodeId, NodeId>& replacements);

  /// `root` as it is at the cell `by` further on.
  NodeId shift(NodeId root, Offset by);

  /// `root` as it is `steps` later, noise aside.
  NodeId delay(NodeId root, double steps);

  /// A copy for a back end to add to, free of the limits on a case's size.
  [[nodiscard]] Graph with_more_room() const;

 private:
  NodeId simplify(const Node& node);
  NodeId insert_plain(Node node);
  /// `renew` gets each old id, and its node with the new operands.
  NodeId rebuild(NodeId root, const std::function<NodeId(NodeId, const Node&)>& renew);

  NodeSet nodes_;
  /// The graph as it would be if parameters were constants, and each node's place in it.
  NodeSet plain_;
  IdVector<NodeId, NodeId> plain_ids_;
  std::vector<bool> has_data_;
  std::vector<std::variant<std::string, Node>> definitions_;
  std::unordered_map<std::string, NodeId> named_parameters_;
  NodeSet folds_;
  IdVector<NodeId, NodeId> folded_parameters_;
  std::size_t rewritten_ = 0;
  bool limited_ = true;
};

}  // namespace halocline
