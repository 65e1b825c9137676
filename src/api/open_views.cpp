#include "api/open_views.hpp"

#include <fmt/format.h>

#include "api/block_copies.hpp"
#include "device/gpu_sharing.hpp"

namespace halocline {
namespace {

/// Freeing a GPU's memory in a thread that has not chosen it would start a context on another.
std::shared_ptr<void> keeper_of(std::shared_ptr<std::byte> memory, int gpu) {
  void* address = memory.get();
  return {address, [memory = std::move(memory), gpu](void* /*address*/) mutable {
            try {
              const auto selection = gpu >= 0 ? select_gpu(gpu) : nullptr;
              memory.reset();
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA has ended, and has freed it
            }
          }};
}

}  // namespace

FieldView OpenViews::open(const NamedArray& array, const Program& program, Simulation& simulation,
                          const Machine& machine) {
  if (array.version == no_version)
    throw InputError(fmt::format("'{}' is derived, and has no memory to view", array.name));
  if (program.versions[array.version].region)
    throw InputError(fmt::format("'{}' is stored only in its region, so it has no view", array.name));
  const auto [memory, cells] = simulation.share(array.version);
  std::shared_ptr<void> keeper = keepers_[array.name].lock();
  if (!keeper) keepers_[array.name] = keeper = keeper_of(memory, machine.gpu_number);
  const Box block = simulation.subdomain();
  const Index bytes = cells.layout.cell_bytes;
  const Shape shape = shape_of(block.size(), program.grid.dims);
  const Shape strides = shape_of(
      {bytes, bytes * cells.layout.row_pitch(), bytes * cells.layout.plane_pitch()}, program.grid.dims);
  return {{block.empty() ? cells.data : cells.at(block.lo),
           std::string(name_of(program.precision)),
           {shape.begin(), shape.end()},
           {strides.begin(), strides.end()}},
          machine.gpu_number,
          keeper};
}

void OpenViews::await_caller(const Machine& machine) const {
  // The caller may have used any stream, and may have destroyed it since.
  if (!keepers_.empty() && machine.gpu() != nullptr) finish_all_streams();
}

std::vector<NamedArray> OpenViews::take_writes(const std::vector<NamedArray>& arrays, Simulation& simulation,
                                               const Machine& machine) {
  std::vector<double> is_open(arrays.size());
  for (std::size_t k = 0; k < arrays.size(); ++k) is_open[k] = keepers_.contains(arrays[k].name) ? 1 : 0;
  std::map<std::string, std::weak_ptr<void>> held = keepers_;
  std::erase_if(held, [](const auto& item) { return item.second.expired(); });
  await_caller(machine);
  keepers_ = std::move(held);
  // All ranks exchange the same halos, and keep their versions in the same buffers.
  is_open = machine.communicator.maximum(std::move(is_open));
  std::vector<NamedArray> written;
  for (std::size_t k = 0; k < arrays.size(); ++k) {
    if (is_open[k] != 0) simulation.note_write(written.emplace_back(arrays[k]).version);
  }
  return written;
}

bool OpenViews::is_any_held() const {
  return std::ranges::any_of(keepers_, [](const auto& item) { return !item.second.expired(); });
}

}  // namespace halocline
