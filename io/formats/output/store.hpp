#pragma once

#include "io/formats/output/destination.hpp"
#include "io/formats/output/hidden_files.hpp"

namespace halocline {

/// Takes an array's stored numbers to the files of one format. A piece needs neither HDF5 nor MPI, so a
/// second thread can put it while a third reads with HDF5, and ranks need not keep in step.
class ArrayStore {
 public:
  /// Collective, with the arguments of `HiddenFiles`.
  ArrayStore(const Communicator& communicator, const fs::path& path, double bytes)
      : communicator_(communicator), hidden_(communicator, path, bytes) {}
  ArrayStore(const ArrayStore&) = delete;
  ArrayStore& operator=(const ArrayStore&) = delete;
  virtual ~ArrayStore() = default;

  /// If it has chunks, each piece must lie in one.
  [[nodiscard]] virtual std::optional<Shape> chunk() const { return std::nullopt; }
  /// The cells are packed. Each cell of the array comes once, on any rank. Throws `RunError`.
  virtual void put(const Slab& piece, std::span<const std::byte> cells) = 0;
  /// Collective: completes the hidden files, and waits for the disk. Throws `SharedError`.
  virtual void finish() { hidden_.file().flush(); }
  /// Collective: gives them their names. Throws `SharedError`.
  virtual void publish() { hidden_.file().publish(); }
  void discard() const { hidden_.discard(); }

 protected:
  /// The root's number, on every rank.
  [[nodiscard]] Index from_root(Index number) const;

  Communicator communicator_;
  HiddenFiles hidden_;
};

// Each of these is collective, and throws `SharedError`.

std::unique_ptr<ArrayStore> hdf5_store(const Communicator& communicator, const Destination& destination,
                                       const NewArray& array);
std::unique_ptr<ArrayStore> compressed_store(const Communicator& communicator, const Destination& destination,
                                             const NewArray& array);
std::unique_ptr<ArrayStore> tiff_store(const Communicator& communicator, const Destination& destination,
                                       const NewArray& array);
std::unique_ptr<ArrayStore> slice_store(const Communicator& communicator, const Destination& destination,
                                        const NewArray& array);

/// A long run starts for the disk at once. Throws `RunError`, which names `path`.
void write_run(const Descriptor& file, const fs::path& path, Index position, std::span<const std::byte> run);

}  // namespace halocline
