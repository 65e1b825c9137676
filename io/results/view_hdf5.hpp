// A view's HDF5 file, which is only ever written whole.
#pragma once

#include "io/results/view_format.hpp"
#include "support/files.hpp"

namespace halocline {

/// Packs one strip of some samples, as the file stores them.
using StripReader = std::function<void(std::size_t array, std::size_t strip, Index first_sample,
                                       Index samples, std::byte* cells)>;

/// Collective: the ranks share the strips out, and the file appears whole or not at all. Throws
/// `SharedError`.
void write_view(const Communicator& communicator, const fs::path& path, const ViewFormat& format,
                const std::vector<Moment>& moments, const StripReader& read);

/// Whether a run wrote this file as a view, under the name that it has now.
bool is_view_file(const fs::path& path);

/// Such a file, opened by this rank alone. It stays readable if it is then moved or replaced.
class ViewReader {
 public:
  /// Throws `InputError`, with the cause alone, unless it has this format, which must outlive it.
  ViewReader(fs::path path, const ViewFormat& format);

  [[nodiscard]] const std::vector<Moment>& moments() const { return moments_; }
  /// As `StripReader`. Throws `RunError`.
  void read(std::size_t array, std::size_t strip, Index first_sample, Index samples, std::byte* cells) const;

 private:
  struct File;

  fs::path path_;
  const ViewFormat* format_;
  std::shared_ptr<File> file_;
  std::vector<Moment> moments_;
};

}  // namespace halocline
