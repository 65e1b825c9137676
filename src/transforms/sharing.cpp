#include "transforms/sharing.hpp"

#include <map>
#include <ranges>
#include <utility>

#include "ir/weighted_sum.hpp"
#include "transforms/patterns.hpp"
#include "transforms/symmetry.hpp"

namespace halocline {
namespace {

/// Locals that are needed equally far around a cell are computed together. The results are needed nowhere
/// else, so theirs is the part with no extent.
struct Copy {
  Extent part;
  Offset offset;

  friend auto operator<=>(const Copy&, const Copy&) = default;
};

/// One choice of locals, and what follows from it.
struct Choice {
  std::vector<bool> is_local;
  /// Where each pattern is computed, or read if it is a local.
  IdVector<PatternId, std::vector<Copy>> copies;
  Index cost = 0;
};

class Sharer {
 public:
  Sharer(Graph& graph, const Program& program, const Stage& stage, SharingPrices prices)
      : graph_(graph), program_(program), stage_(stage), prices_(prices), all_(find_patterns(graph, stage)) {}

  /// Starts with every shared value as a local, and gives up those that are cheaper to compute again.
  Choice choose() {
    constexpr Index most_visits = 3'000'000;
    const std::vector<bool> none(all_.patterns.size());
    Choice best = follow(none, true);
    for (bool has_gained = true; std::exchange(has_gained, false);) {
      for (std::size_t k = 0; k < none.size() && visits_ < most_visits; ++k) {
        if (!best.is_local[k]) continue;
        std::vector<bool> fewer = best.is_local;
        fewer[k] = false;
        Choice other = follow(std::move(fewer), false);
        if (other.cost > best.cost) continue;
        best = std::move(other);
        has_gained = true;
      }
    }
    Choice plain = follow(none, false);
    return best.cost < plain.cost ? best : plain;
  }

  std::vector<StagePart> parts_for(const Choice& choice) {
    std::map<Extent, std::vector<Result>> results;
    for (const PatternId id : all_.patterns.ids()) {
      const Pattern& pattern = all_.patterns[id];
      if (choice.is_local[id.number]) {
        const VersionId local(program_.versions.size() + locals_.size());
        results[pattern.spread].push_back({node_for(id, {pattern.spread}), local});
        locals_[id] = local;
      }
      for (const Copy& copy : choice.copies[id]) nodes_[{id, copy}] = node_for(id, copy);
    }
    if (results.empty()) return {};
    std::vector<Result>& own = results[{}] = stage_.results;
    for (std::size_t k = 0; k < own.size(); ++k)
      own[k].node = nodes_.at({all_.results[k].pattern, {{}, all_.results[k].offset}});
    std::vector<StagePart> parts;
    for (auto& [around, made] : std::views::reverse(results))
      parts.push_back({make_stage(graph_, StageKind::Store, std::move(made), stage_.time), around});
    // A local is needed at least as widely as any that reads it.
    std::ranges::stable_sort(parts, std::greater{}, [](const StagePart& part) {
      return volume(part.around.width() + Offset{1, 1, 1});
    });
    return parts;
  }

 private:
  [[nodiscard]] bool may_be_local(const Pattern& pattern) const {
    return !is_leaf(pattern.node.op) && !pattern.is_pinned && pattern.node.type == program_.precision &&
           pattern.spread != Extent{} && std::ranges::count(pattern.varies, true) == max_axes;
  }

  /// From the results down. If it `adds_locals`, each pattern with several copies becomes one.
  Choice follow(std::vector<bool> is_local, bool adds_locals) {
    Choice choice{std::move(is_local), IdVector<PatternId, std::vector<Copy>>(all_.patterns.size())};
    for (const auto& [pattern, offset] : all_.results) choice.copies[pattern].push_back({{}, offset});
    for (int number = static_cast<int>(all_.patterns.size()) - 1; number >= 0; --number) {
      const Pattern& pattern = all_.patterns[PatternId(number)];
      std::vector<Copy>& copies = choice.copies[PatternId(number)];
      visits_ += 1 + std::ssize(copies);
      std::ranges::sort(copies);
      copies.erase(std::ranges::unique(copies).begin(), copies.end());
      if (adds_locals && copies.size() > 1 && may_be_local(pattern)) choice.is_local[number] = true;
      const bool is_kept = choice.is_local[number];
      if (is_kept || pattern.node.op == Op::Load) choice.cost += prices_.read * std::ssize(copies);
      if (is_kept) choice.cost += prices_.write;
      const std::vector<Copy> once{{pattern.spread}};
      for (const auto& [part, offset] : is_kept ? once : copies) {
        choice.cost += cost_of(pattern.node);
        for (const PatternUse& operand : pattern.operands)
          choice.copies[operand.pattern].push_back({part, moved(all_, operand, offset).offset});
      }
    }
    return choice;
  }

  /// Its operands must be in `nodes_`.
  NodeId node_for(PatternId id, const Copy& copy) {
    const Pattern& pattern = all_.patterns[id];
    Node node = pattern.node;
    if (locals_.contains(id) && copy.part != pattern.spread)
      return graph_.load(locals_.at(id), node.type, copy.offset);
    if (node.op == Op::Load || node.op == Op::Position) node.offset = copy.offset;
    for (std::size_t k = 0; k < pattern.operands.size(); ++k) {
      const auto [operand, offset] = moved(all_, pattern.operands[k], copy.offset);
      node.operands[k] = nodes_.at({operand, {copy.part, offset}});
    }
    return graph_.insert(node);
  }

  Graph& graph_;
  const Program& program_;
  const Stage& stage_;
  SharingPrices prices_;
  StagePatterns all_;
  Index visits_ = 0;
  std::map<PatternId, VersionId> locals_;
  std::map<std::pair<PatternId, Copy>, NodeId> nodes_;
};

}  // namespace

std::vector<StagePart> with_shared_values(Graph& graph, const Program& program, const Stage& stage,
                                          SharingPrices prices) {
  if (!stage.stores() || stage.reach() == Offset{} || as_weighted_sum(graph, stage)) return {};
  Sharer sharer(graph, program, stage, prices);
  return sharer.parts_for(sharer.choose());
}

void split_nested_stencils(Program& program) {
  constexpr int most_cost = 400;
  constexpr SharingPrices prices{.write = 8, .read = 2};
  std::vector<Stage> stages;
  for (const Stage& stage : program.step.stages) {
    const bool is_light = stage.cost <= most_cost && stage.stores() && !stage.inputs.empty();
    const auto parts =
        is_light ? with_shared_values(program.graph, program, stage, prices) : std::vector<StagePart>{};
    std::vector<FieldId> fields;
    fields.reserve(stage.inputs.size());
    for (const StageInput& input : stage.inputs) fields.push_back(program.versions[input.version].field);
    const auto has_region = [&](const StageInput& input) {
      return program.versions[input.version].region.has_value();
    };
    if (parts.size() != 2 || parts[0].stage.results.size() != 1 ||
        std::ranges::any_of(stage.inputs, has_region) ||
        !keeps_images(program.graph, program, fields, {&parts[0].stage})) {
      stages.push_back(stage);
      continue;
    }
    program.versions.add({.field = fields[0]});
    stages.insert(stages.end(), {parts[0].stage, parts[1].stage});
  }
  program.step.stages = std::move(stages);
}

}  // namespace halocline
