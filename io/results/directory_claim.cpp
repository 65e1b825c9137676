#include "io/results/directory_claim.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "io/hdf5/parallel_file.hpp"

namespace halocline {

DirectoryClaim::DirectoryClaim(Communicator communicator, Terms terms)
    : communicator_(std::move(communicator)), terms_(std::move(terms)) {
  communicator_.on_root([&] {
    if (fs::is_directory(directory()) && access(directory().c_str(), W_OK | X_OK) == 0)
      lock_.emplace(directory());
  });
}

void DirectoryClaim::check() {
  communicator_.on_root([&] {
    check_writable(directory());
    check_replaceable(directory(), terms_.earlier, terms_.inputs, terms_.views);
  });
  if (communicator_.any(lock_.has_value())) try_writing();
}

void DirectoryClaim::complete() {
  communicator_.on_root([&] { lock_ ? confirm() : make_directory(); });
  if (!was_tried_) try_writing();
  if (communicator_.any(lock_ && !lock_->is_held()))
    warnings_.push_back(directory().string() +
                        " is on a file system without locks, so nothing keeps a second run out of it");
}

void DirectoryClaim::make_directory() {
  std::error_code failure;
  for (fs::path part = fs::absolute(directory()); !fs::exists(part, failure) && part.has_relative_path();
       part = part.parent_path())
    made_.push_back(part);
  fs::create_directories(directory(), failure);
  if (failure) throw RunError(fmt::format("cannot create {}: {}", directory().string(), failure.message()));
  lock_.emplace(directory());
  // Another run may have come and gone while this one was compiling.
  const bool overwrites = terms_.earlier == EarlierResults::Overwrite;
  check_replaceable(directory(), earlier_results(overwrites, false), terms_.inputs, terms_.views);
}

void DirectoryClaim::try_writing() {
  was_tried_ = true;
  const Index ranks = communicator_.size();
  const Index rank = communicator_.rank();
  const fs::path path = directory() / trial_name;
  const auto bytes = static_cast<double>(ranks * sizeof(double));
  try {
    const SharedFile seen(communicator_, path, bytes, ExitStatus::BadInput);
    if (ranks == 1) return;
    h5::ParallelFile trial(communicator_, path, bytes, false);
    trial.add_array("ranks", Precision::F64, {ranks, 1, 1}, 1);
    const auto own = static_cast<double>(rank + 1);
    trial.write("ranks", {{rank}, {rank + 1, 1, 1}}, &own);
    trial.finish();
  } catch (const SharedError& refusal) {
    if (!terms_.must_be_shared && ranks > 1 && refusal.status() == ExitStatus::BadInput) {
      warnings_.push_back(std::string(refusal.what()) +
                          ". The run goes on, but cannot stop early with a checkpoint");
      return;
    }
    communicator_.barrier();
    lock_.reset();
    for (const fs::path& made : made_) rmdir(made.c_str());
    throw;
  }
}

}  // namespace halocline
