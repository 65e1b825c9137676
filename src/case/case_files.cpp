#include "case/case_files.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/error.hpp"
#include "lang/limits.hpp"

namespace halocline {

template <class Value, class Read>
const Value& CaseFiles::remembered(std::map<std::string, Value>& known, const Entry& entry,
                                   const Read& read) {
  if (const auto found = known.find(entry.path()); found != known.end()) return found->second;
  const fs::path file = used_.emplace_back(path(entry));
  const std::string dataset = entry["dataset"] ? entry["dataset"].string() : "";
  try {
    return known[entry.path()] = read(file, dataset);
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

const ArrayShape& CaseFiles::shape(const Entry& entry) { return remembered(shapes_, entry, readers_.shape); }

const NumberTable& CaseFiles::table(const Entry& entry) {
  return remembered(tables_, entry, [&](const fs::path& file, const std::string& dataset) {
    NumberTable table = readers_.table(file, dataset, limits::table_values);
    const auto bad = std::ranges::find_if(table.values, [](double value) { return !std::isfinite(value); });
    if (bad == table.values.end()) return table;
    throw InputError(fmt::format("row {} of {} has {}, but a table holds finite numbers",
                                 (bad - table.values.begin()) / table.columns + 1, file.string(), *bad));
  });
}

}  // namespace halocline
