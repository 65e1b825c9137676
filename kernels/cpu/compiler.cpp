#include <fmt/format.h>

#include "core/error.hpp"
#include "device/host_resources.hpp"
#include "kernels/compiler.hpp"
#include "support/files.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

Names compiler_flags() {
  // Contraction would change results. The two -fno flags do not, and let loops with sqrt and where vectorise.
  return {"-std=c++17", "-O2", "-ftree-vectorize", "-fPIC", "-shared",
          // Otherwise GCC's static members are one for the whole process, and keep a library from being
          // unloaded. A second program would get the first one's.
          "-fvisibility=hidden", "-w", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
#ifdef __x86_64__
          "-march=native", "-mprefer-vector-width=512"
#else
          "-mcpu=native"
#endif
  };
}

std::string compile(const std::string& program, const std::string& code) {
  const TemporaryDirectory directory;
  const fs::path input = directory.path() / "kernels.cpp";
  const fs::path output = directory.path() / "kernels.so";
  write_file(input, code);
  Names words = compiler_flags();
  words.insert(words.begin(), {program, input.string(), "-o", output.string()});
  const ProgramResult outcome = run_program({.words = words, .is_sheltered = true});
  auto binary = read_file(output);
  if (outcome.status != 0 || !binary) {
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
    const ProgramResult version = run_program({.words = {program, "--version"}, .is_sheltered = true});
    if (version.status != 0) continue;
    // A wrapper that adds flags reports the version of the compiler behind it, so the name counts too.
    const Names identity{program,
                         version.output,
                         joined(compiler_flags()),
                         processor_property("model name"),
                         processor_property("flags"),
                         processor_property("Features")};
    return Compiler{.name = split(version.output, '\n')[0],
                    .identity = joined(identity),
                    .compile = [program](const std::string& code) { return compile(program, code); }};
  }
  return std::nullopt;
}

}  // namespace halocline
