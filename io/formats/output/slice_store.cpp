// A folder of TIFF files, which are made in a hidden folder and then take their place.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <set>

#include "io/formats/output/store.hpp"
#include "io/formats/output/tiff_layout.hpp"

namespace halocline {
namespace {

bool holds_only_slices(const Destination& destination) {
  std::error_code ignored;
  return std::ranges::all_of(fs::directory_iterator(destination.path, ignored),
                             [&](const fs::directory_entry& entry) {
                               return destination.slices.covers(entry.path().filename().string());
                             });
}

/// Whether a new folder may take the place of the destination's in one step.
bool can_be_swapped(const Destination& destination) {
  const fs::path& folder = destination.path;
  struct stat own{};
  struct stat above{};
  if (stat(folder.c_str(), &own) != 0) return true;
  std::error_code ignored;
  return stat(folder.parent_path().c_str(), &above) == 0 && own.st_dev == above.st_dev &&
         own.st_uid == geteuid() && access(folder.parent_path().c_str(), W_OK) == 0 &&
         !fs::equivalent(folder, ".", ignored) && holds_only_slices(destination);
}

/// The hidden files lie beside the folder if it can be swapped, and otherwise in it.
fs::path hiding_place(const Communicator& communicator, const Destination& destination) {
  const bool is_beside = communicator.any(communicator.is_root() && can_be_swapped(destination));
  return is_beside ? destination.path : destination.path / destination.slices(0);
}

/// Does all the renames, or none.
void rename_all(const std::vector<std::pair<fs::path, fs::path>>& moves, const fs::path& name) {
  for (std::size_t done = 0; done < moves.size(); ++done) {
    if (rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0) continue;
    const int cause = errno;
    while (done-- > 0) std::ignore = rename(moves[done].second.c_str(), moves[done].first.c_str());
    errno = cause;
    fail_writing(name);
  }
}

class SliceStore final : public ArrayStore {
 public:
  SliceStore(const Communicator& communicator, const Destination& destination, const NewArray& array)
      : ArrayStore(communicator, hiding_place(communicator, destination), 0),
        destination_(destination),
        shape_(array.shape),
        brightest_(array.type) {
    communicator.on_root([&] {
      const Picture picture = picture_of(array, destination);
      count_ = picture.files;
      layout_ = std::make_unique<TiffLayout>(picture);
      first_byte_ = layout_->first_byte();
      create_slices();
    });
    count_ = from_root(count_);
    first_byte_ = from_root(first_byte_);
    slice_bytes_ = array.bytes() / count_;
  }

  void put(const Slab& piece, std::span<const std::byte> cells) override {
    brightest_.note(cells);
    for_each_stored_run(piece, cells, shape_, [&](Index position, std::span<const std::byte> run) {
      while (!run.empty()) {
        const Index within = position % slice_bytes_;
        const Index bytes = std::min<Index>(std::ssize(run), slice_bytes_ - within);
        write_run(opened(position / slice_bytes_), destination_.name, first_byte_ + within, run.first(bytes));
        position += bytes;
        run = run.subspan(bytes);
      }
    });
  }

  void finish() override {
    const int brightest = brightest_.of_all(communicator_);
    communicator_.agree_asleep([&] {
      for (Index number = 0; number < count_ && layout_; ++number) {
        layout_->write(opened(number), destination_.name, brightest);
        sync_file_range(open_->get(), 0, 0, SYNC_FILE_RANGE_WRITE);
      }
      for (const Index number : touched_) {
        if (!opened(number).flush()) fail_writing(destination_.name);
      }
      open_.reset();
    });
  }

  void publish() override {
    communicator_.on_root([&] { flush_to_disk(hidden_.folder()); });
    // No rank may empty the hidden folder once the root has begun to move it.
    const HeldInterrupts held;
    communicator_.barrier();
    communicator_.on_root([&] {
      if (!swap_folders()) move_slices_in();
    });
  }

 private:
  [[nodiscard]] fs::path hidden_slice(Index number) const {
    return hidden_.folder() / destination_.slices(number);
  }

  void create_slices() {
    const auto bytes = static_cast<double>(layout_->file_bytes());
    check_room(hidden_.file().path(), bytes * static_cast<double>(count_));
    hidden_.make_folder();
    for (Index number = 0; number < count_; ++number) {
      const Descriptor file(open(hidden_slice(number).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
      if (file.get() < 0 || !file.reserve(bytes)) fail_writing(destination_.name);
    }
  }

  /// Only one slice is open at a time.
  const Descriptor& opened(Index number) {
    if (open_ && open_number_ == number) return *open_;
    // A network file system tells of a failed write when any copy of the descriptor is closed.
    if (open_ && close(dup(open_->get())) != 0) fail_writing(destination_.name);
    open_ = std::make_unique<Descriptor>(open(hidden_slice(number).c_str(), O_WRONLY | O_CLOEXEC));
    if (open_->get() < 0) fail_writing(destination_.name);
    open_number_ = number;
    touched_.insert(number);
    return *open_;
  }

  /// False if it cannot be done. The earlier slices end up in the hidden folder.
  [[nodiscard]] bool swap_folders() const {
    const fs::path& folder = destination_.path;
    const char* hidden = hidden_.folder().c_str();
    if (!can_be_swapped(destination_)) return false;
    struct stat status{};
    if (stat(folder.c_str(), &status) == 0 &&
        (chown(hidden, status.st_uid, status.st_gid) != 0 || chmod(hidden, status.st_mode) != 0))
      return false;
    return rename(hidden, folder.c_str()) == 0 ||
           renameat2(AT_FDCWD, hidden, AT_FDCWD, folder.c_str(), RENAME_EXCHANGE) == 0;
  }

  /// The ends of a series go last and come first, so that a kill in between leaves a gap, which is refused.
  void move_slices_in() const {
    std::vector<fs::path> earlier = destination_.earlier_files();
    if (!earlier.empty()) std::ranges::rotate(earlier, earlier.begin() + 1);
    std::vector<std::pair<fs::path, fs::path>> moves;
    moves.reserve(earlier.size() + count_);
    for (const fs::path& path : earlier)
      moves.emplace_back(path, hidden_.folder() / ("." + std::to_string(moves.size())));
    for (Index k = 0; k < count_; ++k) {
      const Index number = (k + count_ - 1) % count_;
      moves.emplace_back(hidden_slice(number), destination_.path / destination_.slices(number));
    }
    rename_all(moves, destination_.name);
  }

  Destination destination_;
  Shape shape_;
  BrightestByte brightest_;
  /// Only the root has it. All slices share one layout.
  std::unique_ptr<TiffLayout> layout_;
  Index count_ = 0;
  Index first_byte_ = 0;
  Index slice_bytes_ = 0;
  std::unique_ptr<Descriptor> open_;
  Index open_number_ = 0;
  std::set<Index> touched_;
};

}  // namespace

std::unique_ptr<ArrayStore> slice_store(const Communicator& communicator, const Destination& destination,
                                        const NewArray& array) {
  return std::make_unique<SliceStore>(communicator, destination, array);
}

}  // namespace halocline
