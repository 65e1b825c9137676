#include "frontend/separable.hpp"

#include <fmt/format.h>

#include <utility>

#include "frontend/walls.hpp"
#include "ir/limits.hpp"
#include "ir/weighted_sum.hpp"

namespace halocline {
namespace {

/// The field's own array, if that is all that the operand is.
std::optional<Node> plain_load(const Draft& draft, NodeId operand) {
  const Graph& graph = draft.program.graph;
  const Node& node = graph[graph[operand].op == Op::Convert ? graph[operand].operands[0] : operand];
  const bool is_plain =
      node.op == Op::Load && node.offset == Offset{} && !draft.deferred_sums.contains(node.version());
  return is_plain ? std::optional(node) : std::nullopt;
}

bool varies_along(const Graph& graph, NodeId root, int axis) {
  return std::ranges::any_of(graph.reachable({root}), [&](NodeId id) {
    const Node& node = graph[id];
    return (node.op == Op::Position || node.op == Op::Near) && node.id == axis;
  });
}

/// The rule that an operand follows beyond one face.
class OperandRule {
 public:
  OperandRule(Draft& draft, NodeId operand, Side side, double time)
      : draft_(draft), graph_(draft.program.graph), side_(side), time_(time) {
    if (draft.program.grid.domain.periodic[side.axis]) return;
    if (const auto load = plain_load(draft, operand)) {
      follow_field(*load);
    } else {
      follow_expression(operand);
    }
  }

  /// Nothing if there is an obstacle, if the axis wraps, or if a field has no rule there.
  std::optional<Rule> rule;
  std::string obstacle;

 private:
  /// With its values at the time that the load sees.
  [[nodiscard]] std::optional<Rule> rule_of(const Node& load) {
    const Version version = draft_.program.versions[load.version()];
    const auto found = draft_.rules.find({version.field, side_.axis, side_.high});
    if (found == draft_.rules.end()) return std::nullopt;
    const Field& field = draft_.program.fields[version.field];
    Rule timed = found->second;
    for (NodeId& value : timed.values) {
      if (value == no_node) continue;
      if (graph_.has_data(value))
        obstacle = fmt::format("the rule of '{}' on {} reads a field", field.name, name_of(side_));
      value = graph_.delay(value, field.assigned ? version.time : time_);
    }
    return timed;
  }

  void follow_field(const Node& load) {
    const std::optional<Rule> own = rule_of(load);
    for (int axis = 0; own && own->kind == RuleKind::Robin && axis < side_.axis; ++axis) {
      if (varies_along(graph_, own->values[0], axis) || varies_along(graph_, own->values[1], axis))
        obstacle = fmt::format("the factors of the robin rule on {} vary along the face", name_of(side_));
    }
    if (obstacle.empty()) rule = own;
  }

  /// An expression has a rule if all its fields are copied alike beyond the face, or are all constants there.
  void follow_expression(NodeId operand) {
    std::vector<Rule> rules;
    std::set<std::pair<bool, Index>> folds;
    std::unordered_map<NodeId, NodeId> constants;
    bool is_local = !varies_along(graph_, operand, side_.axis);
    bool copies = true;
    for (const NodeId id : graph_.reachable({operand})) {
      const Node load = graph_[id];
      if (load.op != Op::Load) continue;
      is_local = is_local && load.offset[side_.axis] == 0 && !draft_.deferred_sums.contains(load.version());
      if (!is_local) break;
      const std::optional<Rule> own = rule_of(load);
      if (!own || !obstacle.empty()) return;
      const Face face = draft_.program.field_of(load.version()).boundary[side_];
      rules.push_back(*own);
      folds.emplace(face.fold.mirrors, face.fold.pivot);
      copies = copies && own->order == 0 && graph_[face.ghost].op == Op::Image;
      if (own->kind == RuleKind::Constant)
        constants[id] = graph_.convert(graph_.shift(own->values[0], load.offset), load.type);
    }
    if (is_local && copies && folds.size() == 1) {
      rule = rules[0];
    } else if (is_local && !rules.empty() && constants.size() == rules.size()) {
      rule = {RuleKind::Constant, {graph_.substitute(operand, constants), no_node, no_node}};
    } else {
      obstacle = fmt::format("this expression follows no one rule beyond {}", name_of(side_));
    }
  }

  Draft& draft_;
  Graph& graph_;
  Side side_;
  double time_;
};

bool has_rules_along_x(Draft& draft, NodeId operand) {
  return std::ranges::all_of(
      sides(1), [&](Side side) { return OperandRule(draft, operand, side, 0).obstacle.empty(); });
}

FieldId add_array_field(Draft& draft, NodeId operand) {
  Program& program = draft.program;
  return program.fields.add(
      {.name = "filtered", .stagger = stagger_of(program, operand), .assigned = true, .is_internal = true});
}

}  // namespace

std::string obstacle_to_passes(Draft& draft, NodeId operand) {
  const Graph& graph = draft.program.graph;
  for (const NodeId id : graph.reachable({operand})) {
    if (graph[id].op == Op::Scalar) return "this expression has a reduction or an adaptive step in it";
    if (graph[id].op == Op::Load && graph[id].version() == draft.unknown)
      return "this is the field that is solved for";
  }
  // The first pass can read the operand itself beyond the faces of x.
  for (const Side side : sides(draft.program.grid.dims)) {
    std::string obstacle = side.axis > 0 ? OperandRule(draft, operand, side, 0).obstacle : "";
    if (!obstacle.empty()) return obstacle;
  }
  return "";
}

NodeId deferred_result(Draft& draft, SeparableSum sum) {
  const auto same = std::ranges::find_if(draft.deferred_sums, [&](const auto& known) {
    return known.second.operand == sum.operand && known.second.name == sum.name;
  });
  if (same != draft.deferred_sums.end()) return draft.load(same->first);
  const VersionId version = draft.new_version(add_array_field(draft, sum.operand), 0);
  draft.deferred_sums[version] = std::move(sum);
  return draft.load(version);
}

std::array<Offset, 2> furthest_reads(const SeparableSum& sum, Offset offset) {
  std::array corners{offset, offset};
  for (const KernelLine& line : sum.lines) {
    corners[0][line.axis] += line.weights.box.lo[line.axis];
    corners[1][line.axis] += line.weights.box.hi[line.axis] - 1;
  }
  return corners;
}

NodeId PassWriter::with_passes(NodeId root, double time) {
  constexpr std::size_t most_passes = 200;
  if (draft_.deferred_sums.empty()) return root;
  const std::size_t before = arrays_.size();
  std::unordered_map<NodeId, NodeId> results;
  for (const NodeId id : graph_.reachable({root})) {
    const Node node = graph_[id];
    if (node.op == Op::Load && draft_.deferred_sums.contains(node.version()))
      results[id] = result_at(draft_.deferred_sums.at(node.version()), node.offset, time);
    if (arrays_.size() > before + most_passes) {
      throw TooLarge(
          fmt::format("this takes more than {} passes, since what a kernel gives is read at many "
                      "offsets; assign that to a field first",
                      most_passes));
    }
  }
  return results.empty() ? root : graph_.substitute(root, results);
}

NodeId PassWriter::result_at(const SeparableSum& sum, Offset offset, double time) {
  const Domain& domain = draft_.program.grid.domain;
  const auto load = plain_load(draft_, sum.operand);
  NodeId value = load ? graph_.insert(*load) : sum.operand;
  std::vector<KernelLine> done;
  if (!load && has_rules_along_x(draft_, sum.operand)) value = stored(value, sum.operand, done, time);
  for (KernelLine line : sum.lines) {
    // Where the axis wraps, the result itself can be read at the offset.
    if (!domain.periodic[line.axis])
      line.weights.box = shifted(line.weights.box, along(line.axis, std::exchange(offset[line.axis], 0)));
    if (line.weights.box == Weights{}.box && line.weights.values == Weights{}.values) continue;
    done.push_back(line);
    value = stored(weighted_sum(graph_, value, line.weights, line.name), sum.operand, done, time);
  }
  return graph_.shift(value, offset);
}

NodeId PassWriter::stored(NodeId value, NodeId operand, const std::vector<KernelLine>& done, double time) {
  if (const auto known = arrays_.find({value, time}); known != arrays_.end()) return known->second;
  Program& program = draft_.program;
  const FieldId field = add_array_field(draft_, operand);
  for (const Side side : sides(program.grid.dims)) {
    if (!done.empty() && side.axis <= done.back().axis) continue;
    std::optional<Rule> rule = OperandRule(draft_, operand, side, time).rule;
    if (!rule) continue;
    if (NodeId& given = rule->right_side(); given != no_node && !done.empty()) {
      if (rule->kind >= RuleKind::Dirichlet)
        given = continued_at_corners(graph_, program.grid.domain, side, given);
      for (const KernelLine& line : done) given = weighted_sum(graph_, given, line.weights, line.name);
      if (graph_.reachable({given}).size() > limits::operations_per_statement) {
        throw TooLarge(
            fmt::format("the boundary value on {} varies along the face, and filtering it takes more than {} "
                        "operations; assign the kernel's operand first to a field that has plain rules",
                        name_of(side), limits::operations_per_statement));
      }
    }
    set_face(draft_, field, side, *rule);
  }
  const VersionId version = draft_.new_version(field, 0);
  store_({graph_.convert(value, program.precision), version});
  return arrays_[{value, time}] = draft_.load(version);
}

}  // namespace halocline
