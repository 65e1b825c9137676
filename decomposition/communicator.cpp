#include "decomposition/communicator.hpp"

#include <mpi.h>

#include <cstdlib>
#include <numeric>
#include <optional>

#include "core/files.hpp"
#include "core/process.hpp"
#include "decomposition/launcher.hpp"

namespace halocline {
namespace {

MPI_Comm native(const Communicator& communicator) { return MPI_Comm_f2c(communicator.handle()); }

std::shared_ptr<const int> owning(MPI_Comm communicator) {
  return {new int(MPI_Comm_c2f(communicator)), [](const int* handle) {
            // A caller's solver may outlive its MPI.
            int has_ended = 0;
            MPI_Finalized(&has_ended);
            if (has_ended == 0) {
              MPI_Comm owned = MPI_Comm_f2c(*handle);
              MPI_Comm_free(&owned);
            }
            delete handle;
          }};
}

double reduced(const Communicator& communicator, double value, MPI_Op operation) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, native(communicator));
  return value;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
void merge_tallies(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  for (int k = 0; k < *count; ++k) static_cast<Tally*>(into)[k].merge(static_cast<const Tally*>(from)[k]);
}

}  // namespace

const Names& environment_without_mpi() {
  static const Names variables = own_environment();
  return variables;
}

MpiSession::MpiSession() {
  environment_without_mpi();
  // Started without a launcher, Open MPI would fork a daemon that one rank has no use for.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  // All such processes would share one session directory, and one that ends removes it under one that starts.
  if (!can_find_ranks()) setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  // Shared file pointers are never used, and this kind overflows a buffer on a long path.
  setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);
  // Open MPI would see Slurm and abort. As one rank it starts, and several such copies are then explained.
  if (is_step_without_mpi()) {
    for (const char* name : {"SLURM_NODELIST", "SLURM_JOBID", "SLURM_STEP_ID", "SLURM_STEPID"})
      unsetenv(name);
  }
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr,
                  environment("HALOCLINE_NO_MPI_THREADS") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE,
                  &provided);
}

MpiSession::~MpiSession() { MPI_Finalize(); }

bool mpi_allows_threads() {
  int provided = 0;
  MPI_Query_thread(&provided);
  return provided == MPI_THREAD_MULTIPLE;
}

std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> buffer{};
  int length = 0;
  MPI_Get_library_version(buffer.data(), &length);
  const std::string text = buffer.data();
  return text.substr(0, text.find_first_of(",\n"));
}

Communicator::Communicator(std::shared_ptr<const int> handle) : handle_(std::move(handle)) {
  MPI_Comm_rank(native(*this), &rank_);
  MPI_Comm_size(native(*this), &size_);
}

Communicator Communicator::world() {
  return Communicator(std::make_shared<int>(MPI_Comm_c2f(MPI_COMM_WORLD)));
}
Communicator Communicator::self() { return Communicator(std::make_shared<int>(MPI_Comm_c2f(MPI_COMM_SELF))); }

Communicator Communicator::duplicate(int handle) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_Comm_f2c(handle), &copy);
  return Communicator(owning(copy));
}

Communicator Communicator::split(int colour) const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(native(*this), colour, rank_, &part);
  return Communicator(owning(part));
}

Communicator Communicator::node() const {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split_type(native(*this), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part);
  return Communicator(owning(part));
}

void Communicator::barrier() const { MPI_Barrier(native(*this)); }

void Communicator::broadcast(std::string& bytes, int from) const {
  auto length = static_cast<int>(bytes.size());
  MPI_Bcast(&length, 1, MPI_INT, from, native(*this));
  bytes.resize(length);
  MPI_Bcast(bytes.data(), length, MPI_BYTE, from, native(*this));
}

void Communicator::broadcast(std::vector<Index>& numbers) const {
  auto length = static_cast<int>(numbers.size());
  MPI_Bcast(&length, 1, MPI_INT, 0, native(*this));
  numbers.resize(length);
  MPI_Bcast(numbers.data(), length, MPI_LONG_LONG, 0, native(*this));
}

Names Communicator::gather(const std::string& text) const {
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(size_);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, native(*this));
  std::vector<int> starts(size_ + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  MPI_Allgatherv(text.data(), length, MPI_BYTE, all.data(), lengths.data(), starts.data(), MPI_BYTE,
                 native(*this));
  Names texts;
  for (int rank = 0; rank < size_; ++rank) texts.push_back(all.substr(starts[rank], lengths[rank]));
  return texts;
}

std::vector<double> Communicator::gather_on_root(std::span<const double> values) const {
  const auto length = static_cast<int>(values.size());
  std::vector<int> lengths(size_);
  MPI_Gather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, 0, native(*this));
  std::vector<int> starts(size_ + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  std::vector<double> all(starts.back());
  MPI_Gatherv(values.data(), length, MPI_DOUBLE, all.data(), lengths.data(), starts.data(), MPI_DOUBLE, 0,
              native(*this));
  return all;
}

double Communicator::maximum(double value) const { return reduced(*this, value, MPI_MAX); }
double Communicator::sum(double value) const { return reduced(*this, value, MPI_SUM); }

Bits Communicator::sum(Bits value) const {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM, native(*this));
  return value;
}

std::vector<double> Communicator::maximum(std::vector<double> values) const {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_MAX,
                native(*this));
  return values;
}

void Communicator::merge(std::span<Tally> tallies) const {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  MPI_Type_contiguous(tally::words, MPI_LONG_LONG, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(merge_tallies, 1, &operation);
  MPI_Allreduce(MPI_IN_PLACE, tallies.data(), static_cast<int>(tallies.size()), type, operation,
                native(*this));
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
}

void Communicator::agree(const std::function<void()>& action) const {
  std::string report;
  try {
    action();
  } catch (const std::exception& exception) {
    const Error error = as_error(exception);
    report = static_cast<char>(error.status()) + std::string(error.what());
  }
  const auto first = static_cast<int>(minimum(report.empty() ? size_ : rank_));
  if (first == size_) return;
  broadcast(report, first);
  const std::string where = first == 0 ? "" : "rank " + std::to_string(first) + ": ";
  throw SharedError(Error(static_cast<ExitStatus>(report[0]), where + report.substr(1)));
}

void Communicator::on_root(const std::function<void()>& action) const {
  agree([&] {
    if (is_root()) action();
  });
}

void Communicator::abort(ExitStatus status) const {
  if (size_ > 1) MPI_Abort(native(*this), static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace halocline
