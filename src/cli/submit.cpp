#include <fmt/format.h>

#include "cli/flag_values.hpp"
#include "cli/scaled_case.hpp"
#include "io/formats/slice_names.hpp"
#include "io/results/result_directory.hpp"
#include "runtime/backends.hpp"
#include "runtime/rank_memory.hpp"
#include "solver/open_case.hpp"
#include "solver/resume.hpp"
#include "support/process.hpp"

namespace halocline::cli {
namespace {

/// The job, once the site and the command line have been made into one.
struct Job {
  const SubmitCommand& command;
  const Console& console;
  SiteProfile site;
  Allocation allocation;
};

/// A command that has been checked.
struct Work {
  JobCommand command;
  std::string results;
  bool quiet = false;
};

const SolverOptions& solver_of(const SubmitCommand& command) {
  if (command.kind == JobCommand::Kind::Convolve) return command.convolve.solver;
  return (command.kind == JobCommand::Kind::Study ? command.scale.flags : command.run.flags).solver;
}

void warn_if_too_large(const Job& job, const Case& problem, const Partition& partition) {
  // The rest goes to the driver and the program's own start.
  constexpr double usable_share = 0.975;
  const SolverOptions& options = solver_of(job.command);
  if (!job.allocation.has_gpus || options.backend == BackendKind::Cpu ||
      options.backend == BackendKind::Reference)
    return;
  const bool is_given = !job.site.gpu_memory.empty();
  const Index per_host =
      job.allocation.ranks_per_node > 0 ? job.allocation.ranks_per_node : usual_gpus_per_host;
  const double memory =
      (is_given ? usable_share * parse_bytes("the profile's gpu_memory", job.site.gpu_memory)
                : known_gpus()[0].memory()) -
      (options.transport == TransportKind::Mpi ? 0 : likely_nccl_bytes(partition, per_host));
  const auto backend = make_backend(problem.program, {.backend = BackendKind::Cuda},
                                    partition.largest_subdomain(), options.tile, {}, nullptr);
  const double needed = make_plan(problem, partition, *backend, 1, memory).bytes_per_rank;
  if (needed <= memory) return;
  job.console.warn(fmt::format(
      "on {} the grid does not fit in GPU memory: it needs {} a rank, but {} leaves {}. Ask for more GPUs{}",
      counted(partition.ranks(), "rank"), format_bytes(needed),
      is_given ? "a GPU of " + job.site.gpu_memory : "an H100, which is assumed,",
      format_bytes(std::max(memory, 0.0)), is_given ? "" : ", or give the profile their gpu_memory"));
}

Case open_and_warn(const Console& console, const std::string& path, const CaseFlags& flags) {
  Case problem = open_case(console.communicator, path, flags.overrides);
  console.warn_of_each(problem.warnings);
  return problem;
}

/// Nothing if the run has finished already.
std::optional<Work> checked_run(const Job& job) {
  const Communicator& communicator = job.console.communicator;
  const RunCommand& run = job.command.run;
  const Case problem = open_and_warn(job.console, run.path, run.flags);
  const fs::path directory = run.options.directory.empty() ? problem.output.directory : run.options.directory;
  if (run.options.resume && find_earlier_run(problem, communicator, directory).finished_at &&
      !job.command.dry_run) {
    job.console.line(
        fmt::format("the run in {} has already finished, so nothing was queued", directory.string()));
    return std::nullopt;
  }
  communicator.on_root([&] {
    const Partition partition =
        partition_for(problem.program, static_cast<int>(job.allocation.ranks), run.flags.solver.split);
    check_writable(directory);
    check_replaceable(directory, earlier_results(run.options.overwrite, run.options.resume), problem.files);
    warn_if_too_large(job, problem, partition);
  });
  return Work{
      {JobCommand::Kind::Run, problem.name, {"run", fs::absolute(run.path).string()}, run.options.overwrite},
      directory.string(),
      run.quiet};
}

Work checked_filter(const Job& job) {
  const ConvolveCommand& filter = job.command.convolve;
  check_before_queueing(filter, job.console);
  const auto unlike_a_flag = [](const std::string& name) {
    return name.starts_with('-') ? "./" + name : name;
  };
  const fs::path output = new_array(filter.output).file;
  return {{JobCommand::Kind::Convolve,
           short_name_of(output),
           {"convolve", unlike_a_flag(filter.input), unlike_a_flag(filter.output)},
           filter.overwrite},
          output.string(),
          filter.quiet};
}

Work checked_study(const Job& job) {
  const Communicator& communicator = job.console.communicator;
  const ScaleCommand& scale = job.command.scale;
  const Case base = open_and_warn(job.console, scale.scaling.path, scale.flags);
  const fs::path directory = study_directory(scale.scaling, base);
  communicator.on_root([&] { check_study(base, directory); });
  for (const int ranks : scale.scaling.ranks) {
    const ScaledCase scaled =
        scale_case(communicator, scale.scaling, scale.flags, base, ranks, scale.with_output);
    communicator.on_root([&] {
      warn_if_too_large(job, scaled.problem, partition_for(scaled.problem.program, ranks, scaled.split));
    });
  }
  Names arguments{"scale", fs::absolute(scale.scaling.path).string()};
  if (!job.site.path.empty()) append(arguments, {"--profile", fs::absolute(job.site.path).string()});
  return {{JobCommand::Kind::Study, base.name, arguments, scale.overwrite}, directory.string(), scale.quiet};
}

/// Under a name that is still free.
fs::path save_script(const std::string& name, const std::string& script) {
  fs::path path = name + ".sbatch";
  for (int number = 2; fs::exists(fs::symlink_status(path)) && read_file(path) != script; ++number)
    path = fmt::format("{}.{}.sbatch", name, number);
  write_file(path, script);
  return path;
}

void queue(const Job& job, Work work) {
  const SubmitCommand& command = job.command;
  Names& arguments = work.command.arguments;
  append(arguments, command.passed_flags);
  // A job that has paid for GPUs should fail, and not crawl, if it cannot use them.
  if (job.allocation.has_gpus && solver_of(command).backend == BackendKind::Auto)
    append(arguments, {"--backend", "cuda"});
  if (job.allocation.has_gpus && job.allocation.cores_per_rank == 1) {
    job.console.warn(
        fmt::format("one core is too few for a GPU's rank, which also drives NCCL and writes output; "
                    "give --cpus-per-task {}",
                    cores_for_gpu_rank));
  }
  const std::string script = job_script(command.job, job.allocation, job.site, work.command);
  if (command.dry_run) {
    job.console.print(script);
    return;
  }
  const std::string name = job_name(work.command.name);
  const fs::path path = save_script(name, script);
  const ProgramResult queued =
      run_program({.words = {"sbatch", path.string()}, .environment = environment_without_mpi()});
  if (queued.status != 0) {
    throw RunError(fmt::format("{} was written, but not queued: {}", path.string(),
                               queued.output.substr(0, queued.output.find_last_not_of('\n') + 1)));
  }
  job.console.print(queued.output);
  if (!work.quiet)
    job.console.line(fmt::format("the script is {}, its log will be {}-JOB.log, and results go to {}",
                                 path.string(), name, work.results));
}

}  // namespace

ExitStatus execute(const SubmitCommand& command, const Console& console) {
  Job job{command, console};
  console.communicator.agree([&] {
    job.site = read_site_profile(command.profile);
    const std::vector<int>& counts = command.scale.scaling.ranks;
    job.allocation =
        allocation_for(command.job, job.site,
                       {counts.empty() ? 1 : counts.back(), solver_of(command).threads, cores_for_gpu_rank});
  });
  console.warn_of_each(job.site.warnings);
  std::optional<Work> work;
  if (command.kind == JobCommand::Kind::Run) {
    work = checked_run(job);
  } else {
    work = (command.kind == JobCommand::Kind::Study ? checked_study : checked_filter)(job);
  }
  if (work) console.communicator.on_root([&] { queue(job, *work); });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
