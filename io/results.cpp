#include "io/results.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "io/xdmf.hpp"

namespace halocline {
namespace {

constexpr std::string_view final_name = "final.h5";
constexpr std::string_view index_name = "snapshots.xmf";
constexpr std::string_view diagnostics_name = "diagnostics.csv";
constexpr std::string_view probes_name = "probes.h5";
constexpr std::string_view report_name = "run.json";

bool is_result(const std::string& name) {
  if (name == final_name || name == index_name || name == diagnostics_name || name == report_name ||
      name == probes_name) {
    return true;
  }
  const auto step = parse_integer(fs::path(name.substr(name.find('_') + 1)).stem().string());
  return step && name == snapshot_name(*step);
}

bool is_unfinished_result(const fs::path& path) {
  return is_partial_name(path) && is_result(path.stem().stem().string().substr(1));
}

std::string csv_cell(const std::string& text) {
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return '"' + joined(split(text, '"'), "\"\"") + '"';
}

/// Symbolic where the file system allows, and otherwise hard.
void link_beside(const fs::path& target, const fs::path& link) {
  std::error_code failure;
  fs::create_symlink(target.filename(), link, failure);
  if (failure) fs::create_hard_link(target, link, failure);
  if (!failure) return;
  const fs::path partial = partial_name(link);
  fs::copy_file(target, partial);
  publish_file(partial, link);
}

}  // namespace

void check_output_directory(const fs::path& directory, bool overwrite, const std::vector<fs::path>& inputs) {
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot write results to {}: {}", directory.string(), cause));
  };
  std::error_code ignored;
  fs::path existing = fs::absolute(directory);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (!fs::is_directory(existing, ignored)) refuse(existing.string() + " is not a directory");
  if (access(existing.c_str(), W_OK | X_OK) != 0) refuse(existing.string() + ": " + system_message());
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const std::string name = entry.path().filename().string();
    if (!is_result(name)) continue;
    if (!overwrite) {
      refuse(fmt::format(
          "it has results already ({}); choose another with -o, or replace them with --overwrite", name));
    }
    if (std::ranges::any_of(
            inputs, [&](const fs::path& input) { return fs::equivalent(input, entry.path(), ignored); })) {
      refuse(fmt::format(
          "--overwrite would delete {}, which is an input of this case; choose another directory with -o",
          name));
    }
  }
}

Results::Results(Communicator communicator, fs::path directory, SnapshotFormat format,
                 const Names& diagnostics, const std::vector<ProbeFormat>& probes)
    : communicator_(std::move(communicator)), directory_(std::move(directory)), format_(std::move(format)) {
  communicator_.on_root([&] {
    std::error_code failure;
    fs::create_directories(directory_, failure);
    if (failure) throw RunError(fmt::format("cannot create {}: {}", directory_.string(), failure.message()));
    // First what says that the old run is complete.
    fs::remove(directory_ / final_name);
    fs::remove(directory_ / report_name);
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
      if (is_result(entry.path().filename().string()) || is_unfinished_result(entry.path())) {
        fs::remove(entry.path());
      }
    }
    std::string header = "step,time";
    for (const std::string& name : diagnostics) header += "," + csv_cell(name);
    write_file(directory_ / diagnostics_name, header + "\n");
    if (!probes.empty()) create_probe_file(directory_ / probes_name, format_.dims, probes);
  });
  for (const ProbeFormat& probe : probes) probes_.push_back(probe.name);
}

void Results::add_diagnostics(Moment moment, const std::vector<double>& values) {
  communicator_.on_root([&] {
    std::string row = fmt::format("{},{}", moment.step, moment.time);
    for (const double value : values) row += fmt::format(",{}", value == value ? value : not_a_number());
    append_file(directory_ / diagnostics_name, row + "\n");
  });
}

void Results::add_samples(const std::vector<ProbeRows>& rows) {
  communicator_.on_root([&] { append_to_probe_file(directory_ / probes_name, probes_, rows); });
}

void Results::add_snapshot(Moment moment, const Box& block, const OpenArray& open) {
  write_snapshot(communicator_, directory_ / snapshot_name(moment.step), format_, moment, block, open);
  snapshots_.push_back(moment);
  communicator_.on_root([&] {
    // The index is rewritten whole, so a long one may trail by a second.
    if (snapshots_.size() <= 100 || since_index_.seconds() > 1) write_index();
  });
}

void Results::write_index() {
  write_file(directory_ / index_name, xdmf_series(format_, snapshots_));
  since_index_.lap();
}

void Results::close(const std::string& report, bool finished) {
  communicator_.on_root([&] {
    if (!snapshots_.empty()) write_index();
    write_file(directory_ / report_name, report);
    if (finished && !snapshots_.empty()) {
      link_beside(directory_ / snapshot_name(snapshots_.back().step), directory_ / final_name);
    }
  });
}

}  // namespace halocline
