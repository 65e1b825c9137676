#include "io/hdf5/read_back.hpp"

#include <hdf5_hl.h>
#include <xxhash.h>

#include <memory>

namespace halocline::h5 {

void ReadBack::expect_attribute(const std::string& owner, const char* name, hid_t type, const void* value) {
  const auto* bytes = static_cast<const std::byte*>(value);
  // The caller's type may be closed before the test is made.
  const auto kept = std::make_shared<Handle>(H5Tcopy(type));
  tests_.emplace_back(
      name, [=, wanted = std::vector(bytes, bytes + H5Tget_size(type))](hid_t file, auto& room) {
        const Handle attribute(H5Aopen_by_name(file, owner.c_str(), name, H5P_DEFAULT, H5P_DEFAULT));
        room.resize(wanted.size());
        return H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == 1 &&
               H5Aread(attribute, *kept, room.data()) >= 0 && room == wanted;
      });
}

void ReadBack::expect_text(const std::string& name, const std::string& text) {
  tests_.emplace_back(name, [=](hid_t file, auto& /*room*/) {
    try {
      return read_text(file, name) == text;
    } catch (const InputError&) {
      return false;
    }
  });
}

void ReadBack::expect_scale(const std::string& array, const std::string& scale, unsigned dimension) {
  tests_.emplace_back(scale, [=](hid_t file, auto& /*room*/) {
    return H5DSis_attached(Handle(H5Dopen2(file, array.c_str(), H5P_DEFAULT)),
                           Handle(H5Dopen2(file, scale.c_str(), H5P_DEFAULT)), dimension) > 0;
  });
}

void ReadBack::expect_cells(const std::string& array, ElementType type, const Slab& slab, const void* cells) {
  // Small enough to stay in the processor's cache between the reading and the hashing.
  constexpr Index most_bytes = Index{8} << 20U;
  const auto* next = static_cast<const std::byte*>(cells);
  for_each_piece(slab, Shape(slab.count.size(), 1), most_bytes / type.bytes, [&](const Slab& piece) {
    const std::size_t bytes = cells_in(piece.count) * type.bytes;
    tests_.emplace_back(array, [=, hash = XXH3_64bits(next, bytes)](hid_t file, auto& room) {
      const Handle dataset(H5Dopen2(file, array.c_str(), H5P_DEFAULT));
      room.resize(bytes);
      return dataset >= 0 && read_slab(dataset, type, piece, room.data()) &&
             XXH3_64bits(room.data(), bytes) == hash;
    });
    next += bytes;
  });
}

std::optional<std::string> ReadBack::find_damage(const fs::path& path) const {
  if (tests_.empty()) return std::nullopt;
  const Handle access = file_access();
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  if (file < 0) return "its header";
  std::vector<std::byte> room;
  for (const auto& [name, is_there] : tests_) {
    if (!is_there(file, room)) return "'" + name + "'";
  }
  return std::nullopt;
}

}  // namespace halocline::h5
