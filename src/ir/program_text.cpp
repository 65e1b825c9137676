#include <fmt/format.h>

#include <map>

#include "ir/program.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

std::string version_text(const Program& program, VersionId version) {
  return fmt::format("{}#{}", program.field_of(version).name, version.number);
}

std::string node_text(const Program& program, const Node& node) {
  Names operands;
  for (const NodeId operand : node.operands) {
    if (operand != no_node) operands.push_back(fmt::format("%{}", operand.number));
  }
  switch (node.op) {
    case Op::Constant: return fmt::format("{}", node.value);
    case Op::Parameter: return fmt::format("parameter {}", node.id);
    case Op::Load:
      return fmt::format("{}[{}]", version_text(program, node.version()),
                         format_axes(node.offset, program.grid.dims));
    case Op::Position: return fmt::format("i{} {:+}", axis_names[node.id], node.offset[node.id]);
    case Op::Step: return fmt::format("step {:+}", node.value);
    case Op::Scalar: return fmt::format("scalar {}", node.id);
    case Op::Near: return fmt::format("{} <= i{} <= {}", node.offset[0], axis_names[node.id], node.offset[1]);
    case Op::Image: return "image";
    case Op::Distance: return "distance";
    case Op::Random:
      return fmt::format("random({:#x}, {}, step {:+})", static_cast<Bits>(node.id), joined(operands),
                         node.value);
    case Op::Entry: return fmt::format("scalar {} + {}", node.id, operands[0]);
    case Op::Profile: return fmt::format("profile at scalar {} + {}", node.id, operands[0]);
    case Op::Convert: return fmt::format("convert({})", joined(operands));
    default: return fmt::format("{}({})", function_of(node.op).name, joined(operands));
  }
}

std::string nodes_text(const Program& program, const std::vector<NodeId>& roots) {
  std::string text;
  for (const NodeId id : program.graph.reachable(roots)) {
    const Node& node = program.graph[id];
    text += fmt::format("  %{}: {} = {}\n", id.number, name_of(node.type), node_text(program, node));
  }
  return text;
}

std::string result_text(const Program& program, StageKind kind, const Result& result) {
  const int node = result.node.number;
  if (kind == StageKind::Control) {
    constexpr std::array marks{"loop",  "until",   "again", "leave",   "build",
                               "shape", "verdict", "feed",  "coarsen", "cycle"};
    const auto* control = std::get_if<Control>(&result.target);
    return control != nullptr ? fmt::format("{} %{}", marks[static_cast<int>(control->mark)], node)
                              : fmt::format("{} from %{}", version_text(program, result.version()), node);
  }
  if (kind == StageKind::Store) {
    return fmt::format("{} = %{}, at step {:+}", version_text(program, result.version()), node,
                       program.versions[result.version()].time);
  }
  if (kind == StageKind::Update) return fmt::format("scalar {} = %{}", result.scalar().number, node);
  if (kind == StageKind::Reduce) {
    return fmt::format("scalar {} = {} %{}", result.scalar().number,
                       result.reduction == Reduction::Sum ? "sum" : "maximum", node);
  }
  const std::string list = fmt::format("list {} ({})", result.list().number,
                                       counted(std::ssize(program.cell_lists[result.list()].cells), "cell"));
  return kind == StageKind::Sample ? fmt::format("{} = %{}", list, node)
                                   : fmt::format("%{} += {}", node, list);
}

std::string sequence_text(const Program& program, std::string_view title, const Sequence& sequence) {
  std::string text;
  for (const Stage& stage : sequence.stages) {
    text += fmt::format("{} stage, reach {}\n", title, format_axes(stage.reach(), program.grid.dims));
    text += nodes_text(program, stage.roots());
    for (const Result& result : stage.results)
      text += fmt::format("  {}\n", result_text(program, stage.kind, result));
  }
  for (const auto& [to, from] : sequence.carries) {
    text += fmt::format("{} leaves {} = {}\n", title, version_text(program, to), version_text(program, from));
  }
  return text;
}

/// Those that the program uses, and those that they were folded from.
std::string parameters_text(const Program& program) {
  const Graph& graph = program.graph;
  std::vector<NodeId> roots{program.stop};
  for (const Diagnostic& diagnostic : program.diagnostics) roots.push_back(diagnostic.node);
  for (const Field& field : program.fields) {
    for (const Side side : sides(program.grid.dims)) roots.push_back(field.boundary[side].ghost);
  }
  for (const auto& [title, sequence] : program.sequences()) {
    for (const Stage& stage : sequence->stages) std::ranges::copy(stage.roots(), std::back_inserter(roots));
  }
  std::map<NodeId, std::string> lines;
  for (std::vector<NodeId> waiting = graph.reachable(roots); !waiting.empty();) {
    const NodeId id = waiting.back();
    waiting.pop_back();
    if (graph[id].op != Op::Parameter || lines.contains(id)) continue;
    const auto& definition = graph.definition_of(graph[id]);
    std::string origin;
    if (const auto* fold = std::get_if<Node>(&definition)) {
      Names operands;
      for (const NodeId operand : fold->operands) {
        if (operand != no_node) operands.push_back(node_text(program, graph[waiting.emplace_back(operand)]));
      }
      origin =
          fmt::format("{}({})", fold->op == Op::Convert ? name_of(fold->type) : function_of(fold->op).name,
                      joined(operands));
    } else {
      origin = std::get<std::string>(definition);
    }
    lines[id] = fmt::format("parameter {} is {} = {}\n", graph[id].id, origin, graph[id].value);
  }
  std::string text;
  for (const auto& [id, line] : lines) text += line;
  return text;
}

}  // namespace

std::string to_text(const Program& program) { return parameters_text(program) + shape_text(program); }

std::string shape_text(const Program& program) {
  std::string text;
  for (const Field& field : program.fields) {
    for (const Side side : sides(program.grid.dims)) {
      const Face& face = field.boundary[side];
      if (face.ghost == no_node) continue;
      text += fmt::format("{} beyond {} is %{}, with the image at {}{}\n", field.name, name_of(side),
                          face.ghost.number, face.fold.pivot, face.fold.mirrors ? " - index" : "");
      text += nodes_text(program, {face.ghost});
    }
  }
  for (const auto& [title, sequence] : program.sequences()) text += sequence_text(program, title, *sequence);
  for (const VersionId version : program.versions.ids()) {
    const Storage& storage = program.versions[version].storage;
    if (storage.is_mask) text += version_text(program, version) + " is stored in bytes\n";
    if (storage.alike) text += version_text(program, version) + " has a run of planes that are alike\n";
  }
  for (const auto& [list, stage] : program.dense_sources)
    text += fmt::format("a stepping kernel may add list {}\n", list.number);
  for (const auto& [name, node] : program.diagnostics) {
    text += fmt::format("diagnostic {} is %{}\n{}", name, node.number, nodes_text(program, {node}));
  }
  if (program.stop != no_node) {
    text += fmt::format("stop if %{}\n{}", program.stop.number, nodes_text(program, {program.stop}));
  }
  return text;
}

}  // namespace halocline
