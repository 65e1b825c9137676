// What the readers of several formats share.
#include "io/formats/readers.hpp"
#include <fmt/format.h>
#include <cerrno>
#include <cstring>
#include <numeric>

namespace halocline {

void refuse_to_read(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), cause));
}

Attributes describing_attributes(const AttributeReader& attributes, bool is_scale) {
  Names names{"units", "unit", "long_name"};
  append(names, is_scale ? Names{"standard_name", "axis", "positive", "calendar"} : Names{"element_size_um"});
  Attributes found;
  for (const std::string& name : names) {
    if (std::string text = attributes.text(name.c_str()); !text.empty())
      found.emplace_back(name, std::move(text));
    if (std::vector<double> numbers = attributes.numbers(name.c_str()).values; !numbers.empty())
      found.emplace_back(name, std::move(numbers));
  }
  return found;
}

ArrayInfo ramp_array(const std::string& axis, Index length, const Ramp& ramp) {
  return {.name = "/" + axis,
          .shape = {length},
          .element = ElementType{},
          .packing = {.scale = ramp.spacing, .offset = ramp.first},
          .attributes = ramp.units.empty() ? Attributes{} : Attributes{{"units", ramp.units}},
          .is_scale = true};
}

void read_ramp(const Slab& slab, std::byte* cells) {
  auto* indices = reinterpret_cast<double*>(cells);
  std::iota(indices, indices + slab.count[0], slab.first[0]);
}

bool begins_as_tiff(std::string_view start) {
  using namespace std::string_view_literals;
  return std::ranges::count(std::array{"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}, start.substr(0, 4)) > 0;
}

void read_contiguous(const Descriptor& file, const fs::path& path, const RawFormat& raw, const Slab& slab,
                     std::byte* cells) {
  // Runs that are close together come in one read.
  constexpr Index widest_gap = 4096;
  constexpr Index most_at_once = Index{1} << 20U;
  Shape starts;
  Index run_bytes = 0;
  std::vector<std::byte> buffer;
  const auto read_runs = [&] {
    if (starts.empty()) return;
    buffer.resize(starts.size() > 1 ? starts.back() + run_bytes - starts[0] : 0);
    if (!file.read_at(starts[0], buffer.empty() ? std::span(cells, run_bytes) : std::span(buffer)))
      refuse_to_read(path, errno != 0 ? system_message() : "the file has become shorter");
    for (const Index start : starts) {
      if (!buffer.empty()) std::memcpy(cells, &buffer[start - starts[0]], run_bytes);
      cells += run_bytes;
    }
    starts.clear();
  };
  for_each_run(slab, raw.shape, [&](Index position, Index length) {
    const Index start = raw.offset + position * raw.type.bytes;
    run_bytes = length * raw.type.bytes;
    if (!starts.empty() &&
        (start - starts.back() - run_bytes > widest_gap || start + run_bytes - starts[0] > most_at_once))
      read_runs();
    starts.push_back(start);
  });
  read_runs();
}

}  // namespace halocline
