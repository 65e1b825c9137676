#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halocline {

/// Memory that this host can give without swapping, within the limits of the process's control groups.
double free_host_memory();

/// What this process holds now.
double resident_memory();

/// What `ulimit -v` leaves this process; infinite without a limit.
double free_address_space();

/// The cores that this process may run on.
std::vector<int> allowed_cores();

/// The same, with hardware threads of one core counted once.
int physical_cores();

/// The size of a core's second-level cache; 0 if the system does not say.
double core_cache_bytes();
/// AMD's third-level cache lies beside a few cores. One that a whole chip shares gives a core little more
/// than memory does.
bool has_quick_shared_cache();

/// The cores' worth of time that the process's control group allows; infinite without a limit.
double core_quota();

/// The value of the first line of /proc/cpuinfo with this key.
std::string processor_property(std::string_view key);

}  // namespace halocline
