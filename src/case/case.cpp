#include "case/case.hpp"

#include <fmt/format.h>

#include "case/constants.hpp"
#include "case/expand_document.hpp"
#include "case/initial.hpp"
#include "case/model.hpp"
#include "case/output_arrays.hpp"
#include "case/output_options.hpp"
#include "case/points.hpp"
#include "case/sections.hpp"
#include "case/stability.hpp"
#include "case/timing.hpp"
#include "case/traces.hpp"
#include "case/views.hpp"
#include "core/checksum.hpp"
#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

Setting read_setting(const Entry& root, Constants& constants) {
  Setting setting{.grid = constants.grid(),
                  .constants = constants.values(),
                  .parametric = constants.parametric(),
                  .following_dt = constants.following_dt()};
  setting.precision = read_precision(root["precision"], Precision::F64);
  if (const Entry seed = root["seed"]) setting.seed = static_cast<Bits>(seed.integer());
  if (const Entry order = root["model"]["order"]) {
    setting.order = static_cast<int>(constants.whole_number(order, 2, limits::order));
    if (setting.order % 2 != 0) {
      order.fail(fmt::format("the order is even: 2, 4 and so on up to {}", limits::order));
    }
  }
  return setting;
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

void read_outputs(const Entry& root, ProgramBuilder& builder, Constants& constants, Case& problem) {
  OutputOptions& output = problem.output = read_output(root["output"], problem.name, constants);
  output.snapshot_arrays = read_output_arrays(root, root["output"], false, builder);
  output.views = read_views(root, builder, constants);
  check_output_arrays(root, builder.so_far());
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
  for (const Field& field : program.named_fields()) {
    const Entry previous = root["fields"][field.name]["previous"];
    if (previous && field.previous == no_version) {
      warnings.push_back(previous.located(fmt::format("nothing reads {}[t-1]", field.name)));
    }
  }
  return warnings;
}

/// With `other_dt`, it builds only what the analysis of stability needs, and in f64.
Case build_case(const GivenCase& given, const Document& document, CaseFiles& files,
                KernelMethod kernel_method, std::optional<double> other_dt) {
  const Entry& root = document.root;
  const InitialValues initial(root, files);
  Constants constants(root, initial.implied_grid(), other_dt);
  Setting setting = read_setting(root, constants);
  if (other_dt) setting.precision = Precision::F64;
  const ClockOrigin origin = given.clock_origin.value_or(ClockOrigin{});
  if (given.clock_origin && !other_dt && !setting.following_dt && constants.is_parametric(root["time"]["dt"]))
    setting.clock_origin = {static_cast<double>(origin.step), origin.time};
  const BoundaryRules rules(root, setting.grid.dims);
  setting.grid.domain.periodic = rules.periodic();
  const Model model(root, kernel_method);
  ProgramBuilder builder(setting);
  PointEntries points(constants, files);
  if ((root["derived"] || has_traces(root["sources"])) && !other_dt) {
    // Checking derived values spoils a builder, and traces must be added before `builder` has any field.
    ProgramBuilder scratch(std::move(setting));
    model.declare(scratch, rules, constants, files);
    model.check_derived(scratch);
    points.add_traces(root["sources"], scratch.so_far(), builder);
  }

  Case result{.name = given.path.stem().string(), .dt = constants.values().at("dt"), .clock_origin = origin};
  for (const std::string& name : document.plain_parameters)
    result.parameters[name] = constants.values().at(name);
  model.declare(builder, rules, constants, files);
  std::set<std::string> traps;
  const auto note_traps = [&](const Entry& place) {
    for (const std::string& trap : builder.take_warnings()) {
      if (traps.insert(trap).second) result.warnings.push_back(place.located(trap));
    }
  };
  model.apply(builder);
  note_traps(model.text());
  if (!other_dt) append(result.warnings, points.add_sources(root["sources"], builder));
  model.text().locating([&] { builder.end_step(); });
  if (!other_dt) {
    apply_traces(root["sources"], builder);
    points.add_probes(root["probes"], builder);
    note_traps(root["probes"]);
    read_diagnostics(root, builder);
    note_traps(root["diagnostics"]);
    read_outputs(root, builder, constants, result);
    result.output.units = initial.units();
    note_traps(root["derived"]);
    read_time(root["time"], builder, constants, result);
    note_traps(root["tables"]);
  }
  result.inputs = initial.apply(builder, constants);
  note_traps(root["fields"]);
  model.text().locating([&] {
    result.program = builder.finish();
    apply_transforms(result.program, TransformGroup::Required, other_dt ? nullptr : given.on_transform);
  });
  append(result.warnings, initial.warnings(result.inputs, result.program.grid));
  return result;
}

/// With direct sums for its kernels, unless it is then refused.
std::pair<Case, KernelMethod> build_within_limits(const GivenCase& given, const Document& document,
                                                  CaseFiles& files) {
  const auto build = [&](KernelMethod method) {
    return std::pair(build_case(given, document, files, method, std::nullopt), method);
  };
  try {
    return build(KernelMethod::DirectSums);
  } catch (const InputError&) {
    if (!document.root["kernels"]) throw;
  }
  return build(KernelMethod::Passes);
}

}  // namespace

std::string read_case_file(const fs::path& path) {
  auto text = read_file(path, limits::case_bytes);
  if (!text) throw InputError(fmt::format("cannot read the case {}: {}", path.string(), system_message()));
  return std::move(*text);
}

Case load_case(const GivenCase& given, const FileReaders& readers) {
  const Document document = expand_document(parse_document(given));
  const Entry& root = document.root;
  check_sections(root);
  check_added_parameters(document);
  CaseFiles files(given.path.parent_path(), given.arrays, readers);
  auto [result, kernel_method] = build_within_limits(given, document, files);
  result.text = document.text;
  result.arrays = given.arrays;
  result.components = document.components;
  for (const Entry& entry : root["derived"].entries()) result.derived.push_back(entry.key());
  result.files = files.used();
  result.files.insert(result.files.end(), document.included.begin(), document.included.end());
  result.table_checksums = files.table_checksums();
  if (root["grid"]["like"]) {
    std::vector<double> ends;
    for (const Axis& axis : result.program.grid.axes)
      ends.insert(ends.end(), axis.faces.begin(), axis.faces.end());
    result.table_checksums["grid.like"] = checksum(ends);
  }
  append(result.warnings, files.warnings());
  append(result.warnings, find_warnings(root, result.program));
  if (given.analyses_stability) {
    const ModelAt model_at = [&, method = kernel_method](double dt) {
      return build_case(given, document, files, method, dt);
    };
    const auto [summary, warning] = analyse_stability(result, model_at, readers);
    result.stability = summary;
    if (!warning.empty())
      result.warnings.push_back((root["time"]["dt"] ? root["time"]["dt"] : root["model"]).located(warning));
  }
  result.program.has_fixed_coefficients = given.has_fixed_coefficients;
  for (const InputArray& input : result.inputs) {
    if (input.holds_bytes) result.program.byte_inputs.insert(input.version);
  }
  if (given.optimises) apply_transforms(result.program, TransformGroup::Optimising, given.on_transform);
  apply_transforms(result.program, TransformGroup::ForKernels, given.on_transform);
  return std::move(result);
}

}  // namespace halocline
