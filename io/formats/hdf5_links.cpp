#include "io/formats/hdf5_links.hpp"

#include <fmt/format.h>

#include <set>

#include "io/formats/hdf5_attributes.hpp"
#include "io/formats/readers.hpp"

namespace halocline::h5 {
namespace {

fs::path file_of(hid_t object) {
  return name_from([&](char* name, std::size_t room) { return H5Fget_name(object, name, room); });
}

/// The same for every way to one object.
std::string identity_of(hid_t object) {
  std::error_code ignored;
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  H5Oget_info3(object, &info, H5O_INFO_BASIC);
  const auto place = info.token;
#else
  H5O_info_t info{};
  H5Oget_info2(object, &info, H5O_INFO_BASIC);
  const auto place = info.addr;
#endif
  return std::string(reinterpret_cast<const char*>(&place), sizeof place) +
         fs::weakly_canonical(file_of(object), ignored).string();
}

class LinkWalk {
 public:
  void visit(hid_t group, const std::string& path, bool is_repeated) {
    // Groups that link to each other can be reached in exponentially many ways.
    constexpr Index most_repeated = 100000;
    constexpr std::size_t deepest = 200;
    const std::string identity = identity_of(group);
    if (contains(ancestors_, identity)) return;
    is_repeated = !seen_.insert(identity).second || is_repeated;
    ancestors_.push_back(identity);
    for (const std::string& name : names_in(group)) {
      if ((is_repeated && ++repeated_ > most_repeated) || ancestors_.size() > deepest) {
        throw InputError(
            fmt::format("its links nest deeper than {}, or repeat more than {} names; name one array",
                        deepest, most_repeated));
      }
      const Handle object(H5Oopen(group, name.c_str(), H5P_DEFAULT));
      const H5I_type_t kind = object < 0 ? H5I_BADID : H5Iget_type(object);
      const std::string whole = fmt::format("{}/{}", path, name);
      if (kind == H5I_GROUP) visit(object, whole, is_repeated);
      if (kind == H5I_BADID) found.push_back({whole});
      if (kind == H5I_DATASET) found.push_back({whole, !seen_.insert(identity_of(object)).second});
    }
    ancestors_.pop_back();
  }

  std::vector<Link> found;

 private:
  static Names names_in(hid_t group) {
    Names names;
    const auto collect = [](hid_t /*group*/, const char* name, const H5L_info_t* /*link*/,
                            void* list) -> herr_t {
      // MATLAB keeps the parts of cell arrays under #refs#.
      if (!contains({"#refs#", "#subsystem#"}, name)) static_cast<Names*>(list)->emplace_back(name);
      return 0;
    };
    was_read(H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect, &names));
    return names;
  }

  Names ancestors_;
  std::set<std::string> seen_;
  Index repeated_ = 0;
};

/// Where HDF5 looks for a virtual dataset's source, in its order.
std::optional<fs::path> find_source(const fs::path& name, const fs::path& owner) {
  if (name == ".") return owner;
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  std::vector<fs::path> places{name.is_absolute() ? name : fs::path()};
  for (std::string prefix : split(environment("HDF5_VDS_PREFIX").value_or(""), ':')) {
    constexpr std::string_view origin = "${ORIGIN}";
    if (prefix.starts_with(origin)) prefix.replace(0, origin.size(), fs::absolute(owner).parent_path());
    if (!prefix.empty()) places.push_back(prefix / relative);
  }
  std::error_code ignored;
  places.insert(places.end(), {owner.parent_path() / relative, relative,
                               fs::weakly_canonical(owner, ignored).parent_path() / relative});
  const auto found =
      std::ranges::find_if(places, [&](const fs::path& path) { return fs::exists(path, ignored); });
  return found == places.end() ? std::nullopt : std::optional(*found);
}

/// A source's name, in which %b is the number of a block and %% is %.
std::string with_block(std::string_view pattern, Index block) {
  std::string name;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    const bool is_code = pattern[at] == '%' && at + 1 < pattern.size();
    at += is_code ? 1 : 0;
    name += is_code && pattern[at] == 'b' ? std::to_string(block) : std::string{pattern[at]};
  }
  return name;
}

class SourceWalk {
 public:
  void visit(hid_t dataset) {
    if (!seen_.insert(identity_of(dataset)).second) return;
    const fs::path owner = file_of(dataset);
    files_.insert(owner);
    const Handle creation(H5Dget_create_plist(dataset));
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_CHUNKED && found_.packed.empty()) {
      std::array<hsize_t, H5S_MAX_RANK> chunk{};
      const int dims = std::max(0, H5Pget_chunk(creation, chunk.size(), chunk.data()));
      found_.packed = packed_for({chunk.begin(), chunk.begin() + dims}, H5Pget_nfilters(creation) > 0);
    }
    for (int k = 0; k < H5Pget_external_count(creation); ++k) visit_external(creation, k);
    std::size_t mappings = 0;
    if (layout == H5D_VIRTUAL) H5Pget_virtual_count(creation, &mappings);
    for (std::size_t k = 0; k < mappings && found_.fault.empty(); ++k) {
      visit_mapping(owner, name_from([&](char* to, std::size_t room) {
                      return H5Pget_virtual_filename(creation, k, to, room);
                    }),
                    name_from([&](char* to, std::size_t room) {
                      return H5Pget_virtual_dsetname(creation, k, to, room);
                    }));
    }
  }

  Sources result() {
    found_.files.assign(files_.begin(), files_.end());
    return found_;
  }

 private:
  void visit_external(hid_t creation, int number) {
    std::array<char, 4096> name{};
    hsize_t bytes = 0;
    H5Pget_external(creation, number, name.size() - 1, name.data(), nullptr, &bytes);
    files_.insert(name.data());
    std::error_code absent;
    if (const auto size = fs::file_size(name.data(), absent);
        !absent && bytes != H5F_UNLIMITED && size < bytes)
      found_.fault =
          fmt::format("its values are kept in {}, which has {} of their {} bytes", name.data(), size, bytes);
  }

  void visit_mapping(const fs::path& owner, const std::string& file_pattern,
                     const std::string& name_pattern) {
    if (!seen_.insert(fmt::format("{}\n{}\n{}", owner.string(), file_pattern, name_pattern)).second) return;
    const bool is_numbered =
        with_block(file_pattern + name_pattern, 0) != with_block(file_pattern + name_pattern, 1);
    // A numbered series ends where a source is absent.
    for (Index block = 0; block == 0 || is_numbered; ++block) {
      const std::string file_name = with_block(file_pattern, block);
      const std::string name = with_block(name_pattern, block);
      const auto path = find_source(file_name, owner);
      const Handle file(path ? H5Fopen(path->c_str(), H5F_ACC_RDONLY, file_access()) : H5I_INVALID_HID);
      const Handle source(file < 0 ? H5I_INVALID_HID : H5Dopen2(file, name.c_str(), H5P_DEFAULT));
      if (source >= 0) {
        files_.insert(file_of(file));
        visit(source);
        continue;
      }
      if (block > 0) return;
      found_.fault = fmt::format("it is a virtual dataset, and its source {} in {} {}", name, file_name,
                                 path ? "cannot be opened" : "is missing");
      return;
    }
  }

  Sources found_;
  std::set<fs::path> files_;
  std::set<std::string> seen_;
};

}  // namespace

std::vector<Link> dataset_links(hid_t file) {
  LinkWalk walk;
  walk.visit(Handle(was_read(H5Gopen2(file, "/", H5P_DEFAULT))), "", false);
  return walk.found;
}

std::string broken_link(hid_t file, const std::string& name) {
  H5L_info_t link{};
  if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0) return "";
  if (Handle(H5Oopen(file, name.c_str(), H5P_DEFAULT)) >= 0) return "";
  if (link.type == H5L_TYPE_HARD) return "it is damaged: " + last_error();
  std::string value(link.u.val_size, '\0');
  H5Lget_val(file, name.c_str(), value.data(), value.size(), H5P_DEFAULT);
  const char* other_file = "this file";
  const char* target = value.c_str();
  if (link.type == H5L_TYPE_EXTERNAL)
    H5Lunpack_elink_val(value.data(), value.size(), nullptr, &other_file, &target);
  return fmt::format("it is a link to {} in {}, which is missing", target, other_file);
}

Sources sources_of(hid_t dataset) {
  SourceWalk walk;
  walk.visit(dataset);
  return walk.result();
}

}  // namespace halocline::h5
