#include "frontend/placement.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

namespace halocline {
namespace {

struct Reads {
  /// The middle of the assigned fields' reads or, if there are none, of the coefficients'.
  std::optional<Index> place;
  bool any_staggered = false;
};

Reads reads_of(const Program& program, const std::vector<NodeId>& nodes, int axis) {
  std::array<std::set<Index>, 2> places;
  Reads reads;
  for (const NodeId id : nodes) {
    const Node& node = program.graph[id];
    if (node.op != Op::Load) continue;
    const Field& field = program.field_of(node.version());
    places[field.assigned ? 0 : 1].insert(2 * node.offset[axis] + (field.stagger[axis] ? 1 : 0));
    reads.any_staggered = reads.any_staggered || field.stagger[axis];
  }
  const std::set<Index>& chosen = places[places[0].empty() ? 1 : 0];
  if (!chosen.empty() && (*chosen.begin() + *chosen.rbegin()) % 2 == 0)
    reads.place = (*chosen.begin() + *chosen.rbegin()) / 2;
  return reads;
}

/// Follows an axis's index through an expression, to find where its coordinates are taken.
class CoordinateTrace {
 public:
  CoordinateTrace(const Program& program, int axis)
      : graph_(program.graph), line_(program.grid.axes[axis]), axis_(axis) {}

  /// Operands come first.
  void follow(NodeId id) {
    const Node& node = graph_[id];
    const auto [a, b, c] = node.operands;
    if (node.op == Op::Position && node.id == axis_) {
      indices_[id] = 2 * static_cast<double>(node.offset[axis_]) - (line_.points ? 0 : 1);
      bare_.insert(id);
    } else if (node.op == Op::Sub && bare_.contains(a) && !graph_.constant_value(b)) {
      // It wraps.
      indices_[id] = indices_[a];
      bare_.insert(id);
    } else if (node.op == Op::Where && coordinates_.contains(c) &&
               graph_.constant_value(b) == line_.faces[1]) {
      move(c, id, 0);
    } else if (node.op == Op::Add || node.op == Op::Sub || node.op == Op::Mul) {
      if (const auto number = graph_.constant_value(b))
        follow_with(id, a, node.op == Op::Sub ? -*number : *number);
      if (const auto number = graph_.constant_value(a); number && node.op != Op::Sub)
        follow_with(id, b, *number);
    }
  }

  /// A coordinate to which half a spacing is added has moved by that.
  [[nodiscard]] std::set<Index> places() const {
    std::set<Index> all;
    for (const auto& [id, place] : coordinates_) {
      if (!moved_.contains(id)) all.insert(std::llround(place));
    }
    return all;
  }

 private:
  void move(NodeId from, NodeId to, double by) {
    coordinates_[to] = coordinates_[from] + by;
    moved_.insert(from);
  }

  void follow_with(NodeId id, NodeId operand, double number) {
    const bool is_index = indices_.contains(operand);
    if (graph_[id].op == Op::Mul) {
      if (is_index && number == line_.spacing) indices_[id] = indices_[operand];
    } else if (is_index && number == line_.faces[0] && (line_.points || !bare_.contains(operand))) {
      coordinates_[id] = indices_[operand];
    } else if (is_index) {
      indices_[id] = indices_[operand] + 2 * number;
    } else if (coordinates_.contains(operand)) {
      const bool is_half = std::abs(std::abs(number) / line_.spacing - 0.5) < 1e-6;
      move(operand, id, is_half ? std::copysign(1, number) : 0);
    }
  }

  const Graph& graph_;
  const Axis& line_;
  int axis_;
  /// With their places: the nodes on the way from the index to a coordinate, and coordinates plus a constant.
  std::map<NodeId, double> indices_;
  std::map<NodeId, double> coordinates_;
  std::set<NodeId> bare_;
  std::set<NodeId> moved_;
};

std::string half_step(int axis, bool above) {
  return fmt::format("{}{}1/2", axis_names[axis], above ? '+' : '-');
}

}  // namespace

void PlacementCheck::add_derivative(NodeId operand, NodeId result, int axis, bool above) {
  const std::vector<NodeId> nodes = program_.graph.reachable({operand});
  const auto [place, any_staggered] = reads_of(program_, nodes, axis);
  if (!place) return;
  derivatives_[result] = {axis, above, *place + (above ? 1 : -1), any_staggered};
  CoordinateTrace trace(program_, axis);
  for (const NodeId id : nodes) trace.follow(id);
  const std::set<Index> coordinates = trace.places();
  const bool holds_derivative = std::ranges::any_of(
      nodes, [&](NodeId id) { return derivatives_.contains(id) && derivatives_.at(id).axis == axis; });
  if (!holds_derivative || coordinates.size() != 1 || std::abs(*coordinates.begin() - *place) != 1) return;
  warnings_.push_back(
      fmt::format("in diff(..., {0}) the flux lies half a cell from the {1} that it is written with, which "
                  "costs an order of accuracy; write {1}[{2}] for the coordinate of that face",
                  half_step(axis, above), axis_names[axis], half_step(axis, *place > *coordinates.begin())));
}

void PlacementCheck::check_target(NodeId value, const Field& target) {
  if (derivatives_.empty()) return;
  // Only the outermost derivatives have to lie where the target does.
  std::set<NodeId> outer{value};
  const std::vector<NodeId> nodes = program_.graph.reachable({value});
  for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
    if (!outer.contains(*id)) continue;
    const auto found = derivatives_.find(*id);
    if (found == derivatives_.end()) {
      outer.insert(program_.graph[*id].operands.begin(), program_.graph[*id].operands.end());
      continue;
    }
    const auto [axis, above, place, reads_staggered] = found->second;
    const Index miss = place - (target.stagger[axis] ? 1 : 0);
    if (miss != (above ? 2 : -2)) continue;
    // The same field may be read more widely, as for an average, and be centred all the same.
    const std::set<VersionId> versions = program_.graph.versions_read({*id});
    std::vector<NodeId> alike = nodes;
    std::erase_if(alike, [&](NodeId other) { return !versions.contains(program_.graph[other].version()); });
    const bool is_centred = reads_of(program_, alike, axis).place != place;
    if (is_centred || !(reads_staggered || target.stagger[axis])) continue;
    warnings_.push_back(
        fmt::format("diff(..., {}) lies a whole cell from '{}', since staggered values sit half a cell above "
                    "the centres; diff(..., {}) lies on it",
                    half_step(axis, above), target.name, half_step(axis, !above)));
  }
}

}  // namespace halocline
