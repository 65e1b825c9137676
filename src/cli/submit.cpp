#include <fmt/format.h>

#include "cli/commands.hpp"
#include "core/process.hpp"
#include "io/result_directory.hpp"
#include "solver/resume.hpp"

namespace halocline::cli {
namespace {

void check_request(const JobRequest& job, const Case& problem, const SolverOptions& options) {
  if (job.nodes > job.ranks())
    throw InputError(fmt::format("--ntasks {} is fewer than --nodes {}", job.ranks(), job.nodes));
  partition_for(problem.program, job.ranks(), options.split);
}

JobCommand job_command(const SubmitCommand& command, const Case& problem) {
  const RunCommand& run = command.run;
  JobCommand job{problem.name,
                 fs::current_path(),
                 {own_program(), "run", fs::absolute(run.path).string()},
                 run.options.overwrite};
  job.words.insert(job.words.end(), command.run_flags.begin(), command.run_flags.end());
  // A job that has paid for GPUs should fail, and not crawl, if it cannot use them.
  if (command.job.gpus_per_node > 0 && run.flags.solver.backend == BackendKind::Auto)
    job.words.insert(job.words.end(), {"--backend", "cuda"});
  return job;
}

/// Under a name that is still free.
fs::path save_script(const std::string& name, const std::string& script) {
  fs::path path = name + ".sbatch";
  for (int number = 2; fs::exists(fs::symlink_status(path)) && read_file(path) != script; ++number)
    path = fmt::format("{}.{}.sbatch", name, number);
  write_file(path, script);
  return path;
}

}  // namespace

ExitStatus execute(const SubmitCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  const RunCommand& run = command.run;
  const Case problem = open_case(communicator, run.path, run.flags.overrides);
  for (const std::string& warning : problem.warnings) console.warn(warning);
  const fs::path directory = run.options.directory.empty() ? problem.output.directory : run.options.directory;
  if (run.options.resume && find_earlier_run(problem, communicator, directory).finished_at &&
      !command.dry_run) {
    console.line(
        fmt::format("the run in {} has already finished, so nothing was queued", directory.string()));
    return ExitStatus::Done;
  }
  communicator.on_root([&] {
    check_request(command.job, problem, run.flags.solver);
    check_writable(directory);
    if (!run.options.resume) check_replaceable(directory, run.options.overwrite, problem.files);
    const std::string script =
        job_script(command.job, read_site_profile(command.profile), job_command(command, problem));
    if (command.dry_run) {
      console.print(script);
      return;
    }
    const std::string name = job_name(problem.name);
    const fs::path path = save_script(name, script);
    const ProgramResult queued =
        run_program({.words = {"sbatch", path.string()}, .environment = environment_without_mpi()});
    if (queued.status != 0) {
      throw RunError(fmt::format("{} was written, but not queued: {}", path.string(),
                                 queued.output.substr(0, queued.output.find_last_not_of('\n') + 1)));
    }
    console.print(queued.output);
    if (!run.quiet)
      console.line(fmt::format("the script is {}, its log will be {}-JOB.log, and results go to {}",
                               path.string(), name, directory.string()));
  });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
