#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include "support/descriptor.hpp"

namespace halocline {

namespace fs = std::filesystem;

/// The file's bytes, or nothing if it cannot be read; `errno` then has the cause. Stops soon after `most`.
std::optional<std::string> read_file(const fs::path& path, std::size_t most = std::string::npos);

/// The hidden name that `path` has while it is being written.
fs::path partial_name(const fs::path& path);
/// The name that a partial file was to get; empty for any other file.
std::string intended_name(const fs::path& partial);

/// Removes the partial files of `path` whose writers have died. A writer that lives holds a lock on its own.
void remove_abandoned_partials(const fs::path& path);

/// Throws a `RunError` with the cause in `errno`.
[[noreturn]] void fail_writing(const fs::path& path);

/// Throws `RunError` unless the disk can take so many more bytes of data. A file that fails to grow may
/// not open again.
void check_room(const fs::path& path, double bytes);

/// Flushes `partial` to the disk and renames it, so that `path` appears whole or not at all.
void publish_file(const fs::path& partial, const fs::path& path);

/// Flushes a file to the disk, or the names in a directory. Throws `RunError`.
void flush_to_disk(const fs::path& path);

/// Creates or replaces `path`, whole or not at all.
void write_file(const fs::path& path, std::string_view bytes);

/// The same with the bytes of another file.
void publish_copy(const fs::path& original, const fs::path& path);

std::optional<std::string> environment(const char* name);

/// The text for the current `errno`.
std::string system_message();

/// Removes the file at `path` when it goes, if one is still there.
struct Leftover {
  Leftover() = default;
  Leftover(const Leftover&) = delete;
  Leftover& operator=(const Leftover&) = delete;
  ~Leftover() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }

  fs::path path;
};

/// A private directory, removed with its contents.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace halocline
