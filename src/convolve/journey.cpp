#include "convolve/journey.hpp"

#include "convolve/filter_stream.hpp"
#include "convolve/scratch_array.hpp"

namespace halocline {

Journey::Journey(const Recipe& recipe, const Section& input, Machine& machine, filter::Kernels& kernels,
                 double memory)
    : input_(input), machine_(machine), kernels_(kernels) {
  const Budget budget = budget_for(input, machine, memory);
  const std::vector<Trip> apart = trips_of(recipe);
  // One GPU on its own is faster than many that wait for a disk, but one CPU rank is not.
  const bool has_enough_volumes =
      cells_in(input.array.shape) / cells_in(recipe.shape) >= machine.communicator.size();
  if (apart.size() > 1 && (has_enough_volumes || machine.gpu() != nullptr)) {
    try {
      plan({{recipe, {0}, recipe.result()}}, budget);
      return;
    } catch (const SharedError&) {  // NOLINT(bugprone-empty-catch): a volume does not fit, so it is cut
    }
  }
  plan(apart, budget);
}

void Journey::plan(std::vector<Trip> trips, const Budget& budget) {
  trips_ = std::move(trips);
  for (const Trip& trip : trips_)
    plans_.push_back(plan_chunks(RecipeRunner(trip.recipe, kernels_), input_, machine_, budget));
}

double Journey::excess_bytes() const {
  return std::ranges::max(plans_, {}, &ChunkPlan::excess_bytes).excess_bytes;
}

bool Journey::go(const fs::path& output, VolumeWriter& writer,
                 const std::function<void(double)>& progressed) {
  const Communicator& communicator = machine_.communicator;
  std::map<int, std::size_t> last_reader;
  for (std::size_t k = 0; k < trips_.size(); ++k) {
    for (const int array : trips_[k].inputs) last_reader[array] = k;
  }
  // Each file holds the array of that number, and then a later one.
  std::vector<std::pair<int, std::unique_ptr<ScratchArray>>> files;
  const auto file_of = [&](int array) {
    return std::ranges::find(files, array, [](const auto& file) { return file.first; });
  };
  for (std::size_t k = 0; k < trips_.size(); ++k) {
    const Trip& trip = trips_[k];
    ScratchArray* kept = nullptr;
    if (k + 1 < trips_.size()) {
      auto file = std::ranges::find_if(files, [&](const auto& one) { return last_reader[one.first] < k; });
      if (file == files.end()) {
        file = files.emplace(
            file, 0,
            std::make_unique<ScratchArray>(communicator, output, input_.array.shape, trip.recipe.precision));
      }
      file->first = trip.result;
      kept = file->second.get();
    }
    bool has_finished = false;
    const auto stream = [&] {
      std::vector<SlabTransfer> readers;
      readers.reserve(trip.inputs.size());
      for (const int array : trip.inputs) {
        readers.push_back(array == 0
                              ? SlabTransfer(std::bind_front(&ArrayFile::read, input_.file, input_.array))
                              : file_of(array)->second->reader());
      }
      const SlabTransfer write = [&](const Slab& slab, const SlabView& cells) {
        kept != nullptr ? kept->write(slab, cells) : writer.write(slab, cells);
      };
      RecipeRunner runner(trip.recipe, kernels_);
      runner.load();
      has_finished = FilterStream(runner, plans_[k], *machine_.device).run(readers, write, [&](double done) {
        progressed((static_cast<double>(k) + done) / static_cast<double>(trips_.size()));
      });
    };
    communicator.agree_or_abort(stream, [&] { writer.discard(); });
    if (communicator.any(!has_finished)) return false;
    if (kept != nullptr) kept->share();
  }
  for (const auto& [array, file] : files) file->check();
  return true;
}

}  // namespace halocline
