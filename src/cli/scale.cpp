#include <fmt/format.h>
#include <unistd.h>

#include "cli/scaled_case.hpp"
#include "core/process.hpp"
#include "core/text_table.hpp"
#include "device/host_resources.hpp"
#include "io/result_directory.hpp"
#include "scaling/report_files.hpp"
#include "scaling/study_runs.hpp"

namespace halocline::cli {
namespace {

Index slurm_count(const char* name) { return parse_integer(environment(name).value_or("")).value_or(0); }

Names srun_words(int ranks, int threads, bool has_own_flags) {
  Names words{"srun", fmt::format("--ntasks={}", ranks), fmt::format("--cpus-per-task={}", threads),
              "--wait=60"};
  // Nodes are filled one after the other, as a job of that size would fill them.
  if (const Index nodes = slurm_count("SLURM_JOB_NUM_NODES"); nodes > 1 && slurm_count("SLURM_NTASKS") > 0)
    words.push_back(fmt::format(
        "--nodes={}", std::min(nodes, ceil_div(ranks, ceil_div(slurm_count("SLURM_NTASKS"), nodes)))));
  if (!has_own_flags && !environment("SLURM_MPI_TYPE")) words.emplace_back("--mpi=pmix");
  return words;
}

Names mpirun_words(int ranks, int threads, bool has_own_flags) {
  Names words{"mpirun", "-np", std::to_string(ranks)};
  if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  if (has_own_flags) return words;
  if (Index{ranks} * threads > physical_cores() * std::max<Index>(1, slurm_count("SLURM_JOB_NUM_NODES"))) {
    words.insert(words.end(), {"--oversubscribe", "--bind-to", "none"});
  } else {
    words.insert(words.end(),
                 {"--map-by", fmt::format("slot:PE={}", threads), "--bind-to", "core:if-supported"});
  }
  return words;
}

scaling::StudyPlan plan_study(const ScaleCommand& command, const Case& base,
                              const Communicator& communicator) {
  const int threads = std::max(command.flags.solver.threads, 1);
  const bool uses_srun =
      command.launcher.empty() ? environment("SLURM_JOB_ID").has_value() : command.launcher == "srun";
  scaling::StudyPlan plan{
      .name = base.name,
      .kind = command.scaling.kind.value_or(scaling::Kind::Strong),
      .case_text = base.text,
      .settings = {{"launcher", uses_srun ? "srun" : "mpirun"},
                   {"threads for each rank", std::to_string(threads)},
                   {"flags", shell_line(command.run_flags)},
                   {"output", command.with_output ? "as the case asks" : "no snapshots or checkpoints"}},
      .repeats = command.repeats,
      .environment = environment_without_mpi()};
  for (const int ranks : command.scaling.ranks) {
    const ScaledCase scaled =
        scale_case(communicator, command.scaling, command.flags, base, ranks, command.with_output);
    Names words = (uses_srun ? srun_words : mpirun_words)(ranks, threads, command.launcher_flags.has_value());
    const auto add = [&](const Names& more) { words.insert(words.end(), more.begin(), more.end()); };
    add(cells_of(command.launcher_flags.value_or(""), ' '));
    add({own_program(), "run", fs::absolute(command.scaling.path).string(), "--quiet", "--checksum",
         "--threads", std::to_string(threads)});
    add(command.run_flags);
    for (const std::string& assignment : scaled.overrides) add({"--set", assignment});
    if (plan.kind == scaling::Kind::Weak) add({"--split", split_flag(scaled.split, base.program.grid.dims)});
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
  for (const std::string& warning : base.warnings) console.warn(warning);
  if (base.steps == 0) throw SharedError(InputError("the case has no steps to time"));
  const scaling::StudyPlan plan = plan_study(command, base, communicator);
  const fs::path directory = command.scaling.directory.empty()
                                 ? fmt::format("{}.{}", base.name, name_of(plan.kind))
                                 : command.scaling.directory;
  ExitStatus status = ExitStatus::Done;
  communicator.on_root([&] {
    check_writable(directory);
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
