#include "io/probe_file.hpp"

#include <fmt/core.h>
#include <hdf5_hl.h>

#include "core/error.hpp"
#include "io/hdf5.hpp"

namespace halocline {
namespace {

using h5::Handle;

constexpr int format_version = 1;
constexpr hsize_t chunk_values = 4096;

class ProbeWriter {
 public:
  /// `path` is for messages.
  ProbeWriter(fs::path path, hid_t file) : path_(std::move(path)), file_(checked(file)) {}

  template <class Status>
  Status checked(Status status) const {  // NOLINT(modernize-use-nodiscard): most calls only need checking
    return h5::checked(status, path_);
  }

  void add_attribute(const std::string& owner, const char* name, Index value) const {
    const Handle attribute(
        checked(H5Acreate_by_name(file_, owner.c_str(), name, H5T_NATIVE_LLONG, Handle(H5Screate(H5S_SCALAR)),
                                  H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)));
    checked(H5Awrite(attribute, H5T_NATIVE_LLONG, &value));
  }

  /// It can grow along a first axis of length 0.
  [[nodiscard]] Handle create(const std::string& name, const std::vector<hsize_t>& shape) const {
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_obj_track_times(creation, false);
    std::vector<hsize_t> limit = shape;
    if (shape[0] == 0) {
      limit[0] = H5S_UNLIMITED;
      const hsize_t width = shape.size() == 2 ? std::min(shape[1], chunk_values) : 1;
      const std::array<hsize_t, 2> chunk{std::min<hsize_t>(chunk_values / width, 256), width};
      checked(H5Pset_chunk(creation, static_cast<int>(shape.size()), chunk.data()));
    }
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), limit.data()));
    return Handle(checked(
        H5Dcreate2(file_, name.c_str(), H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, creation, H5P_DEFAULT)));
  }

  void append(const std::string& name, std::size_t rows, std::vector<double> values) const {
    const Handle dataset(checked(H5Dopen2(file_, name.c_str(), H5P_DEFAULT)));
    std::array<hsize_t, 2> shape{};
    const int dims = H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset)), shape.data(), nullptr);
    const std::array<hsize_t, 2> start{shape[0], 0};
    const std::array<hsize_t, 2> count{rows, shape[1]};
    shape[0] += rows;
    checked(H5Dset_extent(dataset, shape.data()));
    const Handle part(H5Dget_space(dataset));
    H5Sselect_hyperslab(part, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
    h5::make_nans_canonical(reinterpret_cast<std::byte*>(values.data()), std::ssize(values), Precision::F64);
    checked(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, Handle(H5Screate_simple(dims, count.data(), nullptr)), part,
                     H5P_DEFAULT, values.data()));
    checked(H5Dflush(dataset));
  }

  void close() { checked(H5Fclose(file_.release())); }

 private:
  fs::path path_;
  Handle file_;
};

void add_probe(const ProbeWriter& writer, int dims, const ProbeFormat& probe) {
  const Handle samples = writer.create(probe.name, {0, probe.positions.size()});
  writer.add_attribute(probe.name, "every", probe.every);
  const auto attach = [&](const Handle& scale, const std::string& name, unsigned dimension) {
    writer.checked(H5DSset_scale(scale, name.c_str()));
    writer.checked(H5DSattach_scale(samples, scale, dimension));
  };
  attach(writer.create(probe.name + "_time", {0}), "time", 0);
  for (int axis = 0; axis < dims; ++axis) {
    std::vector<double> coordinates;
    for (const auto& position : probe.positions) coordinates.push_back(position[axis]);
    const Handle scale =
        writer.create(fmt::format("{}_{}", probe.name, axis_names[axis]), {coordinates.size()});
    writer.checked(H5Dwrite(scale, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, coordinates.data()));
    attach(scale, std::string(axis_names[axis]), 1);
  }
}

}  // namespace

void create_probe_file(const fs::path& path, int dims, const std::vector<ProbeFormat>& probes) {
  double points = 0;
  for (const ProbeFormat& probe : probes) points += static_cast<double>(probe.positions.size());
  h5::check_room(path, points * dims * sizeof(double));
  const fs::path partial = partial_name(path);
  const Handle creation(H5Pcreate(H5P_FILE_CREATE));
  H5Pset_obj_track_times(creation, false);
  const Handle access = h5::file_access();
  ProbeWriter writer(path, H5Fcreate(partial.c_str(), H5F_ACC_TRUNC, creation, access));
  writer.add_attribute("/", "format_version", format_version);
  for (const ProbeFormat& probe : probes) add_probe(writer, dims, probe);
  writer.close();
  publish_file(partial, path);
}

void append_to_probe_file(const fs::path& path, const Names& probes, const std::vector<ProbeRows>& rows) {
  std::size_t values = 0;
  for (const ProbeRows& more : rows)
    values += more.times.empty() ? 0 : more.times.size() + more.values.size() + 2 * chunk_values;
  if (values == 0) return;
  h5::check_room(path, static_cast<double>(values * sizeof(double)));
  const Handle access = h5::file_access();
  ProbeWriter writer(path, H5Fopen(path.c_str(), H5F_ACC_RDWR, access));
  for (std::size_t k = 0; k < probes.size(); ++k) {
    const auto& [times, samples] = rows[k];
    if (times.empty()) continue;
    writer.append(probes[k], times.size(), samples);
    writer.append(probes[k] + "_time", times.size(), times);
  }
  writer.close();
}

}  // namespace halocline
