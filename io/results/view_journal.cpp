#include "io/results/view_journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <cstring>
#include <ranges>

#include "io/hdf5/shared_file.hpp"

namespace halocline {
namespace {

struct StripHeader {
  Bits hash = 0;
  Moment moment;
};

}  // namespace

ViewJournal::ViewJournal(Communicator communicator, fs::path path, const ViewFormat& format)
    : communicator_(std::move(communicator)), path_(std::move(path)), format_(format) {
  // Hosts that write to the same page of a network file can undo each other's work.
  constexpr Index page_bytes = 4096;
  const bool is_shared =
      std::ranges::any_of(format.cells, [](const ViewStrips& cells) { return cells.strips().size() > 1; });
  for (std::size_t array = 0; array < format.arrays.size(); ++array) {
    places_.emplace_back();
    for (const Box& strip : format.cells[array].strips()) {
      const Index cell_bytes = strip.cells() * format.arrays[array].type.bytes;
      const Index bytes = round_up(Index{sizeof(StripHeader)} + cell_bytes, is_shared ? page_bytes : 1);
      places_.back().push_back({record_bytes_, cell_bytes, bytes});
      record_bytes_ += bytes;
    }
  }
}

ViewJournal::~ViewJournal() = default;

void ViewJournal::restart() {
  read_.reset();
  written_ = std::make_unique<SharedFile>(communicator_, path_, static_cast<double>(record_bytes_));
  written_->publish();
}

void ViewJournal::flush() {
  if (written_) written_->flush();
  // A network file system shows other hosts' writes only to those who open the file anew.
  read_.reset();
}

std::vector<ViewJournal::Record> ViewJournal::sound_records() {
  Index records = 0;
  communicator_.on_root([&] { records = fs::exists(path_) ? fs::file_size(path_) / record_bytes_ : 0; });
  records = static_cast<Index>(communicator_.maximum(static_cast<double>(records)));
  std::vector<double> steps(records);
  std::vector<double> times(records);
  communicator_.agree([&] {
    Index turn = 0;
    for (Index record = 0; record < records; ++record) {
      for (const Place& place : std::views::join(places_)) {
        if (turn++ % communicator_.size() != communicator_.rank()) continue;
        const auto moment = try_reading(record, place);
        steps[record] = std::max(steps[record], moment ? static_cast<double>(moment->step) : infinity());
        if (moment) times[record] = moment->time;
      }
    }
  });
  steps = communicator_.maximum(std::move(steps));
  times = communicator_.maximum(std::move(times));
  std::vector<Record> sound;
  for (Index record = 0; record < records; ++record) {
    if (steps[record] < infinity())
      sound.push_back({record, {static_cast<Index>(steps[record]), times[record]}});
  }
  return sound;
}

void ViewJournal::remove() {
  read_.reset();
  communicator_.on_root([&] {
    if (written_->descriptor().is_at(path_)) unlink(path_.c_str());
  });
  written_.reset();
}

Bits ViewJournal::hash_of_room(Index position) const {
  return XXH3_64bits_withSeed(room_.data() + sizeof(Bits), room_.size() - sizeof(Bits), position);
}

void ViewJournal::write(const Record& record, std::size_t array, std::size_t strip,
                        std::span<const double> values) {
  const Place& place = places_[array][strip];
  const Index position = record.number * record_bytes_ + place.first;
  room_.assign(place.bytes, std::byte{});
  std::memcpy(&room_[sizeof(Bits)], &record.moment, sizeof(Moment));
  format_.arrays[array].store(Precision::F64, std::as_bytes(values).data(), std::ssize(values),
                              &room_[sizeof(StripHeader)]);
  const Bits hash = hash_of_room(position);
  std::memcpy(room_.data(), &hash, sizeof hash);
  if (!written_->descriptor().write_at(position, room_)) fail_writing(path_);
}

std::optional<Moment> ViewJournal::try_reading(Index record, const Place& place) {
  if (!read_) read_.emplace(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  const Index position = record * record_bytes_ + place.first;
  room_.resize(place.bytes);
  if (read_->get() < 0 || !read_->read_at(position, room_)) {
    // Samples that a failing disk keeps back are not lost yet, but would be once this journal is replaced.
    if (errno != 0) throw RunError(fmt::format("cannot read {}: {}", path_.string(), system_message()));
    return std::nullopt;
  }
  StripHeader header;
  std::memcpy(&header, room_.data(), sizeof header);
  return header.hash == hash_of_room(position) ? std::optional(header.moment) : std::nullopt;
}

std::span<const std::byte> ViewJournal::read(Index record, std::size_t array, std::size_t strip) {
  const Place& place = places_[array][strip];
  if (!try_reading(record, place)) {
    throw RunError(fmt::format(
        "cannot write {}: it does not read back as it was written; the disk may be failing", path_.string()));
  }
  return std::span(room_).subspan(sizeof(StripHeader), place.cell_bytes);
}

}  // namespace halocline
