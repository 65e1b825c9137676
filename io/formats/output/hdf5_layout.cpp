#include "io/formats/output/hdf5_layout.hpp"

#include <hdf5_hl.h>

#include <set>

#include "io/hdf5/handles.hpp"
#include "io/hdf5/striping.hpp"

namespace halocline {
namespace {

using h5::Handle;

class Layouter {
 public:
  Layouter(const SharedFile& file, double bytes) : path_(file.path()) {
    const Handle creation = h5::unstamped(H5P_FILE_CREATE);
    const Handle access = h5::aligned_file_access(striping_for(bytes).unit);
    file_ = Handle(checked(H5Fcreate(file.hidden_path().c_str(), H5F_ACC_TRUNC, creation, access)));
  }

  Index lay_out(const Destination& destination, const NewArray& array, const std::optional<Shape>& chunk) {
    Index first_byte = 0;
    {
      const Handle dataset =
          create(destination.dataset, h5::type_of(array.type), h5::space_of(array.shape),
                 array.annotations.attributes,
                 chunk ? h5::compressed_dataset(*chunk, destination.compression) : h5::unfilled_dataset());
      if (!chunk) first_byte = checked(static_cast<Index>(H5Dget_offset(dataset)));
      add_scales(dataset, destination.dataset, array.annotations);
    }
    checked(H5Fclose(file_.release()));
    return first_byte;
  }

 private:
  template <class Status>
  Status checked(Status status) const {  // NOLINT(modernize-use-nodiscard): most calls only need checking
    return h5::checked(status, path_);
  }

  [[nodiscard]] Handle create(const std::string& name, hid_t type, hid_t space, const Attributes& attributes,
                              hid_t creation) const {
    const Handle link(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(link, 1);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    Handle dataset(checked(H5Dcreate2(file_, name.c_str(), type, space, link, creation, H5P_DEFAULT)));
    for (const auto& [key, value] : attributes) {
      if (const auto* numbers = std::get_if<std::vector<double>>(&value)) {
        checked(H5LTset_attribute_double(dataset, ".", key.c_str(), numbers->data(), numbers->size()));
        continue;
      }
      const Handle text(H5Tcopy(H5T_C_S1));
      H5Tset_size(text, H5T_VARIABLE);
      H5Tset_cset(text, H5T_CSET_UTF8);
      const Handle attribute(checked(
          H5Acreate2(dataset, key.c_str(), text, Handle(H5Screate(H5S_SCALAR)), H5P_DEFAULT, H5P_DEFAULT)));
      const char* characters = std::get<std::string>(value).c_str();
      checked(H5Awrite(attribute, text, static_cast<const void*>(&characters)));
    }
    return dataset;
  }

  /// The scales go in the array's group.
  void add_scales(hid_t array, const std::string& array_name, const Annotations& annotations) const {
    const std::size_t leaf = array_name.rfind('/') + 1;
    std::set<std::string> taken{array_name.substr(leaf)};
    for (unsigned place = 0; place < annotations.axes.size(); ++place) {
      const std::optional<Coordinates>& line = annotations.coordinates[place];
      std::string name = line ? line->name : "";
      while (line && !taken.insert(name).second) name += '_';
      const std::string& label = annotations.axes[place].name;
      if (!label.empty() && label != name) checked(H5DSset_label(array, place, label.c_str()));
      if (!line) continue;
      const Handle type = h5::type_of(line->type);
      const Handle scale = create(array_name.substr(0, leaf) + name, type,
                                  h5::space_of(Shape{std::ssize(line->values) / line->type.bytes}),
                                  line->attributes, h5::unfilled_dataset());
      checked(H5Dwrite(scale, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, line->values.data()));
      checked(H5DSset_scale(scale, name.c_str()));
      checked(H5DSattach_scale(array, scale, place));
    }
  }

  fs::path path_;
  Handle file_;
};

}  // namespace

Index lay_out_hdf5(const SharedFile& file, const Destination& destination, const NewArray& array,
                   const std::optional<Shape>& chunk) {
  return Layouter(file, static_cast<double>(array.bytes())).lay_out(destination, array, chunk);
}

}  // namespace halocline
