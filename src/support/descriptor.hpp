#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace halocline {

/// An open file descriptor, or a negative one. A call that fails leaves the cause in `errno`.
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
  /// Adds all of `bytes` to the file's end, or none.
  [[nodiscard]] bool append(std::string_view bytes) const;
  /// Waits for the disk, and so learns of any write that failed after it was accepted.
  [[nodiscard]] bool flush() const;
  /// Sets space aside, with no change in length. A file system that cannot do that is no failure.
  [[nodiscard]] bool reserve(double bytes) const;
  /// Whether `path` still leads to this file.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

  enum class Lock : std::uint8_t { Taken, Busy, Unsupported };
  /// The system releases the lock when the file is closed, or this process dies.
  [[nodiscard]] Lock try_lock() const;

 private:
  int number_;
};

}  // namespace halocline
