#include "ir/reference.hpp"

#include <cstdint>
#include <cstdlib>
#include <map>

#include "math/arithmetic.hpp"
#include "math/noise.hpp"

namespace halocline {
namespace {

/// A row of cells, and what leaves stand for there.
struct Site {
  /// The first of a row along x, unless the cells are listed.
  Offset cell;
  std::span<const Offset> listed;
  double step = 0;
  std::span<const double> scalars;
  double image = 0;
  double distance = 0;

  [[nodiscard]] Offset at(Index i) const { return listed.empty() ? cell + Offset{i} : listed[i]; }
};

/// Evaluates expressions one node at a time, along a row of cells.
class RowEvaluator {
 public:
  RowEvaluator(const Graph& graph, const std::vector<NodeId>& roots, Index width)
      : graph_(graph), order_(graph.reachable(roots)), width_(width), values_(order_.size() * width) {}

  void run(const Site& site, Index count, const LoadRow& load) {
    for (const NodeId id : order_) {
      const Node& node = graph_[id];
      const std::span<double> out = row(id).first(count);
      OperandRows in{};
      for (int k = 0; k < 3 && node.operands[k] != no_node; ++k) in[k] = row(node.operands[k]).data();
      if (node.op == Op::Load) {
        load(node, out);
      } else if (is_function(node.op)) {
        function_of(node.op).evaluate(node.type, in, out);
      } else {
        for (Index i = 0; i < count; ++i) out[i] = special(node, in, site, i);
      }
    }
  }

  std::span<double> row(NodeId id) {
    const auto position = std::ranges::lower_bound(order_, id) - order_.begin();
    return std::span(values_).subspan(position * width_, width_);
  }

 private:
  static double special(const Node& node, OperandRows in, const Site& site, Index i) {
    const auto index = [&] { return site.at(i)[node.id]; };
    switch (node.op) {
      case Op::Constant:
      case Op::Parameter: return node.value;
      case Op::Position: return static_cast<double>(index() + node.offset[node.id]);
      case Op::Step: return site.step + node.value;
      case Op::Scalar: return site.scalars[node.id];
      case Op::Near: return index() >= node.offset[0] && index() <= node.offset[1] ? 1 : 0;
      case Op::Entry: return math::entry(&site.scalars[node.id], in[0][i]);
      case Op::Profile:
        return site
            .scalars[node.id + std::clamp(static_cast<Index>(in[0][i]), node.offset[0], node.offset[1])];
      case Op::Image: return site.image;
      case Op::Distance: return site.distance;
      default:
        return with_type(node.type, [&]<class T>(T) -> double {
          if (node.op == Op::Convert) return static_cast<T>(in[0][i]);
          return math::random<T>(static_cast<Bits>(node.id), in[0][i], in[1][i], in[2][i],
                                 site.step + node.value);
        });
    }
  }

  const Graph& graph_;
  std::vector<NodeId> order_;
  Index width_;
  std::vector<double> values_;
};

/// Reads versions at any cell, inside the grid or not.
class Reader {
  using Parts = std::vector<ArrayView>;

 public:
  Reader(const Program& program, const Stage& stage, const StageData& data)
      : program_(program), stage_(stage), data_(data) {}

  void read_row(VersionId version, Offset first, std::span<double> row) {
    const Parts& array = data_.reads[stage_.input_index(version)];
    const Domain& domain = program_.grid.domain;
    const bool row_inside = !side_beyond(domain, 1, first[1]) && !side_beyond(domain, 2, first[2]);
    for (Index i = 0; i < std::ssize(row);) {
      const Offset cell = first + Offset{i};
      const Index left = std::ssize(row) - i;
      if (!row_inside || side_beyond(domain, 0, cell[0])) {
        row[i++] = extended(version, array, cell, max_axes - 1);
      } else {
        const Index inside = domain.periodic[0] ? left : std::min(left, domain.size[0] - cell[0]);
        i += std::ssize(read_stored(array, cell, row.subspan(i, inside)));
      }
    }
  }

 private:
  /// Fills the start of `row` with the cells from `first` on, at least one, and returns them. A cell
  /// comes from the first part that has it, and is 0 if none does.
  [[nodiscard]] std::span<double> read_stored(const Parts& parts, Offset first, std::span<double> row) const {
    const auto part =
        std::ranges::find_if(parts, [&](const ArrayView& one) { return one.layout.stored.has(first); });
    if (part == parts.end()) {
      row[0] = 0;
      return row.first(1);
    }
    // Only the first part gives a run: in a later one, the next cell might be an earlier part's too.
    const Index count =
        part == parts.begin() ? std::min<Index>(std::ssize(row), part->layout.stored.hi[0] - first[0]) : 1;
    const auto copy = [&]<class T>(T) {
      std::copy_n(reinterpret_cast<const T*>(part->at(first)), count, row.begin());
    };
    if (part->layout.cell_bytes == 1) {
      copy(std::uint8_t{});
    } else {
      with_type(program_.precision, copy);
    }
    return row.first(count);
  }

  [[nodiscard]] double stored(const Parts& parts, Offset cell) const {
    double value = 0;
    return read_stored(parts, cell, {&value, 1})[0];
  }

  /// The array extended along x, then y, and so on up to `axis`.
  double extended(VersionId version, const Parts& array, Offset cell, int axis) {
    if (axis < 0) return stored(array, cell);
    const auto side = side_beyond(program_.grid.domain, axis, cell[axis]);
    if (!side) return extended(version, array, cell, axis - 1);
    const Face& face = program_.field_of(version).boundary[*side];
    Offset image = cell;
    image[axis] = face.fold.image(cell[axis]);
    const Site site{.cell = cell,
                    .step = data_.step + program_.time_of(version, stage_),
                    .scalars = data_.scalars,
                    .image = extended(version, array, image, axis),
                    .distance = static_cast<double>(std::abs(cell[axis] - image[axis]))};
    auto rule = rules_.find(face.ghost);
    if (rule == rules_.end()) {
      rule = rules_.emplace(face.ghost, RowEvaluator(program_.graph, {face.ghost}, 1)).first;
    }
    rule->second.run(site, 1, nullptr);
    return rule->second.row(face.ghost)[0];
  }

  const Program& program_;
  const Stage& stage_;
  const StageData& data_;
  std::map<NodeId, RowEvaluator> rules_;
};

void store_row(Precision precision, std::span<const double> row, std::byte* destination) {
  with_type(precision, [&]<class T>(T) {
    std::ranges::transform(row, reinterpret_cast<T*>(destination),
                           [](double value) { return static_cast<T>(value); });
  });
}

}  // namespace

double evaluate_scalar(const Graph& graph, NodeId node, double step, std::span<const double> scalars) {
  RowEvaluator evaluator(graph, {node}, 1);
  evaluator.run({.step = step, .scalars = scalars}, 1, nullptr);
  return evaluator.row(node)[0];
}

std::vector<std::vector<double>> evaluate_at(const Graph& graph, const std::vector<NodeId>& roots,
                                             std::span<const Offset> cells, double step,
                                             std::span<const double> scalars, const LoadRow& load) {
  RowEvaluator evaluator(graph, roots, std::ssize(cells));
  evaluator.run({.listed = cells, .step = step, .scalars = scalars}, std::ssize(cells), load);
  std::vector<std::vector<double>> values;
  values.reserve(roots.size());
  for (const NodeId root : roots) values.emplace_back(evaluator.row(root).begin(), evaluator.row(root).end());
  return values;
}

void evaluate_stage(const Program& program, const Stage& stage, const Box& box, const StageData& data) {
  // Every node holds a row, so a long stage takes short ones.
  const Index width = std::min<Index>(std::clamp(500'000 / (stage.cost + 1), 8, 256), box.size()[0]);
  RowEvaluator evaluator(program.graph, stage.roots(), width);
  Reader reader(program, stage, data);
  for (const Box& row : tiles(box, {width, 1, 1})) {
    const Index count = row.size()[0];
    evaluator.run({.cell = row.lo, .step = data.step, .scalars = data.scalars}, count,
                  [&](const Node& load, std::span<double> out) {
                    reader.read_row(load.version(), row.lo + load.offset, out);
                  });
    for (std::size_t k = 0; k < stage.results.size(); ++k) {
      const Result& result = stage.results[k];
      const std::span<const double> values = evaluator.row(result.node).first(count);
      if (stage.reduces()) {
        data.accumulators[k].add(result.reduction, values);
      } else {
        store_row(program.precision, values, data.writes[k].at(row.lo));
      }
    }
  }
}

void evaluate_samples(const Program& program, const Stage& stage, std::span<const Offset> cells,
                      const StageData& data, double* values) {
  const Index count = std::ssize(cells);
  RowEvaluator evaluator(program.graph, stage.roots(), count);
  Reader reader(program, stage, data);
  evaluator.run({.listed = cells, .step = data.step, .scalars = data.scalars}, count,
                [&](const Node& load, std::span<double> out) {
                  for (Index i = 0; i < count; ++i)
                    reader.read_row(load.version(), cells[i] + load.offset, out.subspan(i, 1));
                });
  std::ranges::copy(evaluator.row(stage.results[0].node), values);
}

}  // namespace halocline
