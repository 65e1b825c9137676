#include "decomposition/stretches.hpp"

namespace halocline {

Stretches::Stretches(const Partition& partition, int rank, Index cell_bytes, Index most_piece_bytes)
    : partition_(partition),
      rank_(rank),
      cell_bytes_(cell_bytes),
      pattern_(slabs(partition.subdomain(0), most_piece_bytes / cell_bytes)) {
  // Pieces interleave along an axis if they span their subdomains on it, and go on along a later one.
  const Offset size = pattern_[0].size();
  for (int axis = 1; axis < max_axes; ++axis) {
    if (size[axis] > 1) joined_axes_ = axis;
  }
  for (int axis = 0; axis < joined_axes_; ++axis) group_size_ *= static_cast<int>(partition.parts[axis]);
}

Box Stretches::piece_of(int rank, std::size_t turn) const {
  const Box subdomain = partition_.subdomain(rank);
  return intersection(shifted(pattern_[turn], subdomain.lo), subdomain);
}

Box Stretches::stretch_of(int rank, std::size_t turn) const {
  Box all = piece_of(rank, turn);
  for (int axis = 0; axis < joined_axes_; ++axis)
    all = with_range(all, axis, 0, partition_.domain.size[axis]);
  if (all.empty()) return {};
  // An axis is cut only once those after it are down to single cells, which keeps each part unbroken.
  Partition shares{{all.size()}};
  Index left = group_size_;
  for (int axis = max_axes - 1; axis >= 0; --axis) {
    shares.parts[axis] = std::min(left, all.size()[axis]);
    left /= shares.parts[axis];
  }
  const int member = number_of(partition_.parts, partition_.place(rank)) % group_size_;
  return member < shares.ranks() ? shifted(shares.subdomain(member), all.lo) : Box{};
}

std::byte* Stretches::to_stretch(const Communicator& communicator, std::size_t turn, std::byte* cells,
                                 std::vector<std::byte>& room) const {
  return regroup(communicator, turn, &Stretches::piece_of, &Stretches::stretch_of, cells, room);
}

std::byte* Stretches::to_piece(const Communicator& communicator, std::size_t turn, std::byte* cells,
                               std::vector<std::byte>& room) const {
  return regroup(communicator, turn, &Stretches::stretch_of, &Stretches::piece_of, cells, room);
}

std::byte* Stretches::regroup(const Communicator& communicator, std::size_t turn, Part from, Part to,
                              std::byte* cells, std::vector<std::byte>& room) const {
  if (!interleave()) return cells;
  const Layout had{(this->*from)(rank_, turn), cell_bytes_};
  const Layout wanted{(this->*to)(rank_, turn), cell_bytes_};
  const auto shared_with = [&](const Box& own, Part theirs) {
    std::vector<PeerBox> boxes;
    const int first = number_of(partition_.parts, partition_.place(rank_)) / group_size_ * group_size_;
    for (int member = 0; member < group_size_; ++member) {
      const int peer = partition_.rank_at(place_in(partition_.parts, first + member));
      const Box box = intersection(own, (this->*theirs)(peer, turn));
      if (!box.empty()) boxes.push_back({peer, box});
    }
    return boxes;
  };
  room.resize(wanted.bytes());
  communicator.swap_boxes({cells, had}, shared_with(had.stored, to), {room.data(), wanted},
                          shared_with(wanted.stored, from));
  return room.data();
}

}  // namespace halocline
