#include <csignal>

#include "callbacks.hpp"

namespace halocline::python {
namespace {

/// `request` is a `_run.Request`, and `watcher` a `_run.Watcher`.
nb::tuple run_watched(nb::handle setup, nb::handle request, nb::handle watcher) {
  CaseSetup given(setup);
  Callbacks callbacks;
  given.options.on_warning = [&](const std::string& message) {
    callbacks.call([&] { watcher.attr("warn")(text_of(message)); });
  };
  std::optional<Progress> latest;
  int signal = 0;
  const auto show_progress = [&] {
    if (latest) watcher.attr("show")(tuple_of(*latest));
  };
  const auto caught_signal = [&] {
    callbacks.call_now_and_then([&] {
      show_progress();
      signal = nb::cast<int>(watcher.attr("caught_signal")());
    });
    return callbacks.has_raised() ? SIGINT : signal;
  };
  const RunOptions run_options{.directory = bytes_from(request.attr("directory")),
                               .overwrite = nb::cast<bool>(request.attr("overwrite")),
                               .resume = nb::cast<bool>(request.attr("resume")),
                               .checksum = nb::cast<bool>(request.attr("checksum")),
                               .walltime = nb::cast<std::optional<double>>(request.attr("walltime")),
                               .stall_timeout = nb::cast<double>(request.attr("stall_timeout")),
                               .on_progress = [&](const Progress& progress) { latest = progress; },
                               .caught_signal = caught_signal,
                               .counts_from_call = true};
  RunOutcome outcome;
  callbacks.during([&] {
    outcome = given.is_text ? run_text(given.communicator, given.source, given.options, run_options)
                            : run_file(given.communicator, given.source, given.options, run_options);
    callbacks.call(show_progress);
  });
  const std::string& directory = outcome.directory.native();
  return nb::make_tuple(outcome.has_finished, outcome.signal, outcome.step,
                        nb::bytes(directory.data(), directory.size()));
}

}  // namespace

void bind_run(nb::module_& module) { module.def("run", run_watched); }

}  // namespace halocline::python
