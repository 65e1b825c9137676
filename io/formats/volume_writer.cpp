#include "io/formats/volume_writer.hpp"

#include <fcntl.h>
#include <hdf5_hl.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <set>

#include "io/formats/hdf5_attributes.hpp"
#include "io/hdf5/striping.hpp"

namespace halocline {
namespace {

using h5::Handle;

Coordinates coordinates_in(const ArrayFile& file, const ArrayInfo& scale) {
  Coordinates line{.name = scale.short_name(), .attributes = scale.attributes};
  const ElementType stored = scale.element.value_or(ElementType{});
  // Times in nanoseconds have more digits than an f64.
  const bool is_whole =
      stored.kind != ElementType::Kind::Float && scale.packing.scale == 1 && scale.packing.offset == 0;
  if (is_whole) line.type = stored;
  line.values.resize(scale.shape[0] * line.type.bytes);
  if (is_whole) {
    file.read_stored(scale, Slab::whole(scale.shape), line.values.data());
  } else {
    file.read(scale, Slab::whole(scale.shape), {line.values.data(), Precision::F64, {sizeof(double)}});
  }
  return line;
}

class Layouter {
 public:
  Layouter(const SharedFile& file, double bytes) : path_(file.path()) {
    const Handle creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_obj_track_times(creation, false);
    const Handle access = h5::aligned_file_access(striping_for(bytes).unit);
    file_ = Handle(checked(H5Fcreate(file.hidden_path().c_str(), H5F_ACC_TRUNC, creation, access)));
  }

  /// Returns where the array's first byte goes.
  Index lay_out(const std::string& name, const Shape& shape, ElementType type,
                const Annotations& annotations) {
    Index first_byte = 0;
    {
      const Handle array = create(name, h5::type_of(type), h5::space_of(shape), annotations.attributes);
      first_byte = checked(static_cast<Index>(H5Dget_offset(array)));
      add_scales(array, name, annotations);
    }
    checked(H5Fclose(file_.release()));
    return first_byte;
  }

 private:
  template <class Status>
  Status checked(Status status) const {  // NOLINT(modernize-use-nodiscard): most calls only need checking
    return h5::checked(status, path_);
  }

  [[nodiscard]] Handle create(const std::string& name, hid_t type, hid_t space,
                              const Attributes& attributes) const {
    const Handle link(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(link, 1);
    H5Pset_char_encoding(link, H5T_CSET_UTF8);
    const Handle creation = h5::unfilled_dataset();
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

  /// They go in the array's group.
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
      const Handle scale =
          create(array_name.substr(0, leaf) + name, type,
                 h5::space_of(Shape{std::ssize(line->values) / line->type.bytes}), line->attributes);
      checked(H5Dwrite(scale, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, line->values.data()));
      checked(H5DSset_scale(scale, name.c_str()));
      checked(H5DSattach_scale(array, scale, place));
    }
  }

  fs::path path_;
  Handle file_;
};

/// The file for the signal handler to remove.
std::array<char, PATH_MAX>& doomed_path() {
  static std::array<char, PATH_MAX> path{};
  return path;
}

/// A volume that was interrupted is large, hidden and useless.
void remove_on_interrupt(const std::string& path) {
  if (path.size() >= doomed_path().size()) return;
  doomed_path()[path.copy(doomed_path().data(), path.size())] = '\0';
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto before = std::signal(number, [](int caught) {
      unlink(doomed_path().data());
      std::signal(caught, SIG_DFL);
      std::raise(caught);
    });
    if (before == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

}  // namespace

Annotations annotations_of(const ArrayFile& file, const ArrayInfo& array) {
  Annotations notes{array.attributes, array.axes};
  for (int place = 0; place < std::ssize(array.shape); ++place) {
    const auto scale = file.scale_of(array, place);
    notes.coordinates.push_back(scale ? std::optional(coordinates_in(file, *scale)) : std::nullopt);
  }
  return notes;
}

VolumeWriter::VolumeWriter(const Communicator& communicator, const ArrayName& name, const Shape& shape,
                           ElementType type, const Annotations& annotations)
    : type_(type),
      shape_(shape),
      file_(communicator, name.file, static_cast<double>(cells_in(shape) * type.bytes),
            ExitStatus::BadInput) {
  remove_on_interrupt(file_.hidden_path());
  communicator.on_root([&] {
    // It tells `remove_abandoned_partials` that the writer lives.
    std::ignore = file_.descriptor().try_lock();
    const auto bytes = static_cast<double>(cells_in(shape) * type.bytes);
    first_byte_ = Layouter(file_, bytes).lay_out(name.dataset, shape, type, annotations);
    if (!file_.descriptor().reserve(static_cast<double>(first_byte_) + bytes)) fail_writing(name.file);
  });
  first_byte_ = static_cast<Index>(communicator.maximum(static_cast<double>(first_byte_)));
}

void VolumeWriter::write(const Slab& slab, const SlabView& cells) {
  std::vector<std::byte> buffer(std::min(buffer_bytes, cells_in(slab.count) * type_.bytes));
  for_each_piece(slab, Shape(shape_.size(), 1), buffer_bytes / type_.bytes, [&](const Slab& piece) {
    const std::byte* values = cells.from(piece, slab).first;
    for_each_line(piece.count, cells.pitches, pitches_of(piece.count, type_.bytes),
                  [&](const CellLine& line) {
                    if (encode(cells.precision, {values + line.first[0], line.step[0]}, line.length, type_,
                               {&buffer[line.first[1]], line.step[1]}))
                      has_overflowed_ = true;
                  });
    const std::byte* next = buffer.data();
    for_each_run(piece, shape_, [&](Index start, Index length) {
      const Index position = first_byte_ + start * type_.bytes;
      const Index bytes = length * type_.bytes;
      if (!file_.descriptor().write_at(position, std::span(next, bytes))) fail_writing(file_.path());
      // The disk starts on it now, and not at the end.
      if (bytes > buffer_bytes / 2)
        sync_file_range(file_.descriptor().get(), position, bytes, SYNC_FILE_RANGE_WRITE);
      next += bytes;
    });
  });
}

void VolumeWriter::publish() {
  file_.flush();
  file_.publish();
}

}  // namespace halocline
