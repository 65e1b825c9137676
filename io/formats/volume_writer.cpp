#include "io/formats/volume_writer.hpp"

#include "io/formats/output/store.hpp"

namespace halocline {
namespace {

auto* store_for(const Destination& destination) {
  if (destination.format == Destination::Format::Tiff) return tiff_store;
  if (destination.format == Destination::Format::Slices) return slice_store;
  return destination.compression > 0 ? compressed_store : hdf5_store;
}

}  // namespace

VolumeWriter::VolumeWriter(const Communicator& communicator, const Destination& destination,
                           const NewArray& array)
    : communicator_(communicator),
      type_(array.type),
      store_(store_for(destination)(communicator, destination, array)) {}

VolumeWriter::~VolumeWriter() = default;

void VolumeWriter::write(const Slab& slab, const SlabView& cells) {
  constexpr Index piece_bytes = Index{1} << 20U;
  std::vector<std::byte> buffer;
  const auto put = [&](const Slab& piece) {
    const std::size_t bytes = cells_in(piece.count) * type_.bytes;
    buffer.resize(std::max(buffer.size(), bytes));
    const std::byte* values = cells.from(piece, slab).first;
    const Shape pitches = pitches_of(piece.count, type_.bytes);
    for_each_line(piece.count, cells.pitches, pitches, [&](const CellLine& line) {
      if (encode(cells.precision, {values + line.first[0], line.step[0]}, line.length, type_,
                 {&buffer[line.first[1]], line.step[1]}))
        has_overflowed_ = true;
    });
    store_->put(piece, std::span(buffer).first(bytes));
  };
  if (const std::optional<Shape> chunk = store_->chunk()) {
    for_each_piece(slab, *chunk, 0, put);
  } else {
    for_each_piece(slab, Shape(slab.count.size(), 1), piece_bytes / type_.bytes, put);
  }
}

void VolumeWriter::publish(const std::function<void()>& check) {
  store_->finish();
  communicator_.on_root(check);
  store_->publish();
}

void VolumeWriter::discard() const { store_->discard(); }

}  // namespace halocline
