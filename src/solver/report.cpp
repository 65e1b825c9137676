#include "solver/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "decomposition/transport.hpp"
#include "io/formats/array_file.hpp"

namespace halocline {
namespace {

using Json = nlohmann::ordered_json;

Json by_axis(Offset values, int dims) {
  Json object = Json::object();
  for (int axis = 0; axis < dims; ++axis) object[std::string(axis_names[axis])] = values[axis];
  return object;
}

}  // namespace

double RunReport::gcells_per_second() const {
  return seconds.stepping > 0
             ? volume(grid.domain.size) * static_cast<double>(steps - first_step) / seconds.stepping / 1e9
             : 0;
}

std::vector<std::pair<std::string, std::string>> versions() {
  std::vector<std::pair<std::string, std::string>> all{{"halocline", HALOCLINE_VERSION},
                                                       {"mpi", mpi_version()},
                                                       {"hdf5", hdf5_version()},
                                                       {"libtiff", tiff_version()}};
  if (const auto cuda = cuda_version()) all.emplace_back("cuda", *cuda);
  if (const auto nccl = nccl_version()) all.emplace_back("nccl", *nccl);
  return all;
}

std::string to_json(const RunReport& report) {
  const PhaseSeconds& seconds = report.seconds;
  Json json{{"case", report.name},
            {"grid", by_axis(report.grid.domain.size, report.grid.dims)},
            {"precision", name_of(report.precision)},
            {"steps", report.steps},
            {"first_step", report.first_step},
            {"dt", report.dt},
            {"time", report.time},
            {"stopped_by", report.stopped_by},
            {"ranks", report.devices.size()},
            {"split", by_axis(report.split, report.grid.dims)},
            {"host_split", by_axis(report.host_split, report.grid.dims)},
            {"links", Json::object()},
            {"threads", report.threads},
            {"backend", report.backend},
            {"transport", report.transport},
            {"depth", report.depth},
            {"bytes_per_rank", static_cast<Index>(report.bytes_per_rank)},
            {"gcells_per_second", report.gcells_per_second()},
            {"seconds",
             {{"startup", seconds.startup},
              {"compiling", seconds.compiling},
              {"stepping", seconds.stepping},
              {"diagnostics", seconds.diagnostics},
              {"output", seconds.output},
              {"total", seconds.total()},
              {"closing", seconds.closing},
              {"writing", seconds.writing}}},
            {"devices", report.devices},
            {"hosts", report.hosts},
            {"shares_hardware", report.shares_hardware},
            {"halo_cells", report.halo_cells}};
  for (const auto& [name, link] :
       {std::pair{"within_host", report.network.near}, {"between_hosts", report.network.far}}) {
    if (link.is_measured)
      json["links"][name] = {{"latency", link.latency}, {"bytes_per_second", link.bandwidth}};
  }
  for (std::size_t k = 0; k < phase_names.size(); ++k) {
    json["phases"][phase_names[k]] = {
        {"least", report.phases[0][k]}, {"mean", report.phases[1][k]}, {"most", report.phases[2][k]}};
  }
  if (report.checksum) json["checksum"] = fmt::format("{:016x}", *report.checksum);
  for (const auto& [key, sum] : report.inputs) json["inputs"][key] = fmt::format("{:016x}", sum);
  for (const auto& [name, version] : versions()) json["versions"][name] = version;
  if (!report.compiler.empty()) json["versions"]["kernel_compiler"] = report.compiler;
  json["case_text"] = report.case_text;
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::optional<RunReport> read_ending(const fs::path& path) try {
  const Json json = Json::parse(read_file(path).value_or(""));
  RunReport ending{.case_text = json.value("case_text", ""),
                   .steps = json.at("steps"),
                   .time = json.value("time", 0.0),
                   .stopped_by = json.at("stopped_by")};
  for (const auto& [key, digits] : json.value("inputs", std::map<std::string, std::string>()))
    ending.inputs[key] = std::strtoull(digits.c_str(), nullptr, 16);
  return ending;
} catch (const Json::exception&) {
  return std::nullopt;
}

}  // namespace halocline
