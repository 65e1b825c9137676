#include "tests/support/cluster_memory.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "tests/support/fibers.hpp"

namespace halocline::test {

ClusterMemory::ClusterMemory(std::span<char> shared, int blocks) : shared_(shared) {
  std::memset(shared.data(), poison, shared.size());
  if (blocks > 1) kept_.assign(blocks, {shared.begin(), shared.end()});
}

void ClusterMemory::switch_to(int block) {
  if (block == block_) return;
  std::ranges::copy(shared_, kept_[block_].begin());
  std::ranges::copy(kept_[block], shared_.begin());
  block_ = block;
}

void ClusterMemory::post(void* place, const void* value, int bytes, const void* mailbox, int block) {
  const auto* first = static_cast<const char*>(value);
  std::memset(&kept_.at(block).at(static_cast<char*>(place) - shared_.data()), poison, bytes);
  Mailbox& box = mailboxes_[{block, mailbox}];
  box.letters.push_back({static_cast<char*>(place), {first, first + bytes}});
  box.bytes += bytes;
}

bool ClusterMemory::collect(const void* mailbox, int bytes, unsigned use) {
  Mailbox& box = mailboxes_[{block_, mailbox}];
  if (box.uses > use) return true;
  if (box.bytes > bytes) throw std::logic_error("a mailbox has the mail of two turns");
  if (box.bytes < bytes) return false;
  for (const Letter& letter : box.letters) std::ranges::copy(letter.bytes, letter.place);
  box = {.uses = box.uses + 1};
  return true;
}

bool ClusterMemory::has_uncollected_mail() const {
  return std::ranges::any_of(mailboxes_, [](const auto& item) { return item.second.bytes > 0; });
}

}  // namespace halocline::test
