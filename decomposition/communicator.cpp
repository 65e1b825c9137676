#include "decomposition/communicator.hpp"

#include <mpi.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <thread>

#include "support/stopwatch.hpp"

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
void merge_accumulators(void* from, void* into, int* count, MPI_Datatype* /*type*/) {
  for (int k = 0; k < *count; ++k)
    static_cast<Accumulator*>(into)[k].merge(static_cast<const Accumulator*>(from)[k]);
}

/// The bytes of `box` in an array.
MPI_Datatype type_of(const Box& box, const Layout& layout) {
  const auto in_bytes = [&](Offset cells) {
    return std::array{static_cast<int>(cells[0] * layout.cell_bytes), static_cast<int>(cells[1]),
                      static_cast<int>(cells[2])};
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(max_axes, in_bytes(layout.stored.size()).data(), in_bytes(box.size()).data(),
                           in_bytes(box.lo - layout.stored.lo).data(), MPI_ORDER_FORTRAN, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  return type;
}

std::optional<Error> failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& exception) {
    return as_error(exception);
  }
  return std::nullopt;
}

/// The lowest rank that has failed, or the number of ranks. Until all have come, `while_waiting` is called
/// with the seconds so far. Without it, MPI does the waiting.
int first_to_fail(const Communicator& communicator, bool has_failed,
                  const std::function<void(double)>& while_waiting) {
  int first = has_failed ? communicator.rank() : communicator.size();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, native(communicator), &request);
  const Stopwatch waiting;
  for (int all_came = 0; while_waiting && all_came == 0; MPI_Test(&request, &all_came, MPI_STATUS_IGNORE))
    while_waiting(waiting.seconds());
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return first;
}

std::string from_rank(int rank, const std::string& message) {
  return rank == 0 ? message : "rank " + std::to_string(rank) + ": " + message;
}

}  // namespace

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

void Communicator::broadcast(std::span<double> values) const {
  constexpr std::size_t most = std::size_t{1} << 27U;
  for (std::size_t done = 0; done < values.size(); done += most)
    MPI_Bcast(&values[done], static_cast<int>(std::min(most, values.size() - done)), MPI_DOUBLE, 0,
              native(*this));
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

void Communicator::merge(std::span<Accumulator> accumulators) const {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;
  MPI_Type_contiguous(accumulator::words, MPI_LONG_LONG, &type);
  MPI_Type_commit(&type);
  MPI_Op_create(merge_accumulators, 1, &operation);
  MPI_Allreduce(MPI_IN_PLACE, accumulators.data(), static_cast<int>(accumulators.size()), type, operation,
                native(*this));
  MPI_Op_free(&operation);
  MPI_Type_free(&type);
}

void Communicator::deliver_items(std::size_t item_bytes,
                                 const std::function<std::span<const std::byte>(int)>& sent,
                                 const std::function<void*(int, int)>& make_room) const {
  std::vector<int> outgoing(size_);
  std::vector<int> incoming(size_);
  for (int peer = 0; peer < size_; ++peer) outgoing[peer] = static_cast<int>(sent(peer).size() / item_bytes);
  MPI_Alltoall(outgoing.data(), 1, MPI_INT, incoming.data(), 1, MPI_INT, native(*this));
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(static_cast<int>(item_bytes), MPI_BYTE, &item);
  MPI_Type_commit(&item);
  std::vector<MPI_Request> requests;
  for (int peer = 0; peer < size_; ++peer) {
    if (incoming[peer] > 0)
      MPI_Irecv(make_room(peer, incoming[peer]), incoming[peer], item, peer, 0, native(*this),
                &requests.emplace_back());
    if (outgoing[peer] > 0)
      MPI_Isend(sent(peer).data(), outgoing[peer], item, peer, 0, native(*this), &requests.emplace_back());
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  MPI_Type_free(&item);
}

void Communicator::swap_boxes(const ArrayView& from, const std::vector<PeerBox>& sends, const ArrayView& to,
                              const std::vector<PeerBox>& receives) const {
  std::vector<MPI_Request> requests;
  const auto post = [&](const auto& call, const ArrayView& array, const std::vector<PeerBox>& boxes) {
    for (const auto& [peer, box] : boxes) {
      MPI_Datatype type = type_of(box, array.layout);
      call(array.data, 1, type, peer, 0, native(*this), &requests.emplace_back());
      MPI_Type_free(&type);
    }
  };
  post(MPI_Irecv, to, receives);
  post(MPI_Isend, from, sends);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

void Communicator::share_failure(int first, const std::optional<Error>& own) const {
  if (first == size_) return;
  std::string report = own ? static_cast<char>(own->status()) + std::string(own->what()) : "";
  broadcast(report, first);
  throw SharedError(Error(static_cast<ExitStatus>(report[0]), from_rank(first, report.substr(1))));
}

void Communicator::agree(const std::function<void()>& action) const {
  const std::optional<Error> failure = failure_of(action);
  share_failure(static_cast<int>(minimum(failure ? rank_ : size_)), failure);
}

void Communicator::agree_asleep(const std::function<void()>& action) const {
  constexpr double awake_seconds = 0.005;
  const std::optional<Error> failure = failure_of(action);
  const auto doze = [](double waited) {
    if (waited > awake_seconds) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  };
  share_failure(first_to_fail(*this, failure.has_value(), doze), failure);
}

void Communicator::agree_or_abort(const std::function<void()>& action,
                                  const std::function<void()>& tidy) const {
  constexpr double patience = 5;
  const std::optional<Error> failure = failure_of(action);
  std::function<void(double)> give_up_soon;
  if (failure) {
    give_up_soon = [&, &error = *failure](double waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      if (waited < patience + seconds_to_defer() / 2) return;
      if (tidy) tidy();
      print_error("error", from_rank(rank_, error.what()));
      abort(error.status());
    };
  }
  share_failure(first_to_fail(*this, failure.has_value(), give_up_soon), failure);
}

void Communicator::on_root(const std::function<void()>& action) const {
  agree([&] {
    if (is_root()) action();
  });
}

double Communicator::seconds_to_defer() const { return std::log2(1 + rank_) * 2; }

void Communicator::abort(ExitStatus status) const {
  alarm(10);  // in case aborting stalls too
  if (size_ > 1) MPI_Abort(native(*this), static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace halocline
