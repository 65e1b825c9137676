// Compressed HDF5. Where a chunk belongs in the file depends on the sizes of all before it, so each rank
// compresses its pieces into a spool of its own. At the end the ranks join the chunks that came in several
// pieces, and the root copies all into the file in order. Its bytes then do not depend on how the work was
// cut.
#include <fcntl.h>
#include <zlib.h>

#include <deque>
#include <future>
#include <utility>

#include "io/formats/output/hdf5_layout.hpp"
#include "io/formats/output/store.hpp"
#include "io/hdf5/handles.hpp"

namespace halocline {
namespace {

/// With what it packs into and zlib's own state, each piece that is being packed takes thrice a chunk's
/// bytes. All must fit in `VolumeWriter::buffer_bytes`.
constexpr Index stored_chunk_bytes = Index{1} << 18U;
constexpr std::size_t most_being_packed = 8;

using StoredBytes = std::vector<std::byte>;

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
StoredBytes shuffled(std::span<const std::byte> cells, Index bytes) {
  const Index count = std::ssize(cells) / bytes;
  StoredBytes result(cells.size());
  for (Index byte = 0; byte < bytes; ++byte) {
    for (Index k = 0; k < count; ++k) result[byte * count + k] = cells[k * bytes + byte];
  }
  return result;
}

StoredBytes deflated(const StoredBytes& cells, int level) {
  uLongf length = compressBound(cells.size());
  StoredBytes packed(length);
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &length,
                reinterpret_cast<const Bytef*>(cells.data()), cells.size(), level) != Z_OK)
    throw std::bad_alloc();
  packed.resize(length);
  return packed;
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
    StoredBytes stored = shuffled(cells, bytes_);
    // A chunk that reaches past the array is stored in full.
    if (is_all && piece.count != chunk_) {
      StoredBytes whole = empty_chunk();
      place(spooled, stored, whole);
      stored = std::move(whole);
    }
    spool(spooled, std::move(stored), is_all);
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
  struct PieceInWork {
    SpooledPiece piece;
    bool is_whole = false;
    std::future<StoredBytes> bytes;
  };

  [[nodiscard]] StoredBytes empty_chunk() const { return StoredBytes(cells_in(chunk_) * bytes_); }
  [[nodiscard]] fs::path spool_path(int rank) const { return hidden_.folder() / std::to_string(rank); }

  void flush_spool() {
    while (!in_work_.empty()) spool_oldest();
    if (!spool_->flush()) fail_writing(destination_.path);
    // A network file system shows what other hosts have added only when a file is opened again.
    read_spool_.reset();
  }

  /// Each piece is packed by a thread of its own. A part of a chunk will be unpacked again, so speed counts.
  void spool(const SpooledPiece& piece, StoredBytes cells, bool is_whole) {
    if (in_work_.size() == most_being_packed) spool_oldest();
    const int level = is_whole ? destination_.compression : Z_BEST_SPEED;
    in_work_.push_back({piece, is_whole, std::async(std::launch::async, deflated, std::move(cells), level)});
  }

  void spool_oldest() {
    auto [piece, is_whole, future] = std::move(in_work_.front());
    in_work_.pop_front();
    const StoredBytes bytes = future.get();
    piece.rank = communicator_.rank();
    piece.bytes = static_cast<std::int32_t>(bytes.size());
    piece.position = std::exchange(spool_bytes_, spool_bytes_ + piece.bytes);
    write_run(*spool_, destination_.path, piece.position, bytes);
    (is_whole ? wholes_ : parts_).push_back(piece);
  }

  /// Reads a piece from its spool into `packed_`.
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

  /// Copies a piece into its chunk. Both are shuffled, so a cell's bytes are like a first axis.
  void place(const SpooledPiece& piece, std::span<const std::byte> cells, std::span<std::byte> whole) const {
    Shape count = index_at(piece.last - piece.first, chunk_);
    for (Index& length : count) ++length;
    count.insert(count.begin(), bytes_);
    Shape pitches = pitches_of(chunk_);
    pitches.insert(pitches.begin(), cells_in(chunk_));
    copy_cells(count, 1, cells.data(), pitches_of(count), &whole[piece.first], pitches);
  }

  void join(const SpooledPieces& parts) {
    StoredBytes whole = empty_chunk();
    StoredBytes part = empty_chunk();
    for (std::size_t k = 0; k < parts.size(); ++k) {
      fetch(parts[k]);
      uLongf length = part.size();
      if (uncompress(reinterpret_cast<Bytef*>(part.data()), &length,
                     reinterpret_cast<const Bytef*>(packed_.data()), packed_.size()) != Z_OK)
        fail_on_spool();
      place(parts[k], part, whole);
      if (k + 1 < parts.size() && parts[k + 1].chunk == parts[k].chunk) continue;
      spool(parts[k], std::exchange(whole, empty_chunk()), true);
    }
  }

  void copy_into_file(const SpooledPieces& chunks) {
    if (std::ssize(chunks) != cells_in(chunks_))
      throw std::logic_error("an output's chunks were not all written");
    const fs::path& path = destination_.path;
    double bytes = 0;
    for (const SpooledPiece& piece : chunks) bytes += piece.bytes;
    check_room(path, bytes);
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
  std::deque<PieceInWork> in_work_;
  StoredBytes packed_;
};

}  // namespace

std::unique_ptr<ArrayStore> compressed_store(const Communicator& communicator, const Destination& destination,
                                             const NewArray& array) {
  return std::make_unique<CompressedStore>(communicator, destination, array);
}

}  // namespace halocline
