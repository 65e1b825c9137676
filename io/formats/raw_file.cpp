// Reads files that are one block of numbers: raw binary, and NumPy's .npy after its header.
#include <fcntl.h>
#include <fmt/format.h>

#include "io/formats/readers.hpp"

namespace halocline {
namespace {

class RawFile final : public ArrayFile {
 public:
  RawFile(const fs::path& path, const RawFormat& raw, Order order, std::string format, bool may_follow)
      : ArrayFile(path),
        file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)),
        raw_(raw),
        format_(std::move(format)),
        array_{.name = "/data",
               .shape = raw.shape,
               .type = raw.type.name(),
               .element = raw.type,
               .is_contiguous = order == Order::C,
               .is_reversed = order == Order::Fortran} {
    if (array_.is_reversed) std::ranges::reverse(raw_.shape);
    if (file_.get() < 0) fail(system_message());
    const double needed =
        rough_cells_in(raw.shape) * static_cast<double>(raw.type.bytes) + static_cast<double>(raw.offset);
    std::error_code ignored;
    const auto size = static_cast<double>(fs::file_size(path, ignored));
    if (size >= needed && (may_follow || size == needed)) return;
    fail(fmt::format("the file has {:.0f} bytes, but {} of shape {} after {} bytes make {:.0f}", size,
                     array_.type, format_shape(raw.shape), raw.offset, needed));
  }

  [[nodiscard]] std::string format() const override { return format_; }
  [[nodiscard]] std::vector<ArrayInfo> arrays() const override { return {array_}; }

  void read_stored(const ArrayInfo& /*array*/, const Slab& slab, std::byte* cells) const override {
    read_contiguous(file_, path_, raw_, slab, cells);
  }

 private:
  Descriptor file_;
  /// With its axes in the file's order.
  RawFormat raw_;
  std::string format_;
  ArrayInfo array_;
};

/// What follows a key in the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  return header.substr(std::min(header.find_first_not_of(": ", colon), header.size()));
}

std::optional<std::vector<Index>> parse_shape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) return std::nullopt;
  std::vector<Index> shape;
  for (std::string item : split(text.substr(1, text.find(')') - 1), ',')) {
    std::erase_if(item, [](char c) { return c == ' ' || c == 'L'; });  // Python 2 wrote 5L
    if (item.empty()) continue;
    if (shape.emplace_back(parse_integer(item).value_or(-1)) < 0) return std::nullopt;
  }
  return shape;
}

}  // namespace

std::unique_ptr<ArrayFile> open_raw(const fs::path& path, const RawFormat& raw, Order order,
                                    const std::string& format, bool may_follow) {
  return std::make_unique<RawFile>(path, raw, order, format, may_follow);
}

std::unique_ptr<ArrayFile> open_npy(const fs::path& path) {
  std::string start = read_file(path, 65536).value_or("");
  start.resize(std::max<std::size_t>(start.size(), 12));
  const std::size_t prefix = start[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t at = prefix; at-- > 8;) length = length << 8U | static_cast<unsigned char>(start[at]);
  const std::string_view header = std::string_view(start).substr(prefix, length);
  const std::string_view description = value_of(header, "descr");
  const std::string_view order = value_of(header, "fortran_order");
  const auto shape = parse_shape(value_of(header, "shape"));
  if (description.starts_with('[')) refuse_to_read(path, "it holds records, not real numbers or integers");
  if (header.size() != length || !shape || description.empty() ||
      !(order.starts_with("True") || order.starts_with("False")))
    refuse_to_read(path, "its .npy header is damaged");
  const std::string_view code = description.substr(1, description.find(description[0], 1) - 1);
  const auto type = parse_element_type(code);
  if (!type)
    refuse_to_read(
        path, fmt::format("it holds '{:.20}' values, not real numbers or integers of up to 64 bits", code));
  const bool fortran = order.starts_with("True");
  return open_raw(path, {*shape, *type, static_cast<Index>(prefix + length)},
                  fortran ? Order::Fortran : Order::C, fortran ? "NumPy, in Fortran order" : "NumPy", true);
}

}  // namespace halocline
