#include "plot/plot.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/error.hpp"
#include "draw/pictures.hpp"
#include "io/results/result_directory.hpp"
#include "plot/limits.hpp"

namespace halocline::plot {
namespace {

void check_picture_path(const Request& request, const std::string& extension) {
  const fs::path& path = request.output;
  const auto refuse = [&](const std::string& cause) {
    throw InputError(fmt::format("cannot write {}: {}", path.string(), cause));
  };
  if (!contains({".png", ".svg", ".gif"}, extension))
    refuse("give it a name that ends in .png or .svg, or in .gif for an animation");
  const fs::path folder = fs::absolute(path).parent_path();
  if (access(folder.c_str(), W_OK | X_OK) != 0) refuse(folder.string() + ": " + system_message());
  std::error_code ignored;
  if (!fs::exists(path, ignored)) return;
  if (!fs::is_regular_file(path, ignored)) refuse("it is a directory or a device; name a file");
  if (fs::equivalent(path, request.input.file, ignored)) refuse("it is the input too; name another file");
  const bool is_own = read_file(path, 4096).value_or("").find(draw::signature) != std::string::npos;
  if (!is_own && !request.overwrite)
    refuse("it exists, and Halocline did not draw it; name another file, or replace it with --overwrite");
}

void check_flags(const Request& request) {
  if (request.is_logarithmic && !request.range.empty() && request.range.lo <= 0)
    throw InputError("with --log, --range must be above 0");
  if (!request.range.empty() && !request.percentiles.empty())
    throw InputError("--range and --percentile both set the ends of the scale; give one of them");
  if (request.is_gather && request.step) throw InputError("--gather shows all steps, so it takes no --step");
  if (request.is_gather && request.shrink == Shrink::Skip)
    throw InputError("--gather always averages, so it takes no --shrink skip");
}

/// A file for each frame.
std::vector<ArrayName> frame_files(const Request& request, bool animates) {
  const fs::path& input = request.input.file;
  std::error_code ignored;
  const auto has = [&](std::string_view name) { return fs::exists(input / name, ignored); };
  if (!fs::is_directory(input, ignored) ||
      (!has(probes_name) && !has(diagnostics_name) && steps_in(input, snapshot_name).empty() &&
       holds_slices(request.input))) {
    if (request.step)
      throw InputError(
          fmt::format("--step chooses among the snapshots of a directory, and {} is none", input.string()));
    return {request.input};
  }
  if (request.is_gather) {
    if (!has(probes_name))
      throw InputError(fmt::format("--gather draws probes, and {} has no {}", input.string(), probes_name));
    return {{input / probes_name, request.input.dataset}};
  }
  std::vector<Index> steps = steps_in(input, snapshot_name);
  if (steps.empty()) {
    for (const std::string_view name : {probes_name, diagnostics_name}) {
      if (!animates && !request.step && has(name)) return {{input / name, request.input.dataset}};
    }
    throw InputError(fmt::format("{} has no snapshots", input.string()));
  }
  if (request.step && std::ranges::count(steps, *request.step) == 0) {
    const Index nearest =
        std::ranges::min(steps, {}, [&](Index step) { return std::abs(step - *request.step); });
    throw InputError(fmt::format("{} has no snapshot of step {}; the nearest is {}", input.string(),
                                 *request.step, nearest));
  }
  if (!animates || request.step) steps = {request.step.value_or(steps.back())};
  std::vector<ArrayName> files(steps.size());
  std::ranges::transform(steps, files.begin(), [&](Index step) {
    return ArrayName{input / snapshot_name(step), request.input.dataset};
  });
  return files;
}

std::vector<Panel> panels_in(const ArrayName& name, Request request) {
  if (const auto file = open_if_known(name)) return array_panels(*file, name, request);
  if (!name.dataset.empty()) request.fields.insert(request.fields.begin(), name.dataset);
  return table_panels(name, request);
}

/// Refuses the flags that would do nothing, since there are only curves.
void check_for_images(const std::vector<Panel>& panels, const Request& request) {
  if (std::ranges::any_of(panels, [](const Panel& panel) { return panel.kind != PanelKind::Curves; })) return;
  if (request.is_gather)
    throw InputError(fmt::format("--gather needs two points or more, and {} has one", panels[0].title));
  if (request.is_grey)
    throw InputError(fmt::format("--grey is for images, and {} is drawn as a line", panels[0].quantity));
}

draw::Figure page_of(std::vector<Panel> panels, LimitsByQuantity& limits, const Request& request,
                     std::optional<double> zoom) {
  check_for_images(panels, request);
  std::vector<draw::Figure> figures;
  figures.reserve(panels.size());
  for (Panel& panel : panels) {
    const Limits own = limits[panel.quantity];
    figures.push_back(to_figure(std::move(panel), own, request, zoom));
  }
  return draw::side_by_side(std::move(figures));
}

std::string animation(const std::vector<ArrayName>& files, const Request& request) {
  constexpr double zoom = 1;
  // Each file is read again and again, so that only one frame is ever held.
  LimitsByQuantity limits = find_limits(
      [&](const auto& visit) {
        for (const ArrayName& file : files) std::ranges::for_each(panels_in(file, request), visit);
      },
      request);
  draw::GifWriter writer(request.frames_per_second);
  for (const ArrayName& file : files)
    writer.add(draw::to_bitmap(page_of(panels_in(file, request), limits, request, zoom), zoom));
  return writer.finish();
}

draw::Figure still(const ArrayName& file, const Request& request, std::optional<double> zoom) {
  std::vector<Panel> panels = panels_in(file, request);
  LimitsByQuantity limits =
      find_limits([&](const auto& visit) { std::ranges::for_each(panels, visit); }, request);
  return page_of(std::move(panels), limits, request, zoom);
}

}  // namespace

Index write_picture(const Request& request) {
  const std::string extension = lower_case(request.output.extension().string());
  check_picture_path(request, extension);
  check_flags(request);
  const std::vector<ArrayName> files = frame_files(request, extension == ".gif");
  if (extension == ".gif") {
    write_file(request.output, animation(files, request));
  } else if (extension == ".svg") {
    write_file(request.output, draw::to_svg(still(files[0], request, std::nullopt)));
  } else {
    constexpr double zoom = 2;
    write_file(request.output, draw::to_png(draw::to_bitmap(still(files[0], request, zoom), zoom)));
  }
  return std::ssize(files);
}

}  // namespace halocline::plot
