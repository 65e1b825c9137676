#include "convolve/convolution.hpp"

#include <fmt/format.h>

#include "convolve/journey.hpp"

namespace halocline {
namespace {

ElementType output_type_for(const ConvolutionRequest& request, const FilterJob& job) {
  const bool is_mask = job.filters.back().kind == FilterKind::Threshold;
  return request.output_type.value_or(is_mask
                                          ? ElementType{ElementType::Kind::Unsigned, 1}
                                          : ElementType{ElementType::Kind::Float, bytes_of(job.precision)});
}

std::pair<Section, FilterJob> job_asked_for(const ConvolutionRequest& request, const ArrayFile& file) {
  Section input{&file, file.find_filled(request.input.dataset)};
  const Precision held = input.array.precision();
  FilterJob job{.precision =
                    held == Precision::F64 || !request.output_type ? held : request.output_type->precision()};
  request.describe(input, job);
  with_methods(job, true);
  return {input, job};
}

std::vector<Method> methods_of(const FilterJob& job) {
  std::vector<Method> methods;
  for (const Filter& filter : job.filters) {
    const bool has_window = filter.kind != FilterKind::Threshold;
    if (has_window && std::ranges::count(methods, filter.method) == 0) methods.push_back(filter.method);
  }
  return methods.empty() ? std::vector{Method::Direct} : methods;
}

/// Returns warnings.
Names check_output(const ConvolutionRequest& request, const Section& input, const NewArray& result) {
  std::vector<fs::path> inputs = input.file->sources(input.array);
  inputs.insert(inputs.end(), request.also_read.begin(), request.also_read.end());
  return check_destination(request.output, result, request.overwrite, inputs);
}

}  // namespace

void check_convolution(const ConvolutionRequest& request, const Communicator& communicator) {
  communicator.on_root([&] {
    const auto file = open_array_file(request.input);
    const auto [input, job] = job_asked_for(request, *file);
    check_output(request, input,
                 {input.array.shape, output_type_for(request, job), annotations_of(*file, input.array)});
  });
}

ConvolutionReport convolve(const ConvolutionRequest& request, const Communicator& communicator,
                           const ConvolutionObserver& observer) {
  std::unique_ptr<ArrayFile> file;
  Section input;
  FilterJob asked;
  communicator.agree([&] {
    file = open_array_file(request.input);
    std::tie(input, asked) = job_asked_for(request, *file);
  });
  ConvolutionReport report{input.array, input.places, output_type_for(request, asked)};
  NewArray result{report.input.shape, report.output_type};
  Names warnings;
  communicator.on_root([&] {
    remove_abandoned_output(request.output);
    result.annotations = annotations_of(*file, input.array);
    warnings = check_output(request, input, result);
  });
  // A CPU's filters are compiled into the program, so it needs no compiler.
  SolverOptions options = request.solver;
  options.compiles_on_host = false;
  Machine machine = open_machine(communicator, options);
  append(warnings, machine.warnings);
  for (const std::string& warning : warnings) observer.warning(warning);
  report.device = machine.device->name();

  const auto kernels = filter_kernels(machine, request.solver);

  // Only reading it all shows that the input is finite, so the first try assumes that. If an FFT then meets a
  // NaN or an infinity, the second does without.
  for (const bool is_finite : {true, false}) {
    VolumeWriter writer(communicator, request.output, result);
    FilterJob job;
    communicator.agree([&] { job = with_methods(asked, is_finite); });
    Journey journey(recipe_for(job), input, machine, *kernels, request.memory);
    if (is_finite && journey.excess_bytes() > 0) {
      observer.warning(
          fmt::format("the program and its libraries take most of --memory, which may be exceeded by {}",
                      format_bytes(journey.excess_bytes())));
    }
    report.methods = methods_of(job);
    report.trips = journey.trips();
    report.chunk = journey.chunk();
    observer.started(report);
    if (!journey.go(request.output.path, writer, observer.progressed)) continue;
    // Another program may have taken the name by now.
    writer.publish([&] { check_output(request, input, result); });
    if (communicator.any(writer.has_overflowed()))
      observer.warning("some values overflow f32, and were written as infinities; --dtype f64 holds them");
    break;
  }
  return report;
}

}  // namespace halocline
