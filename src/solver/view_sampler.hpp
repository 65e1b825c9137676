#pragma once

#include "io/results/results.hpp"
#include "solver/simulation.hpp"

namespace halocline {

/// Takes the cells of a case's views from a simulation, and keeps the sums of their averages on the host.
class ViewSampler {
 public:
  /// Collective. Throws `SharedError` if the sums do not fit in memory.
  ViewSampler(const Case& problem, Simulation& simulation, const Communicator& communicator);

  /// Collective, and once at each step where the timetable stops. Returns whether any sample was due.
  bool look(Results& results);

  /// Of all samples since step 0.
  [[nodiscard]] double bytes_taken(const Results& results) const;

  // What a checkpoint holds of the views.
  [[nodiscard]] std::map<std::string, double> state_scalars() const;
  [[nodiscard]] std::vector<StateDataset> sum_datasets() const;
  /// Collective. They follow so many other datasets.
  void add_sums(Results& results, std::size_t others) const;
  /// Collective. Throws `SharedError`, with the cause alone, if the checkpoint is damaged.
  void restore(const CheckpointReader& checkpoint);

 private:
  struct Progress {
    Index samples = 0;
    /// Of an average: the weight of the steps since its last sample, and the time of the last of them.
    double weight = 0;
    double time = 0;
    /// For each array, in this rank's subdomain.
    std::vector<std::vector<double>> sums;
  };

  [[nodiscard]] StateDataset dataset_of_sum(const View& view, std::size_t array) const;
  /// Those in this rank's subdomain, packed.
  std::vector<double> cells_of(const View& view, std::size_t array);
  void add_step(const View& view, Progress& progress);

  const Case& problem_;
  const std::vector<View>& views_;
  Timetable timetable_;
  Simulation& simulation_;
  Communicator communicator_;
  std::vector<Progress> progress_;
  std::vector<std::byte> room_;
};

}  // namespace halocline
