// The input is the text of a model, so it goes through the parser, the lowering and the optimiser.
#include <fmt/format.h>

#include "case/case.hpp"
#include "core/error.hpp"
#include "tests/fuzz/fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace halocline;
  const std::string model = as_text(data, size);
  if (model.find("'''") != std::string::npos) return 0;
  const std::string text =
      fmt::format(R"([grid]
x = 5
y = {{ points = 4, range = [0, 1] }}
boundary = {{ x = "periodic", y = {{ dirichlet = "t" }} }}
[parameters]
a = 0.5
[fields]
u = {{ initial = "x" }}
v = {{ initial = 1 }}
[tables]
w = {{ file = "w.csv" }}
[kernels]
K = [[1, 2], [3, 4]]
[time]
dt = 0.01
steps = 2
[model]
{} = '''
{}
''')",
                  model.find("/dt") == std::string::npos ? "update" : "equations", model);
  const FileReaders readers{
      nullptr, [](const ArrayName& /*name*/, Index /*most*/) { return NumberTable{{3}, {0, 1, 4}}; }};
  try {
    to_text(load_case({"case.toml", text}, readers).program);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
