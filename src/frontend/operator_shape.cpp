#include "frontend/operator_shape.hpp"

#include <cmath>

#include "frontend/linear.hpp"
#include "math/noise.hpp"

namespace halocline {
namespace {

/// A node's value if all that is not plain arithmetic were noise. Expressions that differ only in how they
/// are arranged get the same, and others almost surely do not.
double fingerprint(const Graph& graph, NodeId root) {
  const auto noise = [](Index key) { return 1 + math::random<double>(static_cast<Bits>(key), 0, 0, 0, 0); };
  std::map<NodeId, double> values{{no_node, 0}};
  for (const NodeId id : graph.reachable({root})) {
    const Node& node = graph[id];
    const double a = values.at(node.operands[0]);
    const double b = values.at(node.operands[1]);
    double& value = values[id];
    switch (node.op) {
      case Op::Position: value = noise(-1 - node.id) + static_cast<double>(node.offset[node.id]); break;
      case Op::Convert: value = a; break;
      case Op::Neg: value = -a; break;
      case Op::Add: value = a + b; break;
      case Op::Sub: value = a - b; break;
      case Op::Mul: value = a * b; break;
      case Op::Div: value = a / b; break;
      case Op::Fma: value = a * b + values.at(node.operands[2]); break;
      default: value = is_number(node.op) ? node.value : noise(id.number);
    }
  }
  return values.at(root);
}

/// What a boundary rule does to the first cell beyond its face.
struct FirstGhost {
  bool is_read = false;
  /// The whole outermost layer is pinned.
  bool is_pinned = false;
  /// The image is the second cell, and not the outermost.
  bool skips_a_cell = false;
  /// The ghost is this times its image, plus a part that no unknown changes.
  NodeId share = no_node;
};

class ShapeFinder {
 public:
  ShapeFinder(Program& program, const Stencil& stencil)
      : program_(program),
        graph_(program.graph),
        domain_(program.grid.domain),
        field_(program.fields[stencil.field]),
        stencil_(stencil) {
    for (const auto& [offset, factor] : stencil.factors) {
      reach_ = widest(reach_, magnitude(offset));
      is_compact_ = is_compact_ && std::abs(offset[0]) + std::abs(offset[1]) + std::abs(offset[2]) <= 1;
    }
  }

  OperatorShape find() {
    shape_ = {.unknowns = domain_.box(), .is_symmetric = is_symmetric_inside()};
    Formula weight = number(1);
    Formula walls = number(0);
    Formula links = number(0);
    for (int axis = 0; axis < program_.grid.dims; ++axis) {
      std::array both = links_along(axis);
      if (!domain_.periodic[axis]) fold(axis, both, weight, walls);
      links = links + both[0] + both[1];
      shape_.below.push_back(both[0].node());
      shape_.above.push_back(both[1].node());
    }
    // A row such as that of a mixed derivative has neither links nor mass, but still needs some.
    const Formula mass = is_compact_ ? row_sum() : where(links > 0, row_sum(), row_size());
    shape_.may_be_singular = shape_.may_be_singular && graph_.constant_value(mass.node()).value_or(0) == 0;
    shape_.is_pinned = is_pinned(graph_, program_.grid, field_.boundary, stencil_.time);
    shape_.is_tied = where(of(shape_.is_pinned), number(0), links + mass > 0).node();
    shape_.has_holes = graph_.varies_over_grid(shape_.is_tied);
    shape_.anchor = (mass + walls).node();
    shape_.weight = weight.node();
    shape_.mass = (weight * mass).node();
    for (std::vector<NodeId>* side : {&shape_.below, &shape_.above}) {
      for (NodeId& link : *side) link = (weight * of(link)).node();
    }
    return shape_;
  }

 private:
  [[nodiscard]] Formula of(NodeId node) const { return {graph_, node}; }
  [[nodiscard]] Formula number(double value) const { return of(graph_.constant(value)); }
  [[nodiscard]] Formula factor(Offset offset) const {
    return stencil_.factors.contains(offset) ? of(stencil_.factors.at(offset)) : number(0);
  }

  [[nodiscard]] Formula weighted_sum(const std::function<double(Offset)>& weight) const {
    Formula sum = number(0);
    for (const auto& [offset, node] : stencil_.factors) {
      if (weight(offset) != 0) sum = sum + weight(offset) * of(node);
    }
    return sum;
  }

  [[nodiscard]] Formula row_size() const {
    Formula sum = number(0);
    for (const auto& [offset, node] : stencil_.factors) sum = sum + abs(of(node));
    return sum;
  }

  /// 0 if it is only rounding.
  [[nodiscard]] Formula row_sum() const {
    const Formula sum = abs(weighted_sum([](Offset) { return 1.0; }));
    return where(sum > 0x1p-50 * row_size(), sum, 0);
  }

  [[nodiscard]] Formula moment(int axis, const std::function<Index(Index)>& weight) const {
    return weighted_sum([&](Offset offset) { return static_cast<double>(weight(offset[axis])) / 2; });
  }

  /// To the cell below, and to the one above.
  [[nodiscard]] std::array<Formula, 2> links_along(int axis) const {
    if (domain_.periodic[axis] && domain_.size[axis] == 1) return {number(0), number(0)};
    const Formula sign = where(factor({}) > 0, number(-1), number(1));
    std::array links{factor(along(axis, -1)), factor(along(axis, 1))};
    if (!is_compact_) {
      // A wide stencil is matched on the shortest wave or on the longest, whichever takes more.
      const Formula common = sign * larger(abs(moment(axis, [](Index k) { return std::abs(k) % 2; })),
                                           abs(moment(axis, [](Index k) { return k * k; })));
      const Formula drift = moment(axis, [](Index k) { return k; });
      links = {common - drift, common + drift};
    }
    if (is_symmetric_inside()) return {abs(links[0]), abs(links[1])};
    // A central difference of a strong drift has a negative link. Diffusion is added until it is upwind.
    const Formula added = larger(number(0), larger(-(sign * links[0]), -(sign * links[1])));
    return {sign * links[0] + added, sign * links[1] + added};
  }

  [[nodiscard]] FirstGhost wall_at(Side side) const {
    const Face& face = field_.boundary[side];
    const Index ghost = side.high ? domain_.size[side.axis] : -1;
    const Index distance = std::abs(face.fold.image(ghost) - ghost);
    FirstGhost wall{.is_read = face.ghost != no_node && reach_[side.axis] > 0,
                    .is_pinned = face.keeps || (face.pin != no_node && of(face.pin_condition).is(1)),
                    .skips_a_cell = distance == 2,
                    .share = graph_.constant(0)};
    if (face.ghost == no_node) return wall;
    const NodeId first = graph_.rewrite(graph_.delay(face.ghost, stencil_.time), [&](const Node& leaf) {
      return leaf.op == Op::Distance ? graph_.constant(static_cast<double>(distance)) : graph_.insert(leaf);
    });
    const auto shares =
        LinearForm(graph_, first, [](const Node& leaf) { return leaf.op == Op::Image; }).factors();
    if (!shares.empty()) wall.share = shares.begin()->second;
    return wall;
  }

  /// Turns the links across the two faces of an axis into walls, and into links to the ghosts' images.
  void fold(int axis, std::array<Formula, 2>& links, Formula& weight, Formula& walls) {
    const std::array plain = links;
    for (const int high : {0, 1}) {
      const Side side{axis, high == 1};
      const FirstGhost wall = wall_at(side);
      const Formula share = of(wall.share);
      shape_.is_symmetric = shape_.is_symmetric && keeps_symmetry(side, wall);
      const Formula is_outermost = of(near_face(graph_, domain_, side, wall.is_pinned ? 2 : 1));
      if (wall.is_pinned) {
        side.high ? --shape_.unknowns.hi[axis] : ++shape_.unknowns.lo[axis];
      } else {
        links[high] = where(is_outermost, plain[high] * abs(number(1) - share), links[high]);
      }
      walls = walls + where(is_outermost, links[high], 0);
      const std::optional<double> fixed_share = graph_.constant_value(wall.share);
      if (wall.is_read && (wall.is_pinned || fixed_share.value_or(1) != 1)) shape_.may_be_singular = false;
      if (wall.is_pinned || !wall.skips_a_cell) continue;
      shape_.has_lopsided_wall = shape_.has_lopsided_wall || !has_mirrored_links(side);
      links[1 - high] = where(is_outermost, abs(plain[1 - high] + share * plain[high]), links[1 - high]);
      if (fixed_share.value_or(-1) > -1)
        weight = weight * where(is_outermost, number(1) / (number(1) + share), 1);
    }
  }

  [[nodiscard]] bool are_alike(Formula a, Formula b) const {
    const double first = fingerprint(graph_, a.node());
    return std::abs(first - fingerprint(graph_, b.node())) <= 1e-11 * std::abs(first);
  }

  [[nodiscard]] bool is_symmetric_inside() const {
    return std::ranges::all_of(stencil_.factors, [&](const auto& item) {
      return are_alike(of(item.second), factor(Offset{} - item.first).at(item.first));
    });
  }

  /// Whether all that the links along an axis are made of is mirrored at its face, as the field is.
  [[nodiscard]] bool has_mirrored_links(Side side) const {
    const std::vector<NodeId> nodes = graph_.reachable({factor(along(side.axis, 1)).node()});
    return std::ranges::all_of(nodes, [&](NodeId id) {
      const Node& node = graph_[id];
      if (node.op != Op::Load) return node.op != Op::Position || node.id != side.axis;
      const Face& face = program_.field_of(node.version()).boundary[side];
      return face.ghost != no_node && graph_[face.ghost].op == Op::Image && face.fold.mirrors &&
             face.fold.pivot == field_.boundary[side].fold.pivot;
    });
  }

  [[nodiscard]] bool has_even_numbers(int axis) const {
    return std::ranges::all_of(stencil_.factors, [&](const auto& item) {
      const Offset image = item.first - along(axis, 2 * item.first[axis]);
      return graph_.constant_value(item.second) && are_alike(of(item.second), factor(image));
    });
  }

  [[nodiscard]] bool keeps_symmetry(Side side, const FirstGhost& wall) const {
    const Face& face = field_.boundary[side];
    const bool is_partly_pinned = face.pin != no_node && !graph_.constant_value(face.pin_condition);
    if (is_partly_pinned || (face.is_polynomial && wall.is_read)) return false;
    if (!wall.is_read || (wall.is_pinned && reach_[side.axis] == 1)) return true;
    if (!graph_.uses({face.ghost}, Op::Image)) return true;
    const double share = graph_.constant_value(wall.share).value_or(not_a_number());
    if (is_compact_) return !wall.skips_a_cell || (share > -1 && has_mirrored_links(side));
    return face.fold.mirrors && !field_.stagger[side.axis] && std::abs(share) == 1 &&
           has_even_numbers(side.axis);
  }

  Program& program_;
  Graph& graph_;
  const Domain& domain_;
  const Field& field_;
  const Stencil& stencil_;
  Offset reach_;
  /// It reads only the cell and its nearest neighbours.
  bool is_compact_ = true;
  OperatorShape shape_;
};

}  // namespace

OperatorShape shape_of(Program& program, const Stencil& stencil) {
  return ShapeFinder(program, stencil).find();
}

}  // namespace halocline
