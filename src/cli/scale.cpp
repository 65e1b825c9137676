#include <fmt/format.h>

#include "cli/scaled_case.hpp"
#include "cli/study_launcher.hpp"
#include "decomposition/launcher.hpp"
#include "io/results/result_directory.hpp"
#include "scaling/report_files.hpp"
#include "scaling/study_runs.hpp"
#include "solver/open_case.hpp"
#include "support/process.hpp"

namespace halocline::cli {
namespace {

scaling::StudyPlan plan_study(const ScaleCommand& command, const Case& base, const Console& console) {
  const Communicator& communicator = console.communicator;
  const int threads = std::max(command.flags.solver.threads, 1);
  std::unique_ptr<StudyLauncher> launcher;
  communicator.agree([&] { launcher = std::make_unique<StudyLauncher>(command); });
  console.warn_of_each(launcher->warnings());
  scaling::StudyPlan plan{
      .name = base.name,
      .kind = command.scaling.kind.value_or(scaling::Kind::Strong),
      .case_text = base.text,
      .settings = {{"launcher", launcher->name()},
                   {"threads for each rank", std::to_string(threads)},
                   {"flags", shell_line(command.run_flags)},
                   {"output", command.with_output ? "as the case asks" : "no snapshots or checkpoints"}},
      .repeats = command.repeats,
      .environment = environment_without_mpi(),
      .is_restart = is_restarted_job()};
  // It is the study that must get further, and not each of its runs.
  std::erase_if(plan.environment,
                [](const std::string& variable) { return variable.starts_with("SLURM_RESTART_COUNT="); });
  for (const int ranks : command.scaling.ranks) {
    const ScaledCase scaled =
        scale_case(communicator, command.scaling, command.flags, base, ranks, command.with_output);
    Names words = launcher->words(ranks);
    append(words, {"run", fs::absolute(command.scaling.path).string(), "--quiet", "--checksum", "--threads",
                   std::to_string(threads)});
    append(words, command.run_flags);
    for (const std::string& assignment : scaled.overrides) append(words, {"--set", assignment});
    if (plan.kind == scaling::Kind::Weak)
      append(words, {"--split", split_flag(scaled.split, base.program.grid.dims)});
    plan.points.push_back({ranks, words, {"--set", fmt::format("time.steps={}", ceil_div(base.steps, 10))}});
  }
  return plan;
}

/// Returns whether all is well with the study.
bool report(const scaling::Study& study, const fs::path& directory, const fs::path& source,
            const Console& console, bool quiet) {
  const scaling::Analysis analysis = analyse(study);
  const std::string text = write_report(study, analysis, directory, source);
  const bool is_well = analysis.checksums_agree.value_or(true) &&
                       std::ranges::all_of(study.points, &scaling::Timing::has_time);
  if (!quiet || !is_well)
    console.line(fmt::format("{}\nThe report is {}", text, (directory / scaling::page_name).string()));
  return is_well;
}

}  // namespace

ExitStatus execute(const ScaleCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  if (communicator.size() > 1 || contains(environment_without_mpi(), "OMPI_COMM_WORLD_SIZE=1"))
    throw SharedError(InputError("'scale' starts the ranks itself, so run it without mpirun or srun"));
  const Case base = open_case(communicator, command.scaling.path, command.flags.overrides);
  console.warn_of_each(base.warnings);
  const fs::path directory = study_directory(command.scaling, base);
  communicator.on_root([&] { check_study(base, directory); });
  const scaling::StudyPlan plan = plan_study(command, base, console);
  ExitStatus status = ExitStatus::Done;
  communicator.on_root([&] {
    const auto tell = [&](const std::string& line) {
      if (!command.quiet) console.line(line);
    };
    if (!run_study(plan, directory, command.overwrite, tell)) {
      console.line("the study was interrupted; the same command, without --overwrite, goes on from here");
      status = ExitStatus::Interrupted;
      return;
    }
    tell("");
    if (!report(scaling::read_study(directory, plan.kind), directory, {}, console, command.quiet))
      status = ExitStatus::Failed;
  });
  return status;
}

ExitStatus execute(const ScaleReportCommand& command, const Console& console) {
  console.communicator.on_root([&] {
    const fs::path source = command.scaling.path;
    const scaling::Study study = scaling::read_study(source, command.scaling.kind);
    console.warn_of_each(study.warnings);
    const bool is_directory = fs::is_directory(source);
    fs::path directory = command.scaling.directory;
    if (directory.empty())
      directory =
          is_directory ? source.string() : fmt::format("{}.{}", source.stem().string(), name_of(study.kind));
    check_writable(directory);
    const bool is_own = fs::exists(source / scaling::definition_name);
    const fs::path table = is_directory ? source / scaling::table_name : source;
    // An earlier report may be replaced, since it can be made again. Timings may not.
    std::error_code absent;
    const bool has_timings =
        fs::exists(directory / scaling::definition_name) ||
        (fs::exists(directory / scaling::table_name) && !fs::exists(directory / scaling::summary_name) &&
         !fs::equivalent(table, directory / scaling::table_name, absent));
    if (has_timings && !command.overwrite && !fs::equivalent(source, directory, absent))
      throw InputError(
          fmt::format("{} holds other timings; choose another directory with -o, or replace their report "
                      "with --overwrite",
                      directory.string()));
    report(study, directory, is_own ? fs::path() : table, console, false);
  });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
