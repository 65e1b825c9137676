#include "kernels/cell_code.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "kernels/upright.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

std::string literal(double value) {
  if (std::isnan(value)) return "not_a_number()";
  if (std::isinf(value)) return value > 0 ? "infinity()" : "-infinity()";
  return fmt::format("{:a} /* {} */", value, value);
}

/// Writes each node as one named constant, so that the code has exactly the graph's roundings.
class BodyWriter {
 public:
  BodyWriter(const Graph& graph, int dims, ParameterTable& parameters)
      : graph_(graph), dims_(dims), parameters_(parameters) {}

  /// `load` names the parameter that holds a read.
  std::string write(const std::vector<NodeId>& roots, const std::function<std::string(const Node&)>& load) {
    std::string text;
    int count = 0;
    for (const NodeId id : graph_.reachable(roots)) {
      const Node& node = graph_[id];
      if (node.op == Op::Load) {
        names_[id] = load(node);
        continue;
      }
      names_[id] = fmt::format("v{}", count++);
      text +=
          fmt::format("  const {} {} = {};\n", node.op == Op::Near ? "bool" : type_name(node.type),
                      names_[id], is_number(node.op) ? parameters_.expression(graph_, id) : expression(node));
    }
    return text;
  }

  [[nodiscard]] const std::string& name(NodeId id) const { return names_.at(id); }

 private:
  [[nodiscard]] std::string expression(const Node& node) const {
    Names operands;
    for (const NodeId operand : node.operands) {
      if (operand != no_node) operands.push_back(name(operand));
    }
    return node_expression(node, operands, dims_);
  }

  const Graph& graph_;
  int dims_;
  ParameterTable& parameters_;
  std::map<NodeId, std::string> names_;
};

}  // namespace

std::string node_expression(const Node& node, const Names& operands, int dims) {
  const auto axis = [&] { return kernel_axis(static_cast<int>(node.id), dims); };
  switch (node.op) {
    case Op::Position: return fmt::format("double(site.{} + {})", axis_names[axis()], node.offset[node.id]);
    case Op::Step: return fmt::format("site.step + {:a}", node.value);
    case Op::Scalar: return fmt::format("site.scalar({})", node.id);
    case Op::Entry: return fmt::format("math::entry(site.scalars + {}, {})", node.id, operands[0]);
    case Op::Profile:
      return fmt::format("site.scalar({} + clamped(int({}), {}, {}))", node.id, operands[0], node.offset[0],
                         node.offset[1]);
    case Op::Near:
      return fmt::format("site.template within<{}, {}, {}>()", axis(), node.offset[0], node.offset[1]);
    case Op::Image: return "image";
    case Op::Distance: return "distance";
    case Op::Given: return "given";
    case Op::Random:
      return fmt::format("math::random<{}>({:#x}ULL, {}, site.step + {})", type_name(node.type),
                         static_cast<Bits>(node.id), joined(operands), node.value);
    case Op::Convert: return fmt::format("{}({})", type_name(node.type), operands[0]);
    case Op::Div:
    case Op::Sqrt: return fmt::format("site.{}({})", function_of(node.op).name, joined(operands));
    default: return fmt::format("math::{}({})", function_of(node.op).name, joined(operands));
  }
}

std::vector<Tap> taps_of(const Stage& stage, int dims) {
  std::vector<Tap> taps;
  for (int input = 0; input < std::ssize(stage.inputs); ++input) {
    for (const Offset& offset : stage.inputs[input].taps) taps.push_back({input, upright(offset, dims)});
  }
  std::ranges::sort(taps);
  return taps;
}

std::vector<Tap> taps_of_form(const Stage& stage, const Stage& form, int dims) {
  std::vector<Tap> taps = taps_of(form, dims);
  for (Tap& tap : taps) tap.input = stage.input_index(form.inputs[tap.input].version);
  return taps;
}

std::string ParameterTable::expression(const Graph& graph, NodeId number) {
  const Node& node = graph[number];
  if (node.op == Op::Constant) return fmt::format("{}({})", type_name(node.type), literal(node.value));
  const auto [place, is_new] = places_.try_emplace(number);
  if (is_new) place->second = add({node.value}, node.type);
  return fmt::format("parameters[{}].as<{}>()", place->second, type_name(node.type));
}

std::size_t ParameterTable::add(const std::vector<double>& values, Precision type) {
  for (const double value : values) {
    Parameter& added = values_.emplace_back(Parameter{.wide = value});
    if (type == Precision::F32) added.narrow = static_cast<float>(value);
  }
  return values_.size() - values.size();
}

std::string_view type_name(Precision precision) { return precision == Precision::F32 ? "float" : "double"; }

std::string cell_function(const Graph& graph, const Stage& stage, int dims, const std::string& name,
                          ParameterTable& parameters, std::string_view linkage) {
  const std::vector<Tap> taps = taps_of(stage, dims);
  BodyWriter writer(graph, dims, parameters);
  std::string body = writer.write(stage.roots(), [&](const Node& load) {
    const Tap tap{stage.input_index(load.version()), upright(load.offset, dims)};
    return fmt::format("a{}", std::ranges::lower_bound(taps, tap) - taps.begin());
  });
  Names arguments{"const Place site"};
  for (std::size_t k = 0; k < taps.size(); ++k) arguments.push_back(fmt::format("Real a{}", k));
  if (graph.uses(stage.roots(), Op::Given)) arguments.emplace_back("double given");
  for (std::size_t k = 0; k < stage.results.size(); ++k) {
    arguments.push_back(fmt::format("{}& r{}", stage.stores() ? "Real" : "double", k));
    body += fmt::format("  r{} = {};\n", k, writer.name(stage.results[k].node));
  }
  return fmt::format("template <class Place>\n{} void {}({}) {{\n{}}}\n\n", linkage, name, joined(arguments),
                     body);
}

std::string ghost_function(const Program& program, const Face& face, int dims, const std::string& name,
                           ParameterTable& parameters) {
  BodyWriter writer(program.graph, dims, parameters);
  const std::string body = writer.write({face.ghost}, nullptr);
  return fmt::format(
      "template <class Place>\nHC_INLINE Real {}(const Place& site, double distance, Real image) {{\n{}  "
      "return {};\n}}\n\n",
      name, body, writer.name(face.ghost));
}

}  // namespace halocline
