#include "io/results/result_directory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/error.hpp"
#include "io/results/view_hdf5.hpp"
#include "support/known_files.hpp"

namespace halocline {
namespace {

std::optional<Index> step_named(const std::string& name, std::string (*name_at)(Index)) {
  const auto step = parse_integer(fs::path(name.substr(name.find('_') + 1)).stem().string());
  return step && name == name_at(*step) ? step : std::nullopt;
}

bool is_result(const std::string& name, const Names& views) {
  const std::string stem = fs::path(name).stem().string();
  if (contains(views, stem) && (name == view_name(stem) || name == view_journal_name(stem))) return true;
  return name == final_name || name == index_name || name == diagnostics_name || name == report_name ||
         name == probes_name || name == probe_journal_name || step_named(name, snapshot_name) ||
         step_named(name, checkpoint_name);
}

Names names_in_directory(const fs::path& directory) {
  Names names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, absent))
    names.push_back(entry.path().filename().string());
  std::ranges::sort(names);
  return names;
}

Names with_earlier_views(const fs::path& directory, Names views) {
  for (const std::string& name : names_in_directory(directory)) {
    if (!is_result(name, views) && is_view_file(directory / name))
      views.push_back(fs::path(name).stem().string());
  }
  return views;
}

[[noreturn]] void refuse_directory(const fs::path& directory, const std::string& cause) {
  throw InputError(fmt::format("cannot write results to {}: {}", directory.string(), cause));
}

}  // namespace

std::string snapshot_name(Index step) { return fmt::format("snapshot_{:08}.h5", step); }
std::string checkpoint_name(Index step) { return fmt::format("checkpoint_{:08}.h5", step); }

std::vector<Index> steps_in(const fs::path& directory, std::string (*name_at)(Index)) {
  std::vector<Index> steps;
  for (const std::string& name : names_in_directory(directory)) {
    if (const auto step = step_named(name, name_at)) steps.push_back(*step);
  }
  std::ranges::sort(steps);
  return steps;
}

Names results_in(const fs::path& directory, const Names& views) {
  const Names all_views = with_earlier_views(directory, views);
  Names names = names_in_directory(directory);
  std::erase_if(names, [&](const std::string& name) { return !is_result(name, all_views); });
  return names;
}

void check_writable(const fs::path& directory) {
  std::error_code ignored;
  fs::path existing = fs::absolute(directory);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored))
    refuse_directory(directory, existing.string() + " is not a directory");
  if (access(existing.c_str(), W_OK | X_OK) != 0)
    refuse_directory(directory, existing.string() + ": " + system_message());
}

void check_replaceable(const fs::path& directory, EarlierResults earlier, const std::vector<fs::path>& inputs,
                       const Names& views) {
  const KnownFiles known(inputs);
  for (const std::string& name : results_in(directory, views)) {
    if (earlier == EarlierResults::Refuse) {
      refuse_directory(directory, fmt::format("it has results already ({}); choose another with -o, go on "
                                              "with --resume, or replace them with --overwrite",
                                              name));
    }
    if (known.has(directory / name)) {
      refuse_directory(directory,
                       fmt::format("{} {}, which is an input of this case; choose another directory with -o",
                                   earlier == EarlierResults::Resume ? "--resume could replace"
                                                                     : "--overwrite would delete",
                                   name));
    }
  }
}

void clear_results(const fs::path& directory, const Names& views, bool all) {
  // In this order, so that what a kill leaves is never taken for a finished run, or for one to go on with.
  fs::remove(directory / final_name);
  fs::remove(directory / report_name);
  if (all) {
    for (const Index step : steps_in(directory, checkpoint_name))
      fs::remove(directory / checkpoint_name(step));
  }
  const Names all_views = with_earlier_views(directory, views);
  for (const fs::path name : names_in_directory(directory)) {
    const std::string intended = intended_name(name);
    const bool is_unfinished =
        is_result(intended, all_views) || intended == trial_name || intended == write_rate_name;
    if (is_unfinished || (all && (is_result(name.string(), all_views) || name == write_rate_name)))
      fs::remove(directory / name);
  }
}

void link_final(const fs::path& directory, Index step) {
  const fs::path target = directory / snapshot_name(step);
  const fs::path link = directory / final_name;
  std::error_code failure;
  fs::create_symlink(target.filename(), link, failure);
  if (failure) fs::create_hard_link(target, link, failure);
  if (failure) publish_copy(target, link);
}

}  // namespace halocline
