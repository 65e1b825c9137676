#include "case/output_options.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// The level of gzip, or 0.
int read_compression(const Entry& entry, Constants& constants) {
  // Higher levels take several times as long, and gain little on floating-point numbers.
  constexpr int usual = 1;
  if (!entry) return 0;
  if (const auto* wanted = std::get_if<bool>(&entry.value())) return *wanted ? usual : 0;
  if (entry.is_string()) return entry.choice({"none", "gzip"}) == 0 ? 0 : usual;
  return static_cast<int>(constants.whole_number(entry, 0, 9));
}

void read_checkpoint_interval(const Entry& every, Constants& constants, OutputOptions& options) {
  if (const auto seconds = every.is_string() ? parse_duration(every.string()) : std::nullopt) {
    if (*seconds <= 0) every.fail("the time between checkpoints must be more than 0");
    options.checkpoint_seconds = *seconds;
    return;
  }
  try {
    options.checkpoint_every = constants.whole_number(every, 1, limits::steps);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\ncheckpoint_every is a number of steps, or {}", error.what(), duration_forms));
  }
}

}  // namespace

Precision read_precision(const Entry& entry, Precision unless_given) {
  if (!entry) return unless_given;
  const std::string& name = entry.string();
  if (name != "f32" && name != "f64")
    entry.fail(fmt::format(R"(expected "f32" or "f64", but found "{}")", name));
  return name == "f32" ? Precision::F32 : Precision::F64;
}

void read_interval(const Entry& every, Constants& constants, Index& steps, double& time) {
  if (!every.is_table()) {
    if (every) steps = constants.whole_number(every, 1, limits::steps);
    return;
  }
  every.allow_keys({"time"});
  if (!every["time"]) every.fail("expected a number of steps, or a time such as { time = 0.05 }");
  steps = 0;
  time = constants.positive_number(every["time"]);
}

OutputOptions read_output(const Entry& output, const std::string& name, Constants& constants) {
  OutputOptions options{.directory = output["directory"] ? output["directory"].string() : name + ".out",
                        .compression = read_compression(output["compression"], constants)};
  if (options.directory.empty()) output["directory"].fail("the directory needs a name");
  read_interval(output["snapshot_every"], constants, options.snapshot_every, options.snapshot_time);
  read_interval(output["diagnostics_every"], constants, options.diagnostics_every, options.diagnostics_time);
  if (const Entry every = output["checkpoint_every"]) read_checkpoint_interval(every, constants, options);
  return options;
}

}  // namespace halocline
