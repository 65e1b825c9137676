#include "runtime/multigrid/graph_cycle.hpp"

namespace halocline {
namespace {

multigrid::Job node_job(multigrid::Work work, std::size_t nodes, multigrid::Rows rows) {
  return {.work = work, .dims = 1, .hi = {static_cast<int>(nodes), 1, 1}, .rows = rows};
}

multigrid::Job with_vectors(multigrid::Job job, const float* from, float* to) {
  job.from = from;
  job.to = to;
  return job;
}

}  // namespace

template <class Value>
Value* GraphCycle::keep(const std::vector<Value>& values) {
  const std::span bytes = std::as_bytes(std::span(values));
  bytes_ += std::ssize(bytes);
  return reinterpret_cast<Value*>(memory_.emplace_back(upload(device_, bytes)).get());
}

float* GraphCycle::zeros(Index count) {
  const Index bytes = count * bytes_of(Precision::F32);
  bytes_ += bytes;
  std::byte* memory = memory_.emplace_back(device_.allocate(bytes)).get();
  device_.clear(memory, bytes, Stream::Compute);
  return reinterpret_cast<float*>(memory);
}

GraphCycle::Fetch GraphCycle::keep(const NodeFetch& fetch, HaloExchange& exchange) {
  const Layout layout{{{}, {fetch.places(), 1, 1}}, sizeof(float)};
  std::ignore = exchange.make_room(level_requests(layout, fetch.plan, {nullptr}));
  return {fetch.plan, node_job(multigrid::Work::Pick, fetch.sent.size(), {.places = keep(fetch.sent)}),
          layout, fetch.first_sent};
}

GraphCycle::GraphCycle(const std::vector<GraphLevel>& levels, bool is_symmetric, Device& device,
                       HaloExchange& exchange)
    : is_symmetric_(is_symmetric), device_(device) {
  using enum multigrid::Work;
  for (const GraphLevel& from : levels) {
    const std::size_t nodes = from.masses.size();
    const Index places = std::max(from.halo.places(), from.corrections.places());
    Level level{.summing = node_job(SumRow, from.parts.starts.size() - 1,
                                    {keep(from.parts.starts), keep(from.parts.places)}),
                .picking = node_job(Pick, nodes, {.places = keep(from.own_sums)}),
                .sweeping = node_job(SmoothNode, nodes,
                                     {keep(from.links.starts), keep(from.links.places), keep(from.weights)}),
                .adding = node_job(AddPicked, from.parents.size(), {.places = keep(from.parents)}),
                .sums = keep(from.sums, exchange),
                .halo = keep(from.halo, exchange),
                .parents = keep(from.corrections, exchange),
                .corrections = {zeros(places), zeros(places)},
                .visits = from.visits};
    level.picking.from = level.summing.to = zeros(from.sums.places());
    level.picking.to = level.sweeping.level.right_side = zeros(std::ssize(from.masses));
    level.sweeping.level.masses = keep(from.masses);
    levels_.push_back(level);
  }
}

void GraphCycle::Fetch::write(float* array, LevelCommands& commands) const {
  commands.add(with_vectors(picking, array, array + first_sent));
  commands.transfer(layout, plan, {array});
}

void GraphCycle::correct(std::size_t number, const float* residual, float* finer_correction,
                         LevelCommands& commands) const {
  using enum multigrid::Work;
  if (number == levels_.size()) return;
  const Level& level = levels_[number];
  commands.add(with_vectors(level.summing, residual, level.summing.to));
  level.sums.write(level.summing.to, commands);
  commands.add(level.picking);

  std::array corrections = level.corrections;
  const auto sweep = [&](multigrid::Work work, float weight) {
    if (work != StartNode) level.halo.write(corrections[0], commands);
    multigrid::Job job = with_vectors(level.sweeping, corrections[0], corrections[1]);
    job.work = work;
    job.weight = weight;
    commands.add(job);
    if (work != NodeResidual) std::swap(corrections[0], corrections[1]);
  };
  const std::vector<float> weights = sweep_weights(number + 1, is_symmetric_);
  for (std::size_t k = 0; k < weights.size(); ++k) sweep(k == 0 ? StartNode : SmoothNode, weights[k]);
  for (int visit = 0; visit < level.visits; ++visit) {
    sweep(NodeResidual, 0);
    correct(number + 1, corrections[1], corrections[0], commands);
    for (const float weight : weights) sweep(SmoothNode, weight);
  }

  level.parents.write(corrections[0], commands);
  commands.add(with_vectors(level.adding, corrections[0], finer_correction));
}

}  // namespace halocline
