// Reads a small array whole, from a file of any format or from text.
#include <fmt/format.h>
#include "io/formats/readers.hpp"
#include "io/formats/section.hpp"

namespace halocline {
namespace {

[[noreturn]] void refuse_as_too_long(const ArrayName& name, Index most) {
  throw InputError(fmt::format("{} passes the limit of {} values", name.file.string(), most));
}

}  // namespace

NumberTable table_in(const ArrayFile& file, const ArrayName& name, Index most) {
  if (name.is_whole()) {
    const ArrayInfo array = file.find_filled(name.dataset);
    if (cells_in(array.shape) > most) refuse_as_too_long(name, most);
    return {.shape = array.shape,
            .values = file.read_values(array, Slab::whole(array.shape)),
            .sources = file.sources(array)};
  }
  const Section section = find_section(file, name);
  if (section.box().cells() > most) refuse_as_too_long(name, most);
  return {.shape = section.shape(), .values = section.read_all(), .sources = file.sources(section.array)};
}

NumberTable read_number_table(const ArrayName& name, Index most) {
  if (const auto file = open_if_known(name)) return table_in(*file, name, most);
  const auto most_bytes = static_cast<std::size_t>(32 * most);
  const auto text = read_file(name.file, most_bytes);
  if (!text) refuse_to_read(name.file, system_message());
  if (text->size() > most_bytes) refuse_as_too_long(name, most);
  if (!name.dataset.empty())
    refuse_to_read(name.file, fmt::format("this is not HDF5, so it has no dataset '{}'", name.dataset));
  if (!name.is_whole())
    refuse_to_read(name.file, "this is text, which takes neither 'select' nor 'transpose' nor 'crop'");
  NumberTable table = parse_number_table(*text, name.file.string());
  if (std::ssize(table.values) > most) refuse_as_too_long(name, most);
  table.sources = {name.file};
  return table;
}

}  // namespace halocline
