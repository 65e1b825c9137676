// Files that hold their array in one block. The root lays the file out, and each rank writes its cells
// straight to their place.
#include "io/formats/output/hdf5_layout.hpp"
#include "io/formats/output/store.hpp"
#include "io/formats/output/tiff_layout.hpp"

namespace halocline {
namespace {

class BlockStore : public ArrayStore {
 public:
  BlockStore(const Communicator& communicator, const Destination& destination, const NewArray& array)
      : ArrayStore(communicator, destination.path, static_cast<double>(array.bytes())), shape_(array.shape) {}

  void put(const Slab& piece, std::span<const std::byte> cells) override {
    for_each_stored_run(piece, cells, shape_, [&](Index position, std::span<const std::byte> run) {
      write_run(hidden_.file().descriptor(), hidden_.file().path(), first_byte_ + position, run);
    });
  }

 protected:
  /// On the root, `plan` gives where the cells begin, and the file's length.
  void lay_out(const std::function<std::pair<Index, Index>()>& plan) {
    communicator_.on_root([&] {
      const auto [first, length] = plan();
      first_byte_ = first;
      if (!hidden_.file().descriptor().reserve(static_cast<double>(length)))
        fail_writing(hidden_.file().path());
    });
    first_byte_ = from_root(first_byte_);
  }

 private:
  Shape shape_;
  Index first_byte_ = 0;
};

class Hdf5Store final : public BlockStore {
 public:
  Hdf5Store(const Communicator& communicator, const Destination& destination, const NewArray& array)
      : BlockStore(communicator, destination, array) {
    lay_out([&] {
      const Index first = lay_out_hdf5(hidden_.file(), destination, array, std::nullopt);
      return std::pair(first, first + array.bytes());
    });
  }
};

class TiffStore final : public BlockStore {
 public:
  TiffStore(const Communicator& communicator, const Destination& destination, const NewArray& array)
      : BlockStore(communicator, destination, array), brightest_(array.type) {
    lay_out([&] {
      layout_ = std::make_unique<TiffLayout>(picture_of(array, destination));
      return std::pair(layout_->first_byte(), layout_->file_bytes());
    });
  }

  void put(const Slab& piece, std::span<const std::byte> cells) override {
    brightest_.note(cells);
    BlockStore::put(piece, cells);
  }

  void finish() override {
    const int brightest = brightest_.of_all(communicator_);
    communicator_.on_root(
        [&] { layout_->write(hidden_.file().descriptor(), hidden_.file().path(), brightest); });
    BlockStore::finish();
  }

 private:
  BrightestByte brightest_;
  /// On the root.
  std::unique_ptr<TiffLayout> layout_;
};

}  // namespace

std::unique_ptr<ArrayStore> hdf5_store(const Communicator& communicator, const Destination& destination,
                                       const NewArray& array) {
  return std::make_unique<Hdf5Store>(communicator, destination, array);
}

std::unique_ptr<ArrayStore> tiff_store(const Communicator& communicator, const Destination& destination,
                                       const NewArray& array) {
  return std::make_unique<TiffStore>(communicator, destination, array);
}

}  // namespace halocline
