#include "frontend/walls.hpp"

#include <fmt/format.h>

#include "frontend/wall_polynomial.hpp"

namespace halocline {
namespace {

std::set<FieldId> fields_read(const Program& program, const Rule& rule) {
  std::set<FieldId> fields;
  for (const VersionId version : program.graph.versions_read({rule.values.begin(), rule.values.end()}))
    fields.insert(program.versions[version].field);
  return fields;
}

/// What back ends and a multigrid cycle see in place of a rule whose values read fields.
Rule without_fields(Graph& graph, Rule rule) {
  for (std::size_t k = 0; k < rule.values.size(); ++k) {
    if (rule.values[k] != no_node && graph.has_data(rule.values[k]))
      rule.values[k] = graph.constant(rule.kind == RuleKind::Robin && k < 2 ? 1 : 0);
  }
  return rule;
}

/// The rule's order of accuracy, where the solution has no symmetry about the face.
int order_of(const Rule& rule, bool is_low_and_staggered) {
  if (rule.order > 0) return rule.order;
  if (rule.kind < RuleKind::Dirichlet) return 0;
  return is_low_and_staggered && rule.kind != RuleKind::Dirichlet ? 1 : 2;
}

class WallWriter {
 public:
  WallWriter(Draft& draft, const WallView& view)
      : draft_(draft),
        program_(draft.program),
        graph_(draft.program.graph),
        domain_(program_.grid.domain),
        view_(view) {}

  /// `load` on the array extended along x, then y, and so on up to `axis`.
  NodeId extended(const Node& load, int axis) {
    if (axis < 0 || !meets_wall(load, axis)) return graph_.insert(load);
    const auto [known, is_new] = extended_.try_emplace({graph_.insert(load), axis});
    if (!is_new) return known->second;
    const Index distance = load.offset[axis];
    const Index last = domain_.size[axis] - 1;
    NodeId result = extended(load, axis - 1);
    if (domain_.periodic[axis]) return known->second = result;
    // From the layer furthest inside to the outermost, each test overriding those before.
    for (Index layer = std::min(std::abs(distance) - 1, last); layer >= 0; --layer) {
      result = graph_.apply(Op::Where, near_face(graph_, domain_, {axis, distance > 0}, layer + 1),
                            seen_from(distance > 0 ? last - layer : layer, load, axis), result);
    }
    for (const Index ghost : {Index{-1}, last + 1}) {
      if (view_.overhang[axis] == 0) break;
      const NodeId is_there = graph_.apply(Op::Equal, index_node(graph_, program_.grid, axis),
                                           graph_.constant(static_cast<double>(ghost)));
      result = graph_.apply(Op::Where, is_there, seen_from(ghost, load, axis), result);
    }
    return known->second = result;
  }

 private:
  [[nodiscard]] const Wall* wall_of(const Node& load, Side side) const {
    const auto found = draft_.walls.find({program_.versions[load.version()].field, side.axis, side.high});
    return found == draft_.walls.end() ? nullptr : &found->second;
  }

  /// Whether the read may cross a wall on this axis or an earlier one. At a corner, a plain rule then applies
  /// to that wall's ghosts.
  [[nodiscard]] bool meets_wall(const Node& load, int last_axis) const {
    return std::ranges::any_of(sides(last_axis + 1), [&](Side side) {
      const Index towards = side.high ? load.offset[side.axis] : -load.offset[side.axis];
      return (towards > 0 || view_.overhang[side.axis] > 0) && wall_of(load, side) != nullptr;
    });
  }

  /// As `extended`, for cells whose index on `axis` is `cell`.
  NodeId seen_from(Index cell, const Node& load, int axis) {
    const Index index = cell + load.offset[axis];
    const auto side = side_beyond(domain_, axis, index);
    if (!side) return extended(load, axis - 1);
    const Field& field = program_.field_of(load.version());
    const Wall* wall = wall_of(load, *side);
    const Face& face = wall != nullptr ? wall->face : field.boundary[*side];
    if (face.ghost == no_node) return extended(load, axis - 1);
    const auto at_index = [&](Node other, Index where) {
      other.offset[axis] = where - cell;
      return seen_from(cell, other, axis);
    };
    const Index outermost = side->high ? domain_.size[axis] - 1 : 0;
    const Index inwards = side->high ? -1 : 1;
    const Index image = face.fold.image(index);
    const auto as_read = [&](NodeId on_face) {
      if (face.is_condition)
        on_face =
            for_read_at(graph_, domain_, continued_at_corners(graph_, domain_, *side, on_face), load.offset);
      const double time = field.assigned ? program_.versions[load.version()].time : view_.time;
      return graph_.rewrite(graph_.delay(graph_.shift(on_face, load.offset), time), [&](Node leaf) {
        if (leaf.op == Op::Image) return at_index(load, image);
        if (leaf.op == Op::Distance) return graph_.constant(static_cast<double>(std::abs(index - image)));
        if (leaf.op != Op::Load) return graph_.insert(leaf);
        const FieldId read = program_.versions[leaf.version()].field;
        leaf.id = (read == program_.versions[load.version()].field ? load.version() : view_.now[read]).number;
        return at_index(leaf, outermost);
      });
    };
    if (wall == nullptr || wall->rule.order == 0) return graph_.convert(as_read(face.ghost), load.type);

    WallPolynomial polynomial{program_.grid, *side, field.stagger[axis], wall->rule};
    for (NodeId& value : polynomial.rule.values) value = value == no_node ? value : as_read(value);
    const Formula ghost = polynomial.ghost(graph_, inwards * (index - outermost), [&](Index layer) {
      return Formula(graph_, at_index(load, outermost + inwards * layer));
    });
    return ghost.as(load.type).node();
  }

  const Draft& draft_;
  const Program& program_;
  Graph& graph_;
  const Domain& domain_;
  const WallView& view_;
  std::map<std::pair<NodeId, int>, NodeId> extended_;
};

}  // namespace

void set_face(Draft& draft, FieldId field, Side side, const Rule& rule) {
  Program& program = draft.program;
  const std::string& name = program.fields[field].name;
  const bool is_staggered = program.fields[field].stagger[side.axis];
  const auto face_for = [&](const Rule& one) {
    return make_face(program.graph, program.grid, program.precision, side, one, is_staggered);
  };
  const std::set<FieldId> read = fields_read(program, rule);
  Face& face = program.fields[field].boundary[side] = face_for(without_fields(program.graph, rule));
  face.lags = read.contains(field) && !(is_staggered ? side.high : program.grid.axes[side.axis].points);
  face.order = face.lags ? 1 : order_of(rule, is_staggered && !side.high);
  if (rule.order == 0 && read.empty()) return;

  for (const FieldId other : read) {
    if (other == field || !program.fields[other].assigned) continue;
    throw ExpressionError(
        {}, fmt::format("a boundary value may read its own field or a coefficient, but this is a "
                        "rule of '{}', and the model assigns '{}'",
                        name, program.fields[other].name));
  }
  if (const Index depth = WallPolynomial{program.grid, side, is_staggered, rule}.depth();
      depth > program.grid.domain.size[side.axis]) {
    throw ExpressionError({}, fmt::format("this rule reads {} cells, but the grid has only {} along {}",
                                          depth, program.grid.domain.size[side.axis], axis_names[side.axis]));
  }
  const Face whole = face_for(rule);
  face.is_polynomial = rule.order > 0;
  // Sources and solves must know where points are pinned, so a field cannot decide that.
  if (whole.pin != no_node && !program.graph.has_data(whole.pin_condition) &&
      !Formula(program.graph, whole.pin_condition).is(0)) {
    if (read.contains(field))
      throw ExpressionError(
          {}, fmt::format("this rule sets '{}' on the face, so its value cannot read it", name));
    face.pin = whole.pin;
  } else {
    face.pin = no_node;
  }
  draft.walls[{field, side.axis, side.high}] = {rule, whole};
}

void copy_walls_without_values(Draft& draft, FieldId field, FieldId correction, const Span& solve) {
  Program& program = draft.program;
  for (const Side side : sides(program.grid.dims)) {
    const auto found = draft.walls.find({field, side.axis, side.high});
    if (found == draft.walls.end()) continue;
    Rule rule = found->second.rule;
    if (fields_read(program, rule).contains(field)) {
      throw ExpressionError(solve,
                            fmt::format("the rule of '{}' on {} reads the field, which 'solve' cannot take; "
                                        "if it is linear, write it as a robin rule",
                                        program.fields[field].name, name_of(side)));
    }
    if (rule.kind != RuleKind::Extrapolate) rule.right_side() = program.graph.constant(0);
    draft.walls[{correction, side.axis, side.high}] = {
        rule, make_face(program.graph, program.grid, program.precision, side, rule,
                        program.fields[field].stagger[side.axis])};
  }
}

std::set<FieldId> read_by_walls(const Draft& draft, FieldId field) {
  std::set<FieldId> all;
  for (const Side side : sides(draft.program.grid.dims)) {
    const auto found = draft.walls.find({field, side.axis, side.high});
    if (found != draft.walls.end()) all.merge(fields_read(draft.program, found->second.rule));
  }
  all.erase(field);
  return all;
}

NodeId with_walls(Draft& draft, NodeId root, const WallView& view) {
  if (draft.walls.empty()) return root;
  Program& program = draft.program;
  WallWriter writer(draft, view);
  return program.graph.rewrite(root, [&](Node leaf) {
    if (leaf.op != Op::Load) return program.graph.insert(leaf);
    // A pinned point may read a coefficient, whose version is another while the fields are being started.
    const FieldId field = program.versions[leaf.version()].field;
    if (!program.fields[field].assigned && leaf.version() == program.fields[field].current)
      leaf.id = view.now[field].number;
    return writer.extended(leaf, program.grid.dims - 1);
  });
}

}  // namespace halocline
