// Writes the `Plan` that kernels/cuda/device/listed.cuh runs.
#include <fmt/format.h>

#include "kernels/cuda/codegen/code.hpp"
#include "support/text.hpp"

namespace halocline {

std::string plan_code(CodeContext& context, const Pass& pass, const ListedPlan& /*plan*/) {
  const Program& program = context.program;
  const int dims = program.grid.dims;
  const Stage& stage = pass.first_stage();
  std::string text;
  std::string call;
  if (stage.kind == StageKind::Inject) {
    call = fmt::format("thread.template inject<{}>()", kept_type(pass, pass.values[pass.inputs[0]]));
  } else {
    text = cell_function(program.graph, stage, dims, "stage", context.parameters);
    text += rules_code(context, pass, context.program.grid.dims);
    Names arguments{"thread.site()"};
    for (const auto& [input, offset] : taps_of(stage, dims)) {
      const Value& value = pass.values[pass.tasks[0].reads[input]];
      arguments.push_back(fmt::format("thread.template read<Rules{}, {}>({}, {}, {}, {}, {})",
                                      value.field.number, kept_type(pass, value), value.array, offset[0],
                                      offset[1], offset[2], value.time));
    }
    call = fmt::format("stage({}, thread.sample())", joined(arguments, ",\n          "));
  }
  return text + fmt::format(R"(struct Plan : Types {{
  static constexpr int arrays = {}, parts = {};
  static constexpr bool upright = {};
  template <class Thread>
  static HC_INLINE void cell(const Thread& thread) {{
    {};
  }}
}};
)",
                            pass.arrays(), part_count(pass), dims == 2, call);
}

}  // namespace halocline
