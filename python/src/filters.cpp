#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>

#include "arguments.hpp"
#include "core/slab.hpp"
#include "device/gpu.hpp"
#include "device/gpu_sharing.hpp"
#include "halocline/array_filter.hpp"
#include "support/stopwatch.hpp"

namespace halocline::python {
namespace {

using Lengths = std::vector<std::int64_t>;

/// From `ndimage._spec.Spec`.
FilterSpec spec_from(nb::handle given) {
  const auto weights =
      nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(given.attr("weights"));
  FilterSpec spec{.kind = static_cast<FilterKind>(nb::cast<int>(given.attr("kind"))),
                  .weights = {weights.data(), weights.data() + weights.size()},
                  .cval = nb::cast<double>(given.attr("cval")),
                  .truncate = nb::cast<double>(given.attr("truncate")),
                  .threshold = nb::cast<double>(given.attr("threshold")),
                  .iterations = nb::cast<std::int64_t>(given.attr("iterations")),
                  .is_line = nb::cast<bool>(given.attr("is_line"))};
  for (const nb::handle one : nb::cast<nb::list>(given.attr("axes"))) {
    spec.axes.push_back({nb::cast<int>(one.attr("axis")),
                         static_cast<FilterMode>(nb::cast<int>(one.attr("mode"))),
                         nb::cast<std::int64_t>(one.attr("size")), nb::cast<std::int64_t>(one.attr("origin")),
                         nb::cast<double>(one.attr("sigma")), nb::cast<int>(one.attr("order")),
                         nb::cast<std::optional<std::int64_t>>(one.attr("radius"))});
  }
  return spec;
}

void* pointer_from(nb::handle address) { return PyLong_AsVoidPtr(address.ptr()); }

/// `lend` gives the address of a workspace of so many bytes, and what keeps it alive; or None.
bool run_filter(ArrayFilter& filter, nb::handle input, nb::handle output,
                const std::optional<std::pair<Lengths, Lengths>>& piece, nb::handle stream, nb::handle lend) {
  const ArrayIn from = constant_array_from(input);
  const ArrayOut to = array_from(output);
  FilterCall call{.stream = pointer_from(stream)};
  const std::int64_t bytes = filter.workspace_bytes(from, to);
  const nb::object workspace = bytes > 0 ? lend(bytes) : nb::none();
  if (!workspace.is_none()) {
    call.workspace = pointer_from(nb::object(workspace[0]));
    call.workspace_bytes = bytes;
  }
  Stopwatch since_look;
  if (piece) call.piece = {piece->first, piece->second};
  call.between = [&] {
    constexpr double moment = 0.1;
    if (since_look.seconds() < moment) return;
    since_look.lap();
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  };
  const nb::gil_scoped_release released;
  return filter.run(from, to, call);
}

/// Its address, and an object that hands it over by DLPack, whose `code` says what kind of numbers it has.
std::pair<std::uintptr_t, nb::ndarray<nb::array_api>> new_gpu_array(int device,
                                                                    const std::vector<std::size_t>& shape,
                                                                    std::uint8_t code, std::uint8_t bits) {
  const auto selection = select_gpu(device);
  const std::shared_ptr<void> memory = allocate_on_gpu(cells_in({shape.begin(), shape.end()}) * bits / 8);
  const nb::capsule owner(new std::shared_ptr(memory),
                          [](void* keeper) noexcept { delete static_cast<std::shared_ptr<void>*>(keeper); });
  return {reinterpret_cast<std::uintptr_t>(memory.get()),
          {memory.get(),
           shape.size(),
           shape.data(),
           owner,
           nullptr,
           {code, bits, 1},
           nb::device::cuda::value,
           device}};
}

}  // namespace

void bind_filters(nb::module_& module) {
  nb::class_<ArrayFilter>(module, "Filter")
      .def("__init__",
           [](ArrayFilter* filter, nb::handle given, const Lengths& shape, const std::string& input_type,
              const std::string& output_type, int device, int threads, bool adds) {
             const FilterSpec spec = spec_from(given);
             const nb::gil_scoped_release released;
             new (filter) ArrayFilter(spec, {shape, input_type, output_type, device, threads, adds});
           })
      .def("run", run_filter, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("workspace_bytes",
           [](const ArrayFilter& filter, nb::handle input, nb::handle output) {
             return filter.workspace_bytes(constant_array_from(input), array_from(output));
           })
      .def("unit", &ArrayFilter::unit)
      .def("needs",
           [](const ArrayFilter& filter, const Lengths& first, const Lengths& count) {
             const Piece needed = filter.needs({first, count});
             return std::pair(needed.first, needed.count);
           })
      .def("most_needed", &ArrayFilter::most_needed)
      .def("most_bytes", &ArrayFilter::most_bytes);
  module.def("new_gpu_array", new_gpu_array);
  module.def(
      "finish_gpu",
      [](int device) {
        const auto selection = select_gpu(device);
        finish_all_streams();
      },
      nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace halocline::python
