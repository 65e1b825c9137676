#include "io/formats/output/store.hpp"

#include <fcntl.h>

namespace halocline {

Index ArrayStore::from_root(Index number) const {
  std::vector<Index> numbers{number};
  communicator_.broadcast(numbers);
  return numbers[0];
}

void for_each_stored_run(const Slab& piece, std::span<const std::byte> cells, const Shape& shape,
                         const std::function<void(Index position, std::span<const std::byte> run)>& action) {
  const Index bytes = std::ssize(cells) / cells_in(piece.count);
  for_each_run(piece, shape, [&](Index start, Index length) {
    action(start * bytes, cells.first(length * bytes));
    cells = cells.subspan(length * bytes);
  });
}

void write_run(const Descriptor& file, const fs::path& path, Index position, std::span<const std::byte> run) {
  constexpr Index long_run = Index{1} << 19U;
  if (!file.write_at(position, run)) fail_writing(path);
  // The disk starts on it now, and not at the end.
  if (std::ssize(run) > long_run)
    sync_file_range(file.get(), position, std::ssize(run), SYNC_FILE_RANGE_WRITE);
}

}  // namespace halocline
