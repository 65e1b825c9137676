#include "ir/graph.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "ir/limits.hpp"

namespace halocline {
namespace {

std::array<Bits, 10> key_of(const Node& node) {
  const auto bits = [](auto value) { return static_cast<Bits>(value); };
  return {bits(node.op),
          bits(node.type),
          bits(node.operands[0].number),
          bits(node.operands[1].number),
          bits(node.operands[2].number),
          bits(node.id),
          bits(node.offset[0]),
          bits(node.offset[1]),
          bits(node.offset[2]),
          to_bits(node.value)};
}

[[noreturn]] void refuse_size(std::size_t limit) {
  throw TooLarge(fmt::format(
      "the case passes the limit of {} operations once locals and derivatives are written out; keep a "
      "result that is read at many offsets in a field",
      limit));
}

Node constant_node(double value, Precision type) {
  if (type == Precision::F32) value = static_cast<float>(value);
  return {.op = Op::Constant, .type = type, .value = value == value ? value : not_a_number()};
}

/// The constant that an operation on numbers comes to.
std::optional<Node> folded(const NodeSet& nodes, const Node& node) {
  if (node.op != Op::Convert && !is_function(node.op)) return std::nullopt;
  std::array<double, 3> values{};
  for (int which = 0; which < 3 && node.operands[which] != no_node; ++which) {
    if (!is_number(nodes[node.operands[which]].op)) return std::nullopt;
    values[which] = nodes[node.operands[which]].value;
  }
  double result = values[0];
  if (is_function(node.op))
    function_of(node.op).evaluate(node.type, {values.data(), &values[1], &values[2]}, {&result, 1});
  return constant_node(result, node.type);
}

/// The operand that an operation only passes on, if there is one.
NodeId passed_on(const NodeSet& nodes, const Node& node) {
  const auto [a, b, c] = node.operands;
  const auto is_one = [&](NodeId id) { return nodes[id].op == Op::Constant && nodes[id].value == 1; };
  if (node.op == Op::Where && b == c) return b;
  if (node.op == Op::Where && nodes[a].op == Op::Constant) return nodes[a].value != 0 ? b : c;
  if (node.op == Op::Mul && is_one(a)) return b;
  return (node.op == Op::Mul || node.op == Op::Div) && is_one(b) ? a : no_node;
}

}  // namespace

std::size_t NodeSet::Hash::operator()(const Node& node) const {
  Bits hash = 0;
  for (const Bits part : key_of(node)) {
    hash = (hash ^ part) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 32U;
  }
  return hash;
}

bool NodeSet::Same::operator()(const Node& a, const Node& b) const { return key_of(a) == key_of(b); }

NodeId NodeSet::insert(const Node& node) {
  const auto [found, is_new] = ids_.try_emplace(node, next_id());
  if (is_new) nodes_.add(node);
  return found->second;
}

std::optional<double> Graph::constant_value(NodeId id) const {
  const Node& plain = plain_[plain_ids_[id]];
  if (plain.op != Op::Constant) return std::nullopt;
  return plain.value;
}

std::size_t Graph::count_distinct(std::vector<NodeId> ids) const {
  for (NodeId& id : ids) id = plain_ids_[id];
  return std::unordered_set(ids.begin(), ids.end()).size();
}

Graph Graph::with_more_room() const {
  Graph copy = *this;
  copy.limited_ = false;
  return copy;
}

NodeId Graph::insert(const Node& node) {
  const NodeId id = nodes_.insert(node);
  if (id != plain_ids_.next_id()) return id;
  plain_ids_.add(insert_plain(node));
  // `has_data_` has an entry for each plain node, so the limit is the same with parameters as with numbers.
  if (limited_ && has_data_.size() > limits::operations_per_case) refuse_size(limits::operations_per_case);
  return id;
}

NodeId Graph::insert_plain(Node node) {
  if (node.op == Op::Parameter) node = constant_node(node.value, node.type);
  for (NodeId& operand : node.operands) {
    if (operand != no_node) operand = plain_ids_[operand];
  }
  node = folded(plain_, node).value_or(node);
  if (const NodeId operand = passed_on(plain_, node); operand != no_node) return operand;
  const NodeId id = plain_.insert(node);
  if (id.number < std::ssize(has_data_)) return id;
  bool data = node.op == Op::Load || node.op == Op::Random || node.op == Op::Image;
  for (const NodeId operand : node.operands) data = data || (operand != no_node && has_data_[operand.number]);
  has_data_.push_back(data);
  return id;
}

NodeId Graph::constant(double value, Precision type) { return insert(constant_node(value, type)); }

NodeId Graph::parameter(const std::string& name, double value) {
  const auto [found, is_new] = named_parameters_.try_emplace(name);
  if (!is_new) return found->second;
  definitions_.emplace_back(name);
  return found->second = insert({.op = Op::Parameter, .id = std::ssize(definitions_) - 1, .value = value});
}

NodeId Graph::load(VersionId version, Precision type, Offset offset) {
  return insert({.op = Op::Load, .type = type, .id = version.number, .offset = offset});
}

NodeId Graph::scalar(ScalarId scalar) { return insert({.op = Op::Scalar, .id = scalar.number}); }

NodeId Graph::convert(NodeId id, Precision type) {
  if (nodes_[id].type == type) return id;
  return simplify({.op = Op::Convert, .type = type, .operands = {id, no_node, no_node}});
}

NodeId Graph::apply(Op op, NodeId a, NodeId b, NodeId c) {
  Node node{.op = op, .operands = {a, b, c}};
  for (const NodeId operand : node.operands) {
    if (operand != no_node && nodes_[operand].type == Precision::F32) node.type = Precision::F32;
  }
  for (int which = op == Op::Where ? 1 : 0; which < 3; ++which) {
    if (node.operands[which] != no_node) node.operands[which] = convert(node.operands[which], node.type);
  }
  return simplify(node);
}

NodeId Graph::simplify(const Node& node) {
  const auto is_parameter = [&](NodeId id) { return id != no_node && nodes_[id].op == Op::Parameter; };
  if (std::optional<Node> number = folded(nodes_, node)) {
    if (std::ranges::none_of(node.operands, is_parameter)) return insert(*number);
    const NodeId fold = folds_.insert(node);
    if (fold != folded_parameters_.next_id()) return folded_parameters_[fold];
    number->op = Op::Parameter;
    number->id = std::ssize(definitions_);
    definitions_.emplace_back(node);
    return folded_parameters_[folded_parameters_.add(insert(*number))];
  }
  if (const NodeId operand = passed_on(nodes_, node); operand != no_node) return operand;
  if (node.op == Op::Where) {
    // These branches decide which fields are read, so they shape the program.
    const auto [condition, b, c] = node.operands;
    const auto holds = constant_value(condition);
    if (holds && (is_parameter(condition) || has_data(b) || has_data(c))) return *holds != 0 ? b : c;
    if (has_data(condition) && are_equal(b, c)) return b;
  }
  return insert(node);
}

std::vector<NodeId> Graph::reachable(const std::vector<NodeId>& roots) const {
  std::vector<NodeId> found;
  std::unordered_set<NodeId> seen;
  const auto visit = [&](NodeId id) {
    if (id != no_node && seen.insert(id).second) found.push_back(id);
  };
  for (const NodeId root : roots) visit(root);
  for (std::size_t next = 0; next != found.size();) {
    for (const NodeId operand : nodes_[found[next++]].operands) visit(operand);
  }
  std::ranges::sort(found);
  return found;
}

bool Graph::uses(const std::vector<NodeId>& roots, Op op) const {
  return std::ranges::any_of(reachable(roots), [&](NodeId id) { return nodes_[id].op == op; });
}

std::set<VersionId> Graph::versions_read(const std::vector<NodeId>& roots) const {
  std::set<VersionId> versions;
  for (const NodeId id : reachable(roots)) {
    if (nodes_[id].op == Op::Load) versions.insert(nodes_[id].version());
  }
  return versions;
}

NodeId Graph::rebuild(NodeId root, const std::function<NodeId(NodeId, const Node&)>& renew) {
  const std::vector<NodeId> old = reachable({root});
  rewritten_ += old.size();
  if (limited_ && rewritten_ > limits::expansion_work) refuse_size(limits::expansion_work);
  std::vector<NodeId> renewed;
  renewed.reserve(old.size());
  for (const NodeId id : old) {
    Node node = nodes_[id];
    for (NodeId& operand : node.operands) {
      if (operand != no_node) operand = renewed[std::ranges::lower_bound(old, operand) - old.begin()];
    }
    renewed.push_back(renew(id, node));
  }
  return renewed.back();
}

NodeId Graph::rewrite(NodeId root, const std::function<NodeId(Node)>& replace) {
  return rebuild(root, [&](NodeId /*old*/, const Node& node) {
    return is_leaf(node.op) ? replace(node) : simplify(node);
  });
}

NodeId Graph::substitute(NodeId root, const std::unordered_map<NodeId, NodeId>& replacements) {
  return rebuild(root, [&](NodeId old, const Node& node) {
    if (const auto found = replacements.find(old); found != replacements.end()) return found->second;
    return is_leaf(node.op) ? old : simplify(node);
  });
}

NodeId Graph::shift(NodeId root, Offset by) {
  if (by == Offset{}) return root;
  return rewrite(root, [&](Node leaf) {
    if (leaf.op == Op::Load) leaf.offset = leaf.offset + by;
    if (leaf.op == Op::Position) leaf.offset[leaf.id] += by[leaf.id];
    return insert(leaf);
  });
}

NodeId Graph::delay(NodeId root, double steps) {
  return rewrite(root, [&](Node leaf) {
    if (leaf.op == Op::Step) leaf.value += steps;
    return insert(leaf);
  });
}

}  // namespace halocline
