#include "kernels/cpu/lane_code.hpp"

#include <fmt/format.h>

#include <ranges>
#include <set>

#include "kernels/cpu/fission.hpp"
#include "kernels/upright.hpp"

namespace halocline {
namespace {

/// The innermost loop in which a node changes.
enum class Level : std::uint8_t { Sweep, Row, Vector };

/// Operands first, and each as late as it can be, so that few are live at once.
std::vector<NodeId> in_depth_order(const Graph& graph, const std::vector<NodeId>& roots) {
  std::vector<NodeId> order;
  std::set<NodeId> done{no_node};
  for (std::vector<NodeId> path(roots.rbegin(), roots.rend()); !path.empty();) {
    const auto& operands = graph[path.back()].operands;
    // The last operand of a multiply-add is the sum so far.
    const auto backwards = std::views::reverse(operands);
    const auto waiting = std::ranges::find_if(backwards, [&](NodeId id) { return !done.contains(id); });
    if (waiting != backwards.end()) {
      path.push_back(graph[path.back()].op == Op::Fma || done.contains(operands[0]) ? *waiting : operands[0]);
      continue;
    }
    if (done.insert(path.back()).second) order.push_back(path.back());
    path.pop_back();
  }
  return order;
}

bool is_long_function(Op op) {
  return (op > Op::Floor && op <= Op::Erf) || op == Op::Mod || op == Op::Pow || op == Op::Atan2;
}

class LaneWriter {
 public:
  LaneWriter(const Graph& graph, const Program& program, const SweepBody& body, ParameterTable& parameters)
      : graph_(graph), program_(program), body_(body), parameters_(parameters) {}

  std::string write() {
    for (const NodeId id : in_depth_order(graph_, body_.results)) add(id);
    long_calls_ = std::ranges::count_if(vectors_, [&](NodeId id) { return is_long_function(graph_[id].op); });
    const std::vector<RowLoop> loops = cut_into_loops(graph_, vectors_, row_of_, body_.results);
    Names results;
    for (const NodeId result : body_.results) {
      for (int half = 0; half < halves(graph_[result].type); ++half) results.push_back(vector(result, half));
    }
    std::string inner;
    for (std::size_t k = 0; k + 1 < loops.size(); ++k)
      inner += loop_text(fmt::format("prepare<{}, {}>", k, loops.size()), loops[k], "");
    inner += loop_text(fmt::format("store<{}>", loops.size()), loops.back(),
                       fmt::format("  return Row::Vectors{{{{{}}}}};\n", joined(results)));
    // What is kept stays in the first-level cache.
    const int stretch = places_ == 0 ? 1 << 30 : std::clamp(384 / places_, 2, 32);
    if (places_ > 0) text_[0] += fmt::format("  lanes::Doubles kept[{}][{}];\n", stretch, places_);
    return fmt::format(R"(HC_EXPORT void {0}(const Sweep* sweep) {{
  using Row = SweepRow<Real, {1}, {2}, {3}, {4}>;
  static constexpr RowRead reads[{2} + 1] = {{{5}}};
  [[maybe_unused]] const Parameter* parameters = sweep->parameters;
  [[maybe_unused]] const double distance = sweep->distance;
  [[maybe_unused]] const Site<double> site = sweep->corner;
{6}  each_row<Row>(*sweep, reads, [&](const Row& row) HC_FLAT {{
  [[maybe_unused]] const Site<double> site = row.site();
{7}  row.in_stretches({8}, [&](Row::Stretch& stretch) HC_FLAT {{
{9}  }});
  }});
}}

)",
                       body_.name, type_name(graph_[body_.results[0]].type), rows_.size(),
                       body_.results.size(), body_.prefetches, joined(rows_), text_[0], text_[1], stretch,
                       inner);
  }

 private:
  struct Written {
    std::string name;
    Level level;
  };

  [[nodiscard]] int halves(Precision type) const { return type == program_.precision ? 1 : 2; }

  [[nodiscard]] Level level_of(const Node& node) const {
    if (node.op == Op::Load || node.op == Op::Image) return Level::Vector;
    if (node.op == Op::Position || node.op == Op::Near) {
      return std::array{Level::Vector, Level::Row,
                        Level::Sweep}[kernel_axis(static_cast<int>(node.id), program_.grid.dims)];
    }
    Level level = Level::Sweep;
    for (const NodeId operand : node.operands) {
      if (operand != no_node) level = std::max(level, written_.at(operand).level);
    }
    return level;
  }

  void add(NodeId id) {
    const Node& node = graph_[id];
    const auto [name, level] = written_[id] = {fmt::format("v{}", written_.size()), level_of(node)};
    if (level != Level::Vector) {
      text_[static_cast<int>(level)] +=
          fmt::format("  const {} {} = {};\n", type_name(node.type), name, scalar_expression(id));
      return;
    }
    vectors_.push_back(id);
    if (node.op == Op::Load || node.op == Op::Image) row_of_[id] = row_number(node);
  }

  std::string loop_text(const std::string& kind, const RowLoop& loop, const std::string& ending) {
    std::set<std::size_t> rows;
    std::string text;
    for (const auto& [id, action, place] : loop) {
      const Node& node = graph_[id];
      if (row_of_.contains(id)) rows.insert(row_of_.at(id));
      for (int half = 0; half < halves(node.type); ++half) {
        const std::string name = vector(id, half);
        if (action == LoopAction::Compute) {
          text += fmt::format("  const auto {} = {};\n", name, vector_expression(id, half));
          continue;
        }
        // An f32 program may keep both halves of an f64 value.
        const int slot = place * halves(Precision::F64) + half;
        places_ = std::max(places_, slot + 1);
        text += action == LoopAction::Keep
                    ? fmt::format("  kept[j][{}] = lanes::Doubles({});\n", slot, name)
                    : fmt::format("  const auto {} = lanes::{}(kept[j][{}]);\n", name,
                                  node.type == Precision::F64 ? "Doubles" : "Floats", slot);
      }
    }
    std::string starts;
    for (const std::size_t row : rows)
      starts += fmt::format("  const Real* row{0} = row.start_of({0});\n", row);
    return fmt::format("  {{\n{}  stretch.{}([&](Index i, Index j) HC_FLAT {{\n{}{}  }});\n  }}\n", starts,
                       kind, text, ending);
  }

  std::string scalar_expression(NodeId id) {
    const Node& node = graph_[id];
    if (is_number(node.op)) return parameters_.expression(graph_, id);
    Names operands;
    for (const NodeId operand : node.operands) {
      if (operand != no_node) operands.push_back(written_.at(operand).name);
    }
    if (!is_long_function(node.op)) return node_expression(node, operands, program_.grid.dims);
    return fmt::format("lanes::once::{}({})", function_of(node.op).name, joined(operands));
  }

  [[nodiscard]] std::string vector(NodeId id, int half) const {
    const auto& [name, level] = written_.at(id);
    if (level != Level::Vector) return fmt::format("lanes::splat({})", name);
    return halves(graph_[id].type) == 1 ? name : fmt::format("{}_{}", name, half);
  }

  /// An operand as a vector of another type. `around` is a format for each half that is narrowed.
  [[nodiscard]] std::string converted(NodeId id, Precision type, int half, std::string_view around) const {
    if (graph_[id].type == type) return vector(id, half);
    if (type == Precision::F64) return fmt::format("lanes::widen<{}>({})", half, vector(id, 0));
    return fmt::format("lanes::narrow({}, {})", fmt::format(fmt::runtime(around), vector(id, 0)),
                       fmt::format(fmt::runtime(around), vector(id, 1)));
  }

  [[nodiscard]] std::string operands_of(const Node& node, int half) const {
    Names operands;
    for (const NodeId operand : node.operands) {
      // Only the condition of a `where` can differ in type from its node, or be better off as a scalar.
      const bool is_condition = node.op == Op::Where && operands.empty();
      if (is_condition && written_.at(operand).level != Level::Vector) {
        operands.push_back(written_.at(operand).name);
      } else if (is_condition) {
        operands.push_back(converted(operand, node.type, half, "math::unequal({}, lanes::Doubles{{}})"));
      } else if (operand != no_node) {
        operands.push_back(vector(operand, half));
      }
    }
    return joined(operands);
  }

  std::size_t row_number(const Node& node) {
    const auto [plane, offset] = body_.place_of(node);
    const std::string row = fmt::format("{{{}, {}}}", plane, offset[1]);
    const auto [known, is_new] = row_numbers_.try_emplace(row, rows_.size());
    if (is_new) rows_.push_back(row);
    return known->second;
  }

  std::string vector_expression(NodeId id, int half) {
    const Node& node = graph_[id];
    const auto index = [&](Index offset) {
      return fmt::format(
          "lanes::counting<lanes::Doubles>(site.x + double(i + {} * lanes::count<double> + {}))", half,
          offset);
    };
    const auto noise = [&](int which) {
      return fmt::format("lanes::random<{}>({:#x}ULL, {}, site.step + {})", type_name(node.type),
                         static_cast<Bits>(node.id), operands_of(node, which), node.value);
    };
    switch (node.op) {
      case Op::Load:
      case Op::Image:
        return fmt::format("lanes::load(row{} + i + {})", row_of_.at(id), body_.place_of(node).offset[0]);
      case Op::Position: return index(node.offset[0]);
      case Op::Near:
        return node.offset[0] == 0
                   ? fmt::format("math::at_most({}, lanes::Doubles{{}})", index(-node.offset[1]))
                   : fmt::format("math::at_most(lanes::Doubles{{}}, {})", index(-node.offset[0]));
      case Op::Entry:
        return fmt::format("lanes::entry(site.scalars + {}, {})", node.id, operands_of(node, half));
      case Op::Profile:
        return fmt::format(
            "lanes::load(site.scalars + {} + clamped(int({}[0]), {}, {} - lanes::count<double>))", node.id,
            operands_of(node, half), node.offset[0], node.offset[1]);
      case Op::Random:
        return node.type == Precision::F64 ? noise(half)
                                           : fmt::format("lanes::narrow({}, {})", noise(0), noise(1));
      case Op::Convert: return converted(node.operands[0], node.type, half, "{}");
      default:
        // A call costs a quarter of the time of `exp`. Many copies of it would take long to compile.
        if (is_long_function(node.op) && long_calls_ <= 2 && node.type == Precision::F64)
          return fmt::format("lanes::inlined::{}({})", function_of(node.op).name, operands_of(node, half));
        const bool is_own = is_long_function(node.op) || node.op == Op::Abs || node.op == Op::Sqrt ||
                            node.op == Op::Floor || node.op == Op::Fma;
        return fmt::format("{}::{}({})", is_own ? "lanes" : "math", function_of(node.op).name,
                           operands_of(node, half));
    }
  }

  const Graph& graph_;
  const Program& program_;
  const SweepBody& body_;
  ParameterTable& parameters_;
  std::map<NodeId, Written> written_;
  /// The initialisers of the sweep's `RowRead`s.
  Names rows_;
  std::map<std::string, std::size_t> row_numbers_;
  /// The nodes that change along x, and the row that each load among them reads.
  std::vector<NodeId> vectors_;
  std::map<NodeId, std::size_t> row_of_;
  Index long_calls_ = 0;
  /// The vectors that one loop may keep for another.
  int places_ = 0;
  /// The statements of `Level::Sweep` and of `Level::Row`.
  std::array<std::string, 2> text_;
};

}  // namespace

std::string sweep_function(const Graph& graph, const Program& program, const SweepBody& body,
                           ParameterTable& parameters) {
  return LaneWriter(graph, program, body, parameters).write();
}

}  // namespace halocline
