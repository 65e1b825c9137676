#include "support/array_name.hpp"

namespace halocline {
namespace {

/// At the last colon for which `cuts` holds; otherwise at none.
template <class Test>
ArrayName cut_where(const std::string& text, const Test& cuts) {
  for (std::size_t colon = text.rfind(':'); colon != std::string::npos && colon > 0;
       colon = text.rfind(':', colon - 1)) {
    ArrayName name{text.substr(0, colon), text.substr(colon + 1)};
    if (cuts(name)) return name;
  }
  return {text};
}

}  // namespace

ArrayName existing_array(const std::string& text) {
  std::error_code ignored;
  if (fs::exists(text, ignored)) return {text};
  return cut_where(text, [&](const ArrayName& name) {
    const bool is_pattern = name.file.filename().string().find_first_of("*?[%") != std::string::npos;
    return fs::exists(name.file, ignored) || (is_pattern && name.file.has_extension());
  });
}

bool has_hdf5_extension(const fs::path& path) {
  return contains({".h5", ".hdf5", ".hdf", ".he5", ".nc", ".nc4"}, path.extension().string());
}

ArrayName new_array(const std::string& text) {
  std::error_code ignored;
  return cut_where(text, [&](const ArrayName& name) {
    const std::string folder = name.file.string() + ":" + name.dataset.substr(0, name.dataset.find('/'));
    if (name.dataset.find('/') != std::string::npos && fs::is_directory(folder, ignored)) return false;
    return has_hdf5_extension(name.file) || name.dataset.starts_with('/');
  });
}

}  // namespace halocline
