#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace halocline {

namespace fs = std::filesystem;

/// The file's bytes, or nothing if it cannot be read; `errno` then has the cause. Stops soon after `most`.
std::optional<std::string> read_file(const fs::path& path, std::size_t most = std::string::npos);

/// The hidden name that `path` has while it is being written.
fs::path partial_name(const fs::path& path);
bool is_partial_name(const fs::path& path);

/// Flushes `partial` to the disk and renames it, so that `path` appears whole or not at all.
void publish_file(const fs::path& partial, const fs::path& path);

/// Flushes a file to the disk, or the names in a directory. Throws `RunError`.
void flush_to_disk(const fs::path& path);

/// Creates or replaces `path`, whole or not at all.
void write_file(const fs::path& path, std::string_view bytes);

/// The same with the bytes of another file.
void publish_copy(const fs::path& original, const fs::path& path);

/// Adds all of `bytes` to the end of `path`, or none.
void append_file(const fs::path& path, std::string_view bytes);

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

/// An open file descriptor, or a negative one.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  [[nodiscard]] std::optional<std::string> read_all(std::size_t most = std::string::npos) const;
  [[nodiscard]] bool write_all(std::string_view bytes) const;
  /// At the file's end it fails with `errno` 0.
  [[nodiscard]] bool read_at(long long position, std::span<std::byte> bytes) const;
  [[nodiscard]] bool write_at(long long position, std::span<const std::byte> bytes) const;

 private:
  int number_;
};

}  // namespace halocline
