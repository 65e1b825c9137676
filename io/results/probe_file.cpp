#include "io/results/probe_file.hpp"

#include <fmt/format.h>
#include <hdf5_hl.h>

#include "io/hdf5/handles.hpp"
#include "io/results/result_directory.hpp"

namespace halocline {
namespace {

using h5::Handle;

constexpr int format_version = 1;
constexpr hsize_t chunk_values = 4096;
/// Rows move between files about so many values at a time.
constexpr Index batch_values = Index{1} << 20U;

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
    const Handle creation = h5::unstamped(H5P_DATASET_CREATE);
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

  void append(const std::string& probe, const ProbeRows& rows) const {
    if (rows.times.empty()) return;
    check_room(path_, static_cast<double>((rows.times.size() + rows.values.size() + 2 * chunk_values) *
                                          sizeof(double)));
    extend(probe, rows.times.size(), rows.values);
    extend(probe + "_time", rows.times.size(), rows.times);
  }

  void close() { checked(H5Fclose(file_.release())); }

 private:
  void extend(const std::string& name, std::size_t rows, std::vector<double> values) const {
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

/// Fills in as many rows from `first` on as the file has, and returns their number.
Index read_rows(hid_t file, const ProbeFormat& probe, Index first, ProbeRows& rows) {
  const Index points = std::ssize(probe.positions);
  const Handle dataset(H5Dopen2(file, probe.name.c_str(), H5P_DEFAULT));
  const Handle space(H5Dget_space(dataset));
  std::array<hsize_t, H5S_MAX_RANK> shape{};
  if (H5Sget_simple_extent_dims(space, shape.data(), nullptr) != 2 || shape[1] != probe.positions.size())
    return 0;
  const Box box{{0, first}, {points, std::min<Index>(first + std::ssize(rows.times), shape[0]), 1}};
  if (box.empty() || H5Dread(dataset, H5T_NATIVE_DOUBLE, h5::space_of(box.size(), 2),
                             h5::selection(dataset, box), H5P_DEFAULT, rows.values.data()) < 0)
    return 0;
  const Handle times(H5Dopen2(file, (probe.name + "_time").c_str(), H5P_DEFAULT));
  const Box span{{first}, {box.hi[1], 1, 1}};
  // Where this fails, they stay NaNs.
  if (H5Sget_simple_extent_ndims(Handle(H5Dget_space(times))) == 1)
    H5Dread(times, H5T_NATIVE_DOUBLE, h5::space_of(span.size(), 1), h5::selection(times, span), H5P_DEFAULT,
            rows.times.data());
  return box.size()[1];
}

}  // namespace

ProbeFile::ProbeFile(const fs::path& directory, int dims, std::vector<ProbeFormat> probes, Index step,
                     std::optional<double> dt)
    : path_(directory / probes_name),
      dims_(dims),
      probes_(std::move(probes)),
      dt_(dt),
      journal_(directory / probe_journal_name) {
  if (step > 0) take_earlier_rows(directory / probe_journal_name, step);
  journal_.publish();
  rewrite();
}

void ProbeFile::take_earlier_rows(const fs::path& journal, Index step) {
  std::vector<Index> taken(probes_.size());
  read_journal(journal, [&](std::size_t k, std::span<const double> values) {
    if (k >= probes_.size()) return;
    const Index rows =
        std::min(std::ssize(values) / row_width(k), ceil_div(step, probes_[k].every) - taken[k]);
    journal_.append(k, values.first(rows * row_width(k)));
    taken[k] += rows;
  });
  // A run that ended in order left no journal.
  const Handle access = h5::file_access();
  const Handle earlier(H5Fopen(path_.c_str(), H5F_ACC_RDONLY, access));
  for (std::size_t k = 0; k < probes_.size(); ++k) {
    const Index points = std::ssize(probes_[k].positions);
    const Box lacking{{taken[k]}, {ceil_div(step, probes_[k].every), 1, 1}};
    for (const Box& part : tiles(lacking, {ceil_div(batch_values, points), 1, 1})) {
      ProbeRows rows{std::vector(part.cells(), not_a_number()),
                     std::vector(part.cells() * points, not_a_number())};
      lost_rows_ += part.cells() - read_rows(earlier, probes_[k], part.lo[0], rows);
      add_to_journal(k, rows);
    }
  }
}

void ProbeFile::add_to_journal(std::size_t probe, const ProbeRows& rows) {
  if (dt_) {
    journal_.append(probe, rows.values);
    return;
  }
  const Index points = row_width(probe) - 1;
  std::vector<double> timed;
  for (Index row = 0; row < std::ssize(rows.times); ++row) {
    std::ranges::copy(std::span(rows.values).subspan(row * points, points), std::back_inserter(timed));
    timed.push_back(rows.times[row]);
  }
  journal_.append(probe, timed);
}

void ProbeFile::append(const std::vector<ProbeRows>& rows) {
  for (std::size_t k = 0; k < probes_.size(); ++k) {
    add_to_journal(k, rows[k]);
    pace_.add(static_cast<double>(std::span(rows[k].values).size_bytes()));
    is_up_to_date_ = is_up_to_date_ && rows[k].values.empty();
  }
  if (!is_up_to_date_ && pace_.is_due()) rewrite();
}

void ProbeFile::close() {
  if (!is_up_to_date_) rewrite();
  flush_to_disk(path_.parent_path());
  journal_.remove();
}

void ProbeFile::rewrite() {
  double points = 0;
  for (const ProbeFormat& probe : probes_) points += static_cast<double>(probe.positions.size());
  check_room(path_, points * dims_ * sizeof(double));
  Leftover hidden;
  hidden.path = partial_name(path_);
  const Handle creation = h5::unstamped(H5P_FILE_CREATE);
  const Handle access = h5::file_access();
  ProbeWriter writer(path_, H5Fcreate(hidden.path.c_str(), H5F_ACC_TRUNC, creation, access));
  writer.add_attribute("/", "format_version", format_version);
  for (const ProbeFormat& probe : probes_) add_probe(writer, dims_, probe);

  std::vector<ProbeRows> waiting(probes_.size());
  std::vector<Index> rows(probes_.size());
  Index values_waiting = 0;
  const auto write_waiting = [&] {
    for (std::size_t k = 0; k < probes_.size(); ++k)
      writer.append(probes_[k].name, std::exchange(waiting[k], {}));
    values_waiting = 0;
  };
  journal_.replay([&](std::size_t k, std::span<const double> values) {
    for (Index row = 0; row < std::ssize(values) / row_width(k); ++row) {
      const std::span whole = values.subspan(row * row_width(k), row_width(k));
      std::ranges::copy(whole.first(probes_[k].positions.size()), std::back_inserter(waiting[k].values));
      waiting[k].times.push_back(dt_ ? static_cast<double>(rows[k]++ * probes_[k].every) * *dt_
                                     : whole.back());
    }
    values_waiting += std::ssize(values);
    if (values_waiting >= batch_values) write_waiting();
  });
  write_waiting();
  writer.close();
  pace_.rewrote(static_cast<double>(fs::file_size(hidden.path)));
  publish_file(hidden.path, path_);
  is_up_to_date_ = true;
}

}  // namespace halocline
