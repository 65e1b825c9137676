#include "solver/given_arrays.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/error.hpp"

namespace halocline {
namespace {

class MemoryFile final : public ArrayFile {
 public:
  MemoryFile(const std::string& name, const ArrayIn& array)
      : ArrayFile(name),
        first_(static_cast<const std::byte*>(array.data)),
        form_(checked_form(array, name)) {}

  [[nodiscard]] std::string format() const override { return "an array in memory"; }
  [[nodiscard]] std::vector<ArrayInfo> arrays() const override {
    return {{.name = "/data", .shape = form_.shape, .type = form_.type.name(), .element = form_.type}};
  }
  [[nodiscard]] std::vector<fs::path> sources(const ArrayInfo& /*array*/) const override { return {}; }

  void read_stored(const ArrayInfo& /*array*/, const Slab& slab, std::byte* cells) const override {
    const Index bytes = form_.type.bytes;
    const std::byte* corner = first_ + dot(slab.first, form_.pitches);
    for_each_line(slab.count, form_.pitches, pitches_of(slab.count, bytes), [&](const CellLine& line) {
      const Index run = line.step[0] == bytes && line.step[1] == bytes ? line.length : 1;
      for (Index k = 0; k < line.length; k += run) {
        std::memcpy(cells + line.first[1] + k * line.step[1], corner + line.first[0] + k * line.step[0],
                    run * bytes);
      }
    });
  }

 private:
  const std::byte* first_;
  ArrayForm form_;
};

}  // namespace

ArrayForm checked_form(const ArrayIn& array, const std::string& name) {
  const auto type = parse_element_type(array.type);
  if (!type) {
    throw InputError(
        fmt::format("{} holds {} values, not real numbers or integers of up to 64 bits", name, array.type));
  }
  const Shape shape(array.shape.begin(), array.shape.end());
  if (std::ranges::any_of(shape, [](Index length) { return length < 0; }))
    throw InputError(fmt::format("{} has a negative length", name));
  if (!array.strides.empty() && array.strides.size() != shape.size())
    throw InputError(fmt::format("{} needs a stride for each axis, or none", name));
  if (array.data == nullptr && std::ranges::count(shape, 0) == 0)
    throw InputError(fmt::format("{} has a null pointer for its data", name));
  return {*type, shape,
          array.strides.empty() ? pitches_of(shape, type->bytes)
                                : Shape(array.strides.begin(), array.strides.end())};
}

std::unique_ptr<ArrayFile> open_input(const GivenArrays& given, const ArrayName& name) {
  const auto found = given.find(name.file.string());
  if (found == given.end()) return open_array_file(name);
  if (name.raw)
    throw InputError(fmt::format("{} is an array, and takes no 'shape', 'dtype' or 'offset'", found->first));
  return std::make_unique<MemoryFile>(found->first, found->second);
}

}  // namespace halocline
