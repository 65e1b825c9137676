#include "transforms/profiles.hpp"

#include <bit>

#include "ir/limits.hpp"
#include "ir/reference.hpp"
#include "transforms/variation.hpp"

namespace halocline {
namespace {

class ProfileMaker {
 public:
  explicit ProfileMaker(Program& program) : program_(program), graph_(program.graph) {
    for (const Stage& stage : program.closing_step.value_or(program.step).stages)
      step_reach_ = step_reach_ + stage.reach();
  }

  void hoist_from(Stage& stage) {
    const std::map<NodeId, Variation> variation = find_variation(graph_, stage.roots());
    const auto is_of_one_axis = [&](NodeId id) {
      return std::has_single_bit(variation.at(id)) && variation.at(id) != otherwise_varying;
    };
    std::unordered_map<NodeId, NodeId> replaced;
    for (const NodeId id : largest_parts(graph_, stage.roots(), is_of_one_axis)) {
      if (const NodeId profile = profile_for(id, std::countr_zero(variation.at(id))); profile != id)
        replaced[id] = profile;
    }
    substitute_in(graph_, stage, replaced);
  }

 private:
  /// The node itself if a profile is not worth its reads, or its memory.
  NodeId profile_for(NodeId id, int axis) {
    constexpr int least_cost = 12;
    constexpr Index most_values = Index{1} << 20U;
    constexpr Index widest_vector = 16;
    if (const auto known = profiles_.find(id); known != profiles_.end()) return known->second;
    Index shift = 0;
    for (const NodeId part : graph_.reachable({id})) {
      if (graph_[part].op == Op::Position) shift = graph_[part].offset[axis];
    }
    // The deepest pass computes this far beyond a periodic face.
    const Index margin = step_reach_[axis] * limits::depth + std::abs(shift) + widest_vector;
    const Index length = program_.grid.domain.size[axis] + 2 * margin;
    if (whole_cost(graph_, id) < least_cost) return profiles_[id] = id;
    // Shifted copies share a table, and so stay recognisable as copies.
    Offset back;
    back[axis] = -shift;
    const NodeId centred = graph_.shift(id, back);
    if (!tables_.contains(centred) && values_ + length > most_values) return profiles_[id] = id;
    if (!tables_.contains(centred)) tables_[centred] = tabulate(centred, axis, -margin, length);
    return profiles_[id] = graph_.shift(tables_.at(centred), Offset{} - back);
  }

  NodeId tabulate(NodeId id, int axis, Index first, Index length) {
    std::vector<Offset> cells(length);
    for (Index k = 0; k < length; ++k) cells[k][axis] = first + k;
    const std::vector<double> values = evaluate_at(graph_, {id}, cells, 0, program_.scalars)[0];
    const NodeId index = graph_.insert({.op = Op::Position, .id = axis});
    const NodeId read = graph_.insert({.op = Op::Profile,
                                       .operands = {index, no_node, no_node},
                                       .id = std::ssize(program_.scalars) - first,
                                       .offset = {first, first + length - 1, 0}});
    program_.scalars.insert(program_.scalars.end(), values.begin(), values.end());
    values_ += length;
    return graph_.convert(read, graph_[id].type);
  }

  Program& program_;
  Graph& graph_;
  Offset step_reach_;
  Index values_ = 0;
  std::map<NodeId, NodeId> profiles_;
  std::map<NodeId, NodeId> tables_;
};

}  // namespace

void hoist_profiles(Program& program) {
  ProfileMaker maker(program);
  for (Stage* stage : program.stepping_stages()) {
    if (stage->stores()) maker.hoist_from(*stage);
  }
}

}  // namespace halocline
