// Compressed HDF5. Where a chunk belongs in the file depends on the sizes of all before it, so each rank
// compresses its pieces into a spool of its own. At the end the ranks join the chunks that came in several
// pieces, and the root copies all into the file in order. Its bytes then do not depend on how the work was
// cut.
#include <fcntl.h>
#include <zlib.h>

#include <utility>

#include "io/formats/output/hdf5_layout.hpp"
#include "io/formats/output/store.hpp"
#include "io/formats/readers.hpp"
#include "io/hdf5/handles.hpp"

namespace halocline {
namespace {

/// A piece, its shuffled copy, what that packs into and zlib's own state then fit in the writer's memory.
constexpr Index stored_chunk_bytes = Index{1} << 18U;

struct SpooledPiece {
  Index chunk = 0;
  /// The places of its first and last cells in the chunk.
  std::int32_t first = 0;
  std::int32_t last = 0;
  std::int32_t rank = 0;
  std::int32_t bytes = 0;
  Index position = 0;
};
using SpooledPieces = std::vector<SpooledPiece>;

SpooledPieces in_order(const std::vector<SpooledPieces>& lists) {
  SpooledPieces all;
  for (const SpooledPieces& list : lists) all.insert(all.end(), list.begin(), list.end());
  std::ranges::sort(all, {}, &SpooledPiece::chunk);
  return all;
}

/// As HDF5's filter does: the first byte of every cell, then the second, and so on.
void shuffle(std::span<const std::byte> cells, Index bytes, std::vector<std::byte>& shuffled) {
  const Index count = std::ssize(cells) / bytes;
  shuffled.resize(cells.size());
  for (Index byte = 0; byte < bytes; ++byte) {
    for (Index k = 0; k < count; ++k) shuffled[byte * count + k] = cells[k * bytes + byte];
  }
}

class CompressedStore final : public ArrayStore {
 public:
  CompressedStore(const Communicator& communicator, const Destination& destination, const NewArray& array)
      : ArrayStore(communicator, destination.path, 0),
        destination_(destination),
        shape_(array.shape),
        bytes_(array.type.bytes),
        chunk_(h5::chunk_shape(shape_, array.type, stored_chunk_bytes)),
        chunks_(shape_.size()) {
    std::ranges::transform(shape_, chunk_, chunks_.begin(), [](Index a, Index b) { return ceil_div(a, b); });
    communicator.on_root([&] {
      lay_out_hdf5(hidden_.file(), destination, array, chunk_);
      hidden_.make_folder();
    });
    communicator.agree([&] {
      spool_ = std::make_unique<Descriptor>(
          open(spool_path(communicator.rank()).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
      if (spool_->get() < 0) fail_writing(destination.path);
    });
  }

  [[nodiscard]] std::optional<Shape> chunk() const override { return chunk_; }

  void put(const Slab& piece, std::span<const std::byte> cells) override {
    Shape number(shape_.size());
    Shape first(shape_.size());
    Shape last(shape_.size());
    bool is_all = true;
    for (std::size_t k = 0; k < shape_.size(); ++k) {
      number[k] = piece.first[k] / chunk_[k];
      first[k] = piece.first[k] % chunk_[k];
      last[k] = first[k] + piece.count[k] - 1;
      is_all = is_all && piece.count[k] == std::min(chunk_[k], shape_[k] - number[k] * chunk_[k]);
    }
    const SpooledPiece spooled{dot(number, pitches_of(chunks_)),
                               static_cast<std::int32_t>(dot(first, pitches_of(chunk_))),
                               static_cast<std::int32_t>(dot(last, pitches_of(chunk_)))};
    shuffle(cells, bytes_, shuffled_);
    if (!is_all) {
      parts_.push_back(spool(spooled, shuffled_, Z_BEST_SPEED));
    } else if (piece.count == chunk_) {
      wholes_.push_back(spool(spooled, shuffled_, destination_.compression));
    } else {
      // A chunk that reaches past the array is stored in full.
      std::vector<std::byte> whole(cells_in(chunk_) * bytes_);
      place(spooled, shuffled_, whole);
      wholes_.push_back(spool(spooled, whole, destination_.compression));
    }
  }

  void finish() override {
    communicator_.agree_asleep([&] { flush_spool(); });
    std::vector<SpooledPieces> by_joiner(communicator_.size());
    for (const SpooledPiece& part : std::exchange(parts_, {}))
      by_joiner[part.chunk % communicator_.size()].push_back(part);
    const SpooledPieces parts = in_order(communicator_.deliver(std::move(by_joiner)));
    communicator_.agree_asleep([&] {
      join(parts);
      flush_spool();
    });
    std::vector<SpooledPieces> for_root(communicator_.size());
    for_root[0] = std::move(wholes_);
    const SpooledPieces chunks = in_order(communicator_.deliver(std::move(for_root)));
    communicator_.agree_asleep([&] {
      if (communicator_.is_root()) copy_into_file(chunks);
    });
    ArrayStore::finish();
  }

 private:
  [[nodiscard]] fs::path spool_path(int rank) const { return hidden_.folder() / std::to_string(rank); }

  void flush_spool() {
    if (!spool_->flush()) fail_writing(destination_.path);
    // A network file system shows what other hosts have added only when a file is opened again.
    read_spool_.reset();
  }

  SpooledPiece spool(SpooledPiece piece, std::span<const std::byte> cells, int level) {
    uLongf length = compressBound(cells.size());
    packed_.resize(length);
    if (compress2(reinterpret_cast<Bytef*>(packed_.data()), &length,
                  reinterpret_cast<const Bytef*>(cells.data()), cells.size(), level) != Z_OK)
      throw std::bad_alloc();
    piece.rank = communicator_.rank();
    piece.bytes = static_cast<std::int32_t>(length);
    piece.position = std::exchange(spool_bytes_, spool_bytes_ + piece.bytes);
    write_run(*spool_, destination_.path, piece.position, std::span(packed_).first(length));
    return piece;
  }

  /// Into `packed_`.
  void fetch(const SpooledPiece& piece) {
    if (!read_spool_ || read_rank_ != piece.rank)
      read_spool_ = std::make_unique<Descriptor>(open(spool_path(piece.rank).c_str(), O_RDONLY | O_CLOEXEC));
    read_rank_ = piece.rank;
    packed_.resize(piece.bytes);
    if (!read_spool_->read_at(piece.position, packed_)) fail_on_spool();
  }

  [[noreturn]] void fail_on_spool() const {
    throw RunError("cannot write " + destination_.path.string() + ": its hidden files were lost or damaged");
  }

  /// Both are shuffled, so a cell's bytes are like a first axis.
  void place(const SpooledPiece& piece, std::span<const std::byte> cells, std::span<std::byte> whole) const {
    Shape count = index_at(piece.last - piece.first, chunk_);
    for (Index& length : count) ++length;
    count.insert(count.begin(), bytes_);
    Shape pitches = pitches_of(chunk_);
    pitches.insert(pitches.begin(), cells_in(chunk_));
    copy_cells(count, 1, cells.data(), pitches_of(count), &whole[piece.first], pitches);
  }

  void join(const SpooledPieces& parts) {
    std::vector<std::byte> whole(cells_in(chunk_) * bytes_);
    shuffled_.resize(whole.size());
    for (std::size_t k = 0; k < parts.size(); ++k) {
      fetch(parts[k]);
      uLongf length = shuffled_.size();
      if (uncompress(reinterpret_cast<Bytef*>(shuffled_.data()), &length,
                     reinterpret_cast<const Bytef*>(packed_.data()), packed_.size()) != Z_OK)
        fail_on_spool();
      place(parts[k], shuffled_, whole);
      if (k + 1 < parts.size() && parts[k + 1].chunk == parts[k].chunk) continue;
      wholes_.push_back(spool(parts[k], whole, destination_.compression));
      std::ranges::fill(whole, std::byte{});
    }
  }

  void copy_into_file(const SpooledPieces& chunks) {
    if (std::ssize(chunks) != cells_in(chunks_))
      throw std::logic_error("an output's chunks were not all written");
    const fs::path& path = destination_.path;
    double bytes = 0;
    for (const SpooledPiece& piece : chunks) bytes += piece.bytes;
    h5::check_room(path, bytes);
    h5::Handle file(
        h5::checked(H5Fopen(hidden_.file().hidden_path().c_str(), H5F_ACC_RDWR, h5::file_access()), path));
    h5::Handle dataset(h5::checked(H5Dopen2(file, destination_.dataset.c_str(), H5P_DEFAULT), path));
    std::vector<hsize_t> first(shape_.size());
    for (const SpooledPiece& piece : chunks) {
      fetch(piece);
      std::ranges::transform(index_at(piece.chunk, chunks_), chunk_, first.begin(), std::multiplies{});
      h5::checked(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, first.data(), packed_.size(), packed_.data()),
                  path);
    }
    h5::checked(H5Dclose(dataset.release()), path);
    h5::checked(H5Fclose(file.release()), path);
    read_spool_.reset();
  }

  Destination destination_;
  Shape shape_;
  /// Of a cell.
  Index bytes_;
  Shape chunk_;
  /// How many there are along each axis.
  Shape chunks_;
  std::unique_ptr<Descriptor> spool_;
  Index spool_bytes_ = 0;
  std::unique_ptr<Descriptor> read_spool_;
  int read_rank_ = 0;
  SpooledPieces wholes_;
  SpooledPieces parts_;
  std::vector<std::byte> shuffled_;
  std::vector<std::byte> packed_;
};

}  // namespace

std::unique_ptr<ArrayStore> compressed_store(const Communicator& communicator, const Destination& destination,
                                             const NewArray& array) {
  return std::make_unique<CompressedStore>(communicator, destination, array);
}

}  // namespace halocline
