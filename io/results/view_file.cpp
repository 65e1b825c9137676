#include "io/results/view_file.hpp"

#include <fmt/format.h>

#include "io/results/result_directory.hpp"

namespace halocline {

ViewFile::ViewFile(Communicator communicator, const fs::path& directory, const ViewFormat& format, Index step)
    : communicator_(std::move(communicator)),
      path_(directory / view_name(format.name)),
      format_(format),
      journal_(communicator_, directory / view_journal_name(format.name), format) {
  if (step > 0) take_earlier_samples(step);
  // A sample at this very step is made again with the same values, and is not worth copying the file for.
  if (moments_.empty() || !records_.empty() || (file_ && file_->moments().back().step > step)) rewrite();
  journal_.restart();
}

void ViewFile::open_file() {
  // Small files cost more in flushing than in bytes.
  constexpr double bytes_of_any_file = 65536;
  communicator_.agree([&] {
    const ViewReader& file = file_.emplace(path_, format_);
    pace_.rewrote(bytes_of_any_file +
                  format_.bytes_of_a_sample() * static_cast<double>(file.moments().size()));
  });
}

void ViewFile::take_earlier_samples(Index step) {
  bool is_there = false;
  communicator_.on_root([&] { is_there = fs::exists(path_); });
  try {
    if (communicator_.any(is_there)) open_file();
  } catch (const SharedError& damage) {
    if (damage.status() != ExitStatus::BadInput) throw;
    file_.reset();
    const fs::path aside = path_.string() + ".damaged";
    communicator_.on_root([&] { fs::rename(path_, aside); });
    warning_ = fmt::format("{} is damaged ({}), and is now {}", path_.string(), damage.what(),
                           aside.filename().string());
  }
  if (file_) {
    std::ranges::copy_if(file_->moments(), std::back_inserter(moments_),
                         [&](Moment moment) { return moment.step < step; });
  }
  // A kill may have come between the rewriting of the file and the restart of the journal.
  for (const auto& [number, moment] : journal_.sound_records()) {
    if (moment.step >= step || (!moments_.empty() && moment.step <= moments_.back().step)) continue;
    moments_.push_back(moment);
    records_.push_back(number);
  }
}

void ViewFile::append(Moment moment, std::size_t array, std::span<const double> own) {
  const ViewJournal::Record record{std::ssize(records_), moment};
  const std::vector<std::vector<double>> strips = format_.cells[array].regroup(communicator_, own);
  communicator_.agree([&] {
    for (std::size_t turn = 0; turn < strips.size(); ++turn)
      journal_.write(record, array, turn * communicator_.size() + communicator_.rank(), strips[turn]);
  });
  if (array + 1 < format_.arrays.size()) return;
  moments_.push_back(moment);
  records_.push_back(record.number);
  pace_.add(format_.bytes_of_a_sample());
  if (!communicator_.any(pace_.is_due())) return;
  rewrite();
  journal_.restart();
}

void ViewFile::close() {
  if (!records_.empty() || (file_ && std::ssize(file_->moments()) != samples())) rewrite();
  journal_.remove();
}

void ViewFile::rewrite() {
  if (moments_.empty()) {
    file_.reset();
    pace_.rewrote(0);
    communicator_.on_root([&] { fs::remove(path_); });
    return;
  }
  journal_.flush();
  const auto read = [&](std::size_t array, std::size_t strip, Index first, Index count, std::byte* cells) {
    const Index bytes = format_.cells[array].strips()[strip].cells() * format_.arrays[array].type.bytes;
    const Index from_file = std::clamp<Index>(samples_in_file() - first, 0, count);
    if (file_ && from_file > 0) file_->read(array, strip, first, from_file, cells);
    for (Index k = from_file; k < count; ++k)
      std::ranges::copy(journal_.read(records_[first + k - samples_in_file()], array, strip),
                        cells + k * bytes);
  };
  write_view(communicator_, path_, format_, moments_, read);
  // The file's new name must be on the disk before the journal goes.
  communicator_.on_root([&] { flush_to_disk(path_.parent_path()); });
  records_.clear();
  open_file();
}

}  // namespace halocline
