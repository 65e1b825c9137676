#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "decomposition/transport.hpp"

namespace halocline {

/// Ends the job when this rank has waited too long for the others. It watches from a thread, since a stalled
/// peer can leave a rank inside any call of MPI, NCCL or CUDA.
class Watchdog {
 public:
  /// `Files` covers output and compiling, and `Starting` the GPUs and NCCL.
  enum class Wait : std::uint8_t { Stepping, Files, Starting };

  /// One wait, for as long as this lives. They may nest.
  class Watch {
   public:
    Watch(Watchdog* dog, Wait wait);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

   private:
    Watchdog* dog_;
    std::optional<Wait> outer_;
  };

  /// Stepping may take `patience` seconds and files ten times that; both get more if they have needed it
  /// before.
  Watchdog(Communicator communicator, double patience);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  /// From now on it heeds this transport's faults too. The transport must outlive it.
  void follow(const Transport& transport);

 private:
  /// Returns the wait before.
  std::optional<Wait> turn_to(std::optional<Wait> wait);
  void keep_watch();
  [[nodiscard]] std::string awaited(Wait wait) const;
  [[noreturn]] void give_up(const std::string& cause) const;

  Communicator communicator_;
  std::mutex mutex_;
  const Transport* transport_ = nullptr;
  std::condition_variable closing_;
  bool is_closing_ = false;
  std::optional<Wait> wait_;
  double waited_ = 0;
  /// The seconds allowed for each kind of wait.
  std::array<double, 3> patience_;
  std::thread thread_;
};

}  // namespace halocline
