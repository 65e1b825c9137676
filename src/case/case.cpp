#include "case/case.hpp"

#include <fmt/core.h>

#include <cmath>

#include "case/constants.hpp"
#include "case/initial.hpp"
#include "case/rules.hpp"
#include "core/error.hpp"
#include "lang/limits.hpp"

namespace halocline {
namespace {

void check_sections(const Entry& root) {
  root.allow_keys(
      {"precision", "seed", "grid", "parameters", "fields", "model", "time", "diagnostics", "output"},
      {"tables", "derived", "kernels", "sources", "probes"});
  root["model"].allow_keys({"update", "order"}, {"equations", "integrator"});
  root["time"].allow_keys({"dt", "steps", "end", "stop"});
  root["output"].allow_keys({"directory", "fields", "snapshot_every", "diagnostics_every"},
                            {"checkpoint_every", "precision", "compression"});
  const Entry fields = root["fields"];
  if (fields.entries().empty()) fields.fail("a case needs a field; add one, such as [fields.u]");
  if (fields.entries().size() > limits::fields) {
    fields.fail(fmt::format("a case may have at most {} fields", limits::fields));
  }
  for (const Entry& field : fields.entries()) {
    check_name(field);
    if (field.key() == "case") field.fail("snapshots keep the case's text under this name; choose another");
    if (root["parameters"][field.key()]) field.fail("a parameter has this name too");
    field.allow_keys({"initial", "previous", "boundary"}, {"stagger"});
  }
}

/// Whether any text in the case, `except` aside, has `name` as a word.
bool mentions(const Entry& entry, const std::string& name, const std::string& except) {
  if (entry.path() == except) return false;
  if (entry.is_string()) {
    std::string words = entry.string();
    std::ranges::replace_if(words, [](char c) { return !is_identifier(std::string{'_', c}); }, ' ');
    return contains(split(words, ' '), name);
  }
  return std::ranges::any_of(entry.children(),
                             [&](const Entry& child) { return mentions(child, name, except); });
}

/// A misspelt `--set parameters.NAME` would otherwise change nothing, and say nothing.
void check_added_parameters(const Document& document) {
  const Entry parameters = document.root["parameters"];
  Names declared;
  for (const Entry& parameter : parameters.entries()) {
    if (!contains(document.added_keys, parameter.path())) declared.push_back(parameter.key());
  }
  for (const Entry& parameter : parameters.entries()) {
    if (!contains(document.added_keys, parameter.path()) ||
        mentions(document.root, parameter.key(), parameter.path())) {
      continue;
    }
    parameter.fail(fmt::format("the case has no parameter '{}'{}", parameter.key(),
                               suggestion(parameter.key(), declared)));
  }
}

Setting read_setting(const Entry& root, Constants& constants) {
  Setting setting{.grid = constants.grid(), .constants = constants.values()};
  if (const Entry precision = root["precision"]) {
    const std::string& name = precision.string();
    if (name != "f32" && name != "f64")
      precision.fail(fmt::format(R"(expected "f32" or "f64", but found "{}")", name));
    setting.precision = name == "f32" ? Precision::F32 : Precision::F64;
  }
  if (const Entry seed = root["seed"]) setting.seed = static_cast<Bits>(seed.integer());
  if (const Entry order = root["model"]["order"]) {
    setting.order = static_cast<int>(constants.whole_number(order, 2, limits::order));
    if (setting.order % 2 != 0) {
      order.fail(fmt::format("the order is even: 2, 4 and so on up to {}", limits::order));
    }
  }
  return setting;
}

Index read_steps(const Entry& time, Constants& constants) {
  const Entry end = time["end"];
  if (static_cast<bool>(end) == static_cast<bool>(time["steps"]))
    time.fail(end ? "give 'steps' or 'end', not both" : "give 'steps' or 'end'");
  if (!end) return constants.whole_number(time["steps"], 0, limits::steps);
  if (!time["dt"]) end.fail("'end' needs 'dt'");
  const double quotient = constants.number(end) / constants.values().at("dt");
  if (quotient < 0) end.fail("the run starts at 0, so its end cannot be negative");
  if (quotient > static_cast<double>(limits::steps)) {
    end.fail(fmt::format("{:.3g} steps pass the limit of {}", quotient, limits::steps));
  }
  const double nearest = std::round(quotient);
  return static_cast<Index>(std::abs(quotient - nearest) <= 1e-14 * nearest ? nearest : std::ceil(quotient));
}

void read_model(const Entry& root, const BoundaryRules& rules, ProgramBuilder& builder) {
  const Entry update = root["model"]["update"];
  if (!update) root["model"].fail("a case needs a model, such as update = \"u = u + 0.1 * laplace(u)\"");
  const std::vector<Statement> statements =
      update.locating([&] { return parse_statements(update.string()); });
  if (statements.empty()) update.fail("the model has no statement");
  const Entry fields = root["fields"];
  for (const Entry& field : fields.entries()) {
    builder.add_field(field.key(), std::ranges::any_of(statements, [&](const Statement& statement) {
                        return std::ranges::count(statement.targets, field.key(), &Token::text) > 0;
                      }));
  }
  for (int field = 0; field < std::ssize(fields.entries()); ++field) {
    rules.apply(builder, field, fields.entries()[field]);
  }
  update.locating([&] { builder.set_update(statements); });
}

void read_diagnostics(const Entry& root, ProgramBuilder& builder) {
  const Entry diagnostics = root["diagnostics"];
  if (diagnostics.entries().size() > limits::diagnostics) {
    diagnostics.fail(fmt::format("a case may have at most {} diagnostics", limits::diagnostics));
  }
  for (const Entry& entry : diagnostics.entries()) {
    if (entry.key() == "step" || entry.key() == "time")
      entry.fail("diagnostics.csv has this column already; choose another name");
    if (entry.key() == "diagnostics_every") entry.fail("this key belongs under [output]");
    entry.locating([&] { builder.add_diagnostic(entry.key(), entry.expression()); });
  }
  if (const Entry stop = root["time"]["stop"]) stop.locating([&] { builder.set_stop(stop.expression()); });
}

OutputOptions read_output(const Entry& output, const Case& owner, Constants& constants) {
  OutputOptions options{.directory =
                            output["directory"] ? output["directory"].string() : owner.name + ".out"};
  if (options.directory.empty()) output["directory"].fail("the directory needs a name");
  if (const Entry every = output["snapshot_every"])
    options.snapshot_every = constants.whole_number(every, 1, limits::steps);
  if (const Entry every = output["diagnostics_every"])
    options.diagnostics_every = constants.whole_number(every, 1, limits::steps);
  const Entry chosen = output["fields"];
  Names names;
  for (const Field& field : owner.program.fields) {
    if (!chosen && field.assigned) options.fields.push_back(static_cast<int>(names.size()));
    names.push_back(field.name);
  }
  if (!chosen) return options;
  for (const Entry& entry : chosen.list()) {
    const auto field = owner.program.find_field(entry.string());
    if (!field) {
      entry.fail(fmt::format("unknown field '{}'{}", entry.string(), suggestion(entry.string(), names)));
    }
    if (std::ranges::count(options.fields, *field) == 0) options.fields.push_back(*field);
  }
  return options;
}

Names find_warnings(const Entry& root, const Program& program) {
  Names warnings;
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    const Entry entry = root["grid"][axis_names[axis]];
    const Axis& line = program.grid.axes[axis];
    if (!program.grid.domain.periodic[axis] || !line.points || !entry["range"]) continue;
    warnings.push_back(
        entry.located(fmt::format("on periodic points the period is {:.6g}, one spacing longer than the "
                                  "range; use 'cells' to make them equal",
                                  line.faces[1] - line.faces[0] + line.spacing)));
  }
  for (const Field& field : program.fields) {
    const Entry previous = root["fields"][field.name]["previous"];
    if (previous && field.previous == no_version) {
      warnings.push_back(previous.located(fmt::format("nothing reads {}[t-1]", field.name)));
    }
  }
  return warnings;
}

}  // namespace

std::string read_case_file(const fs::path& path) {
  auto text = read_file(path, limits::case_bytes);
  if (!text) throw InputError(fmt::format("cannot read the case {}: {}", path.string(), system_message()));
  return std::move(*text);
}

Case load_case(const CaseSource& source, const ShapeLookup& lookup) {
  const Document document = parse_document(source);
  const Entry& root = document.root;
  check_sections(root);
  const InitialValues initial(root["fields"], source.path.parent_path(), lookup);
  Constants constants(root, initial.first_shape());
  check_added_parameters(document);
  Setting setting = read_setting(root, constants);
  const BoundaryRules rules(root, setting.grid.dims);
  setting.grid.domain.periodic = rules.periodic();

  ProgramBuilder builder(std::move(setting));
  read_model(root, rules, builder);
  read_diagnostics(root, builder);
  Case result{.name = source.path.stem().string(), .text = document.text, .inputs = initial.apply(builder)};
  result.program = root.locating([&] { return std::move(builder).finish(); });
  result.dt = constants.values().at("dt");
  result.steps = read_steps(root["time"], constants);
  result.output = read_output(root["output"], result, constants);
  result.warnings = find_warnings(root, result.program);
  return result;
}

}  // namespace halocline
