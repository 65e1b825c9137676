#include "transforms/pipeline.hpp"

#include "transforms/coefficients.hpp"
#include "transforms/complete.hpp"
#include "transforms/edges.hpp"
#include "transforms/invariants.hpp"
#include "transforms/partials.hpp"
#include "transforms/profiles.hpp"
#include "transforms/sharing.hpp"
#include "transforms/stages.hpp"
#include "transforms/step_size.hpp"

namespace halocline {
namespace {

/// The prices here are only for showing the form. Back ends have their own.
void step_with_shared_values(Program& program) {
  std::vector<Stage> stages;
  for (const Stage& stage : program.step.stages) {
    const std::vector<StagePart> parts =
        with_shared_values(program.graph, program, stage, {.write = 4, .read = 1});
    if (parts.empty()) stages.push_back(stage);
    for (const auto& [part, around] : parts) {
      stages.push_back(part);
      for (std::size_t k = 0; k < part.results.size() && around != Extent{}; ++k)
        program.versions.add({program.fields.add({.name = "shared", .assigned = true})});
    }
  }
  program.step.stages = std::move(stages);
}

void step_away_from_edges(Program& program) {
  for (Stage& stage : program.step.stages) {
    if (stage.stores()) stage = away_from_edges(program.graph, stage);
  }
}

void step_with_rules_inlined(Program& program) {
  for (Stage& stage : program.step.stages) {
    if (stage.stores() && is_compact(stage))
      stage = with_rules_inlined(program.graph, program, stage, program.grid.dims);
  }
}

void step_with_partial_results(Program& program) {
  for (Stage& stage : program.step.stages) {
    if (!stage.stores() || !is_compact(stage)) continue;
    const auto retimed = with_partial_results(program.graph, program, stage);
    if (!retimed) continue;
    const Version like = program.versions[stage.results[0].version()];
    for (std::size_t k = stage.results.size(); k < retimed->results.size(); ++k) program.versions.add(like);
    stage = *retimed;
  }
}

constexpr std::array pipeline{
    Transform{"continue-corners", TransformGroup::Required, continue_corners},
    Transform{"add-finite-check", TransformGroup::Required, add_finite_check},
    Transform{"drop-unneeded", TransformGroup::Required, drop_unneeded},
    Transform{"hoist-step-size", TransformGroup::Optimising, hoist_step_size},
    Transform{"inline-profiles", TransformGroup::Optimising, inline_profiles},
    Transform{"hoist-profiles", TransformGroup::Optimising, hoist_profiles},
    Transform{"split-out-sums", TransformGroup::Optimising, split_out_sums},
    Transform{"merge-stages", TransformGroup::Optimising, merge_stages},
    Transform{"split-nested-stencils", TransformGroup::Optimising, split_nested_stencils},
    Transform{"hoist-invariants", TransformGroup::Optimising, hoist_invariants},
    Transform{"find-storage", TransformGroup::Optimising, find_storage},
    Transform{"join-sources", TransformGroup::Optimising, join_sources},
    Transform{"share-values", TransformGroup::ForKernels, step_with_shared_values},
    Transform{"away-from-edges", TransformGroup::ForKernels, step_away_from_edges},
    Transform{"inline-rules", TransformGroup::ForKernels, step_with_rules_inlined},
    Transform{"carry-partials", TransformGroup::ForKernels, step_with_partial_results},
};

}  // namespace

Names transform_names() {
  Names names{std::string(lowering_name)};
  for (const Transform& transform : pipeline) names.emplace_back(transform.name);
  return names;
}

void apply_transforms(Program& program, TransformGroup group, const TransformObserver& observer) {
  if (observer && group == TransformGroup::Required) observer(lowering_name, program);
  for (const Transform& transform : pipeline) {
    if (transform.group != group) continue;
    if (group != TransformGroup::ForKernels) {
      transform.apply(program);
      if (observer) observer(transform.name, program);
    } else if (observer) {
      Program copy = program;
      copy.graph = copy.graph.with_more_room();
      transform.apply(copy);
      observer(transform.name, copy);
    }
  }
}

}  // namespace halocline
