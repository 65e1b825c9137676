#include "frontend/repeat.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "ir/limits.hpp"

namespace halocline {
namespace {

double rounds_of(const Graph& graph, StageWriter& writer, const Expr& count) {
  const double rounds = graph.constant_value(writer.lower(count)).value_or(0);
  if (rounds >= 1 && rounds == std::floor(rounds) && rounds <= static_cast<double>(limits::steps))
    return rounds;
  throw ExpressionError(count.span,
                        "the rounds of 'repeat' must be a whole number of at least 1, or made of parameters");
}

/// A local from before a loop that the loop assigns too. The loop reads it from a scalar.
struct CarriedLocal {
  ScalarId scalar;
  bool began_as_one_number = true;
};

class RepeatWriter {
 public:
  RepeatWriter(Draft& draft, StageWriter& writer)
      : draft_(draft), graph_(draft.program.graph), writer_(writer) {}

  void write(const Statement& loop, double time) {
    double rounds = rounds_of(graph_, writer_, loop.values[0]);
    if (loop.values.size() == 1 && begins_at_another_time(loop, time)) {
      for (const Statement& statement : loop.body) writer_.write(statement, time);
      if (--rounds == 0) return;
    }
    for (const Token& target : targets_in(loop.body)) enter(target.text, time);
    writer_.add({Mark::Loop});
    for (const Statement& statement : loop.body) writer_.write(statement, time);
    writer_.add({Mark::Until}, {condition_of(loop), graph_.constant(rounds - 1),
                                graph_.scalar(draft_.program.new_scalar())});
    std::vector<Result> taken_over;
    taken_over.reserve(fields_.size());
    for (const auto& [field, version] : fields_)
      taken_over.push_back({draft_.load(writer_.now[field]), version});
    writer_.add({Mark::Again}, carry_locals(), taken_over);
    writer_.add({Mark::Leave});
  }

 private:
  /// Whether the first round would see other boundary values than the rest, if the rounds were written out.
  [[nodiscard]] bool begins_at_another_time(const Statement& loop, double time) const {
    const Program& program = draft_.program;
    return std::ranges::any_of(targets_in(loop.body), [&](const Token& target) {
      const auto field = program.find_field(target.text);
      return field && program.versions[writer_.now[*field]].time != time &&
             has_timed_ghosts(program, program.fields[*field]);
    });
  }

  /// Gives what the loop assigns a version, or a scalar, that only the loop changes.
  void enter(const std::string& name, double time) {
    if (const auto field = draft_.program.find_field(name)) {
      if (fields_.contains(*field)) return;
      // Pinned layers are set when the loop assigns the field, and not before.
      const VersionId copy = fields_[*field] = draft_.new_version(*field, time);
      writer_.add(StageKind::Store, {{draft_.load(std::exchange(writer_.now[*field], copy)), copy}});
    } else if (writer_.locals.contains(name) && !locals_.contains(name)) {
      NodeId& value = writer_.locals.at(name).node;
      const CarriedLocal local =
          locals_[name] = {draft_.program.new_scalar(), !graph_.varies_over_grid(value)};
      if (local.began_as_one_number) writer_.add(StageKind::Update, {{value, local.scalar}});
      value = graph_.scalar(local.scalar);
    }
  }

  NodeId condition_of(const Statement& loop) {
    if (loop.values.size() == 1) return graph_.constant(0);
    const NodeId condition = writer_.lower(loop.values[1]);
    if (!graph_.varies_over_grid(condition)) {
      const ScalarId holds = draft_.program.new_scalar();
      writer_.add(StageKind::Update, {{condition, holds}});
      return graph_.scalar(holds);
    }
    throw ExpressionError(loop.values[1].span,
                          "'until' tests one number, but this varies over the grid; reduce it "
                          "with sum, mean, minimum or maximum");
  }

  /// Returns the scalars that the next round reads.
  std::vector<NodeId> carry_locals() {
    // Each new value may read the old value of any other, so all are worked out first.
    std::vector<Result> updates;
    std::vector<NodeId> carried;
    for (const auto& [name, local] : locals_) {
      if (!writer_.has_read_local(graph_.scalar(local.scalar))) continue;
      const auto& [value, target] = writer_.locals.at(name);
      if (!local.began_as_one_number || graph_.varies_over_grid(value)) {
        throw ExpressionError(
            target.span,
            fmt::format("each round reads the '{0}' of the round before, which varies over the grid; "
                        "make it a field, under [fields.{0}]",
                        name));
      }
      writer_.count_as_read(target);
      const ScalarId next = draft_.program.new_scalar();
      writer_.add(StageKind::Update, {{value, next}});
      updates.push_back({graph_.scalar(next), local.scalar});
      carried.push_back(graph_.scalar(local.scalar));
    }
    for (const Result& update : updates) writer_.add(StageKind::Update, {update});
    return carried;
  }

  Draft& draft_;
  Graph& graph_;
  StageWriter& writer_;
  /// The versions with which each round begins.
  std::map<FieldId, VersionId> fields_;
  std::map<std::string, CarriedLocal> locals_;
};

}  // namespace

void write_repeat(Draft& draft, StageWriter& writer, const Statement& loop, double time) {
  RepeatWriter(draft, writer).write(loop, time);
}

}  // namespace halocline
