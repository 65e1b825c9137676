#include "convolve/convolution.hpp"

#include <fmt/format.h>

#include "convolve/filter_stream.hpp"

namespace halocline {
namespace {

ElementType output_type_for(const ConvolutionRequest& request, const ArrayInfo& input) {
  return request.output_type.value_or(ElementType{ElementType::Kind::Float, bytes_of(input.precision())});
}

std::pair<Section, FilterJob> job_asked_for(const ConvolutionRequest& request, const ArrayFile& file) {
  Section input{&file, file.find_filled(request.input.dataset)};
  const Precision held = input.array.precision();
  FilterJob job{.precision =
                    held == Precision::F64 ? held : output_type_for(request, input.array).precision()};
  request.describe(input, job);
  choose_method(job, true);
  return {input, job};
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
    const Section input = job_asked_for(request, *file).first;
    check_output(
        request, input,
        {input.array.shape, output_type_for(request, input.array), annotations_of(*file, input.array)});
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
  ConvolutionReport report{input.array, input.places, output_type_for(request, input.array)};
  NewArray result{report.input.shape, report.output_type};
  Names warnings;
  communicator.on_root([&] {
    remove_abandoned_output(request.output);
    result.annotations = annotations_of(*file, input.array);
    warnings = check_output(request, input, result);
  });
  Machine machine = open_machine(communicator, request.solver);
  append(warnings, machine.warnings);
  for (const std::string& warning : warnings) observer.warning(warning);
  report.device = machine.device->name();

  // Only reading it all shows that the input is finite, so an FFT starts in hope.
  for (const bool is_finite : {true, false}) {
    VolumeWriter writer(communicator, request.output, result);
    FilterJob job = asked;
    communicator.agree([&] { report.method = job.method = choose_method(asked, is_finite); });
    const auto filter = make_chunk_filter(job, machine, request.solver.tile);
    const ChunkPlan plan = plan_chunks(job, input, *filter, machine, request.memory);
    if (is_finite && plan.excess_bytes > 0) {
      observer.warning(
          fmt::format("the program and its libraries take most of --memory, which may be exceeded by {}",
                      format_bytes(plan.excess_bytes)));
    }
    filter->load();
    report.chunk = plan.chunk;
    observer.started(report);
    bool finished = false;
    communicator.agree_or_abort(
        [&] {
          finished =
              FilterStream(job, plan, *filter, *machine.device).run(input, writer, observer.progressed);
        },
        [&] { writer.discard(); });
    if (communicator.any(!finished)) continue;
    // Another program may have taken the name by now.
    writer.publish([&] { check_output(request, input, result); });
    if (communicator.any(writer.has_overflowed()))
      observer.warning("some values overflow f32, and were written as infinities; --dtype f64 holds them");
    break;
  }
  return report;
}

}  // namespace halocline
