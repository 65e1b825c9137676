#include "solver/resume.hpp"

#include <fmt/format.h>

#include <ranges>

#include "case/changes.hpp"
#include "core/checksum.hpp"
#include "io/formats/fitted_array.hpp"
#include "io/results/result_directory.hpp"
#include "solver/given_arrays.hpp"
#include "solver/report.hpp"

namespace halocline {
namespace {

[[noreturn]] void refuse_to_resume(const fs::path& directory, const std::string& cause) {
  throw InputError(
      fmt::format("cannot resume the run in {}: {}. To start afresh, choose another directory with -o, or "
                  "use --overwrite in place of --resume",
                  directory.string(), cause));
}

/// From the newest file that has it and can be read.
std::optional<std::string> case_as_run(const fs::path& directory) {
  for (const auto name_at : {checkpoint_name, snapshot_name}) {
    const std::vector<Index> steps = steps_in(directory, name_at);
    for (const Index step : std::views::reverse(steps)) {
      const fs::path path = directory / name_at(step);
      try {
        return name_at == snapshot_name ? read_case_text(path) : CheckpointReader(path).header().case_text;
      } catch (const LaterFormat&) {
        throw;
      } catch (const InputError&) {
        continue;
      }
    }
  }
  return std::nullopt;
}

void check_end(const Case& problem, const fs::path& directory, double reached) {
  if (problem.end && reached > *problem.end)
    refuse_to_resume(directory, fmt::format("it has reached the time {}, but time.end now ends it at {}",
                                            reached, *problem.end));
}

EarlierRun inspect(const Case& problem, const fs::path& directory) {
  EarlierRun earlier{.checkpoints = steps_in(directory, checkpoint_name),
                     .has_results = !results_in(directory, problem.output.view_names()).empty()};
  std::ranges::reverse(earlier.checkpoints);
  const RunReport ending = read_ending(directory / report_name).value_or(RunReport{});
  std::optional<std::string> text = case_as_run(directory);
  if (!ending.case_text.empty()) text = ending.case_text;
  const CaseChanges changes = text ? compare_cases(*text, problem.text) : CaseChanges{};
  if (changes.physics) refuse_to_resume(directory, *changes.physics + " since it began");

  const Index reached = std::max(ending.is_finished() ? ending.steps : 0,
                                 earlier.checkpoints.empty() ? 0 : earlier.checkpoints[0]);
  if (reached > problem.steps) {
    refuse_to_resume(directory,
                     fmt::format("it has reached step {}, but time.steps or time.end now ends it at {}",
                                 reached, problem.steps));
  }
  if (ending.is_finished()) check_end(problem, directory, ending.time);
  if (ending.is_finished() && (ending.steps == problem.steps || ending.time == problem.end ||
                               (ending.stopped_by == "stop" && !changes.stop_condition))) {
    earlier.finished_at = ending.steps;
    // A kill may have come between the two last files.
    if (!fs::exists(fs::symlink_status(directory / final_name)) &&
        fs::exists(directory / snapshot_name(ending.steps)))
      link_final(directory, ending.steps);
  } else if (earlier.checkpoints.empty() && (ending.is_finished() || fs::exists(directory / final_name))) {
    refuse_to_resume(
        directory,
        "it has finished, and left no checkpoint to go further from; output.checkpoint_every keeps one");
  }
  return earlier;
}

using InputChecksums = std::map<std::string, Bits>;

void check_inputs(const fs::path& directory, const InputChecksums& then, const InputChecksums& now) {
  for (const auto& [key, sum] : now) {
    if (then.contains(key) && then.at(key) != sum)
      refuse_to_resume(directory,
                       fmt::format("the values in the file that {} names have changed since it began", key));
  }
}

/// As a finished run recorded them. The first release did that only in its checkpoints.
InputChecksums inputs_as_run(const fs::path& directory, const std::vector<Index>& checkpoints) try {
  InputChecksums inputs = read_ending(directory / report_name).value_or(RunReport{}).inputs;
  if (!inputs.empty() || checkpoints.empty()) return inputs;
  return CheckpointReader(directory / checkpoint_name(checkpoints[0])).header().inputs;
} catch (const InputError&) {
  return {};
}

/// Collective: what a simulation would make of an input, without the time and the memory that one takes.
Bits input_checksum(const Case& problem, const InputArray& input, const Communicator& communicator) {
  const Program& program = problem.program;
  Bits sum = 0;
  communicator.agree([&] {
    const auto file = open_input(problem.arrays, input.array);
    const Section array = find_section(*file, input.array);
    const std::vector<Box> pieces = io_pieces(program.grid.domain.box(), program.precision);
    std::vector<std::byte> cells;
    for (std::size_t k = communicator.rank(); k < pieces.size(); k += communicator.size()) {
      cells.resize(pieces[k].cells() * bytes_of(program.precision));
      read_fitted(array, input.fit, pieces[k], program.precision, cells.data());
      sum += checksum(cells.data(), pieces[k], program.grid.domain.size, program.precision);
    }
  });
  return communicator.sum(sum);
}

void check_finished_inputs(const Case& problem, const Communicator& communicator, const fs::path& directory,
                           const std::vector<Index>& checkpoints) {
  InputChecksums then;
  communicator.on_root([&] { then = inputs_as_run(directory, checkpoints); });
  InputChecksums now = problem.table_checksums;
  for (const InputArray& input : problem.inputs) {
    if (communicator.any(then.contains(input.key)))
      now[input.key] = input_checksum(problem, input, communicator);
  }
  communicator.on_root([&] { check_inputs(directory, then, now); });
}

/// Throws `SharedError`, with the cause alone, if it is damaged.
CheckpointHeader load_checkpoint(Simulation& simulation, ViewSampler& views, const Case& problem,
                                 const Communicator& communicator, const fs::path& path) {
  std::unique_ptr<CheckpointReader> file;
  communicator.agree([&] { file = std::make_unique<CheckpointReader>(path); });
  const Program& program = problem.program;
  for (const StateArray& array : simulation.state()) {
    const Bits found = simulation.load(array.version, [&](const Box& stretch, std::byte* cells) {
      file->read({array.dataset, program.grid.domain.size, program.precision}, program.grid.dims, stretch,
                 cells);
    });
    communicator.agree([&] { file->verify(array.dataset, found); });
  }
  communicator.agree([&] {
    for (const auto& [name, value] : simulation.state_scalars()) file->scalar(name);
  });
  views.restore(*file);
  return file->header();
}

}  // namespace

EarlierRun find_earlier_run(const Case& problem, const Communicator& communicator,
                            const fs::path& directory) {
  EarlierRun earlier;
  communicator.on_root([&] { earlier = inspect(problem, directory); });
  std::vector<Index> facts{earlier.finished_at.value_or(-1), earlier.has_results ? 1 : 0};
  communicator.broadcast(facts);
  communicator.broadcast(earlier.checkpoints);
  if (facts[0] >= 0) earlier.finished_at = facts[0];
  earlier.has_results = facts[1] != 0;
  if (earlier.finished_at) check_finished_inputs(problem, communicator, directory, earlier.checkpoints);
  return earlier;
}

CheckpointHeader restore(Simulation& simulation, ViewSampler& views, const Case& problem,
                         const Communicator& communicator, const fs::path& directory,
                         const std::vector<Index>& checkpoints,
                         const std::function<void(const std::string&)>& warn) {
  for (const Index step : checkpoints) {
    const fs::path path = directory / checkpoint_name(step);
    CheckpointHeader header;
    try {
      header = load_checkpoint(simulation, views, problem, communicator, path);
    } catch (const SharedError& damage) {
      if (damage.status() != ExitStatus::BadInput) throw;
      warn(fmt::format("{} is damaged ({}){}", path.string(), damage.what(),
                       step == checkpoints.back() ? "" : "; falling back to the checkpoint before it"));
      continue;
    }
    communicator.agree([&] {
      // Checkpoints may have been copied here from another run, or renamed.
      if (const auto change = compare_cases(header.case_text, problem.text).physics)
        refuse_to_resume(directory, fmt::format("{} since {} was written", *change, checkpoint_name(step)));
      if (header.moment.step != step)
        refuse_to_resume(directory,
                         fmt::format("{} holds step {}", checkpoint_name(step), header.moment.step));
      check_inputs(directory, header.inputs, simulation.input_checksums());
      check_end(problem, directory, header.moment.time);
    });
    simulation.jump_to(step, header.scalars);
    return header;
  }
  communicator.agree([&] { refuse_to_resume(directory, "none of its checkpoints is sound"); });
  return {};
}

}  // namespace halocline
