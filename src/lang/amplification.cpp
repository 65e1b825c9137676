#include "lang/amplification.hpp"

#include <Eigen/Eigenvalues>
#include <map>
#include <numbers>

namespace halocline {
namespace {

using Complex = std::complex<double>;
/// The weight of each read of an assigned field.
using LinearForm = std::map<std::pair<VersionId, Offset>, double>;

void add_scaled(LinearForm& sum, const LinearForm& terms, double factor) {
  for (const auto& [read, weight] : terms) sum[read] += factor * weight;
}

/// The operand that a node multiplies by a constant, and that constant; no node if it does something else.
std::pair<NodeId, double> scaling_of(const Graph& graph, const Node& node) {
  const auto [a, b, c] = node.operands;
  const bool is_product = node.op == Op::Mul || node.op == Op::Fma;
  if (node.op == Op::Neg) return {a, -1};
  if (node.op == Op::Div && graph[b].op == Op::Constant) return {a, 1 / graph[b].value};
  if (is_product && graph[b].op == Op::Constant) return {a, graph[b].value};
  if (is_product && graph[a].op == Op::Constant) return {b, graph[a].value};
  return {no_node, 0};
}

std::optional<LinearForm> form_of(const Program& program, const Graph& graph, NodeId root) {
  const std::vector<NodeId> nodes = graph.reachable({root});
  std::map<NodeId, LinearForm> forms;
  std::map<NodeId, int> uses;
  for (const NodeId id : nodes) {
    for (const NodeId operand : graph[id].operands) ++uses[operand];
  }
  // A long sum hands its terms on, since copying them at each addition would take quadratic time.
  const auto take = [&](NodeId id) { return uses[id] == 1 ? std::move(forms[id]) : forms[id]; };
  for (const NodeId id : nodes) {
    const Node& node = graph[id];
    const auto [a, b, c] = node.operands;
    LinearForm& form = forms[id];
    if (node.op == Op::Load && program.field_of(node.id).assigned) form[{node.id, node.offset}] = 1;
    if (std::ranges::all_of(node.operands, [&](NodeId operand) { return forms[operand].empty(); })) continue;
    if (node.op == Op::Convert || node.op == Op::Add || node.op == Op::Sub) {
      form = take(a);
      add_scaled(form, forms[b], node.op == Op::Sub ? -1 : 1);
      continue;
    }
    form = take(c);
    if (node.op == Op::Fma && forms[a].empty() && forms[b].empty()) continue;
    const auto [operand, factor] = scaling_of(graph, node);
    if (operand == no_node) return std::nullopt;
    add_scaled(form, forms[operand], factor);
  }
  return forms[root];
}

/// `root` away from the faces, with the versions in `uniform` as their numbers.
NodeId simplified(Graph& graph, NodeId root, const std::map<Index, NodeId>& uniform) {
  return graph.rewrite(root, [&](const Node& leaf) {
    if (leaf.op == Op::Near) return graph.constant(0);
    return leaf.op == Op::Load && uniform.contains(leaf.id) ? uniform.at(leaf.id) : graph.insert(leaf);
  });
}

std::map<Index, NodeId> uniform_coefficients(const Program& program, Graph& graph) {
  std::map<Index, NodeId> in_setup;
  for (const Stage& stage : program.setup.stages) {
    for (const Result& result : stage.results) {
      const NodeId node = simplified(graph, result.node, in_setup);
      if (stage.stores() && graph.constant_value(node)) in_setup[result.target] = node;
    }
  }
  std::map<Index, NodeId> uniform;
  for (const auto& [to, from] : program.setup.carries) {
    if (!program.field_of(to).assigned && in_setup.contains(from)) uniform[to] = in_setup[from];
  }
  return uniform;
}

}  // namespace

std::optional<Amplification> Amplification::of(const Program& program) {
  constexpr std::size_t most_state = 32;
  constexpr int most_cost = 4000;
  Amplification result;
  result.versions_ = program.versions.size();
  for (const Carry& carry : program.step.carries) {
    if (program.field_of(carry.to).assigned) result.state_.push_back(carry);
  }
  int cost = 0;
  for (const Stage& stage : program.step.stages) cost += stage.cost;
  if (result.state_.empty() || result.state_.size() > most_state || cost > most_cost) return std::nullopt;
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    if (program.grid.domain.size[axis] > 1) result.axes_.push_back(axis);
  }

  Graph graph = program.graph.with_more_room();
  const std::map<Index, NodeId> uniform = uniform_coefficients(program, graph);
  for (const Stage& stage : program.step.stages) {
    if (!stage.stores()) continue;
    for (const Result& made : stage.results) {
      const auto weights = form_of(program, graph, simplified(graph, made.node, uniform));
      if (!weights) return std::nullopt;
      for (const auto& [read, weight] : *weights) {
        if (!std::isfinite(weight)) return std::nullopt;
        result.terms_.push_back({made.target, read.first, read.second, weight});
      }
    }
  }
  return result;
}

double Amplification::growth(const Wave& wave) const {
  // A row for each version: how it depends on the state at the step's start.
  const std::size_t size = state_.size();
  std::vector<Complex> rows(versions_ * size);
  for (std::size_t k = 0; k < size; ++k) rows[state_[k].to * size + k] = 1;
  for (const auto& [target, source, offset, weight] : terms_) {
    double phase = 0;
    for (const int axis : axes_) phase += wave[axis] * static_cast<double>(offset[axis]);
    const Complex factor = weight * std::polar(1.0, phase);
    for (std::size_t k = 0; k < size; ++k) rows[target * size + k] += factor * rows[source * size + k];
  }
  Eigen::MatrixXcd matrix(size, size);
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t k = 0; k < size; ++k) matrix(row, k) = rows[state_[row].from * size + k];
  }
  const Eigen::ComplexSchur<Eigen::MatrixXcd> triangular(matrix, false);
  if (triangular.info() != Eigen::Success) return 0;
  return std::log(triangular.matrixT().diagonal().cwiseAbs().maxCoeff());
}

Amplification::Wave Amplification::climb(Wave wave) const {
  constexpr int most_rounds = 60;
  double best = growth(wave);
  double stride = std::numbers::pi / 8;
  for (int round = 0; round < most_rounds && stride > 1e-3; ++round) {
    const Wave from = wave;
    for (const int axis : axes_) {
      for (const double move : {stride, -stride}) {
        Wave next = wave;
        next[axis] += move;
        if (const double value = growth(next); value > best + 1e-9)
          std::tie(wave, best) = std::pair{next, value};
      }
    }
    if (wave == from) stride /= 2;
  }
  return wave;
}

Amplification::Wave Amplification::worst_wave(const Wave& hint) const {
  // Opposite waves grow alike, so the first axis needs only half a turn.
  const Index half_turn = axes_.size() == 3 ? 2 : 8;
  Box lattice{{}, {1, 1, 1}};
  for (const int axis : axes_) lattice.hi[axis] = axis == axes_[0] ? half_turn + 1 : 2 * half_turn;
  std::pair<double, Wave> worst{-infinity(), {}};
  for (const Box& point : tiles(lattice, {1, 1, 1})) {
    Wave wave{};
    for (const int axis : axes_)
      wave[axis] = std::numbers::pi * static_cast<double>(point.lo[axis]) / static_cast<double>(half_turn);
    worst = std::max(worst, {growth(wave), wave});
  }
  const Wave from_lattice = climb(worst.second);
  const Wave from_hint = climb(hint);
  return growth(from_lattice) > growth(from_hint) ? from_lattice : from_hint;
}

}  // namespace halocline
