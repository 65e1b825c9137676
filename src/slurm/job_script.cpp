#include "slurm/job_script.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/error.hpp"
#include "core/process.hpp"

namespace halocline {
namespace {

/// sbatch expands nothing, and has quotes and backslashes of its own.
std::string directive(const std::string& flag, const std::string& value) {
  if (std::ranges::any_of(flag + value, [](unsigned char c) { return std::iscntrl(c) != 0; }))
    throw InputError(
        fmt::format("Slurm cannot take a line break or another control character in {}", shell_word(flag)));
  if (value.find_first_of(" \"'\\#$`") == std::string::npos)
    return fmt::format("#SBATCH {}{}{}\n", flag, value.empty() ? "" : "=", value);
  std::string quoted;
  for (const char c : value) quoted += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return fmt::format("#SBATCH {}=\"{}\"\n", flag, quoted);
}

std::string directives(const JobRequest& request, const SiteProfile& site, const std::string& name,
                       bool names_log) {
  std::string text = directive("--job-name", name) +
                     directive("--output", names_log ? name + "-%j.log" : "/dev/null") +
                     directive("--open-mode", "append");
  // Later lines win, so the command line's come after the site's.
  for (const std::string& flag : site.sbatch_flags) {
    const std::size_t end = std::min(flag.find_first_of("= "), flag.size());
    text += directive(flag.substr(0, end), flag.substr(std::min(end + 1, flag.size())));
  }
  const auto add = [&](const char* flag, int count) {
    text += count > 0 ? directive(flag, std::to_string(count)) : "";
  };
  const int nodes = request.nodes == 0 && request.gpus_per_node > 0
                        ? static_cast<int>(ceil_div(request.ranks(), request.gpus_per_node))
                        : request.nodes;
  add("--nodes", nodes);
  add("--ntasks", request.ranks());
  add("--ntasks-per-node", nodes > 0 && request.ranks() % nodes == 0 ? request.ranks() / nodes : 0);
  add("--gpus-per-node", request.gpus_per_node);
  add("--cpus-per-task", request.cpus_per_task);
  const auto minutes = static_cast<Index>(std::ceil(request.seconds / 60));
  if (minutes > 0) text += directive("--time", fmt::format("{:02}:{:02}:00", minutes / 60, minutes % 60));
  for (const auto& [flag, asked, usual] : {std::tuple{"--partition", request.partition, site.partition},
                                           {"--account", request.account, site.account}}) {
    if (!asked.empty() || !usual.empty()) text += directive(flag, asked.empty() ? usual : asked);
  }
  // The signal may come a minute early, which a short job cannot spare; the end time serves there.
  if (minutes >= 20) text += directive("--signal", fmt::format("USR1@{}", std::min<Index>(300, minutes * 3)));
  return text + (request.requeues ? directive("--requeue", "") : "");
}

std::string site_lines(const SiteProfile& site) {
  std::string text = site.modules.empty() ? "" : "module load " + shell_line(site.modules) + " || exit\n";
  for (const auto& [name, value] : site.environment)
    text += fmt::format("export {}={}\n", name, shell_word(value));
  for (const std::string& line : site.setup) text += line + "\n";
  return text;
}

std::string launcher_words(const SiteProfile& site) {
  const bool is_srun = site.launcher == "srun";
  const Names flags =
      site.launcher_flags.value_or(is_srun ? Names{"--mpi=pmix"} : Names{"--bind-to", "none"});
  // Without --wait, srun would leave ranks waiting for one that has died.
  const std::string own = is_srun ? R"(srun --wait=60 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}")"
                                  : R"(mpirun -np "$SLURM_NTASKS")";
  return flags.empty() ? own : own + " " + shell_line(flags);
}

constexpr std::string_view requeueing = R"(
if ((status == 75 && !cancelled)); then
  if ((${SLURM_RESTART_COUNT:-0} < ${HALOCLINE_MOST_RESTARTS:-100})); then
    scontrol requeue "$SLURM_JOB_ID"
  else
    echo "The job has been restarted too often; HALOCLINE_MOST_RESTARTS raises the limit." >&2
  fi
fi
)";

}  // namespace

std::string job_name(const std::string& case_name) {
  std::string name = case_name;
  std::ranges::replace_if(
      name, [](char c) { return c != '-' && c != '.' && !is_identifier(std::string{'_', c}); }, '_');
  return name.empty() || name[0] == '-' || name[0] == '.' ? "job" + name : name;
}

std::string job_script(const JobRequest& request, const SiteProfile& site, const JobCommand& command) {
  // Slurm takes these for patterns, even in the directory of its log.
  const std::string directory = command.working_directory.string();
  const bool names_log = directory.find_first_of("%\\") == std::string::npos;
  const std::string name = job_name(command.name);
  const std::string own_log =
      names_log ? ""
                : fmt::format("exec >>{}\"-$SLURM_JOB_ID.log\" 2>&1\n", shell_word(directory + "/" + name));
  // Slurm may start any job again, as after a node has failed.
  const std::string start = command.overwrites ? R"(start=--resume
((${SLURM_RESTART_COUNT:-0} > 0)) || start=--overwrite
)"
                                               : "";
  return fmt::format(R"(#!/bin/bash{}
{}
{}cd {} || exit
# The run stops in time for this. Slurm sets it only from release 23.02 on.
SLURM_JOB_END_TIME=${{SLURM_JOB_END_TIME:-$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e)}}
export SLURM_JOB_END_TIME
# The script outlives signals, so that the ranks can finish their checkpoint.
trap : USR1
{}
{}{} {} {}
status=$?
{}exit "$status"
)",
                     site.modules.empty() ? "" : " -l", directives(request, site, name, names_log),
                     own_log + site_lines(site), shell_word(directory),
                     request.requeues ? "cancelled=0\ntrap cancelled=1 TERM\n" : "trap : TERM\n", start,
                     launcher_words(site), shell_line(command.words),
                     command.overwrites ? R"("$start")" : "--resume", request.requeues ? requeueing : "");
}

}  // namespace halocline
