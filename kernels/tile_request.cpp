#include "kernels/tile_request.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "support/text.hpp"

namespace halocline {
namespace {

constexpr std::array<std::string_view, 6> scheme_names{"any",  "planes", "partials",
                                                       "flat", "staged", "sheet"};

struct TileKey {
  std::string_view name;
  int* value;
  Index most;
};

std::array<TileKey, 15> keys_of(TileRequest& request) {
  TileShape& shape = request.shape;
  return {{{"cells", &shape.cells, 16},
           {"rows", &shape.rows, 16},
           {"warps", &shape.warps, 32},
           {"lanes", &shape.lanes, 32},
           {"prefetch", &shape.prefetch, 16},
           {"unroll", &shape.unroll, 16},
           {"blocks", &shape.blocks, 32},
           {"columns", &shape.columns, 4096},
           {"bands", &shape.bands, 256},
           {"keep", &shape.keep, 4},
           {"saving", &shape.saving, 1 << 20},
           {"cluster", &shape.cluster, 8},
           {"chunk", &request.chunk, 1 << 30},
           {"cache", &request.cache, 1 << 20},
           {"width", &request.width, 1 << 20}}};
}

bool take_item(const std::string& item, TileRequest& request) {
  if (const auto* scheme = std::ranges::find(scheme_names, item); scheme != scheme_names.end()) {
    request.shape.scheme = static_cast<Scheme>(scheme - scheme_names.begin());
    return true;
  }
  if (item == "general") return request.general_only = true;
  const Names parts = split(item, '=');
  const Index value = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  for (const TileKey& key : keys_of(request)) {
    if (key.name != parts[0] || value < 1 || value > key.most) continue;
    *key.value = static_cast<int>(value);
    return (key.name != "cells" && key.name != "lanes") || key.most % value == 0;
  }
  return false;
}

}  // namespace

TileRequest parse_tile_request(std::string_view text) {
  TileRequest request;
  if (text.empty()) return request;
  for (const std::string& item : split(text, ',')) {
    if (take_item(item, request)) continue;
    throw InputError(fmt::format(
        "HALOCLINE_TILE: cannot use '{}'; expected 'general', or a list such as cells=2,rows=4,warps=8",
        item));
  }
  return request;
}

std::string to_text(TileRequest request) {
  Names items;
  if (request.general_only) items.emplace_back("general");
  if (request.shape.scheme != Scheme::Any)
    items.emplace_back(scheme_names[static_cast<int>(request.shape.scheme)]);
  for (const TileKey& key : keys_of(request)) {
    if (*key.value != 0) items.push_back(fmt::format("{}={}", key.name, *key.value));
  }
  return joined(items, ",");
}

}  // namespace halocline
