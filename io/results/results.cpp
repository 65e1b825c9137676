#include "io/results/results.hpp"

#include <fmt/format.h>

#include <utility>

#include "io/results/diagnostics_file.hpp"
#include "io/results/result_directory.hpp"
#include "io/results/xdmf.hpp"

namespace halocline {

Results::Results(const Communicator& communicator, const DirectoryClaim& claim, ResultsFormat format,
                 const std::optional<CheckpointHeader>& resumed, bool replaces)
    : claim_(claim),
      directory_(claim.directory()),
      format_(std::move(format)),
      rate_(communicator, directory_ / write_rate_name),
      queue_(communicator, [&claim] { claim.confirm(); }, [this] { file_.reset(); }) {
  if (resumed) {
    diagnostics_rows_ = resumed->diagnostics_rows;
    snapshots_ = resumed->snapshots;
    for (Moment& moment : snapshots_)
      moment.time = format_.dt ? static_cast<double>(moment.step) * *format_.dt : moment.time;
    last_checkpoint_ = resumed->moment.step;
  }
  communicator.on_root([&] {
    const Index step = last_checkpoint_.value_or(0);
    Names views;
    for (const ViewFormat& view : format_.views) views.push_back(view.name);
    clear_results(directory_, views, replaces);
    checkpoints_ = steps_in(directory_, checkpoint_name);
    const Index lost =
        diagnostics_rows_ - begin_diagnostics(directory_ / diagnostics_name, format_.diagnostics, step);
    if (!format_.probes.empty())
      probes_.emplace(directory_, format_.snapshots.dims, format_.probes, step, format_.dt);
    if (lost > 0)
      warnings_.push_back(
          fmt::format("{} lacks {} from before step {}", diagnostics_name, counted(lost, "row"), step));
    if (probes_ && probes_->lost_rows() > 0) {
      warnings_.push_back(fmt::format("{} lacks {} from before step {}, and has NaNs in their place",
                                      probes_name, counted(probes_->lost_rows(), "row"), step));
    }
    write_index();
  });
  open_views(resumed);
}

void Results::open_views(const std::optional<CheckpointHeader>& resumed) {
  const Index step = resumed ? resumed->moment.step : 0;
  for (const ViewFormat& format : format_.views) {
    const ViewFile& view = views_.emplace_back(queue_.communicator(), directory_, format, step);
    if (const auto& warning = view.warning()) warnings_.push_back(*warning);
    const auto taken = static_cast<Index>(resumed ? resumed->scalars.at(samples_scalar(format.name)) : 0);
    if (taken > view.samples()) {
      warnings_.push_back(fmt::format("{} lacks {} from before step {}", view_name(format.name),
                                      counted(taken - view.samples(), "sample"), step));
    }
  }
}

void Results::add_diagnostics(Moment moment, std::vector<double> values) {
  ++diagnostics_rows_;
  queue_.on_root([this, moment, values = std::move(values)] { append_diagnostics(claim_, moment, values); });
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

void Results::add_to_view(std::size_t view, Moment moment, std::size_t array, std::vector<double> own) {
  // A rank that has none of the cells must not run ahead without end.
  constexpr Index bytes_of_any_sample = 1024;
  const Index bytes = std::ssize(own) * bytes_of(Precision::F64) + bytes_of_any_sample;
  queue_.together(
      [this, view, moment, array, own = std::move(own)] { views_[view].append(moment, array, own); }, bytes);
}

void Results::begin_file(double bytes, std::function<std::unique_ptr<GridWriter>()> open,
                         std::function<void()> once_published) {
  queue_.together([this, bytes, open = std::move(open), once_published = std::move(once_published)] {
    since_opening_.lap();
    file_bytes_ = bytes;
    file_ = open();
    once_published_ = once_published;
  });
}

void Results::begin_snapshot(Moment moment) {
  const fs::path path = directory_ / snapshot_name(moment.step);
  begin_file(
      format_.snapshots.bytes(),
      [this, path, moment] {
        snapshots_.push_back(moment);
        return halocline::begin_snapshot(queue_.communicator(), path, format_.snapshots, moment);
      },
      [this, path] {
        std::error_code has_gone;
        const auto bytes = fs::file_size(path, has_gone);
        if (!has_gone) index_pace_.add(static_cast<double>(bytes));
        if (index_pace_.is_due()) write_index();
      });
}

void Results::begin_checkpoint(Moment moment, const std::map<std::string, double>& scalars) {
  // What the checkpoint counts on must be on the disk before it is.
  for (ViewFile& view : views_) queue_.together([&view] { view.flush(); });
  queue_.on_root([this] {
    if (probes_) probes_->flush();
    flush_to_disk(directory_ / diagnostics_name);
    flush_to_disk(directory_);
  });
  begin_file(
      format_.state.bytes(),
      [this, moment, scalars, rows = diagnostics_rows_] {
        return halocline::begin_checkpoint(
            queue_.communicator(), directory_ / checkpoint_name(moment.step), format_.state,
            {moment, format_.snapshots.case_text, format_.inputs, rows, snapshots_, scalars});
      },
      [this, moment] { keep_only(moment.step); });
}

void Results::add_cells(std::size_t array, std::size_t turn, std::shared_ptr<std::byte> cells) {
  queue_.together([this, array, turn, cells = std::move(cells)] {
    const Stretches& stretches = format_.stretches;
    file_->write(array, stretches.stretch(turn),
                 stretches.to_stretch(queue_.communicator(), turn, cells.get(), stretch_));
    arrays_in_file_ = static_cast<Index>(array) + 1;
  });
}

void Results::add_sum(std::size_t dataset, std::size_t view, std::size_t array, std::vector<double> own) {
  const Index bytes = std::ssize(own) * bytes_of(Precision::F64);
  const auto write = [this, dataset,
                      &cells = format_.views[view].cells[array]](std::span<const double> sums) {
    const Communicator& communicator = queue_.communicator();
    std::vector<std::vector<double>> strips = cells.regroup(communicator, sums);
    const Index count = std::ssize(cells.strips());
    strips.resize(ceil_div(count, communicator.size()));
    for (Index turn = 0; turn < std::ssize(strips); ++turn) {
      const Index strip = turn * communicator.size() + communicator.rank();
      file_->write(dataset, strip < count ? cells.strips()[strip] : Box{},
                   reinterpret_cast<std::byte*>(strips[turn].data()));
    }
  };
  queue_.together([write, own = std::move(own)] { write(own); }, bytes);
}

void Results::end_file() {
  queue_.together([this] {
    file_->publish();
    file_.reset();
    rate_.add(file_bytes_, since_opening_.seconds());
    arrays_written_ += arrays_in_file_;
  });
  queue_.on_root([this] {
    once_published_();
    rate_.remember();
  });
}

void Results::keep_only(Index checkpoint) {
  flush_to_disk(directory_);
  for (const Index step : std::exchange(checkpoints_, {checkpoint})) {
    if (step == checkpoint) continue;
    if (step == last_checkpoint_) {
      checkpoints_.push_back(step);
    } else {
      fs::remove(directory_ / checkpoint_name(step));
    }
  }
  last_checkpoint_ = checkpoint;
}

void Results::write_index() {
  // Snapshots may have been moved away to make room, and a reader would fail on their entries.
  const std::vector<Index> present = steps_in(directory_, snapshot_name);
  std::vector<Moment> moments;
  std::ranges::copy_if(snapshots_, std::back_inserter(moments),
                       [&](Moment moment) { return std::ranges::binary_search(present, moment.step); });
  if (moments.empty()) {
    fs::remove(directory_ / index_name);
  } else {
    const std::string text = xdmf_series(format_.snapshots, moments);
    write_file(directory_ / index_name, text);
    index_pace_.rewrote(static_cast<double>(text.size()));
  }
}

void Results::flush() {
  queue_.on_root([this] {
    if (probes_) probes_->close();
    flush_to_disk(directory_ / diagnostics_name);
    write_index();
  });
  for (ViewFile& view : views_) queue_.together([&view] { view.close(); });
  drain();
}

void Results::close(const std::string& report, bool finished) {
  queue_.on_root([this, report, finished] {
    write_file(directory_ / report_name, report);
    if (!finished) return;
    fs::remove(directory_ / write_rate_name);
    if (!snapshots_.empty()) link_final(directory_, snapshots_.back().step);
  });
  drain();
}

}  // namespace halocline
