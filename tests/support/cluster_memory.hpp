#pragma once

#include <deque>
#include <map>
#include <span>
#include <vector>

namespace halocline::test {

/// The shared memories of a cluster's blocks, which take turns in the one array that kernels know. What is
/// posted to another block spoils its place at once, and lands only when that block awaits it.
class ClusterMemory {
 public:
  ClusterMemory(std::span<char> shared, int blocks);

  void switch_to(int block);
  void post(void* place, const void* value, int bytes, const void* mailbox, int block);
  /// For the block whose turn it is. Returns whether the mail of this use of the mailbox has landed.
  bool collect(const void* mailbox, int bytes, unsigned use);
  [[nodiscard]] bool has_uncollected_mail() const;

 private:
  struct Letter {
    char* place;
    std::vector<char> bytes;
  };

  struct Mailbox {
    std::deque<Letter> letters;
    int bytes = 0;
    unsigned uses = 0;
  };

  std::span<char> shared_;
  std::vector<std::vector<char>> kept_;
  std::map<std::pair<int, const void*>, Mailbox> mailboxes_;
  int block_ = 0;
};

}  // namespace halocline::test
