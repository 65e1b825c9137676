#include <fmt/format.h>

#include "cli/filter_chain.hpp"
#include "cli/filter_flags.hpp"
#include "cli/progress.hpp"
#include "convolve/convolution.hpp"
#include "ir/limits.hpp"

namespace halocline::cli {
namespace {

void warn_of_extension(const fs::path& output, const Console& console) {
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
  std::vector<NumberTable> kernels;
  Names warnings;
  console.communicator.agree([&] {
    warnings = check_filter_flags(command);
    request = {.input = command.raw.array(command.input),
               .output = Destination::of(new_array(command.output), command.compression),
               .overwrite = command.overwrite,
               .output_type = command.type,
               .memory = command.memory,
               .solver = command.solver};
    for (const FilterFlags& flags : command.filters) {
      NumberTable& kernel = kernels.emplace_back();
      if (flags.kind != FilterKind::Convolve && flags.kind != FilterKind::Deconvolve) continue;
      kernel = read_number_table(existing_array(flags.text), limits::table_values);
      request.also_read.insert(request.also_read.end(), kernel.sources.begin(), kernel.sources.end());
      append(warnings, kernel.warnings);
    }
  });
  request.solver.transport = TransportKind::Mpi;  // ranks read their halos from the file
  request.describe = [&command, &console, kernels = std::move(kernels)](Section& input, FilterJob& job) {
    console.warn_of_each(describe_chain(command.filters, kernels, input, job));
  };
  console.warn_of_each(warnings);
  warn_of_extension(request.output.name, console);
  return request;
}

std::string opening_line(const ConvolutionReport& report) {
  Names filtered;
  for (const int place : report.places)
    filtered.insert(filtered.begin(), axis_words(report.input.axes)[place]);
  Names methods;
  for (const Method method : report.methods) methods.emplace_back(method_names[static_cast<int>(method)]);
  const bool is_whole = filtered.size() == report.input.shape.size();
  return fmt::format(
      "{} {} to {}, {}{} method, in pieces of {}{}", report.input.type, format_shape(report.input.shape),
      report.output_type.name(), is_whole ? "" : fmt::format("along {}; ", joined(filtered)),
      joined(methods, " and "), format_shape(shape_of(report.chunk, static_cast<int>(filtered.size()))),
      report.trips > 1 ? fmt::format(", in {} trips by way of hidden files", report.trips) : "");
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
