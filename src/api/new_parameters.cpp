#include "api/new_parameters.hpp"

#include <fmt/format.h>

#include <ranges>

#include "core/checksum.hpp"

namespace halocline {
namespace {

/// What the setup makes a version from, gathered from its last stage back.
struct Ingredients {
  /// An operand counts by its place among the sorted `nodes`, and a number by its value alone, since their
  /// ids depend on the rest of the case.
  void add_facts(const Node& node, const std::vector<NodeId>& nodes) {
    facts.insert(facts.end(), {static_cast<double>(node.op), node.value});
    facts.insert(facts.end(), node.offset.begin(), node.offset.end());
    if (!is_number(node.op)) facts.push_back(static_cast<double>(node.id));
    for (const NodeId operand : node.operands) {
      if (operand != no_node)
        facts.push_back(static_cast<double>(std::ranges::lower_bound(nodes, operand) - nodes.begin()));
    }
  }

  /// Returns the versions that it reads beside the cell.
  std::set<VersionId> add_nodes(NodeId root) {
    std::set<VersionId> read_around;
    const std::vector<NodeId> nodes = program.graph.reachable({root});
    for (const NodeId id : nodes) {
      const Node& node = program.graph[id];
      add_facts(node, nodes);
      if (node.op == Op::Scalar) scalars.insert(node.scalar());
      if (node.op == Op::Load) versions.insert(node.version());
      if (node.op == Op::Load && node.offset != Offset{}) read_around.insert(node.version());
    }
    return read_around;
  }

  void add_if_needed(const Stage& stage, const Result& result) {
    if (stage.stores() && !versions.contains(result.version())) return;
    if (stage.reduces() && !scalars.contains(result.scalar())) return;
    if (stage.reduces()) facts.push_back(static_cast<double>(result.reduction));
    for (const VersionId read : add_nodes(result.node)) {
      for (const Side side : sides(program.grid.dims)) {
        if (const NodeId ghost = program.field_of(read).boundary[side].ghost; ghost != no_node)
          add_nodes(ghost);
      }
    }
  }

  const Program& program;
  std::set<VersionId> versions;
  std::set<ScalarId> scalars;
  std::vector<double> facts;
};

/// Changes if the version's initial values may.
Bits initial_fingerprint(const Case& problem, VersionId version) {
  const Sequence& setup = problem.program.setup;
  Ingredients all{problem.program, {std::ranges::find(setup.carries, version, &Carry::to)->from}};
  for (const Stage& stage : std::views::reverse(setup.stages)) {
    for (const Result& result : stage.results) all.add_if_needed(stage, result);
  }
  for (const InputArray& input : problem.inputs) {
    if (!all.versions.contains(input.version)) continue;
    for (const AxisFit& fit : input.fit)
      all.facts.insert(all.facts.end(), {static_cast<double>(fit.first), static_cast<double>(fit.cells)});
  }
  return checksum(all.facts);
}

void check_same_shape(const Program& earlier, const Program& later) {
  const auto refuse = [](std::string_view what) {
    throw InputError(fmt::format("this would change {}; make a new solver for that", what));
  };
  if (earlier.grid.domain.size != later.grid.domain.size) refuse("the size of the grid");
  if (!std::ranges::equal(earlier.named_fields(), later.named_fields(), {}, &Field::name, &Field::name))
    refuse("the number of a field's components");
  if (!std::ranges::equal(earlier.named_fields(), later.named_fields(), {}, &Field::region, &Field::region))
    refuse("a field's region");
  if (!std::ranges::equal(earlier.probes, later.probes, [](const Probe& a, const Probe& b) {
        return a.every == b.every && a.positions.size() == b.positions.size();
      }))
    refuse("a probe's interval or its number of points");
}

}  // namespace

GivenCase with_parameters(GivenCase given, const Case& problem, const std::map<std::string, double>& values) {
  for (const auto& [name, value] : values) {
    if (!problem.parameters.contains(name)) {
      const auto known = std::views::keys(problem.parameters);
      throw InputError(fmt::format("the case has no parameter '{}' that is one number{}", name,
                                   suggestion(name, Names(known.begin(), known.end()))));
    }
    const std::string start = fmt::format("parameters.{}=", name);
    std::erase_if(given.overrides, [&](const std::string& earlier) { return earlier.starts_with(start); });
    given.overrides.push_back(fmt::format("{}{:.17e}", start, value));
  }
  return given;
}

Succession plan_succession(const Case& earlier, const Case& later, Index step,
                           const std::set<std::string>& written) {
  check_same_shape(earlier.program, later.program);
  const std::vector<NamedArray> before = named_arrays(earlier.program);
  const std::vector<NamedArray> after = named_arrays(later.program);
  Succession succession;
  for (const NamedArray& array : before) {
    if (written.contains(array.name) && std::ranges::count(after, array.name, &NamedArray::name) == 0)
      throw InputError(fmt::format("'{}' would no longer be stored; make a new solver for that", array.name));
  }
  for (const NamedArray& array : after) {
    if (array.version == no_version) continue;
    const bool is_stepped = step > 0 && !array.is_coefficient;
    const auto old = std::ranges::find(before, array.name, &NamedArray::name);
    if (old == before.end()) {
      if (!is_stepped) continue;
      throw InputError(fmt::format("the model would now read '{}', which has not been stored", array.name));
    }
    const bool differs = !is_stepped && initial_fingerprint(earlier, old->version) !=
                                            initial_fingerprint(later, array.version);
    if (differs && !written.contains(array.name)) continue;
    succession.kept[array.version] = old->version;
    if (differs && array.is_coefficient) {
      succession.warnings.push_back(fmt::format(
          "the formula of '{}' gives other values now, but it keeps those that it has, since it has been "
          "written or viewed",
          array.name));
    }
  }
  for (const Field& field : later.program.named_fields()) {
    if (step == 0 || later.program.adaptive || later.dt == earlier.dt ||
        !later.program.step.reads(field.previous))
      continue;
    succession.warnings.push_back(
        fmt::format("dt changes from {:g} to {:g}, but {}[t-1] is still one old step back", earlier.dt,
                    later.dt, field.name));
  }
  return succession;
}

}  // namespace halocline
