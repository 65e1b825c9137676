#include <fmt/format.h>

#include "case/wall_notes.hpp"
#include "cli/assumed_machine.hpp"
#include "runtime/backends.hpp"
#include "runtime/rank_memory.hpp"
#include "runtime/stored_tuning.hpp"
#include "solver/open_case.hpp"
#include "solver/output_size.hpp"
#include "solver/simulation.hpp"
#include "tuning/work_text.hpp"

namespace halocline::cli {
namespace {

/// What the plan is for. A GPU need not be present, since cases are often checked on a login node.
struct Assumption {
  Target target;
  std::string device;
  /// For one rank.
  double memory = 0;
  std::string owner;
};

Assumption assume_machine(const CheckCommand& command, const Console& console, int ranks) {
  SolverOptions options = with_implied_backend(command.flags.solver, command.nodes);
  options.transport = TransportKind::Mpi;
  if (command.emit == "cuda") options.backend = BackendKind::Cuda;
  if (command.emit == "cpp") options.backend = BackendKind::Cpu;
  const GpuCensus census = options.backend == BackendKind::Cuda ? count_gpus() : GpuCensus{};
  const KnownGpu* card =
      command.emit == "cpp" ? nullptr : assumed_gpu(options, command.nodes, census.count > 0);
  if (card != nullptr) options.backend = BackendKind::Reference;
  const Machine machine = open_machine(Communicator::self(), options);
  Assumption assumed{machine.target, machine.device->name(), memory_per_rank(machine), "this machine"};
  if (card != nullptr) {
    assumed = {{.backend = BackendKind::Cuda,
                .limits = card->limits,
                .compiler = cuda_compiler(card->limits.architecture)},
               fmt::format("{} is assumed{}", card->description(),
                           command.nodes.device != nullptr ? "" : ", since " + census.reason),
               card->memory(),
               card->description()};
  }
  // CPU ranks that nothing is said of are those of a workstation.
  NodeFlags nodes = command.nodes;
  if (assumed.target.backend != BackendKind::Cuda && nodes.ranks_per_node == 0) nodes.ranks_per_node = ranks;
  assumed.target.network = likely_network(machine, card, nodes);
  if (card != nullptr) return assumed;
  if (command.emit == "cpp") {
    assumed.target.backend = BackendKind::Cpu;
  } else {
    console.warn_of_each(machine.warnings);
  }
  if (machine.gpu() == nullptr && options.threads == 0 && ranks > 1) {
    assumed.target.threads = std::max(1, assumed.target.threads / std::min(ranks, nodes.ranks_per_node));
    assumed.device = open_host(assumed.target.threads)->name();
  }
  return assumed;
}

std::string time_text(const Case& problem) {
  const std::string steps = counted(problem.steps, "step");
  if (!problem.program.adaptive)
    return fmt::format("{} of {:g}, to {:g}", steps, problem.dt,
                       static_cast<double>(problem.steps) * problem.dt);
  return fmt::format("{}, with dt adapted every {}",
                     problem.end ? fmt::format("to {:g}", *problem.end) : steps,
                     counted(problem.program.adaptive->every, "step"));
}

std::string solve_text(const Program& program, const Solve& solve) {
  const Field& field = program.fields[solve.field];
  const SolverSettings settings = field.solver_settings();
  std::string_view built = solve.follows_dt ? "when dt changes" : "once";
  if (solve.varies) built = "for each solve";
  return fmt::format("{}: {} with a multigrid cycle that is built {}, to {:g} within {}", field.name,
                     solve.method == KrylovMethod::ConjugateGradients ? "conjugate gradients" : "BiCGStab",
                     built, settings.tolerance, counted(settings.most_iterations, "iteration"));
}

void print_case(const Case& problem, const Console& console) {
  const Program& program = problem.program;
  Names axes;
  for (int axis = 0; axis < program.grid.dims; ++axis) {
    const Axis& line = program.grid.axes[axis];
    axes.push_back(fmt::format("{}: {} on [{:g}, {:g}]{}", axis_names[axis],
                               counted(program.grid.domain.size[axis], line.points ? "point" : "cell"),
                               line.faces[0], line.faces[1],
                               program.grid.domain.periodic[axis] ? ", periodic" : ""));
  }
  Names fields;
  for (const Field& field : program.named_fields()) {
    const char* constant = program.setup.leaves(field.current) ? " (coefficient)" : " (not kept)";
    fields.push_back(field.name + (field.assigned ? "" : constant));
  }
  console.item("case", problem.name + " is valid");
  console.item("grid", joined(axes, "; "));
  console.item("fields", fmt::format("{}, in {}", joined(fields), name_of(program.precision)));
  console.item("time", time_text(problem));
  for (const Solve& solve : program.solves) console.item("solve", solve_text(program, solve));
  for (const std::string& note : wall_notes(program)) console.item("wall", note);
  console.item("stability", problem.stability);
  console.item("storage", (program.adaptive ? "at least " : "") + output_size(problem).text());
}

/// By the cost model: why a pass has its kernel, and what limits that.
void print_choice(const Pass& pass, Backend& backend, const Console& console) {
  const Estimate estimate = estimate_of(backend, pass);
  if (const auto lists = std::ssize(pass.lists()); lists > 0)
    console.item("", fmt::format("it holds {} of the sources and probes", lists));
  if (!estimate.reason.empty()) console.item("", "chosen because " + estimate.reason);
  const auto [computing, moving] = backend.cost_model().times(estimate.work);
  if (computing == 0 || moving == 0) return;
  console.item("", fmt::format("bound by {}, estimated at {:.1f} times as long as {}",
                               moving > computing ? "memory traffic" : "instructions",
                               std::max(moving, computing) / std::min(moving, computing),
                               moving > computing ? "its instructions" : "its memory traffic"));
}

void print_plan(const Program& program, const Plan& plan, Backend& backend, const Assumption& assumed,
                const Console& console) {
  const int dims = program.grid.dims;
  const Partition& partition = plan.partition;
  const std::string idle = partition.idle_ranks() > 0 ? fmt::format("; {} idle", partition.idle_ranks()) : "";
  console.item("split", fmt::format("{} over {}{}", format_axes(partition.parts, dims),
                                    counted(partition.ranks(), "rank"), idle));
  if (partition.host_parts != partition.parts) {
    const Index nodes = ceil_div(partition.ranks(), assumed.target.network.ranks_per_host);
    console.item("nodes", fmt::format("{} of {}, each with {} of the blocks", nodes,
                                      counted(assumed.target.network.ranks_per_host, "rank"),
                                      format_axes(partition.host_parts, dims)));
  }
  console.item("block", format_axes(partition.largest_subdomain(), dims));
  console.item("halo", format_axes(plan.halo.reach(), dims));
  console.item("memory",
               fmt::format("{} per rank, in {}", format_bytes(plan.bytes_per_rank), plan.arrays_text()));
  console.item("back end", fmt::format("{} ({})", backend.name(), assumed.device));
  console.item("depth", fmt::format("{} a pass", counted(plan.depth, "step")));
  const std::vector<Pass>& passes = plan.stepping.back().passes;
  const Names resources =
      assumed.target.compiler ? backend.resources(plan.stepping.back()) : Names(passes.size());
  for (std::size_t k = 0; k < passes.size(); ++k) {
    const Pass& pass = passes[k];
    if (pass.first_stage().is(Mark::Loop)) console.item("loop", "begins");
    if (pass.first_stage().is(Mark::Leave)) console.item("loop", "ends");
    if (pass.first_stage().is(Mark::Cycle)) console.item("kernel", "a multigrid cycle");
    if (pass.first_stage().is_sparse() && pass.first_stage().kind != StageKind::Inject) continue;
    if (pass.first_stage().kind == StageKind::Inject) {
      const Result& added = pass.first_stage().results[0];
      console.item("source", fmt::format("{} of {}",
                                         counted(std::ssize(program.cell_lists[added.list()].cells), "cell"),
                                         program.fields[pass.values[pass.inputs[0]].field].name));
      continue;
    }
    console.item("kernel",
                 fmt::format("{}, {} in, {} out: {}",
                             pass.reduces() ? counted(std::ssize(pass.first_stage().results), "reduction")
                                            : counted(std::ssize(pass.tasks), "stage"),
                             counted(std::ssize(pass.inputs), "array"), pass.outputs.size(),
                             estimate_of(backend, pass).summary));
    if (!resources[k].empty()) console.item("", resources[k]);
    print_choice(pass, backend, console);
  }
  for (const Probe& probe : program.probes) {
    console.item("probe",
                 fmt::format("{}: {}, every {}", probe.name, counted(std::ssize(probe.positions), "point"),
                             counted(probe.every, "step")));
  }
  if (plan.bytes_per_rank > assumed.memory) {
    console.warn(fmt::format("a rank needs {} of memory, but {} has {} available",
                             format_bytes(plan.bytes_per_rank), assumed.owner, format_bytes(assumed.memory)));
  }
}

std::string emitted(const std::string& form, const Program& program, const Plan& plan, Backend& backend,
                    const Target& target) {
  if (form == "ir") return to_text(program);
  if (form != "work") return backend.code(plan.rounds());
  return work_text(plan, backend,
                   target.backend == BackendKind::Cuda ? target.limits.multiprocessors : target.threads);
}

}  // namespace

ExitStatus execute(const CheckCommand& command, const Console& console) {
  if (!command.after.empty() && command.emit != "ir")
    throw SharedError(InputError("--after needs --emit ir"));
  std::string shown;
  const TransformObserver show = [&](std::string_view name, const Program& then) {
    if (command.after == "each") shown += fmt::format("== after {} ==\n{}\n", name, to_text(then));
    if (command.after == name) shown = to_text(then);
  };
  const Case problem = open_case(console.communicator, command.path, command.flags.overrides,
                                 command.after.empty() ? nullptr : show);
  const Program& program = problem.program;
  console.warn_of_each(problem.warnings);
  console.communicator.on_root([&] {
    if (!command.after.empty()) {
      console.print(shown);
      return;
    }
    const int ranks = command.ranks > 0 ? command.ranks : console.communicator.size();
    Assumption assumed = assume_machine(command, console, ranks);
    const Network& network = assumed.target.network;
    const Partition partition = partition_for(program, ranks, command.flags.solver.split, network);
    if (assumed.target.backend == BackendKind::Cuda && command.flags.solver.transport != TransportKind::Mpi)
      assumed.memory -= likely_nccl_bytes(partition, network.ranks_per_host);
    const fs::path tuning = tuning_path(program, partition, assumed.target.backend, assumed.device);
    const SolverOptions options = with_tuning(command.flags.solver, read_file(tuning).value_or(""));
    const auto backend = make_backend(program, assumed.target, partition.largest_subdomain(), options.tile,
                                      shared_builder(Communicator::self(), assumed.target.compiler), nullptr);
    const Plan plan = make_plan(problem, partition, *backend, options.depth, assumed.memory, network);
    if (command.compile) backend->fill_cache(plan.rounds());
    if (!command.emit.empty()) {
      console.print(emitted(command.emit, program, plan, *backend, assumed.target));
      return;
    }
    print_case(problem, console);
    print_plan(program, plan, *backend, assumed, console);
    if (options.depth != command.flags.solver.depth) console.item("tuned", "as stored in " + tuning.string());
    if (command.compile && assumed.target.compiler) {
      console.item("compiled", "into " + KernelCache().directory().string());
    }
  });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
