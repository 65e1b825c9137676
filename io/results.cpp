#include "io/results.hpp"

#include <fmt/format.h>

#include "io/diagnostics_file.hpp"
#include "io/result_directory.hpp"
#include "io/xdmf.hpp"

namespace halocline {

Results::Results(const Communicator& communicator, fs::path directory, ResultsFormat format,
                 const std::optional<CheckpointHeader>& resumed, bool replaces)
    : directory_(std::move(directory)),
      format_(std::move(format)),
      queue_(communicator, [this] { file_.reset(); }) {
  if (resumed) {
    diagnostics_rows_ = resumed->diagnostics_rows;
    snapshots_ = resumed->snapshots;
    last_checkpoint_ = resumed->moment.step;
  }
  communicator.on_root([&] {
    const Index step = last_checkpoint_.value_or(0);
    clear_results(directory_, replaces);
    const Index lost =
        diagnostics_rows_ - begin_diagnostics(directory_ / diagnostics_name, format_.diagnostics, step);
    if (!format_.probes.empty())
      probes_.emplace(directory_ / probes_name, format_.snapshots.dims, format_.probes, step, format_.dt);
    if (lost > 0)
      warnings_.push_back(
          fmt::format("{} lacks {} from before step {}", diagnostics_name, counted(lost, "row"), step));
    if (probes_ && probes_->lost_rows() > 0) {
      warnings_.push_back(fmt::format("{} lacks {} from before step {}, and has NaNs in their place",
                                      probes_name, counted(probes_->lost_rows(), "row"), step));
    }
    write_index();
  });
}

void Results::add_diagnostics(Moment moment, std::vector<double> values) {
  ++diagnostics_rows_;
  queue_.on_root([this, moment, values = std::move(values)] {
    append_diagnostics(directory_ / diagnostics_name, moment, values);
  });
}

void Results::add_samples(std::vector<ProbeRows> rows) {
  std::size_t bytes = 0;
  for (const ProbeRows& more : rows) bytes += std::span(more.values).size_bytes();
  queue_.on_root(
      [this, rows = std::move(rows)] {
        if (probes_) probes_->append(rows);
      },
      static_cast<Index>(bytes));
}

void Results::begin_snapshot(Moment moment) {
  queue_.together([this, moment] {
    file_ = halocline::begin_snapshot(queue_.communicator(), directory_ / snapshot_name(moment.step),
                                      format_.snapshots, moment);
    once_published_ = [this, moment] {
      snapshots_.push_back(moment.step);
      queue_.communicator().on_root([&] {
        // The index is rewritten whole, so a long one may trail by a second.
        if (snapshots_.size() <= 100 || since_index_.seconds() > 1) write_index();
      });
    };
  });
}

void Results::begin_checkpoint(Moment moment) {
  // What the checkpoint counts on must be on the disk before it is.
  queue_.on_root([this] {
    if (probes_) probes_->publish();
    flush_to_disk(directory_ / diagnostics_name);
    flush_to_disk(directory_);
  });
  queue_.together([this, moment, rows = diagnostics_rows_] {
    file_ = halocline::begin_checkpoint(
        queue_.communicator(), directory_ / checkpoint_name(moment.step), format_.state,
        {moment, format_.snapshots.case_text, format_.inputs, rows, snapshots_});
    once_published_ = [this, moment] { queue_.communicator().on_root([&] { keep_only(moment.step); }); };
  });
}

void Results::add_cells(std::size_t array, const Box& box, std::shared_ptr<std::byte> cells) {
  queue_.together([this, array, box, cells = std::move(cells)] {
    file_->write(array, box, cells.get());
    arrays_in_file_ = array + 1;
  });
}

void Results::end_file() {
  queue_.together([this] {
    file_->publish();
    file_.reset();
    bytes_written_ +=
        volume(format_.state.size) * static_cast<double>(bytes_of(format_.state.precision) * arrays_in_file_);
    once_published_();
  });
}

void Results::keep_only(Index checkpoint) {
  flush_to_disk(directory_);
  for (const Index step : steps_in(directory_, checkpoint_name)) {
    if (step != checkpoint && step != last_checkpoint_) fs::remove(directory_ / checkpoint_name(step));
  }
  last_checkpoint_ = checkpoint;
}

void Results::write_index() {
  // Snapshots may have been moved away to make room, and a reader would fail on their entries.
  const std::vector<Index> present = steps_in(directory_, snapshot_name);
  std::vector<Moment> moments;
  for (const Index step : snapshots_) {
    if (std::ranges::binary_search(present, step))
      moments.push_back({step, static_cast<double>(step) * format_.dt});
  }
  if (moments.empty()) {
    fs::remove(directory_ / index_name);
  } else {
    write_file(directory_ / index_name, xdmf_series(format_.snapshots, moments));
  }
  since_index_.lap();
}

void Results::flush() {
  queue_.on_root([this] {
    if (probes_) probes_->publish();
    flush_to_disk(directory_ / diagnostics_name);
    write_index();
  });
  drain();
}

void Results::close(const std::string& report, bool finished) {
  queue_.on_root([this, report, finished] {
    write_file(directory_ / report_name, report);
    if (finished && !snapshots_.empty()) link_final(directory_, snapshots_.back());
  });
  drain();
}

}  // namespace halocline
