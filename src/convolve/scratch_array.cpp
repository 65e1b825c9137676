#include "convolve/scratch_array.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "io/formats/readers.hpp"

namespace halocline {

ScratchArray::ScratchArray(const Communicator& communicator, const fs::path& output, Shape shape,
                           Precision precision)
    : format_{std::move(shape), {ElementType::Kind::Float, bytes_of(precision)}},
      is_on_one_host_(communicator.node().size() == communicator.size()),
      file_(communicator, output, static_cast<double>(cells_in(format_.shape) * format_.type.bytes)) {
  communicator.on_root([&] {
    if (!file_.descriptor().reserve(static_cast<double>(cells_in(format_.shape) * format_.type.bytes)))
      fail_writing(output);
    // Without a name it goes with the processes, however they end. Other hosts need the name, so there the
    // lock tells the next writer of this output whether to remove it.
    if (is_on_one_host_) {
      unlink(file_.hidden_path().c_str());
    } else {
      std::ignore = file_.descriptor().try_lock();
    }
  });
}

void ScratchArray::write(const Slab& slab, const SlabView& cells) const {
  const Index bytes = format_.type.bytes;
  std::vector<std::byte> packed;
  for_each_piece(slab, Shape(slab.count.size(), 1), (Index{1} << 20U) / bytes, [&](const Slab& piece) {
    packed.resize(cells_in(piece.count) * bytes);
    copy_cells(piece.count, bytes, cells.from(piece, slab).first, cells.pitches, packed.data(),
               pitches_of(piece.count, bytes));
    // Not `write_run`, which hurries bytes to the disk: these may be read again while they are still cached.
    for_each_stored_run(piece, packed, format_.shape, [&](Index position, std::span<const std::byte> run) {
      if (!file_.descriptor().write_at(position, run)) fail_writing(file_.path());
    });
  });
}

void ScratchArray::share() const {
  if (!is_on_one_host_) file_.flush();
}

SlabTransfer ScratchArray::reader() const {
  // It is opened anew, which makes a network file system drop what it has cached.
  const fs::path path = is_on_one_host_ ? fmt::format("/proc/self/fd/{}", file_.descriptor().get())
                                        : file_.hidden_path().string();
  const std::shared_ptr<ArrayFile> file = open_raw(path, format_, Order::C, "raw binary", false);
  return std::bind_front(&ArrayFile::read, file, file->find(""));
}

}  // namespace halocline
