#include "case/sections.hpp"

#include <fmt/format.h>

#include "case/components.hpp"
#include "case/names.hpp"
#include "frontend/lower.hpp"
#include "ir/limits.hpp"

namespace halocline {
namespace {

/// Parameters, fields, tables and derived values share their names.
void check_names(const Entry& root) {
  const std::array<std::pair<const char*, const char*>, 4> sections{
      {{"parameters", "parameter"}, {"fields", "field"}, {"tables", "table"}, {"derived", "derived value"}}};
  std::map<std::string, const char*> kinds;
  for (const auto& [section, kind] : sections) {
    for (const Entry& entry : root[section].entries()) {
      check_name(entry);
      if (const auto [other, is_new] = kinds.emplace(entry.key(), kind); !is_new) {
        entry.fail(fmt::format("a {} has this name too", other->second));
      }
    }
  }
  for (const Entry& entry : root["tables"].entries()) {
    if (contains(function_names(), entry.key())) entry.fail("a function has this name; choose another");
  }
  for (const Entry& entry : {root["fields"]["case"], root["derived"]["case"]}) {
    if (entry) entry.fail("snapshots keep the case's text under this name; choose another");
  }
}

}  // namespace

void check_sections(const Entry& root) {
  root.allow_keys({"precision", "seed", "include", "grid", "parameters", "functions", "tables", "kernels",
                   "fields", "derived", "model", "sources", "probes", "time", "diagnostics", "output"});
  root["model"].allow_keys({"update", "equations", "integrator", "order"});
  root["time"].allow_keys({"dt", "steps", "end", "stop"});
  root["output"].allow_keys({"directory", "fields", "snapshot_every", "diagnostics_every", "checkpoint_every",
                             "precision", "dtype", "compression", "views"});
  const Entry fields = root["fields"];
  if (fields.entries().empty()) fields.fail("a case needs a field; add one, such as [fields.u]");
  if (fields.entries().size() > limits::fields) {
    fields.fail(fmt::format("a case may have at most {} fields", limits::fields));
  }
  for (const Entry& field : fields.entries()) field.allow_keys(keys_of_a_field());
  const Entry sources = root["sources"];
  if (sources && !sources.is_list()) sources.fail("each source begins with [[sources]], in double brackets");
  for (const char* section : {"tables", "kernels", "derived", "sources", "probes"}) {
    if (root[section].children().size() > limits::entries)
      root[section].fail(fmt::format("a case may have at most {} of these", limits::entries));
  }
  check_names(root);
}

void check_added_parameters(const Document& document) {
  const Entry parameters = document.root["parameters"];
  const std::set<std::string> mentioned = document.root.words();
  Names declared;
  for (const Entry& parameter : parameters.entries()) {
    if (!contains(document.added_keys, parameter.path())) declared.push_back(parameter.key());
  }
  for (const Entry& parameter : parameters.entries()) {
    if (!contains(document.added_keys, parameter.path()) || mentioned.contains(parameter.key())) {
      continue;
    }
    parameter.fail(fmt::format("the case has no parameter '{}'{}", parameter.key(),
                               suggestion(parameter.key(), declared)));
  }
}

}  // namespace halocline
