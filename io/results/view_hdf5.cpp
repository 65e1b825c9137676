#include "io/results/view_hdf5.hpp"

#include <fmt/format.h>

#include <set>
#include <utility>

#include "io/hdf5/parallel_file.hpp"

namespace halocline {
namespace {

constexpr ElementType step_type{ElementType::Kind::Signed, sizeof(Index)};

/// Some samples of a box of a lattice's numbers, as they lie in the file.
Slab view_slab(const ViewFormat& format, Index first_sample, Index samples, const Box& box) {
  Slab part{{first_sample}, {samples}};
  for (int axis = format.dims - 1; axis >= 0; --axis) {
    if (format.is_plane[axis]) continue;
    part.first.push_back(box.lo[axis]);
    part.count.push_back(box.size()[axis]);
  }
  return part;
}

Shape view_shape(const ViewFormat& format, std::size_t array, Index samples) {
  return view_slab(format, 0, samples, format.cells[array].lattice().numbers()).count;
}

class ViewWriter {
 public:
  ViewWriter(const Communicator& communicator, const fs::path& path, const ViewFormat& format,
             const std::vector<Moment>& moments)
      : format_(format),
        samples_(std::ssize(moments)),
        file_(communicator, path,
              format.bytes_of_a_sample() * static_cast<double>(samples_) +
                  static_cast<double>(format.case_text.size()),
              false) {
    file_.add_attribute("/", "format_version", H5T_NATIVE_INT, &view_format_version);
    file_.add_attribute("/", "view", format.name);
    file_.add_text("case", format.case_text);
    file_.add_scale(format.time_name(), samples_, [&](Index sample) { return moments[sample].time; });
    std::vector<Index> steps;
    steps.reserve(moments.size());
    for (const Moment& moment : moments) steps.push_back(moment.step);
    add_from_root("step", step_type, {samples_}, steps.data());
    file_.attach_scale("step", format.time_name(), 0);
  }

  void add_array(std::size_t array) {
    const StoredArray& stored = format_.arrays[array];
    file_.add_array(stored.name, stored.type, view_shape(format_, array, samples_));
    file_.attach_scale(stored.name, format_.time_name(), 0);
    Names others{"step"};
    unsigned dimension = 1;
    for (int axis = format_.dims - 1; axis >= 0; --axis) {
      const std::string name = coordinates(axis, stored.stagger[axis], format_.cells[array].lattice());
      if (format_.is_plane[axis]) {
        others.push_back(name);
      } else {
        file_.attach_scale(stored.name, name, dimension++);
      }
    }
    // These two are the CF conventions'.
    file_.add_attribute(stored.name, "coordinates", joined(others, " "));
    if (format_.averages) file_.add_attribute(stored.name, "cell_methods", format_.time_name() + ": mean");
  }

  void fill_array(std::size_t array, const StripReader& read) {
    constexpr Index bytes_at_once = Index{8} << 20U;
    const Communicator& communicator = file_.communicator();
    const StoredArray& stored = format_.arrays[array];
    const std::vector<Box>& strips = format_.cells[array].strips();
    const Index batch = bytes_at_once / (strips[0].cells() * stored.type.bytes);
    const Index jobs = ceil_div(samples_, batch) * std::ssize(strips);
    std::vector<std::byte> cells;
    for (Index job = communicator.rank(); job < round_up(jobs, communicator.size());
         job += communicator.size()) {
      const std::size_t strip = job % std::ssize(strips);
      const Index first = job / std::ssize(strips) * batch;
      const Index samples = std::min(batch, samples_ - first);
      std::optional<Slab> slab;
      communicator.agree([&] {
        if (job >= jobs) return;
        slab = view_slab(format_, first, samples, strips[strip]);
        cells.resize(samples * strips[strip].cells() * stored.type.bytes);
        read(array, strip, first, samples, cells.data());
      });
      file_.write_slab(stored.name, slab, cells.data());
    }
  }

  void publish() { file_.publish(); }

 private:
  void add_from_root(const std::string& name, ElementType type, const Shape& shape, const void* values) {
    file_.add_array(name, type, shape);
    file_.write_slab(name, file_.communicator().is_root() ? std::optional(Slab::whole(shape)) : std::nullopt,
                     values);
  }

  std::string coordinates(int axis, bool staggered, const Lattice& lattice) {
    std::string name = scale_name(axis, staggered);
    if (!scales_.insert(name).second) return name;
    const auto coordinate = [&](Index number) {
      return format_.coordinate(axis, lattice.cell(along(axis, number))[axis], staggered);
    };
    if (format_.is_plane[axis]) {
      const double only = coordinate(0);
      add_from_root(name, {}, {}, &only);
    } else {
      file_.add_scale(name, lattice.count[axis], coordinate);
    }
    if (!format_.units[axis].empty()) file_.add_attribute(name, "units", format_.units[axis]);
    return name;
  }

  const ViewFormat& format_;
  Index samples_;
  h5::ParallelFile file_;
  std::set<std::string> scales_;
};

template <class Value>
std::vector<Value> read_series(hid_t file, const std::string& name, ElementType type) {
  const h5::Handle dataset = h5::open_dataset(file, name);
  const Shape shape = h5::dataset_shape(dataset);
  // A damaged length must not be taken for a need of memory.
  hsize_t file_bytes = 0;
  h5::was_read(H5Fget_filesize(file, &file_bytes));
  if (shape.size() != 1 || std::cmp_greater(shape[0], file_bytes))
    throw InputError(name + " is not a series");
  std::vector<Value> values(shape[0]);
  if (!h5::read_slab(dataset, type, Slab::whole(shape), values.data())) throw InputError(h5::last_error());
  return values;
}

}  // namespace

void write_view(const Communicator& communicator, const fs::path& path, const ViewFormat& format,
                const std::vector<Moment>& moments, const StripReader& read) {
  ViewWriter writer(communicator, path, format, moments);
  for (std::size_t array = 0; array < format.arrays.size(); ++array) {
    writer.add_array(array);
    writer.fill_array(array, read);
  }
  writer.publish();
}

bool is_view_file(const fs::path& path) {
  std::error_code unknown;
  if (path.extension() != ".h5" || !fs::is_regular_file(path, unknown)) return false;
  const h5::Handle access = h5::file_access();
  const h5::Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
  return file >= 0 && h5::text_in(file, "view") == path.stem();
}

struct ViewReader::File : h5::Handle {
  using Handle::Handle;
};

ViewReader::ViewReader(fs::path path, const ViewFormat& format) : path_(std::move(path)), format_(&format) {
  file_ = std::make_shared<File>(h5::open_to_read(path_).release());
  const auto steps = read_series<Index>(*file_, "step", step_type);
  const auto times = read_series<double>(*file_, format.time_name(), {});
  if (steps.size() != times.size() || !std::ranges::is_sorted(steps))
    throw InputError("its steps are in disorder");
  for (std::size_t k = 0; k < steps.size(); ++k) moments_.push_back({steps[k], times[k]});
  for (std::size_t array = 0; array < format.arrays.size(); ++array) {
    const std::string& name = format.arrays[array].name;
    if (h5::dataset_shape(h5::open_dataset(*file_, name)) != view_shape(format, array, std::ssize(steps)))
      throw InputError(name + " does not have the view's shape");
  }
}

void ViewReader::read(std::size_t array, std::size_t strip, Index first_sample, Index samples,
                      std::byte* cells) const {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);  // a thread-safe library keeps this for each thread
  const StoredArray& stored = format_->arrays[array];
  const h5::Handle dataset(H5Dopen2(*file_, stored.name.c_str(), H5P_DEFAULT));
  const Slab slab = view_slab(*format_, first_sample, samples, format_->cells[array].strips()[strip]);
  if (dataset < 0 || !h5::read_slab(dataset, stored.type, slab, cells))
    throw RunError(fmt::format("cannot read '{}' in {}", stored.name, path_.string()));
}

}  // namespace halocline
