#include "lang/program.hpp"

#include <map>

namespace halocline {

std::vector<NodeId> Stage::roots() const {
  std::vector<NodeId> nodes;
  nodes.reserve(results.size());
  for (const Result& result : results) nodes.push_back(result.node);
  return nodes;
}

int Stage::source_index(Index version) const {
  return static_cast<int>(std::ranges::find(sources, version, &Source::version) - sources.begin());
}

Offset Stage::reach() const {
  Offset reach;
  for (const Source& source : sources) reach = widest(reach, source.reach);
  return reach;
}

Stage make_stage(const Graph& graph, std::vector<Result> results) {
  constexpr int noise_cost = 80;
  Stage stage{.results = std::move(results)};
  std::map<VersionId, Source> sources;
  for (const NodeId id : graph.reachable(stage.roots())) {
    const Node& node = graph[id];
    if (is_function(node.op)) stage.cost += function_of(node.op).cost;
    if (node.op == Op::Random) stage.cost += noise_cost;
    if (node.op != Op::Load) continue;
    const auto version = static_cast<VersionId>(node.id);
    Source& source = sources[version];
    source.version = version;
    source.taps.push_back(node.offset);
    source.reach = widest(source.reach, magnitude(node.offset));
  }
  for (auto& [version, source] : sources) stage.sources.push_back(std::move(source));
  return stage;
}

bool has_pins(const Graph& graph, const Stage& stage) { return graph.uses(stage.roots(), Op::Near); }

std::optional<int> Program::find_field(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end()) return std::nullopt;
  return static_cast<int>(found - fields.begin());
}

std::vector<const Stage*> Program::all_stages() const {
  std::vector<const Stage*> all;
  for (const auto* list : {&setup, &step, &measure, &guard}) {
    for (const Stage& stage : *list) all.push_back(&stage);
  }
  return all;
}

}  // namespace halocline
