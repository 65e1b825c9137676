#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "core/error.hpp"
#include "core/text.hpp"
#include "device/device.hpp"
#include "kernels/cache.hpp"

namespace halocline {
namespace {

struct Outcome {
  bool succeeded = false;
  std::string output;
};

/// No shell is involved.
Outcome run_program(Names words) {
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {false, system_message()};
  const Descriptor reading(ends[0]);
  pid_t child = 0;
  {
    const Descriptor writing(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, writing.get(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, writing.get(), STDERR_FILENO);
    errno = posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    const Outcome failure{false, errno != 0 ? system_message() : ""};
    posix_spawn_file_actions_destroy(&actions);
    if (!failure.output.empty()) return failure;
  }
  const std::string output = reading.read_all().value_or("");
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFEXITED(status) && WEXITSTATUS(status) == 0, output};
}

Names compiler_flags() {
  // Contraction would change results. The two -fno flags do not, and let loops with sqrt and where vectorise.
  return {"-std=c++17",         "-O3", "-fPIC", "-shared", "-w", "-ffp-contract=off", "-fno-math-errno",
          "-fno-trapping-math",
#ifdef __x86_64__
          "-march=native"
#else
          "-mcpu=native"
#endif
  };
}

std::string compile(const std::string& program, const std::string& source) {
  const TemporaryDirectory directory;
  const fs::path input = directory.path() / "kernels.cpp";
  const fs::path output = directory.path() / "kernels.so";
  write_file(input, source);
  Names words = compiler_flags();
  words.insert(words.begin(), {program, input.string(), "-o", output.string()});
  const Outcome outcome = run_program(words);
  auto binary = read_file(output);
  if (!outcome.succeeded || !binary) {
    throw RunError(
        fmt::format("{} could not compile the kernels (HALOCLINE_CXX chooses another compiler, and --backend "
                    "reference needs none):\n{}",
                    program, outcome.output.substr(0, 2000)));
  }
  return std::move(*binary);
}

}  // namespace

std::optional<Compiler> host_compiler() {
  const auto chosen = environment("HALOCLINE_CXX");
  for (const std::string& program : chosen ? Names{*chosen} : Names{"c++", "g++", "clang++"}) {
    const Outcome version = run_program({program, "--version"});
    if (!version.succeeded) continue;
    const Names identity{version.output, joined(compiler_flags()), processor_property("model name"),
                         processor_property("flags"), processor_property("Features")};
    return Compiler{.name = split(version.output, '\n')[0],
                    .identity = joined(identity),
                    .compile = [program](const std::string& source) { return compile(program, source); }};
  }
  return std::nullopt;
}

}  // namespace halocline
