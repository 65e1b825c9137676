#include "ir/program.hpp"

#include <map>
#include <set>

namespace halocline {

std::vector<std::vector<Result>> in_groups_of_reductions(const std::vector<Result>& results) {
  std::vector<std::vector<Result>> groups;
  for (const Result& result : results) {
    if (groups.empty() || std::ssize(groups.back()) == most_reductions_per_stage) groups.emplace_back();
    groups.back().push_back(result);
  }
  return groups;
}

std::vector<NodeId> Stage::roots() const {
  std::vector<NodeId> nodes;
  nodes.reserve(results.size());
  for (const Result& result : results) nodes.push_back(result.node);
  return nodes;
}

int Stage::input_index(VersionId version) const {
  return static_cast<int>(std::ranges::find(inputs, version, &StageInput::version) - inputs.begin());
}

Offset Stage::reach() const {
  Offset reach;
  for (const StageInput& input : inputs) reach = widest(reach, input.extent.reach());
  return reach;
}

std::size_t Stage::taps() const {
  std::size_t count = 0;
  for (const StageInput& input : inputs) count += input.taps.size();
  return count;
}

int cost_of(const Node& node) {
  constexpr int noise_cost = 80;
  constexpr int profile_cost = 4;
  if (node.op == Op::Random) return noise_cost;
  if (node.op == Op::Profile) return profile_cost;
  return is_function(node.op) ? function_of(node.op).cost : 0;
}

Stage make_stage(const Graph& graph, StageKind kind, std::vector<Result> results, double time) {
  Stage stage{.kind = kind, .results = std::move(results), .time = time};
  std::map<VersionId, StageInput> inputs;
  for (const NodeId id : graph.reachable(stage.roots())) {
    const Node& node = graph[id];
    stage.cost += cost_of(node);
    if (node.op != Op::Load) continue;
    const auto version = node.version();
    StageInput& input = inputs[version];
    input.version = version;
    input.taps.push_back(node.offset);
    input.extent = widest(input.extent, {Offset{} - node.offset, node.offset});
  }
  for (auto& [version, input] : inputs) stage.inputs.push_back(std::move(input));
  return stage;
}

void substitute_in(Graph& graph, Stage& stage, const std::unordered_map<NodeId, NodeId>& replacements) {
  if (replacements.empty()) return;
  for (Result& result : stage.results) result.node = graph.substitute(result.node, replacements);
  stage = make_stage(graph, stage.kind, stage.results, stage.time);
}

bool divides(const Graph& graph, const Stage& stage) {
  return graph.uses(stage.roots(), Op::Div) || graph.uses(stage.roots(), Op::Sqrt);
}

bool has_pins(const Graph& graph, const Stage& stage) { return graph.uses(stage.roots(), Op::Near); }

Offset pinned_layers(const Graph& graph, const Stage& stage) {
  Offset layers;
  for (const NodeId id : graph.reachable(stage.roots())) {
    const Node& node = graph[id];
    if (node.op == Op::Near) layers[node.id] = std::max(layers[node.id], node.offset[1] - node.offset[0] + 1);
  }
  return layers;
}

std::optional<FieldId> Program::find_field(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) return std::nullopt;
  return FieldId(found - fields.begin());
}

ScalarId Program::new_scalar() {
  const ScalarId added(scalars.size());
  scalars.push_back(0);
  variable_scalars = {variable_scalars ? variable_scalars->first : added, added};
  return added;
}

std::span<const Field> Program::named_fields() const {
  return {fields.begin(), std::ranges::find_if(fields, &Field::is_internal)};
}

std::vector<std::string> Program::field_names() const {
  std::vector<std::string> names;
  for (const Field& field : named_fields()) names.push_back(field.name);
  return names;
}

std::vector<Stage*> Program::stepping_stages() {
  std::vector<Stage*> all;
  all.reserve(2 * step.stages.size());
  for (Stage& stage : step.stages) all.push_back(&stage);
  for (Stage& stage : closing_step ? std::span(closing_step->stages) : std::span<Stage>{})
    all.push_back(&stage);
  return all;
}

bool Sequence::reads(VersionId version) const {
  return std::ranges::any_of(stages, [&](const Stage& stage) { return stage.reads(version); });
}

bool Sequence::leaves(VersionId version) const {
  return std::ranges::count(carries, version, &Carry::to) > 0;
}

bool Sequence::has_loops() const {
  return std::ranges::any_of(stages, [](const Stage& stage) { return stage.is(Mark::Loop); });
}

std::vector<std::pair<std::string, const Sequence*>> Program::sequences() const {
  std::vector<std::pair<std::string, const Sequence*>> all;
  const auto add = [&](const std::string& kind, const Stepping& stepping) {
    all.insert(all.end(), {{kind + "setup", &stepping.setup}, {kind + "step", &stepping.step}});
    if (stepping.closing_step) all.emplace_back(kind + "closing step", &*stepping.closing_step);
  };
  add("", *this);
  if (unhoisted) add("unhoisted ", *unhoisted);
  all.insert(all.end(), {{"measure", &measure}, {"finite check", &finite_check}});
  if (adaptive) all.emplace_back("step size", &adaptive->measure);
  for (const Probe& probe : probes) all.emplace_back("probe " + probe.name, &probe.sampling);
  for (const Quantity& quantity : quantities) all.emplace_back("output " + quantity.name, &quantity.making);
  return all;
}

Extent extent_with_images(const Program& program, const StageInput& input, const Extent& around) {
  const Domain& domain = program.grid.domain;
  Extent extent = input.extent;
  for (const Side side : sides(program.grid.dims)) {
    const int axis = side.axis;
    const Index distance = side.high ? input.extent.above[axis] : -input.extent.below[axis];
    // The read from the outermost cell has the furthest image.
    const Index cell = side.high ? domain.size[axis] - 1 + around.above[axis] : -around.below[axis];
    const Face& face = program.field_of(input.version).boundary[side];
    if (face.ghost == no_node || !side_beyond(domain, axis, cell + distance)) continue;
    const Offset image = along(axis, face.fold.image(cell + distance) - cell);
    extent = widest(extent, {Offset{} - image, image});
  }
  return extent;
}

Field with_rules_of(Field field, int axes) {
  for (int axis = axes; axis < max_axes; ++axis) field.boundary.faces[axis] = {};
  return field;
}

bool only_copies(const Program& program, const Field& field) {
  return std::ranges::all_of(sides(program.grid.dims), [&](Side side) {
    return field.boundary[side].ghost == no_node || program.graph[field.boundary[side].ghost].op == Op::Image;
  });
}

NodeId ghost_number(const Program& program, const Field& field) {
  std::set<NodeId> ghosts;
  for (const Side side : sides(program.grid.dims)) ghosts.insert(field.boundary[side].ghost);
  ghosts.erase(no_node);
  return ghosts.size() == 1 && is_number(program.graph[*ghosts.begin()].op) ? *ghosts.begin() : no_node;
}

bool has_timed_ghosts(const Program& program, const Field& field) {
  std::vector<NodeId> ghosts;
  for (const Side side : sides(program.grid.dims)) ghosts.push_back(field.boundary[side].ghost);
  return program.graph.uses(ghosts, Op::Step);
}

Stagger stagger_of(const Program& program, NodeId root) {
  Stagger stagger{};
  for (int axis = 0; axis < max_axes; ++axis) {
    if (!program.grid.axes[axis].has_stagger) continue;
    std::vector<Index> offsets;
    bool all = true;
    for (const NodeId id : program.graph.reachable({root})) {
      const Node& node = program.graph[id];
      if (node.op != Op::Load) continue;
      offsets.push_back(node.offset[axis]);
      all = all && program.field_of(node.version()).stagger[axis];
    }
    stagger[axis] =
        all && !offsets.empty() && (std::ranges::min(offsets) + std::ranges::max(offsets)) % 2 == 0;
  }
  return stagger;
}

}  // namespace halocline
