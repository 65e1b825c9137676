#include "tests/support/trials.hpp"

#include <fmt/format.h>

#include <numeric>

#include "runtime/backends.hpp"
#include "tests/support/catch.hpp"

namespace halocline::test {

OpenMachine real(BackendKind backend, TransportKind transport, int threads) {
  return [=](const Communicator& communicator) {
    return open_machine(communicator, {.backend = backend, .transport = transport, .threads = threads});
  };
}

std::vector<int> Trials::rank_counts() const {
  std::vector<int> counts(std::min(8, world_.size()));
  std::iota(counts.begin(), counts.end(), 1);
  return counts;
}

const Outcome& Trials::set_case(const std::string& text) {
  Outcome expected;
  world_.agree_asleep([&] {
    if (has_outcomes()) expected = run_reference(load(text, {}, false));
  });
  set_case(load(text), std::move(expected));
  return expected_;
}

void Trials::set_case(Case problem, Outcome expected) {
  problem_ = std::move(problem);
  expected_ = std::move(expected);
}

Trials::Ran Trials::planned(int ranks, const SolverOptions& options, BackendKind kind) const {
  const Partition partition = partition_for(problem_.program, ranks, options.split);
  const auto backend = make_backend(problem_.program, {.backend = kind}, partition.largest_subdomain(),
                                    options.tile, nullptr, nullptr);
  const Plan plan = make_plan(problem_, partition, *backend, options.depth, infinity());
  Ran ran{.depth = plan.depth, .is_on_gpu = kind == BackendKind::Cuda};
  for (const Pass& pass : plan.stepping.back().passes) ran.tiles.push_back(estimate_of(*backend, pass).tile);
  return ran;
}

std::optional<Trials::Ran> Trials::compare(int ranks, const SolverOptions& options) {
  if (!open_) return planned(ranks, options, BackendKind::Cuda);
  if (ranks > world_.size()) return std::nullopt;
  const bool takes_part = world_.rank() < ranks;
  if (!machines_.contains(ranks)) {
    const Communicator group = world_.split(takes_part ? 0 : 1);
    machines_[ranks] = takes_part ? std::make_unique<Machine>(open_(group)) : nullptr;
  }
  // The planner would hardly overlap anything on grids as small as these.
  SolverOptions in_turn = options;
  in_turn.overlaps = ++compared_ % 3 != 0;
  const Outcome outcome = takes_part ? run(problem_, *machines_[ranks], in_turn) : Outcome{};
  std::string difference;
  world_.agree_asleep([&] {
    if (world_.is_root()) difference = first_difference(outcome, expected_);
  });
  INFO(fmt::format("{} ranks, depth {}, of\n{}", ranks, options.depth, problem_.text));
  CHECK(difference == "");  // NOLINT(readability-container-size-empty): this way it is printed
  std::string tiles = joined(outcome.tiles, " ");
  world_.broadcast(tiles);
  return Ran{static_cast<int>(world_.maximum(outcome.depth)), split(tiles, ' '),
             world_.any(takes_part && machines_[ranks]->gpu() != nullptr)};
}

void Trials::check(int ranks, const SolverOptions& options) { compare(ranks, options); }

void Trials::check_every_depth(int ranks, int most, SolverOptions options, int least_on_gpu) {
  // The reference back end takes any pass, so only the case limits its depth.
  const int allowed = planned(ranks, {.split = options.split, .depth = most}, BackendKind::Reference).depth;
  for (options.depth = 1; options.depth <= allowed; ++options.depth) {
    const auto ran = compare(ranks, options);
    if (!ran || (ran->is_on_gpu && options.depth > least_on_gpu && ran->depth < options.depth)) return;
    INFO(problem_.text);
    CHECK(ran->depth == options.depth);
  }
}

void Trials::check_tile(int ranks, SolverOptions options, const std::string& tile) {
  options.tile = parse_tile_request(tile);
  const auto ran = compare(ranks, options);
  if (!ran) return;
  INFO(fmt::format("tiles {} for\n{}", tile, problem_.text));
  CHECK(ran->depth == options.depth);
  if (!ran->is_on_gpu) return;
  CHECK(!ran->tiles.empty());
  for (const std::string& used : ran->tiles) {
    CHECK(split(used, ',')[0] == split(tile, ',')[0]);
    if (options.tile.shape.cluster > 0)
      CHECK(parse_tile_request(used).shape.cluster == options.tile.shape.cluster);
  }
}

}  // namespace halocline::test
