#include <nanobind/ndarray.h>

#include <cstring>

#include "arguments.hpp"
#include "core/slab.hpp"
#include "device/gpu.hpp"
#include "device/gpu_sharing.hpp"

namespace halocline::python {
namespace {

/// Rows are always unbroken.
Index item_bytes(const FieldView& view) { return view.array.strides.back(); }

nb::ndarray<nb::array_api> as_dlpack_source(const FieldView& view) {
  const std::vector<std::size_t> shape(view.array.shape.begin(), view.array.shape.end());
  std::vector<std::int64_t> strides = view.array.strides;
  for (std::int64_t& stride : strides) stride /= item_bytes(view);
  const nb::capsule owner(new std::shared_ptr(view.keeper),
                          [](void* keeper) noexcept { delete static_cast<std::shared_ptr<void>*>(keeper); });
  return {view.array.data,
          shape.size(),
          shape.data(),
          owner,
          strides.data(),
          view.array.type == "f32" ? nb::dtype<float>() : nb::dtype<double>(),
          view.device < 0 ? nb::device::cpu::value : nb::device::cuda::value,
          std::max(view.device, 0)};
}

std::shared_ptr<void> aligned_host_memory(Index bytes) {
  constexpr std::align_val_t for_any_library{256};
  return {operator new(bytes, for_any_library),
          [](void* memory) { operator delete(memory, for_any_library); }};
}

/// With no gaps between its rows.
FieldView packed_copy(const FieldView& view, bool on_host) {
  const auto selection = view.device >= 0 ? select_gpu(view.device) : nullptr;
  const Shape shape(view.array.shape.begin(), view.array.shape.end());
  const Shape strides(view.array.strides.begin(), view.array.strides.end());
  const Shape packed = pitches_of(shape, item_bytes(view));
  const Index bytes = cells_in(shape) * item_bytes(view);
  FieldView copy{{nullptr, view.array.type, view.array.shape, {packed.begin(), packed.end()}},
                 on_host ? -1 : view.device};
  copy.keeper = copy.device < 0 ? aligned_host_memory(bytes) : allocate_on_gpu(bytes);
  copy.array.data = copy.keeper.get();
  if (bytes == 0) return copy;

  const Index dims = std::ssize(shape);
  const Offset size{shape.back() * item_bytes(view), dims > 1 ? shape[dims - 2] : 1, dims > 2 ? shape[0] : 1};
  const Offset stored{dims > 1 ? strides[dims - 2] : size[0], dims > 2 ? strides[0] / strides[1] : size[1],
                      size[2]};
  if (view.device >= 0) {
    pack_from_gpu(copy.array.data, view.array.data, size, stored);
    return copy;
  }
  for_each_row({{}, size}, [&](Offset row) {
    std::memcpy(static_cast<std::byte*>(copy.array.data) + (row[2] * size[1] + row[1]) * size[0],
                static_cast<const std::byte*>(view.array.data) + (row[2] * stored[1] + row[1]) * stored[0],
                size[0]);
  });
  return copy;
}

}  // namespace

void bind_views(nb::module_& module) {
  nb::class_<FieldView>(module, "View")
      .def_ro("device", &FieldView::device)
      .def_prop_ro("address",
                   [](const FieldView& view) { return reinterpret_cast<std::uintptr_t>(view.array.data); })
      .def_prop_ro("shape", [](const FieldView& view) { return view.array.shape; })
      .def_prop_ro("strides", [](const FieldView& view) { return view.array.strides; })
      .def("dlpack_source", as_dlpack_source)
      .def("packed_copy", packed_copy, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace halocline::python
