#include "frontend/solve_writer.hpp"

namespace halocline {

std::vector<Formula> SolveWriter::store(const std::vector<Vector>& vectors) {
  std::vector<Result> results;
  std::vector<Formula> loads;
  for (const auto& [field, value] : vectors) {
    results.push_back({value.as(draft_.program.precision).node(), draft_.new_version(field, time_)});
    loads.push_back(of(draft_.load(results.back().version())));
  }
  writer_.add(StageKind::Store, std::move(results));
  return loads;
}

void SolveWriter::reduce(const std::vector<Sum>& sums) {
  std::vector<Result> results;
  results.reserve(sums.size());
  for (const auto& [name, term, kind] : sums)
    results.push_back({term.wide().node(), scalar_named(name), kind});
  writer_.add(StageKind::Reduce, std::move(results));
}

void SolveWriter::set(const std::string& name, Formula value) {
  writer_.add(StageKind::Update, {{value.node(), scalar_named(name)}});
}

Formula SolveWriter::scalar(const std::string& name) {
  return of(draft_.program.graph.scalar(scalar_named(name)));
}

ScalarId SolveWriter::scalar_named(const std::string& name) {
  const auto [known, is_new] = draft_.solves[solve_].scalars.try_emplace(name);
  if (is_new) known->second = draft_.program.new_scalar();
  return known->second;
}

void SolveWriter::mark(Mark mark, const std::vector<Formula>& operands, int part) {
  std::vector<NodeId> nodes(operands.size());
  std::ranges::transform(operands, nodes.begin(), &Formula::node);
  writer_.add({mark, solve_, part}, nodes);
}

Formula SolveWriter::cycle(Formula residual, const std::string& squares) {
  const VersionId correction = draft_.new_version(correction_field(), time_);
  writer_.add({Mark::Cycle, solve_}, {scalar(squares).node()}, {{residual.node(), correction}});
  return of(draft_.load(correction));
}

Formula SolveWriter::end_loop(const std::vector<Formula>& first, const std::vector<Formula>& next,
                              const std::string& carried) {
  std::vector<Result> taken_over;
  taken_over.reserve(first.size());
  for (std::size_t k = 0; k < first.size(); ++k) taken_over.push_back({next[k].node(), version_of(first[k])});
  writer_.add({Mark::Again, solve_}, {scalar(carried).node()}, taken_over);
  const VersionId left = draft_.new_version(field(), time_);
  writer_.add({Mark::Leave, solve_}, {}, {{first[0].node(), left}});
  return of(draft_.load(left));
}

}  // namespace halocline
