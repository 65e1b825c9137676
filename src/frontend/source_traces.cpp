// The part of `ProgramBuilder` that gives each cell of a source its own series in time.
#include "core/layout.hpp"
#include "frontend/builder.hpp"
#include "frontend/symbolic.hpp"
#include "ir/formula.hpp"

namespace halocline {
namespace {

Formula scalar_at(Graph& graph, Index first, Formula index) {
  return {graph, graph.insert({.op = Op::Entry, .operands = {index.node(), no_node, no_node}, .id = first})};
}

/// The cell's place in a list that is in C order. Kernels tell a stage only where it is, so this is a binary
/// search. It stays within the list for any other cell too.
Formula place_in_list(Program& program, const std::vector<Offset>& cells) {
  Graph& graph = program.graph;
  const Layout whole{program.grid.domain.box()};
  const Index first = std::ssize(program.scalars);
  for (const Offset& cell : cells) program.scalars.push_back(static_cast<double>(whole.position(cell)));
  const auto index = [&](int axis) { return Formula(graph, index_node(graph, program.grid, axis)); };
  const Formula position = index(0) + static_cast<double>(whole.row_pitch()) * index(1) +
                           static_cast<double>(whole.plane_pitch()) * index(2);
  Formula place = position.number(0);
  for (std::size_t left = cells.size(); left > 1; left -= left / 2) {
    const std::size_t half = left / 2;
    const Formula middle = place + place.number(static_cast<double>(half));
    place = where(scalar_at(graph, first, middle) > position, place, middle);
  }
  return place;
}

}  // namespace

void ProgramBuilder::scale_source(std::size_t source, const std::string& table) {
  Program& program = draft_.program;
  Graph& graph = program.graph;
  const ListId list = injections_[source].list();
  const std::vector<Offset>& cells = program.cell_lists[list].cells;
  Table first_trace = draft_.tables.at(table);
  first_trace.length /= std::ssize(cells);
  const NodeId time =
      Lowering(graph, program.grid, draft_.constant_scope("a source")).lower(name_at("t", {}));
  const NodeId of_first = look_up(graph, first_trace, time);

  const Formula ahead = static_cast<double>(first_trace.length) * place_in_list(program, cells);
  std::unordered_map<NodeId, NodeId> of_own;
  for (const NodeId id : graph.reachable({of_first})) {
    const Node read = graph[id];
    if (read.op == Op::Entry)
      of_own[id] = scalar_at(graph, read.id, Formula(graph, read.operands[0]) + ahead).node();
  }
  const NodeId trace = graph.substitute(of_first, of_own);

  for (Stage& stage : program.step.stages) {
    if (stage.kind != StageKind::Sample || stage.results[0].list() != list) continue;
    stage = make_stage(graph, stage.kind, {{graph.apply(Op::Mul, stage.results[0].node, trace), list}},
                       stage.time);
  }
}

}  // namespace halocline
