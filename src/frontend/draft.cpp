#include "frontend/draft.hpp"

#include <fmt/format.h>

#include "ir/formula.hpp"

namespace halocline {

VersionId Draft::new_version(FieldId field, double time) {
  return program.versions.add({field, time, program.fields[field].region});
}

NodeId Draft::number(const std::string& name) {
  if (program.adaptive && name == "dt") return program.graph.scalar(program.adaptive->clock);
  if (setting.following_dt && setting.following_dt->contains(name)) {
    if (followers.contains(name)) return followers.at(name);
    const NodeId node = Lowering(program.graph, program.grid, constant_scope("a parameter"))
                            .lower(setting.following_dt->at(name));
    return followers[name] = node;
  }
  const double value = setting.constants.at(name);
  return setting.parametric.contains(name) ? program.graph.parameter(name, value)
                                           : program.graph.constant(value);
}

std::array<NodeId, 2> Draft::clock_origin() {
  const auto [step, time] = setting.clock_origin.value_or(std::array{0.0, 0.0});
  return {program.graph.parameter("the clock's step", step),
          program.graph.parameter("the clock's time", time)};
}

NodeId Draft::load(VersionId version) { return program.graph.load(version, program.precision); }

NodeId Draft::pinned(FieldId field, NodeId value, NodeId kept, double time) {
  Graph& graph = program.graph;
  value = graph.convert(value, program.precision);
  if (program.fields[field].assigned) {
    value = with_pins(graph, program.grid, program.fields[field].boundary, value,
                      graph.convert(kept, program.precision), time);
  }
  return in_region(field, value, 0);
}

NodeId Draft::in_region(FieldId field, NodeId value, double outside) {
  const Region& layers = program.fields[field].region;
  if (!layers) return value;
  Graph& graph = program.graph;
  return graph.apply(Op::Where, near_faces(graph, program.grid.domain, *layers), value,
                     graph.constant(outside, graph[value].type));
}

NodeId Draft::with_regions_tested(NodeId root) {
  Graph& graph = program.graph;
  if (graph[root].op == Op::Load ||
      std::ranges::none_of(program.fields, [](const Field& field) { return field.region.has_value(); }))
    return root;
  return graph.rewrite(root, [&](const Node& leaf) {
    const NodeId node = graph.insert(leaf);
    const bool is_at_cell = leaf.op == Op::Load && leaf.offset == Offset{};
    return is_at_cell ? in_region(program.versions[leaf.version()].field, node, 0) : node;
  });
}

void Draft::check_conductivity(NodeId conductivity) {
  for (const NodeId id : program.graph.reachable({conductivity})) {
    if (program.graph[id].op != Op::Load) continue;
    const FieldId field = program.versions[program.graph[id].version()].field;
    for (const Side side : sides(program.grid.dims)) {
      const auto rule = rules.find({field, side.axis, side.high});
      if (rule == rules.end() || !rule->second.is_inherited) continue;
      const RuleKind kind = rule->second.kind;
      // An expression of the field that is conducted, such as 1 + u, rightly sees that field's wall.
      const bool is_trap = program.fields[field].assigned ? id == conductivity && kind >= RuleKind::Constant
                                                          : kind == RuleKind::Constant;
      if (!is_trap ||
          (kind == RuleKind::Neumann && program.graph.constant_value(rule->second.values[0]) == 0.0))
        continue;
      warnings.push_back(fmt::format(
          "the conductivity '{0}' in div_grad takes its values beyond the faces from the {1}rule under "
          "[grid]; if that is meant for another field, set boundary = \"reflect\" under [fields.{0}]",
          program.fields[field].name, kind == RuleKind::Constant ? "constant " : ""));
    }
  }
}

Scope Draft::constant_scope(const std::string& what) {
  Scope scope{.what = what, .tables = &tables, .kernels = &kernels, .has_time = true, .order = setting.order};
  scope.lookup = [this, what](const Expr& name) -> std::optional<NodeId> {
    if (program.find_field(name.name) || derived.contains(name.name)) {
      throw ExpressionError(
          name.span, fmt::format("the {} '{}' cannot be used in {}",
                                 derived.contains(name.name) ? "derived value" : "field", name.name, what));
    }
    if (!setting.constants.contains(name.name)) return std::nullopt;
    return number(name.name);
  };
  if (program.adaptive) {
    scope.time_at = [&graph = program.graph, first = program.adaptive->clock.number](NodeId step) {
      const auto clock = [&](int which) { return Formula(graph, graph.scalar(ScalarId(first + which))); };
      return fused(Formula(graph, step) - clock(1), clock(0), clock(2)).node();
    };
  } else if (setting.clock_origin) {
    // From an origin of 0, this has the bits of `step * dt`.
    scope.time_at = [this](NodeId step) {
      const auto [first, time] = clock_origin();
      return program.graph.apply(Op::Fma, program.graph.apply(Op::Sub, step, first), number("dt"), time);
    };
  }
  scope.names = [this] {
    Names names = program.field_names();
    for (const auto& [name, value] : derived) names.push_back(name);
    for (const auto& [name, value] : setting.constants) names.push_back(name);
    return names;
  };
  return scope;
}

}  // namespace halocline
