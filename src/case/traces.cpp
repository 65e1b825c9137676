#include "case/traces.hpp"

#include <fmt/format.h>

#include "ir/limits.hpp"

namespace halocline {
namespace {

/// The components of one source have its path, but cells of their own where they are staggered.
std::string trace_table_name(const Entry& source) {
  return fmt::format("{} for {}", source["traces"].path(), source["field"].string());
}

void check_trace_shape(const Entry& traces, const NumberTable& table, Index points, const CaseFiles& files) {
  if (table.shape.size() <= 2 && table.columns() == points) return;
  const bool is_transposed = table.shape.size() == 2 && table.rows() == points;
  traces.fail(fmt::format(
      "{} has shape {}, but traces have a row for each time, and a column for each of the source's {}{}",
      files.path(traces).string(), format_shape(table.shape), counted(points, "point"),
      is_transposed
          ? fmt::format("; transpose = {} reverses the axes of an array", !files.name(traces).is_transposed)
          : ""));
}

double read_trace_spacing(const Entry& traces, const Program& program, Constants& constants) {
  const Entry spacing = traces["spacing"];
  if (!spacing && program.adaptive) traces.fail("give the traces' 'spacing', since 'dt' adapts");
  if (!spacing) return constants.values().at("dt");
  const double value = constants.finite_number(spacing);
  if (value == 0) spacing.fail("the time between two rows cannot be 0");
  return value;
}

std::vector<double> traces_of_cells(const NumberTable& table, const Surroundings& points) {
  const auto& [terms, ends] = points.interpolation;
  const std::vector<double> weights = points.cell_weights();
  const Index samples = table.rows();
  std::vector<double> values(weights.size() * samples, -0.0);
  std::size_t next = 0;
  for (Index point = 0; point < std::ssize(ends); ++point) {
    for (; next < ends[point]; ++next) {
      const auto& [cell, weight] = terms[next];
      const double share = weight / weights[cell];
      for (Index k = 0; k < samples; ++k)
        values[cell * samples + k] += share * table.values[k * std::ssize(ends) + point];
    }
  }
  return values;
}

}  // namespace

bool has_traces(const Entry& sources) {
  return std::ranges::any_of(sources.children(),
                             [](const Entry& source) { return static_cast<bool>(source["traces"]); });
}

void add_trace_table(const Entry& source, const Surroundings& points, ProgramBuilder& builder,
                     Constants& constants, CaseFiles& files) {
  const Entry traces = source["traces"];
  if (!traces.is_table()) traces.fail(R"(expected an array, such as { file = "traces.npy" })");
  CaseFiles::allow_keys(traces, {"spacing", "origin"});
  const NumberTable& table = files.table(traces);
  check_trace_shape(traces, table, std::ssize(points.interpolation.ends), files);
  if (std::ssize(builder.so_far().scalars) + std::ssize(points.cells) * table.rows() > limits::table_values) {
    traces.fail(fmt::format(
        "{} for each of the {} around the points pass the limit of {} values in all tables",
        counted(table.rows(), "time"), counted(std::ssize(points.cells), "cell"), limits::table_values));
  }
  const Entry origin = traces["origin"];
  builder.add_table(
      trace_table_name(source), traces_of_cells(table, points), origin ? constants.finite_number(origin) : 0,
      read_trace_spacing(traces, builder.so_far(), constants), constants.has_parametric_times(traces));
}

void apply_traces(const Entry& sources, ProgramBuilder& builder) {
  for (std::size_t k = 0; k < sources.children().size(); ++k) {
    const Entry& source = sources.children()[k];
    if (const Entry traces = source["traces"])
      traces.locating([&] { builder.scale_source(k, trace_table_name(source)); });
  }
}

}  // namespace halocline
