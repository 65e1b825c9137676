// The input is the text of a model, so it goes through the parser, the expansion, the lowering and the
// optimiser. What follows an @ is the body of the function `own`.
#include <fmt/format.h>

#include "case/case.hpp"
#include "core/error.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace {

constexpr auto around_the_model = R"toml([grid]
x = 5
y = {{ points = 4, range = [0, 1] }}
boundary = {{ x = "periodic", y = {{ dirichlet = "t" }} }}
[parameters]
a = 0.5
c = [[0, 1], [-1, "2 * a"]]
[fields]
u = {{ initial = "x" }}
v = {{ initial = 1 }}
m = {{ components = "axes", boundary.y = {{ neumann = "k", order = 3 }} }}
f = {{ components = 3, region.y_max = 1 }}
k = {{}}
[functions]
"both(q, b)" = "q[b-1], q[b+1]"
"own(q, b)" = '''{} '''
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
''')toml";

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace halocline;
  const std::string input = as_text(data, size);
  if (input.find("'''") != std::string::npos) return 0;
  const std::size_t mark = std::min(input.find('@'), input.size());
  const std::string model = input.substr(0, mark);
  const std::string text =
      fmt::format(around_the_model, mark < input.size() ? input.substr(mark + 1) : "q",
                  model.find("/dt") == std::string::npos ? "update" : "equations", model);
  const FileReaders readers{
      nullptr, [](const ArrayName& /*name*/, Index /*most*/) { return NumberTable{{3}, {0, 1, 4}}; }};
  try {
    to_text(load_case({"case.toml", text}, readers).program);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
