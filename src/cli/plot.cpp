#include "plot/plot.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/commands.hpp"
#include "io/formats/slice_names.hpp"

namespace halocline::cli {

ExitStatus execute(const PlotCommand& command, const Console& console) {
  console.communicator.on_root([&] {
    plot::Request request = command.request;
    request.input = command.raw.array(command.input);
    // A file can be read several times.
    std::set<std::string> warned;
    request.warn = [&](const std::string& message) {
      if (warned.insert(message).second) console.warn(message);
    };
    if (request.output.empty()) request.output = short_name_of(request.input.file) + ".png";
    const Index frames = plot::write_picture(request);
    if (!command.quiet)
      console.line(fmt::format("wrote {}{}", request.output.string(),
                               frames > 1 ? ", with " + counted(frames, "frame") : ""));
  });
  return ExitStatus::Done;
}

}  // namespace halocline::cli
