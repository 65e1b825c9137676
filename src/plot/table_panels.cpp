#include <fmt/format.h>

#include "core/error.hpp"
#include "plot/panel.hpp"

namespace halocline::plot {

std::vector<Panel> table_panels(const ArrayName& name, const Request& request) {
  constexpr Index most_values = Index{1} << 26U;
  const std::string path = name.file.string();
  if (!request.slices.empty() || !request.points.empty())
    throw InputError(fmt::format("{} is a table, which takes neither --slice nor --points", path));
  if (request.is_gather) throw InputError(fmt::format("--gather draws probes, and {} is a table", path));
  const NumberTable table = read_number_table({name.file}, most_values);
  for (const std::string& warning : table.warnings) request.warn(warning);
  Names headers =
      table.headers.empty() && !table.other_headers.empty() ? table.other_headers.back() : table.headers;
  while (std::ssize(headers) < table.columns())
    headers.push_back(fmt::format("column {}", headers.size() + 1));
  const auto column = [&](const std::string& header) {
    Index number = std::ranges::find(headers, header) - headers.begin();
    if (number == table.columns() && header.starts_with("column "))
      number = parse_integer(header.substr(header.find(' ') + 1)).value_or(0) - 1;
    if (number < 0 || number >= table.columns())
      throw InputError(fmt::format("{} has no column '{}'{}", path, header, suggestion(header, headers)));
    std::vector<double> values(table.rows());
    for (Index row = 0; row < table.rows(); ++row) values[row] = table.at(row, number);
    return values;
  };

  const auto time = std::ranges::find(headers, "time", lower_case);
  const std::string across = time != headers.end() ? *time : headers[0];
  Names chosen = request.fields;
  if (chosen.empty()) {
    chosen = headers;
    std::erase_if(
        chosen, [&](const std::string& header) { return header == across || lower_case(header) == "step"; });
  }
  if (chosen.empty()) throw InputError(fmt::format("{} has nothing to draw against '{}'", path, across));
  if (chosen.size() > most_panels)
    throw InputError(fmt::format("{} has {} columns to draw; choose up to {} with --field", path,
                                 chosen.size(), most_panels));
  std::vector<Panel> panels;
  panels.reserve(chosen.size());
  for (const std::string& header : chosen)
    add_curve(panels.emplace_back(Panel{header, header, {across}}), "", column(across), column(header));
  return panels;
}

}  // namespace halocline::plot
