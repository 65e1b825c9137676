#include "kernels/cuda/codegen/staged_reads.hpp"

#include <fmt/format.h>

#include "kernels/cuda/codegen/code.hpp"

namespace halocline {
namespace {

void add_memory_loads(const StagedPlan& plan, const Task& task, int deal, const std::vector<Tap>& rows,
                      StagedReads& reads) {
  const std::string memory = fmt::format("tile.template memory<{}>().template", deal);
  std::string mending;
  Extent reach;
  for (const Tap& read : rows) {
    const ValueId value = task.reads[read.input];
    const Offset first{read.offset[0] * plan.shape.cells, read.offset[1], 0};
    reach = widest(reach, {Offset{} - first, first - Offset{0, plan.shape.rows - 1, 0}});
    const std::string& name = reads.names.at(read);
    const std::string which = fmt::format("<I{}, {}, {}>", value.number, read.offset[0], read.offset[1]);
    reads.quick_loads += fmt::format("      const Cells {} = {} clear{}();\n", name, memory, which);
    reads.loads += fmt::format("      Cells {} = {} rough{}();\n", name, memory, which);
    mending +=
        fmt::format("      {} mend{}({}, {});\n", memory, which, name, plan.staged->pass.values[value].time);
  }
  reads.loads += mending;
  reads.is_clear = fmt::format("{} is_clear<{}>()", memory, zone_type(0, reach));
}

}  // namespace

StagedReads write_reads(DesignContext& context, const StagedPlan& plan, std::size_t task, int deal) {
  const Task& reader = plan.staged->pass.tasks[task];
  StagedReads reads;
  std::vector<Tap> in_memory;
  std::string region_loads;
  for (const auto& [region, arrays] : regions_of(plan, task)) {
    region_loads += fmt::format("      const auto {} = tile.template in_region<{}, T{}, {}>();\n",
                                region_name(plan.staged->pass, region), deal, task,
                                kept_type(plan.staged->pass, {.region = region}));
  }
  for (const Tap& read : patch_rows(context, *reader.stage, plan.staged->dims, plan.shape)) {
    const ValueId value = reader.reads[read.input];
    const std::string name = fmt::format("a{}", reads.names.size());
    reads.names[read] = name;
    if (const Value& array = plan.staged->pass.values[value]; array.region && plan.is_in_memory(value)) {
      reads.quick_loads += fmt::format("      const Cells {}{{}};\n", name);
      region_loads += fmt::format("      const Cells {} = {}.template read<{}>({});\n", name,
                                  region_name(plan.staged->pass, array.region), array.array, read.offset[1]);
      continue;
    }
    if (plan.is_in_memory(value)) {
      in_memory.push_back(read);
      continue;
    }
    const Ages held = plan.values[value].held[deal];
    const int age = plan.age_of(task, read);
    std::string from;
    if (!is_own(plan.shape, read) || !held.has(age)) {
      from = fmt::format("tile.template shared<{}, V{}, {}, {}, {}>()", deal, value.number, age,
                         read.offset[0], read.offset[1]);
    } else if (age == held.youngest) {
      reads.youngest.push_back(value);
      from = fmt::format("{}[{}]", youngest_plane(value, deal), read.offset[1]);
    } else {
      from = fmt::format("older.{}[{}][{}]", youngest_plane(value, deal), age - held.youngest - 1,
                         read.offset[1]);
    }
    reads.loads += fmt::format("      const Cells {} = {};\n", name, from);
  }
  reads.quick_loads += reads.loads;
  reads.loads = region_loads + reads.loads;
  if (!in_memory.empty()) add_memory_loads(plan, reader, deal, in_memory, reads);
  return reads;
}

std::map<Region, std::vector<std::size_t>> regions_of(const StagedPlan& plan, std::size_t number) {
  const Pass& pass = plan.staged->pass;
  const Task& task = pass.tasks[number];
  std::map<Region, std::vector<std::size_t>> regions;
  for (const ValueId value : task.reads) {
    if (pass.values[value].region && plan.is_in_memory(value)) regions[pass.values[value].region];
  }
  for (std::size_t k = 0; k < task.writes.size(); ++k) {
    if (const Value& made = pass.values[task.writes[k]]; made.region && made.array >= 0)
      regions[made.region].push_back(k);
  }
  return regions;
}

std::string region_name(const Pass& pass, const Region& region) {
  const auto all = first_parts(pass);
  return fmt::format("region{}", std::distance(all.begin(), all.find(region)));
}

std::string youngest_plane(ValueId value, int deal) { return fmt::format("v{}_{}", value.number, deal); }

std::string zone_type(std::size_t bit, const Extent& zone) {
  return fmt::format("Zone<{}, {}, {}, {}, {}>", bit, zone.below[0], zone.above[0], zone.below[1],
                     zone.above[1]);
}

}  // namespace halocline
