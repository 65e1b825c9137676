#include "io/results/checkpoint.hpp"

#include <fmt/format.h>

#include <sstream>

#include "core/checksum.hpp"
#include "io/hdf5/parallel_file.hpp"

namespace halocline {
namespace {

class CheckpointWriter final : public GridWriter {
 public:
  CheckpointWriter(const Communicator& communicator, const fs::path& path, const StateFormat& format,
                   const CheckpointHeader& header)
      : format_(format),
        file_(communicator, path,
              format.bytes() + static_cast<double>(header.case_text.size() +
                                                   48 * (header.snapshots.size() + header.scalars.size())),
              true),
        checksums_(format.datasets.size()) {
    const int version = header.scalars.empty() ? 1 : checkpoint_format_version;
    file_.add_attribute("/", "format_version", H5T_NATIVE_INT, &version);
    file_.add_attribute("/", "step", H5T_NATIVE_LLONG, &header.moment.step);
    file_.add_attribute("/", "time", H5T_NATIVE_DOUBLE, &header.moment.time);
    file_.add_attribute("/", "diagnostics_rows", H5T_NATIVE_LLONG, &header.diagnostics_rows);
    std::string inputs;
    for (const auto& [key, sum] : header.inputs) inputs += fmt::format("{} {}\n", key, sum);
    std::string snapshots;
    std::string times;
    for (const auto& [step, time] : header.snapshots) {
      snapshots += fmt::format("{}\n", step);
      times += fmt::format("{}\n", time);
    }
    std::vector<std::pair<const char*, std::string>> texts{
        {"case", header.case_text}, {"inputs", inputs}, {"snapshots", snapshots}};
    if (version > 1) {
      std::string scalars;
      for (const auto& [name, value] : header.scalars) scalars += fmt::format("{} {}\n", name, value);
      texts.insert(texts.end(), {{"snapshot_times", times}, {"scalars", scalars}});
    }
    for (const auto& [name, text] : texts) {
      file_.add_text(name, text);
      add_checksum(name, checksum(text));
    }
    file_.add_group("fields");
    file_.add_group("previous");
    for (const auto& [name, size, precision] : format.datasets)
      file_.add_array(name, precision, size, format.dims);
  }

  void write(std::size_t array, const Box& box, std::byte* cells) override {
    const auto& [name, size, precision] = format_.datasets[array];
    h5::make_nans_canonical(cells, box.cells(), precision);
    checksums_[array] += checksum(cells, box, size, precision);
    file_.write(name, box, cells);
  }

  void publish() override {
    for (std::size_t k = 0; k < checksums_.size(); ++k)
      add_checksum(format_.datasets[k].name, file_.communicator().sum(checksums_[k]));
    file_.publish();
  }

 private:
  void add_checksum(const std::string& dataset, Bits sum) {
    file_.add_attribute(dataset, "checksum", H5T_NATIVE_ULLONG, &sum);
  }

  const StateFormat& format_;
  h5::ParallelFile file_;
  std::vector<Bits> checksums_;
};

template <class T>
T read_attribute(hid_t file, const std::string& owner, const char* name, hid_t type) {
  const h5::Handle attribute(
      h5::was_read(H5Aopen_by_name(file, owner.c_str(), name, H5P_DEFAULT, H5P_DEFAULT)));
  if (H5Sget_simple_extent_npoints(h5::Handle(H5Aget_space(attribute))) != 1)
    throw InputError(fmt::format("its attribute '{}' is not one number", name));
  T value{};
  h5::was_read(H5Aread(attribute, type, &value));
  return value;
}

}  // namespace

double StateFormat::bytes() const {
  double all = 0;
  for (const auto& [name, size, precision] : datasets)
    all += volume(size) * static_cast<double>(bytes_of(precision));
  return all;
}

std::unique_ptr<GridWriter> begin_checkpoint(const Communicator& communicator, const fs::path& path,
                                             const StateFormat& format, const CheckpointHeader& header) {
  return std::make_unique<CheckpointWriter>(communicator, path, format, header);
}

struct CheckpointReader::File : h5::Handle {
  using Handle::Handle;
};

CheckpointReader::CheckpointReader(const fs::path& path)
    : file_(std::make_shared<File>(h5::open_to_read(path).release())) {
  const auto count = [&](const char* name) {
    return read_attribute<Index>(*file_, "/", name, H5T_NATIVE_LLONG);
  };
  const Index version = count("format_version");
  if (version > checkpoint_format_version) {
    throw LaterFormat(
        fmt::format("{} has format version {}, but this release of Halocline reads only up to {}",
                    path.string(), version, checkpoint_format_version));
  }
  const auto text = [&](const char* name) {
    std::string read = h5::read_text(*file_, name);
    verify(fmt::format("/{}", name), checksum(read));
    return read;
  };
  header_ = {.moment = {count("step"), read_attribute<double>(*file_, "/", "time", H5T_NATIVE_DOUBLE)},
             .case_text = text("case"),
             .diagnostics_rows = count("diagnostics_rows")};
  std::istringstream inputs(text("inputs"));
  for (std::string key; inputs >> key;) inputs >> header_.inputs[key];
  std::istringstream snapshots(text("snapshots"));
  for (Index step = 0; snapshots >> step;) header_.snapshots.push_back({step});
  if (version < 2) return;
  std::istringstream times(text("snapshot_times"));
  for (Moment& moment : header_.snapshots) times >> moment.time;
  std::istringstream scalars(text("scalars"));
  for (std::string name; scalars >> name;) scalars >> header_.scalars[name];
}

double CheckpointReader::scalar(const std::string& name) const {
  if (!header_.scalars.contains(name)) throw InputError("/scalars lacks " + name);
  return header_.scalars.at(name);
}

void CheckpointReader::verify(const std::string& dataset, Bits found) const {
  if (found != read_attribute<Bits>(*file_, dataset, "checksum", H5T_NATIVE_ULLONG))
    throw InputError(dataset + " does not match its checksum");
}

void CheckpointReader::read(const StateDataset& dataset, int dims, const Box& box, std::byte* cells) const {
  const h5::Handle array = h5::open_dataset(*file_, dataset.name);
  if (h5::dataset_shape(array) != shape_of(dataset.size, dims))
    throw InputError(dataset.name + " does not have the grid's shape");
  h5::was_read(H5Dread(array, h5::native_type(dataset.precision), h5::space_of(box.size(), dims),
                       h5::selection(array, box), H5P_DEFAULT, cells));
}

}  // namespace halocline
