#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <set>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/stopwatch.hpp"
#include "core/text.hpp"
#include "device/device.hpp"

namespace halocline {
namespace {

/// The number after `key` in a file of the kernel's.
std::optional<double> read_figure(const fs::path& path, const std::string& key = "") {
  const std::string text = "\n" + read_file(path).value_or("");
  const std::size_t at = text.find("\n" + key);
  double value = 0;
  if (at == std::string::npos || !(std::istringstream(text.substr(at + 1 + key.size())) >> value)) {
    return std::nullopt;
  }
  return value;
}

/// What a control group and its parents leave, counting the page cache as free.
double room_in_group(const fs::path& root, fs::path group, bool version2) {
  double room = infinity();
  while (true) {
    const fs::path at = root / group.relative_path();
    const auto limit = read_figure(at / (version2 ? "memory.max" : "memory.limit_in_bytes"));
    const auto used = read_figure(at / "memory.stat", version2 ? "anon " : "total_rss ");
    if (limit) room = std::min(room, *limit - used.value_or(0));
    if (!group.has_relative_path()) return room;
    group = group.parent_path();
  }
}

class HostStamps final : public Stamps {
 public:
  void add(Lane /*lane*/) override {
    if (seconds_.empty()) watch_.lap();
    seconds_.push_back(watch_.seconds());
  }
  std::vector<double> take() override { return std::exchange(seconds_, {}); }

 private:
  Stopwatch watch_;
  std::vector<double> seconds_;
};

class Host final : public Device {
 public:
  explicit Host(int threads) : threads_(threads) {}

  [[nodiscard]] std::string name() const override {
    const std::string model = processor_property("model name");
    return fmt::format("{}, {}", model.empty() ? "CPU" : model, counted(threads_, "thread"));
  }
  [[nodiscard]] bool is_host() const override { return true; }
  [[nodiscard]] double free_memory() const override { return free_host_memory(); }

  Memory allocate(Index bytes) override {
    constexpr Index page = 4096;
    constexpr Index line = 64;
    // calloc leaves large blocks untouched, so each page lands near the thread that first writes it.
    // Each begins a different cache line of its page, so that the same cells of two arrays do not collide.
    const Index padding = page + 5 * line * (allocated_++ % 12);
    auto* whole = static_cast<std::byte*>(std::calloc(bytes + padding, 1));
    if (whole == nullptr) {
      throw RunError(
          fmt::format("cannot allocate {} of host memory", format_bytes(static_cast<double>(bytes))));
    }
    Memory memory(whole + (padding - static_cast<Index>(reinterpret_cast<std::uintptr_t>(whole) % page)),
                  [whole](void* /*cells*/) { std::free(whole); });
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    void* start = memory.get();
    auto length = static_cast<std::size_t>(bytes);
    if (std::align(huge_page, huge_page, start, length) != nullptr) {
      madvise(start, length / huge_page * huge_page, MADV_HUGEPAGE);
    }
    return memory;
  }
  Memory allocate_staging(Index bytes) override { return allocate(bytes); }

  void copy(void* to, const void* from, Index bytes, Lane /*lane*/) override { std::memcpy(to, from, bytes); }
  void clear(void* memory, Index bytes, Lane /*lane*/) override { std::memset(memory, 0, bytes); }
  void await_other(Lane /*lane*/) override {}
  void finish(Lane /*lane*/) override {}

 private:
  int threads_;
  std::atomic<Index> allocated_ = 0;
};

}  // namespace

std::unique_ptr<Stamps> Device::make_stamps() { return std::make_unique<HostStamps>(); }

std::unique_ptr<Device> open_host(int threads) { return std::make_unique<Host>(threads); }

double free_host_memory() {
  double room = 1024 * read_figure("/proc/meminfo", "MemAvailable:").value_or(infinity());
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const Names parts = split(line, ':');
    if (parts.size() != 3) continue;
    if (parts[1].empty()) room = std::min(room, room_in_group("/sys/fs/cgroup", parts[2], true));
    if (parts[1] == "memory") room = std::min(room, room_in_group("/sys/fs/cgroup/memory", parts[2], false));
  }
  return room;
}

double resident_memory() { return 1024 * read_figure("/proc/self/status", "VmRSS:").value_or(0); }

double free_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return infinity();
  return static_cast<double>(limit.rlim_cur) - 1024 * read_figure("/proc/self/status", "VmSize:").value_or(0);
}

std::vector<int> allowed_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) != 0) return {0};
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

int physical_cores() {
  std::set<std::string> cores;
  for (const int core : allowed_cores()) {
    cores.insert(read_file(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", core))
                     .value_or(std::to_string(core)));
  }
  return static_cast<int>(cores.size());
}

double core_quota() {
  const auto text = [](const std::string& name) { return read_file("/sys/fs/cgroup/" + name).value_or(""); };
  std::istringstream figures(text("cpu.max") + text("cpu/cpu.cfs_quota_us") + text("cpu/cpu.cfs_period_us"));
  double quota = 0;
  double period = 0;
  return figures >> quota >> period && quota > 0 ? quota / period : infinity();
}

std::string processor_property(std::string_view key) {
  constexpr std::size_t first_processor = 8192;
  for (const std::string& line : split(read_file("/proc/cpuinfo", first_processor).value_or(""), '\n')) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(key) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

}  // namespace halocline
