#include "arguments.hpp"

#include "api/caller.hpp"
#include "decomposition/launcher.hpp"
#include "mpi_life.hpp"

namespace halocline::python {
namespace {

MPI_Comm communicator_from(nb::handle handle) {
  start_mpi();
  if (!handle.is_none()) return MPI_Comm_f2c(nb::cast<MPI_Fint>(handle));
  if (const auto copy = detect_lone_copy(Communicator::world().size())) throw InputError(copy->explanation);
  return MPI_COMM_WORLD;
}

}  // namespace

ArrayOut array_from(nb::handle described) {
  return {PyLong_AsVoidPtr(nb::object(described.attr("address")).ptr()),
          nb::cast<std::string>(described.attr("type")),
          nb::cast<std::vector<std::int64_t>>(described.attr("shape")),
          nb::cast<std::vector<std::int64_t>>(described.attr("strides"))};
}

ArrayIn constant_array_from(nb::handle described) {
  const auto [data, type, shape, strides] = array_from(described);
  return {data, type, shape, strides};
}

std::string bytes_from(nb::handle bytes) {
  const auto held = nb::cast<nb::bytes>(bytes);
  return {held.c_str(), held.size()};
}

nb::str text_of(const std::string& message) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
}

CaseSetup::CaseSetup(nb::handle setup)
    : communicator(communicator_from(setup.attr("communicator"))),
      source(bytes_from(setup.attr("source"))),
      is_text(nb::cast<bool>(setup.attr("is_text"))),
      options{.backend = static_cast<BackendKind>(nb::cast<int>(setup.attr("backend"))),
              .transport = static_cast<TransportKind>(nb::cast<int>(setup.attr("transport"))),
              .split = nb::cast<std::array<int, 3>>(setup.attr("split")),
              .depth = nb::cast<int>(setup.attr("depth")),
              .threads = nb::cast<int>(setup.attr("threads")),
              .device = nb::cast<int>(setup.attr("device")),
              .keeps_probes = true} {
  for (const nb::handle override : nb::cast<nb::list>(setup.attr("overrides")))
    options.overrides.push_back(bytes_from(override));
  for (const auto [name, array] : nb::cast<nb::dict>(setup.attr("arrays")))
    options.arrays[nb::cast<std::string>(name)] = constant_array_from(array);
  const auto digest = nb::cast<std::string>(setup.attr("digest")());
  const nb::gil_scoped_release no_gil;
  const Names digests = Caller(communicator, {}).communicator.gather(digest);
  if (std::ranges::count(digests, digest) == std::ssize(digests)) return;
  throw InputError(
      "the ranks gave different cases, arrays or options for one run; for a run on each rank, give "
      "comm=MPI.COMM_SELF");
}

}  // namespace halocline::python
