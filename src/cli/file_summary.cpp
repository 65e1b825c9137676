#include "cli/file_summary.hpp"
#include <fmt/format.h>
#include "io/formats/section.hpp"
#include "io/results/result_directory.hpp"

namespace halocline::cli {
namespace {

/// "x from 0 to 1.9 um".
std::string describe_scale(const ArrayFile& file, const ArrayInfo& scale) {
  const Index last = scale.shape[0] - 1;
  const std::vector<double> ends =
      whole_line(file, scale).read_lattice({{}, {last > 0 ? 2 : 1, 1, 1}, {std::max<Index>(last, 1), 1, 1}});
  return fmt::format("{} from {:g} to {:g}{}{:.60}", scale.short_name(), ends.front(), ends.back(),
                     scale.units().empty() ? "" : " ", scale.units());
}

void describe_array(const ArrayFile& file, const ArrayInfo& array, const Console& console) {
  if (!array.fault.empty()) {
    console.item(array.name, "cannot be read: " + array.fault);
    return;
  }
  console.item(array.name, fmt::format("{} {}{}", array.type, format_shape(array.shape),
                                       array.is_scale ? ", coordinates" : ""));
  if (array.is_scale || !array.element) return;
  Names facts;
  if (array.names_axes()) facts.push_back("axes " + joined(axis_words(array.axes)));
  for (int place = 0; place < std::ssize(array.shape); ++place) {
    const auto scale = array.shape[place] > 0 ? file.scale_of(array, place) : std::nullopt;
    if (scale) facts.push_back(describe_scale(file, *scale));
  }
  if (const Packing& packing = array.packing; packing.scale != 1 || packing.offset != 0)
    facts.push_back(
        fmt::format("values are {:g} times the stored ones, plus {:g}", packing.scale, packing.offset));
  if (!facts.empty()) console.item("", joined(facts, "; "));
}

}  // namespace

void describe_file(ArrayName name, const Console& console) {
  if (fs::is_directory(name.file) && fs::exists(name.file / final_name)) name.file /= final_name;
  const auto file = open_array_file(name);
  console.item("file", name.file.string());
  console.item("format", file->format());
  for (const auto& [key, value] : file->attributes()) console.item(key, fmt::format("{}", value));
  // A file's only array is refused if it cannot be read.
  const bool lists_all = name.dataset.empty();
  if (lists_all && !file->has_names()) std::ignore = file->find(file->arrays()[0].name);
  for (const ArrayInfo& array : lists_all ? file->arrays() : std::vector{file->find(name.dataset)}) {
    describe_array(*file, array, console);
  }
}

}  // namespace halocline::cli
