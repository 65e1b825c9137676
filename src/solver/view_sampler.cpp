#include "solver/view_sampler.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/checksum.hpp"
#include "device/host_resources.hpp"

namespace halocline {
namespace {

/// How many of a lattice's cells one copy from the device takes in along each axis, with the gaps between.
Offset copied_together(const Lattice& lattice, Offset count, Precision precision) {
  // Another copy costs about as much as moving these.
  constexpr Index widest_gap_bytes = Index{1} << 16U;
  const Index cell_bytes = bytes_of(precision);
  Offset together;
  Index bytes = cell_bytes;
  for (int axis = 0; axis < max_axes; ++axis) {
    const Index stride = lattice.stride[axis];
    const Index that_fit = (io_piece_bytes / bytes - 1) / stride + 1;
    together[axis] = stride - 1 > widest_gap_bytes / bytes ? 1 : std::min(that_fit, count[axis]);
    bytes *= (together[axis] - 1) * stride + 1;
  }
  return together;
}

/// The sums start again.
std::vector<double> take_mean(std::vector<double>& sums, double weight) {
  std::vector<double> mean = std::exchange(sums, std::vector<double>(sums.size()));
  for (double& value : mean) value /= weight;
  return mean;
}

}  // namespace

ViewSampler::ViewSampler(const Case& problem, Simulation& simulation, const Communicator& communicator)
    : problem_(problem),
      views_(problem.output.views),
      timetable_(problem),
      simulation_(simulation),
      communicator_(communicator),
      progress_(views_.size()) {
  if (std::ranges::none_of(views_, &View::averages)) return;
  const double room = communicator.minimum(free_host_memory() / communicator.node().size());
  communicator.agree([&] {
    double bytes = 0;
    for (std::size_t k = 0; k < views_.size(); ++k) {
      if (!views_[k].averages) continue;
      for (const Lattice& lattice : views_[k].cells) {
        const Index cells = lattice.numbers_in(simulation.subdomain()).cells();
        bytes += static_cast<double>(cells * bytes_of(Precision::F64));
        if (bytes > room) {
          throw InputError(
              fmt::format("the sums of the view '{}' do not fit in the {} of host memory that a rank has; "
                          "give it a stride or a range",
                          views_[k].name, format_bytes(room)));
        }
        progress_[k].sums.emplace_back(cells);
      }
    }
  });
}

std::vector<double> ViewSampler::cells_of(const View& view, std::size_t array) {
  const VersionId version = simulation_.show(view.arrays[array].quantity);
  const Precision precision = problem_.program.precision;
  const Lattice& lattice = view.cells[array];
  const Layout own{lattice.numbers_in(simulation_.subdomain())};
  std::vector<double> values(own.stored.cells());
  if (values.empty()) return values;
  for (const Box& numbers : tiles(own.stored, copied_together(lattice, own.stored.size(), precision))) {
    const Layout copied{lattice.around(numbers), bytes_of(precision)};
    room_.resize(std::max<std::size_t>(room_.size(), copied.bytes()));
    simulation_.read(version, copied.stored, room_.data());
    with_type(precision, [&]<class T>(T) {
      for_each_row(numbers, [&](Offset first) {
        const T* from = reinterpret_cast<const T*>(room_.data()) + copied.position(lattice.cell(first));
        double* to = &values[own.position(first)];
        for (Index k = 0, end = numbers.size()[0]; k < end; ++k) to[k] = from[k * lattice.stride[0]];
      });
    });
  }
  return values;
}

void ViewSampler::add_step(const View& view, Progress& progress) {
  const double time = simulation_.time();
  const double weight = problem_.program.adaptive && simulation_.step() > 0 ? time - progress.time : 1;
  for (std::size_t array = 0; array < view.arrays.size(); ++array) {
    std::vector<double>& sums = progress.sums[array];
    std::ranges::transform(sums, cells_of(view, array), sums.begin(),
                           [&](double sum, double value) { return sum + weight * value; });
  }
  progress.weight += weight;
  progress.time = time;
}

bool ViewSampler::look(Results& results) {
  const Moment moment{simulation_.step(), simulation_.time()};
  bool has_sampled = false;
  for (std::size_t k = 0; k < views_.size(); ++k) {
    const View& view = views_[k];
    Progress& progress = progress_[k];
    if (view.averages) add_step(view, progress);
    if (!timetable_.samples_view(k, moment.step) && !simulation_.clock().is_at(moment.step, view.time))
      continue;
    for (std::size_t array = 0; array < view.arrays.size(); ++array) {
      results.add_to_view(
          k, moment, array,
          view.averages ? take_mean(progress.sums[array], progress.weight) : cells_of(view, array));
    }
    progress.weight = 0;
    ++progress.samples;
    has_sampled = true;
  }
  return has_sampled;
}

double ViewSampler::bytes_taken(const Results& results) const {
  double bytes = 0;
  for (std::size_t k = 0; k < views_.size(); ++k)
    bytes += static_cast<double>(progress_[k].samples) * results.format().views[k].bytes_of_a_sample();
  return bytes;
}

std::map<std::string, double> ViewSampler::state_scalars() const {
  std::map<std::string, double> named;
  for (std::size_t k = 0; k < views_.size(); ++k) {
    const std::string& name = views_[k].name;
    named[samples_scalar(name)] = static_cast<double>(progress_[k].samples);
    if (!views_[k].averages) continue;
    named["weight." + name] = progress_[k].weight;
    named["summed." + name] = progress_[k].time;
  }
  return named;
}

StateDataset ViewSampler::dataset_of_sum(const View& view, std::size_t array) const {
  const Quantity& quantity = problem_.program.quantities[view.arrays[array].quantity];
  return {sum_dataset(view.name, quantity.name), view.cells[array].count, Precision::F64};
}

std::vector<StateDataset> ViewSampler::sum_datasets() const {
  std::vector<StateDataset> datasets;
  for (std::size_t k = 0; k < views_.size(); ++k) {
    for (std::size_t array = 0; array < progress_[k].sums.size(); ++array)
      datasets.push_back(dataset_of_sum(views_[k], array));
  }
  return datasets;
}

void ViewSampler::add_sums(Results& results, std::size_t others) const {
  for (std::size_t k = 0; k < views_.size(); ++k) {
    for (std::size_t array = 0; array < progress_[k].sums.size(); ++array)
      results.add_sum(others++, k, array, progress_[k].sums[array]);
  }
}

void ViewSampler::restore(const CheckpointReader& checkpoint) {
  for (std::size_t k = 0; k < views_.size(); ++k) {
    const View& view = views_[k];
    Progress& progress = progress_[k];
    communicator_.agree([&] {
      progress.samples = static_cast<Index>(checkpoint.scalar(samples_scalar(view.name)));
      if (!view.averages) return;
      progress.weight = checkpoint.scalar("weight." + view.name);
      progress.time = checkpoint.scalar("summed." + view.name);
    });
    for (std::size_t array = 0; array < progress.sums.size(); ++array) {
      const StateDataset dataset = dataset_of_sum(view, array);
      const Box own = view.cells[array].numbers_in(simulation_.subdomain());
      auto* cells = reinterpret_cast<std::byte*>(progress.sums[array].data());
      communicator_.agree([&] {
        if (!own.empty()) checkpoint.read(dataset, problem_.program.grid.dims, own, cells);
      });
      const Bits found = communicator_.sum(checksum(cells, own, dataset.size, dataset.precision));
      communicator_.agree([&] { checkpoint.verify(dataset.name, found); });
    }
  }
}

}  // namespace halocline
