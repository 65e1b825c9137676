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
  const std::optional<Shape> chunk = store_->chunk();
  std::vector<std::byte> buffer;
  for_each_piece(slab, chunk.value_or(Shape(slab.count.size(), 1)), chunk ? 0 : buffer_bytes / type_.bytes,
                 [&](const Slab& piece) {
                   const std::size_t bytes = cells_in(piece.count) * type_.bytes;
                   buffer.resize(std::max(buffer.size(), bytes));
                   const std::byte* values = cells.from(piece, slab).first;
                   const auto encode_line = [&](const CellLine& line) {
                     if (encode(cells.precision, {values + line.first[0], line.step[0]}, line.length, type_,
                                {&buffer[line.first[1]], line.step[1]}))
                       has_overflowed_ = true;
                   };
                   for_each_line(piece.count, cells.pitches, pitches_of(piece.count, type_.bytes),
                                 encode_line);
                   store_->put(piece, std::span(buffer).first(bytes));
                 });
}

void VolumeWriter::publish(const std::function<void()>& check) {
  store_->finish();
  communicator_.on_root(check);
  store_->publish();
}

void VolumeWriter::discard() const { store_->discard(); }

}  // namespace halocline
