#include "case/case_files.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "ir/limits.hpp"

namespace halocline {

void CaseFiles::allow_keys(const Entry& entry, Names others) {
  others.insert(others.begin(),
                {"file", "dataset", "select", "transpose", "crop", "shape", "dtype", "offset"});
  entry.allow_keys(others);
}

ArrayName CaseFiles::name(const Entry& entry) const {
  ArrayName array{path(entry), entry["dataset"] ? entry["dataset"].string() : ""};
  for (const Entry& axis : entry["select"].entries())
    array.selection.emplace_back(axis.key(), axis.integer());
  array.is_transposed = entry["transpose"] && entry["transpose"].boolean();
  for (const Entry& axis : entry["crop"].entries()) {
    if (axis.children().size() != 2) axis.fail("expected the first index and the end, as in [100, 140]");
    array.crop.push_back({axis.key(), axis.list()[0].integer(), axis.list()[1].integer()});
  }
  if (!entry["shape"] && !entry["dtype"] && !entry["offset"]) return array;
  const auto count = [](const Entry& item) {
    if (item.integer() < 0) item.fail("this cannot be negative");
    return item.integer();
  };
  const auto type = parse_element_type(entry["dtype"].string());
  if (!type) entry["dtype"].fail(fmt::format("expected {}", element_types));
  RawFormat raw{.type = *type, .offset = entry["offset"] ? count(entry["offset"]) : 0};
  for (const Entry& length : entry["shape"].list()) raw.shape.push_back(count(length));
  array.raw = std::move(raw);
  return array;
}

template <class Value, class Read>
const Value& CaseFiles::remembered(std::map<std::string, Value>& known, const Entry& entry,
                                   const Read& read) {
  if (const auto found = known.find(entry.path()); found != known.end()) return found->second;
  const ArrayName array = name(entry);
  try {
    const Value& value = known[entry.path()] = read(array);
    used_.insert(used_.end(), value.sources.begin(), value.sources.end());
    return value;
  } catch (const InputError& error) {
    entry.fail(error.what());
  }
}

const ArrayShape& CaseFiles::shape(const Entry& entry) { return remembered(shapes_, entry, readers_.shape); }

std::map<std::string, Bits> CaseFiles::table_checksums() const {
  std::map<std::string, Bits> checksums;
  for (const auto& [key, table] : tables_) checksums[key] = checksum(table.values);
  return checksums;
}

const NumberTable& CaseFiles::table(const Entry& entry) {
  return remembered(tables_, entry, [&](const ArrayName& array) {
    NumberTable table = readers_.table(array, limits::table_values);
    for (const std::string& warning : table.warnings) warnings_.push_back(entry.located(warning));
    const auto bad = std::ranges::find_if(table.values, [](double value) { return !std::isfinite(value); });
    if (bad == table.values.end()) return table;
    throw InputError(fmt::format("row {} of {} has {}, but a table holds finite numbers",
                                 (bad - table.values.begin()) / table.columns() + 1, array.file.string(),
                                 *bad));
  });
}

}  // namespace halocline
