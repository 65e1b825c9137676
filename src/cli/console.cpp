#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "support/files.hpp"

namespace halocline::cli {
namespace {

void write(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::string parent_of(const std::string& process) {
  const std::string status = read_file("/proc/" + process + "/status").value_or("");
  const std::size_t at = status.find("PPid:\t");
  return at == std::string::npos ? "0" : split(status.substr(at + 6), '\n')[0];
}

bool is_rank(const std::string& process) {
  return read_file("/proc/" + process + "/environ").value_or("").find("OMPI_COMM_WORLD_RANK=") !=
         std::string::npos;
}

}  // namespace

void Console::print(std::string_view text) const {
  if (communicator.is_root()) write(stdout, text);
}

void Console::item(std::string_view label, std::string_view text) const {
  line(fmt::format("{:<11} {}", label, text));
}

void Console::warn(const std::string& message) const {
  if (communicator.is_root()) print_error("warning", message);
}

void Console::warn_of_each(const Names& messages) const {
  for (const std::string& message : messages) warn(message);
}

bool output_is_terminal() {
  if (isatty(STDOUT_FILENO) == 0 || environment("TERM") == "dumb") return false;
  // Open MPI gives its ranks a terminal even when its own output goes to a file, so ask the launcher's.
  std::string process = "self";
  while (is_rank(process)) process = parent_of(process);
  std::error_code unknown;
  const std::string target = fs::read_symlink("/proc/" + process + "/fd/1", unknown).string();
  return target.starts_with("/dev/pts/") || target.starts_with("/dev/tty");
}

}  // namespace halocline::cli
