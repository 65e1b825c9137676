#include "transforms/complete.hpp"

#include <set>

namespace halocline {

void continue_corners(Program& program) {
  std::set<FieldId> fields;
  for (const auto& [title, sequence] : program.sequences()) {
    for (const Stage& stage : sequence->stages) {
      for (const StageInput& input : stage.inputs) {
        const auto is_diagonal = [](Offset tap) { return std::ranges::count(tap, 0) < 2; };
        if (std::ranges::any_of(input.taps, is_diagonal) ||
            (stage.is_sparse() && is_diagonal(input.extent.reach())))
          fields.insert(program.versions[input.version].field);
      }
    }
  }
  for (const FieldId field : fields) {
    for (const Side side : sides(program.grid.dims)) {
      Face& face = program.fields[field].boundary[side];
      if (face.is_condition)
        face.ghost = continued_at_corners(program.graph, program.grid.domain, side, face.ghost);
    }
  }
}

void add_finite_check(Program& program) {
  Graph& graph = program.graph;
  std::vector<Result> results;
  for (Field& field : program.fields) {
    if (!field.assigned || field.is_internal) continue;
    const NodeId size = graph.apply(Op::Abs, graph.load(field.current, program.precision));
    field.size_scalar = program.new_scalar();
    results.push_back({graph.convert(size, Precision::F64), field.size_scalar, Reduction::Maximum});
  }
  for (std::vector<Result>& group : in_groups_of_reductions(results))
    program.finite_check.stages.push_back(make_stage(graph, StageKind::Reduce, std::move(group)));
}

}  // namespace halocline
