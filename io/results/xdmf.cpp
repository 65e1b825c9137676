#include "io/results/xdmf.hpp"

#include <fmt/format.h>

#include <map>

#include "io/results/result_directory.hpp"

namespace halocline {
namespace {

std::string_view number_type(ElementType type) {
  if (type.kind == ElementType::Kind::Float) return "Float";
  if (type.kind == ElementType::Kind::Signed) return type.bytes == 1 ? "Char" : "Int";
  return type.bytes == 1 ? "UChar" : "UInt";
}

std::string data_item(const std::string& dimensions, ElementType type, const std::string& file,
                      std::string_view dataset) {
  return fmt::format(
      R"(<DataItem Dimensions="{}" NumberType="{}" Precision="{}" Format="HDF">{}:/{}</DataItem>)",
      dimensions, number_type(type), type.bytes, file, dataset);
}

using Stagger = decltype(StoredArray::stagger);

/// Arrays v_x, v_y and v_z on one mesh are also the vector v. Nothing unless `first` begins one.
std::string vector_element(const SnapshotFormat& format, const StoredArray& first, const std::string& shape,
                           const std::string& file) {
  if (!first.name.ends_with("_x")) return "";
  const std::string name = first.name.substr(0, first.name.size() - 2);
  if (name.empty() || std::ranges::count(format.arrays, name, &StoredArray::name) > 0) return "";
  std::string items;
  Names parts;
  for (int axis = 0; axis < max_axes; ++axis) {
    const auto array =
        std::ranges::find(format.arrays, fmt::format("{}_{}", name, axis_names[axis]), &StoredArray::name);
    const bool is_there = array != format.arrays.end() && array->stagger == first.stagger;
    if (!is_there && axis < format.dims) return "";
    parts.push_back(is_there ? fmt::format("${}", std::ranges::count(items, '\n')) : "0 * $0");
    if (is_there) items += fmt::format("            {}\n", data_item(shape, array->type, file, array->name));
  }
  return fmt::format(R"xml(        <Attribute Name="{}" AttributeType="Vector" Center="Node">
          <DataItem ItemType="Function" Dimensions="{} 3" Function="JOIN({})">
{}          </DataItem>
        </Attribute>
)xml",
                     name, shape, joined(parts), items);
}

// Always a 3-D mesh, flat where the grid lacks an axis: readers put a 2-D mesh in the y-z plane. Values are
// on its nodes, so each sits at its coordinate. Field names are identifiers, and need no escaping.
std::string mesh_elements(const SnapshotFormat& format, const std::string& file, Stagger stagger) {
  const std::string shape = fmt::format("{} {} {}", format.size[2], format.size[1], format.size[0]);
  std::string text = fmt::format(R"(        <Topology TopologyType="3DRectMesh" Dimensions="{}"/>
        <Geometry GeometryType="VXVYVZ">
)",
                                 shape);
  for (int axis = 0; axis < max_axes; ++axis) {
    text += fmt::format(
        "          {}\n",
        axis < format.dims
            ? data_item(std::to_string(format.size[axis]), {}, file, scale_name(axis, stagger[axis]))
            : R"(<DataItem Dimensions="1" NumberType="Float" Precision="8" Format="XML">0</DataItem>)");
  }
  text += "        </Geometry>\n";
  for (const StoredArray& array : format.arrays) {
    if (array.stagger != stagger) continue;
    text += fmt::format(
        "        <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Node\">\n          {}\n        "
        "</Attribute>\n",
        array.name, data_item(shape, array.type, file, array.name));
    text += vector_element(format, array, shape, file);
  }
  return text;
}

/// Arrays that are staggered differently need a mesh each.
std::string grid_element(const SnapshotFormat& format, Moment moment) {
  const std::string file = snapshot_name(moment.step);
  std::map<Stagger, Names> meshes;
  for (const StoredArray& array : format.arrays) meshes[array.stagger].push_back(array.name);
  std::string text = fmt::format(
      "      <Grid Name=\"step {}\" GridType={}>\n        <Time Value=\"{}\"/>\n", moment.step,
      meshes.size() == 1 ? R"("Uniform")" : R"("Collection" CollectionType="Spatial")", moment.time);
  for (const auto& [stagger, names] : meshes) {
    const std::string mesh = mesh_elements(format, file, stagger);
    text += meshes.size() == 1
                ? mesh
                : fmt::format("       <Grid Name=\"{}\" GridType=\"Uniform\">\n{}       </Grid>\n",
                              joined(names), mesh);
  }
  return text + "      </Grid>\n";
}

}  // namespace

std::string xdmf_series(const SnapshotFormat& format, const std::vector<Moment>& moments) {
  std::string text = R"(<?xml version="1.0"?>
<Xdmf Version="2.0">
  <Domain>
    <Grid Name="snapshots" GridType="Collection" CollectionType="Temporal">
)";
  for (const Moment& moment : moments) text += grid_element(format, moment);
  return text + "    </Grid>\n  </Domain>\n</Xdmf>\n";
}

}  // namespace halocline
