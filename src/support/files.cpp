#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <random>

#include "core/error.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

/// Reports `errno`, and takes away what a failed write left.
[[noreturn]] void discard(const fs::path& partial, const fs::path& path) {
  const int cause = errno;
  unlink(partial.c_str());
  errno = cause;
  fail_writing(path);
}

/// MPI-IO cannot take a colon.
std::string plain_name(const fs::path& path) { return joined(split(path.filename().string(), ':'), "_"); }

bool flushed(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.get() >= 0 && file.flush();
}

}  // namespace

std::optional<std::string> read_file(const fs::path& path, std::size_t most) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return file.get() < 0 ? std::nullopt : file.read_all(most);
}

fs::path partial_name(const fs::path& path) {
  // Random, since processes on different hosts may be writing the same file.
  std::random_device entropy;
  return path.parent_path() / fmt::format(".{}.{:08x}.partial", plain_name(path), entropy());
}

std::string intended_name(const fs::path& partial) {
  const bool is_partial = partial.extension() == ".partial" && partial.filename().string().starts_with('.');
  return is_partial ? partial.stem().stem().string().substr(1) : "";
}

void remove_abandoned_partials(const fs::path& path) {
  std::error_code unlisted;
  for (const fs::directory_entry& entry :
       fs::directory_iterator(fs::absolute(path).parent_path(), unlisted)) {
    const fs::path& partial = entry.path();
    if (intended_name(partial) != plain_name(path)) continue;
    const Descriptor file(open(partial.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (file.get() >= 0 && file.try_lock() == Descriptor::Lock::Taken) unlink(partial.c_str());
  }
}

void fail_writing(const fs::path& path) {
  throw RunError(fmt::format("cannot write {}: {}", path.string(), system_message()));
}

void check_room(const fs::path& path, double bytes) {
  constexpr double metadata = 65536;
  std::error_code unknown;
  const fs::space_info disk = fs::space(fs::absolute(path).parent_path(), unknown);
  if (unknown || disk.capacity == 0 || static_cast<double>(disk.free) >= bytes + metadata) return;
  throw RunError(fmt::format("cannot write {}: it needs {}, but the disk has {} free", path.string(),
                             format_bytes(bytes + metadata), format_bytes(static_cast<double>(disk.free))));
}

void flush_to_disk(const fs::path& path) {
  if (!flushed(path)) fail_writing(path);
}

void publish_file(const fs::path& partial, const fs::path& path) {
  if (!flushed(partial) || rename(partial.c_str(), path.c_str()) != 0) discard(partial, path);
}

void write_file(const fs::path& path, std::string_view bytes) {
  const fs::path partial = partial_name(path);
  const Descriptor file(open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file.get() < 0) fail_writing(path);
  if (!file.write_all(bytes)) discard(partial, path);
  publish_file(partial, path);
}

void publish_copy(const fs::path& original, const fs::path& path) {
  const fs::path partial = partial_name(path);
  std::error_code failure;
  fs::copy_file(original, partial, failure);
  errno = failure.value();
  if (failure) discard(partial, path);
  publish_file(partial, path);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string system_message() { return std::generic_category().message(errno); }

TemporaryDirectory::TemporaryDirectory() {
  const std::string parent = environment("TMPDIR").value_or("/tmp");
  std::string pattern = parent + "/halocline-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw RunError(fmt::format("cannot make a temporary directory in {}: {}", parent, system_message()));
  }
  path_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace halocline
