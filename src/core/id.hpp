#pragma once

#include <compare>
#include <concepts>
#include <functional>
#include <vector>

namespace halocline {

/// The number of one kind of thing, which cannot be taken for that of another kind. By default it names
/// nothing.
template <class Kind>
struct Id {
  int number = -1;

  constexpr Id() = default;
  constexpr explicit Id(std::integral auto given) : number(static_cast<int>(given)) {}
  friend constexpr auto operator<=>(const Id&, const Id&) = default;
};

/// A vector that only the right kind of `Id` can index.
template <class Key, class T>
class IdVector {
 public:
  IdVector() = default;
  explicit IdVector(std::size_t count) : items_(count) {}

  T& operator[](Key key) { return items_[key.number]; }
  const T& operator[](Key key) const { return items_[key.number]; }

  Key add(T item) {
    items_.push_back(std::move(item));
    return Key(items_.size() - 1);
  }
  /// The id that the next item will get.
  [[nodiscard]] Key next_id() const { return Key(items_.size()); }
  [[nodiscard]] std::vector<Key> ids() const {
    std::vector<Key> all(items_.size());
    for (std::size_t k = 0; k < all.size(); ++k) all[k] = Key(k);
    return all;
  }

  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] auto begin() { return items_.begin(); }
  [[nodiscard]] auto end() { return items_.end(); }
  [[nodiscard]] auto begin() const { return items_.begin(); }
  [[nodiscard]] auto end() const { return items_.end(); }
  friend auto operator<=>(const IdVector&, const IdVector&) = default;

 private:
  std::vector<T> items_;
};

}  // namespace halocline

template <class Kind>
struct std::hash<halocline::Id<Kind>> {
  std::size_t operator()(halocline::Id<Kind> id) const noexcept { return std::hash<int>{}(id.number); }
};
