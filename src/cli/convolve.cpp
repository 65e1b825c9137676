#include <fmt/format.h>

#include "cli/filter_flags.hpp"
#include "cli/progress.hpp"
#include "convolve/convolution.hpp"
#include "ir/limits.hpp"

namespace halocline::cli {
namespace {

void warn_of_flags(const ConvolveCommand& command, const fs::path& output, const Console& console) {
  if (command.cval.value_or(0) != 0 && command.mode != RuleKind::Constant)
    console.warn("--cval has no effect without --mode constant");
  for (const std::string& flag : command.repeated_filters) {
    console.warn(fmt::format(
        "{} is given more than once, and only the last counts; to filter twice, run again on the output",
        flag));
  }
  // That in "smooth_0.5" is no extension.
  const std::string extension = lower_case(output.extension().string());
  if (extension.size() > 1 && !is_digit(extension[1]) && !has_hdf5_extension("name" + extension) &&
      !names_tiff_output(output)) {
    console.warn(fmt::format(
        "{} will be HDF5, whatever its name says; give it one that ends in .h5, or in .tif for TIFF",
        output.string()));
  }
}

/// Collective.
ConvolutionRequest request_for(const ConvolveCommand& command, const Console& console) {
  ConvolutionRequest request;
  NumberTable kernel;
  console.communicator.agree([&] {
    check_filter_flags(command);
    request = {.input = command.raw.array(command.input),
               .output = Destination::of(new_array(command.output), command.compression),
               .overwrite = command.overwrite,
               .output_type = command.type,
               .memory = command.memory,
               .solver = command.solver};
    if (!command.kernel.empty())
      kernel = read_number_table(existing_array(command.kernel), limits::table_values);
  });
  request.solver.transport = TransportKind::Mpi;  // ranks read their halos from the file
  request.also_read = kernel.sources;
  request.describe = [&command, &console, kernel](Section& input, FilterJob& job) {
    for (const std::string& warning : describe_filter(command, kernel, input, job)) console.warn(warning);
  };
  for (const std::string& warning : kernel.warnings) console.warn(warning);
  warn_of_flags(command, request.output.name, console);
  return request;
}

std::string opening_line(const ConvolutionReport& report) {
  Names filtered;
  for (const int place : report.places)
    filtered.insert(filtered.begin(), axis_words(report.input.axes)[place]);
  const bool is_whole = filtered.size() == report.input.shape.size();
  return fmt::format("{} {} to {}, {}{} method, in pieces of {}", report.input.type,
                     format_shape(report.input.shape), report.output_type.name(),
                     is_whole ? "" : fmt::format("along {}; ", joined(filtered)),
                     method_names[static_cast<int>(report.method)],
                     format_shape({report.chunk.rend() - std::ssize(filtered), report.chunk.rend()}));
}

}  // namespace

void check_before_queueing(const ConvolveCommand& command, const Console& console) {
  check_convolution(request_for(command, console), console.communicator);
}

ExitStatus execute(const ConvolveCommand& command, const Console& console) {
  const Communicator& communicator = console.communicator;
  const Stopwatch whole;
  const ConvolutionRequest request = request_for(command, console);
  ProgressLine progress(console);
  Stopwatch streaming;
  int starts = 0;
  const auto started = [&](const ConvolutionReport& report) {
    streaming.lap();
    if (command.quiet) return;
    progress.clear();
    if (starts++ > 0)
      console.line("the input has a NaN or an infinity, which an FFT would spread; starting again");
    console.line(fmt::format("{}\n{}, on {}", opening_line(report), counted(communicator.size(), "rank"),
                             report.device));
  };
  const auto progressed = [&](double done) {
    if (!command.quiet && done > 0)
      progress.update(fmt::format("{:.0f}%", 100 * done), done, streaming.seconds());
  };
  const ConvolutionReport report =
      convolve(request, communicator,
               {[&](const std::string& message) { console.warn(message); }, started, progressed});
  progress.clear();
  if (!command.quiet) {
    console.line(fmt::format("wrote {} in {}, at {:.3g} Gcell/s from file to file",
                             request.output.name.string(), format_duration(whole.seconds()),
                             static_cast<double>(cells_in(report.input.shape)) / whole.seconds() / 1e9));
  }
  return ExitStatus::Done;
}

}  // namespace halocline::cli
