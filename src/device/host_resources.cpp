#include "device/host_resources.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <set>
#include <sstream>

#include "support/files.hpp"
#include "support/text.hpp"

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

}  // namespace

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

double core_cache_bytes() { return static_cast<double>(std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE))); }

bool has_quick_shared_cache() { return processor_property("vendor_id") == "AuthenticAMD"; }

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
