#include "transforms/symmetry.hpp"

namespace halocline {
namespace {

bool is_symmetric(const Graph& graph, const Stage& stage, int axis) {
  // Each node and its mirror image go into one set, in a form where the order of a sum's two terms is lost.
  NodeSet forms;
  std::array<std::map<NodeId, NodeId>, 2> form_of{{{{no_node, no_node}}, {{no_node, no_node}}}};
  for (const NodeId id : graph.reachable(stage.roots())) {
    if ((graph[id].op == Op::Position || graph[id].op == Op::Near) && graph[id].id == axis) return false;
    for (const int is_mirrored : {0, 1}) {
      Node node = graph[id];
      if (node.op == Op::Load && is_mirrored == 1) node.offset[axis] = -node.offset[axis];
      for (NodeId& operand : node.operands) operand = form_of[is_mirrored].at(operand);
      const bool commutes = node.op == Op::Add || node.op == Op::Mul || node.op == Op::Fma;
      if (commutes && node.operands[1] < node.operands[0]) std::swap(node.operands[0], node.operands[1]);
      form_of[is_mirrored][id] = forms.insert(node);
    }
  }
  return std::ranges::all_of(stage.roots(),
                             [&](NodeId root) { return form_of[0].at(root) == form_of[1].at(root); });
}

}  // namespace

bool keeps_images(const Graph& graph, const Program& program, const std::vector<FieldId>& fields,
                  const std::vector<const Stage*>& stages) {
  return std::ranges::all_of(sides(program.grid.dims), [&](Side side) {
    const auto is_mirrored = [&](FieldId id) {
      const Face& face = program.fields[id].boundary[side];
      return face.ghost != no_node && graph[face.ghost].op == Op::Image && face.fold.mirrors &&
             face.fold.pivot == program.fields[fields[0]].boundary[side].fold.pivot &&
             !program.fields[id].stagger[side.axis];
    };
    const auto is_even = [&](const Stage* stage) {
      return stage->stores() && is_symmetric(graph, *stage, side.axis);
    };
    return program.grid.domain.periodic[side.axis] ||
           (std::ranges::all_of(fields, is_mirrored) && std::ranges::all_of(stages, is_even));
  });
}

}  // namespace halocline
