#include "frontend/noise.hpp"

#include <fmt/format.h>

#include <numbers>

namespace halocline {
namespace {

/// The key of one call of `random()`. Stored results depend on this function, so it may never change.
Index noise_key(Bits seed, const std::string& place, int call) {
  Bits key = 0xCBF29CE484222325ULL;
  for (const char c : fmt::format("{}/{}/{}", seed, place, call)) {
    key = (key ^ static_cast<unsigned char>(c)) * 0x100000001B3ULL;  // FNV-1a
  }
  return static_cast<Index>(key);
}

}  // namespace

NodeId uniform_noise(Program& program, Precision precision, Index key, double step_ahead) {
  Node node{.op = Op::Random, .type = precision, .id = key, .value = step_ahead};
  for (int axis = 0; axis < max_axes; ++axis)
    node.operands[axis] = index_node(program.graph, program.grid, axis);
  return program.graph.insert(node);
}

NodeId draw_noise(Draft& draft, Noise kind, const NoiseCall& call) {
  Program& program = draft.program;
  Graph& graph = program.graph;
  const auto uniform = [&](const std::string& place, Precision precision) {
    return uniform_noise(program, precision, noise_key(draft.setting.seed, place, call.number),
                         call.step_ahead);
  };
  if (kind == Noise::Uniform) return uniform(call.place, program.precision);

  // Box and Muller's transform, in f64 so that the tails reach as far at either precision.
  const NodeId above_zero = graph.apply(Op::Sub, graph.constant(1), uniform(call.place, Precision::F64));
  const NodeId logarithm = graph.apply(Op::Log, above_zero);
  const NodeId radius = graph.apply(Op::Sqrt, graph.apply(Op::Mul, logarithm, graph.constant(-2)));
  const NodeId turns = uniform(call.place + "/angle", Precision::F64);
  const NodeId cosine =
      graph.apply(Op::Cos, graph.apply(Op::Mul, turns, graph.constant(2 * std::numbers::pi)));
  return graph.convert(graph.apply(Op::Mul, radius, cosine), program.precision);
}

}  // namespace halocline
