#include "io/formats/output/store.hpp"

#include <fcntl.h>

namespace halocline {

Index ArrayStore::from_root(Index number) const {
  std::vector<Index> numbers{number};
  communicator_.broadcast(numbers);
  return numbers[0];
}

void write_run(const Descriptor& file, const fs::path& path, Index position, std::span<const std::byte> run) {
  constexpr Index long_run = Index{1} << 19U;
  if (!file.write_at(position, run)) fail_writing(path);
  // The disk starts on it now, and not at the end.
  if (std::ssize(run) > long_run)
    sync_file_range(file.get(), position, std::ssize(run), SYNC_FILE_RANGE_WRITE);
}

}  // namespace halocline
