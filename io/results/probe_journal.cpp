#include "io/results/probe_journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/error.hpp"

namespace halocline {
namespace {

struct RecordHeader {
  Bits probe = 0;
  Bits values = 0;
  Bits hash = 0;
};

Bits record_hash(Bits probe, std::span<const double> values) {
  return XXH3_64bits_withSeed(values.data(), values.size_bytes(), probe);
}

Index read_records(const Descriptor& file, const RecordTaker& take) {
  const Index size = lseek(file.get(), 0, SEEK_END);
  Index at = 0;
  std::vector<double> values;
  for (RecordHeader header; file.read_at(at, std::as_writable_bytes(std::span(&header, 1)));) {
    const Index first = at + Index{sizeof header};
    if (header.values > (size - first) / sizeof(double)) break;
    values.resize(header.values);
    if (!file.read_at(first, std::as_writable_bytes(std::span(values))) ||
        record_hash(header.probe, values) != header.hash)
      break;
    take(header.probe, values);
    at = first + std::ssize(values) * Index{sizeof(double)};
  }
  return at;
}

}  // namespace

void read_journal(const fs::path& path, const RecordTaker& take) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0 && errno == ENOENT) return;
  errno = file.get() < 0 ? errno : 0;
  if (errno == 0) read_records(file, take);
  // Rows that a failing disk keeps back are not lost yet, but would be once this journal is replaced.
  if (file.get() < 0 || errno == EIO)
    throw RunError(fmt::format("cannot read {}: {}", path.string(), system_message()));
}

ProbeJournal::ProbeJournal(fs::path path)
    : path_(std::move(path)),
      file_(open((hidden_.path = partial_name(path_)).c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (file_.get() < 0) fail_writing(path_);
}

void ProbeJournal::append(std::size_t probe, std::span<const double> values) {
  if (values.empty()) return;
  const RecordHeader header{probe, values.size(), record_hash(probe, values)};
  for (const std::span<const std::byte> part : std::initializer_list<std::span<const std::byte>>{
           std::as_bytes(std::span(&header, 1)), std::as_bytes(values)}) {
    if (!file_.write_at(bytes_, part)) fail_writing(path_);
    bytes_ += std::ssize(part);
  }
}

void ProbeJournal::publish() {
  flush();
  publish_file(hidden_.path, path_);
}

void ProbeJournal::flush() const {
  if (!file_.flush()) fail_writing(path_);
}

void ProbeJournal::replay(const RecordTaker& take) const {
  if (read_records(file_, take) != bytes_)
    throw RunError(fmt::format(
        "cannot write {}: it does not read back as it was written; the disk may be failing", path_.string()));
}

void ProbeJournal::remove() const {
  if (file_.is_at(path_)) unlink(path_.c_str());
}

}  // namespace halocline
