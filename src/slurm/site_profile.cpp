#include "slurm/site_profile.hpp"

#include <fmt/format.h>

#include "case/document.hpp"
#include "core/error.hpp"
#include "lang/limits.hpp"

namespace halocline {
namespace {

Names strings_of(const Entry& entry) {
  Names strings;
  for (const Entry& item : entry ? entry.list() : entry.children()) strings.push_back(item.string());
  return strings;
}

fs::path usual_profile() {
  if (const auto chosen = environment("HALOCLINE_PROFILE")) return *chosen;
  const fs::path path =
      fs::path(environment("XDG_CONFIG_HOME").value_or(environment("HOME").value_or("") + "/.config")) /
      "halocline" / "site.toml";
  std::error_code unknown;
  return fs::exists(path, unknown) ? path : fs::path();
}

}  // namespace

SiteProfile read_site_profile(fs::path path) {
  if (path.empty()) path = usual_profile();
  if (path.empty()) return {};
  const auto text = read_file(path, limits::case_bytes);
  if (!text)
    throw InputError(fmt::format("cannot read the site profile {}: {}", path.string(), system_message()));
  const Entry root = parse_document({path, *text}).root;
  root.allow_keys({"partition", "account", "modules", "environment", "setup", "sbatch_flags", "launcher",
                   "launcher_flags"});
  SiteProfile site{.modules = strings_of(root["modules"]),
                   .setup = strings_of(root["setup"]),
                   .sbatch_flags = strings_of(root["sbatch_flags"])};
  if (root["partition"]) site.partition = root["partition"].string();
  if (root["account"]) site.account = root["account"].string();
  if (root["launcher"]) site.launcher = root["launcher"].choice({"srun", "mpirun"}) == 0 ? "srun" : "mpirun";
  if (root["launcher_flags"]) site.launcher_flags = strings_of(root["launcher_flags"]);
  for (const Entry& flag : root["sbatch_flags"].children()) {
    if (!flag.string().starts_with("--")) flag.fail("expected a long flag, such as \"--constraint=h100\"");
  }
  for (const Entry& variable : root["environment"].entries()) {
    if (!is_identifier(variable.key())) variable.fail("this cannot name an environment variable");
    const auto* number = std::get_if<Index>(&variable.value());
    site.environment.emplace_back(variable.key(),
                                  number != nullptr ? std::to_string(*number) : variable.string());
  }
  return site;
}

}  // namespace halocline
