#include "case/model.hpp"

#include <fmt/format.h>

#include <set>

#include "case/regions.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

Integrator read_integrator(const Entry& entry, const std::vector<Statement>& statements) {
  if (!entry) return Integrator::Rk4;
  const Names names{"euler", "heun", "ssprk3", "rk4", "leapfrog"};
  if (const std::size_t chosen = entry.choice(names); chosen + 1 < names.size())
    return static_cast<Integrator>(chosen);
  if (std::ranges::count(statements, 1, &Statement::derivative) > 0) {
    entry.fail(
        "leapfrog is for lines of d2/dt2, which always use it; lines of d/dt take euler, heun, ssprk3 or "
        "rk4");
  }
  return Integrator::Euler;
}

Stagger read_stagger(const Entry& entry, const Grid& grid) {
  Stagger stagger{};
  if (!entry) return stagger;
  for (const Entry& item : entry.is_string() ? std::vector{entry} : entry.list()) {
    const std::size_t axis = item.choice(names_of_axes(grid.dims));
    if (grid.axes[axis].points)
      item.fail(fmt::format("only an axis of cells can be staggered, and {} has points", axis_names[axis]));
    stagger[axis] = true;
  }
  return stagger;
}

void read_solver(const Entry& entry, FieldId field, ProgramBuilder& builder, Constants& constants) {
  constexpr double tolerance_in_f32 = 1e-5;
  entry.allow_keys({"tolerance", "max_iterations"});
  SolverSettings settings;
  if (builder.so_far().precision == Precision::F32) settings.tolerance = tolerance_in_f32;
  if (const Entry tolerance = entry["tolerance"]) {
    settings.tolerance = constants.positive_number(tolerance);
    if (settings.tolerance >= 1) tolerance.fail("the tolerance is relative, so it must be less than 1");
  }
  if (const Entry most = entry["max_iterations"])
    settings.most_iterations = constants.whole_number(most, 1, limits::steps);
  builder.set_solver(field, settings.tolerance, settings.most_iterations);
}

void add_tables(const Entry& tables, ProgramBuilder& builder, Constants& constants, CaseFiles& files) {
  for (const Entry& entry : tables.entries()) {
    CaseFiles::allow_keys(entry, {"spacing", "origin"});
    const NumberTable& table = files.table(entry);
    if (!table.is_series()) {
      entry.fail(
          fmt::format("{} has {} rows of {} values, but a table is one series at equal intervals, which "
                      "'origin' and 'spacing' give; in a single column, write decimal points and not commas",
                      files.path(entry).string(), table.rows(), table.columns()));
    }
    if (std::ssize(builder.so_far().scalars) + std::ssize(table.values) > limits::table_values) {
      entry.fail(fmt::format("the tables together pass the limit of {} values", limits::table_values));
    }
    if (builder.so_far().adaptive && !entry["spacing"])
      entry.fail("give the table's 'spacing', since 'dt' adapts");
    builder.add_table(
        entry.key(), table.values, entry["origin"] ? constants.finite_number(entry["origin"]) : 0,
        entry["spacing"] ? constants.positive_number(entry["spacing"]) : constants.values().at("dt"),
        constants.has_parametric_times(entry));
  }
}

}  // namespace

Model::Model(const Entry& root, KernelMethod kernel_method) : root_(root), kernel_method_(kernel_method) {
  const Entry model = root["model"];
  const Entry equations = model["equations"];
  if (equations && model["update"]) model.fail("give 'update' or 'equations', not both");
  text_ = equations ? equations : model["update"];
  if (!text_)
    model.fail(
        "a case needs a model, such as equations = \"d/dt u = laplace(u)\" or update = \"u = u + 0.1 * "
        "laplace(u)\"");
  statements_ = text_.statements();
  if (statements_.empty()) text_.fail("the model has no statement");
  const auto rate = std::ranges::find_if(statements_, &Statement::derivative);
  if (!equations) {
    if (rate != statements_.end())
      text_.fail_at(rate->targets[0].span, "a rate of change belongs under 'equations', not 'update'");
    if (model["integrator"])
      model["integrator"].fail("an integrator is for 'equations'; an 'update' is the whole step");
    return;
  }
  if (rate == statements_.end())
    text_.fail("no line is of the form 'd/dt u = ...'; plain assignments alone belong under 'update'");
  if (!root["time"]["dt"]) text_.fail("'equations' need 'dt' under [time]");
  if (const auto wave = std::ranges::find(statements_, 2, &Statement::derivative);
      wave != statements_.end() && root["time"]["dt"].is_table()) {
    text_.fail_at(wave->targets[0].span,
                  "d2/dt2 uses leapfrog, which needs steps of equal length, but 'dt' adapts; "
                  "give a fixed 'dt', or write two equations of first order");
  }
  integrator_ = read_integrator(model["integrator"], statements_);
}

bool Model::assigns(const std::string& field) const {
  return std::ranges::count(targets_in(statements_), field, &Token::text) > 0 ||
         std::ranges::any_of(root_["sources"].children(),
                             [&](const Entry& source) { return source["field"].string() == field; });
}

void Model::declare(ProgramBuilder& builder, const BoundaryRules& rules, Constants& constants,
                    CaseFiles& files) const {
  add_tables(root_["tables"], builder, constants, files);
  for (const Entry& entry : root_["kernels"].entries())
    builder.add_kernel(entry.key(), read_kernel(entry, constants, files, kernel_method_));
  const Entry fields = root_["fields"];
  const std::vector<Token> solved = targets_in(statements_, Statement::Kind::Solve);
  for (const Entry& field : fields.entries()) {
    const FieldId id =
        builder.add_field(field.key(), read_stagger(field["stagger"], constants.grid()), assigns(field.key()),
                          read_region(field["region"], builder.so_far().grid, constants));
    if (std::ranges::count(solved, field.key(), &Token::text) > 0) {
      if (field["region"]) field["region"].fail("a field that the model solves for covers the whole grid");
      read_solver(field["solver"], id, builder, constants);
    } else if (field["solver"]) {
      field["solver"].fail(fmt::format("the model has no 'solve {}: ...'", field.key()));
    }
  }
  for (const Entry& entry : root_["derived"].entries()) builder.add_derived(entry.key(), entry.expression());
  for (const FieldId field : builder.so_far().fields.ids())
    rules.apply(builder, field, fields.entries()[field.number], constants);
}

void Model::check_derived(ProgramBuilder& scratch) const {
  const Entry derived = root_["derived"];
  std::set<std::string> checked;
  DefinitionChain chain;
  const std::function<void(const Entry&)> check = [&](const Entry& entry) {
    if (checked.contains(entry.key())) return;
    for (const Token& name : names_in(entry.expression())) {
      if (const Entry other = derived[name.text]) chain.follow(entry, name, [&] { check(other); });
    }
    entry.locating([&] { scratch.try_derived(entry.key()); });
    checked.insert(entry.key());
  };
  for (const Entry& entry : derived.entries()) {
    chain.begin(entry.key());
    check(entry);
  }
}

void Model::apply(ProgramBuilder& builder) const {
  text_.locating([&] { builder.set_model(statements_, integrator_); });
}

}  // namespace halocline
