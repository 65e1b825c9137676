#include "support/descriptor.hpp"
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>

namespace halocline {
namespace {

/// Repeats `pread` or `pwrite` until all is done.
template <class Call, class Byte>
bool transfer_at(Call call, int file, off_t position, std::span<Byte> bytes) {
  while (!bytes.empty()) {
    errno = 0;
    const ssize_t count = call(file, bytes.data(), bytes.size(), position);
    if (count <= 0 && errno != EINTR) return false;
    position += std::max<ssize_t>(count, 0);
    bytes = bytes.subspan(std::max<ssize_t>(count, 0));
  }
  return true;
}

}  // namespace

bool Descriptor::read_at(long long position, std::span<std::byte> bytes) const {
  return transfer_at(pread, number_, position, bytes);
}
bool Descriptor::write_at(long long position, std::span<const std::byte> bytes) const {
  return transfer_at(pwrite, number_, position, bytes);
}

bool Descriptor::append(std::string_view bytes) const {
  const off_t before = lseek(number_, 0, SEEK_END);
  if (write_all(bytes)) return true;
  const int cause = errno;
  if (ftruncate(number_, before) == 0) errno = cause;
  return false;
}

bool Descriptor::flush() const { return fsync(number_) == 0 || errno == EINVAL; }

bool Descriptor::reserve(double bytes) const {
  return fallocate(number_, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes)) == 0 ||
         (errno != ENOSPC && errno != EDQUOT && errno != EFBIG && errno != EIO);
}

bool Descriptor::is_at(const std::filesystem::path& path) const {
  struct stat opened{};
  struct stat named{};
  return fstat(number_, &opened) == 0 && stat(path.c_str(), &named) == 0 && opened.st_ino == named.st_ino &&
         opened.st_dev == named.st_dev;
}

Descriptor::Lock Descriptor::try_lock() const {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(number_, F_OFD_SETLK, &whole) == 0) return Lock::Taken;
  return errno == EAGAIN || errno == EACCES ? Lock::Busy : Lock::Unsupported;
}

Descriptor::~Descriptor() {
  const int cause = errno;
  if (number_ >= 0) close(number_);
  errno = cause;
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

std::optional<std::string> Descriptor::read_all(std::size_t most) const {
  std::string bytes;
  std::array<char, 65536> block{};
  while (bytes.size() <= most) {
    const ssize_t count = read(number_, block.data(), block.size());
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

}  // namespace halocline
