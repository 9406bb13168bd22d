/// Assigns sequences to the lanes of a batch, a window at a time. A lane is one of the batch's
/// parallel sequences, and keeps its history from window to window.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace trbm::core {

/// Frames [begin, end) of a sequence.
struct Piece {
  std::size_t size() const { return end - begin; }

  std::size_t sequence, begin, end;
};

/// The frames that one lane works on now.
struct Span {
  int lane;
  std::size_t sequence, begin;
  int count;
  bool fresh;  ///< The lane forgets its history first; otherwise these frames follow its last ones.
};

struct BatchShape {
  int lanes, window;
};

/// A lane that finishes its piece takes the next one, so short sequences need no padding.
class Schedule {
 public:
  explicit Schedule(BatchShape shape);

  /// Starts over. The pieces must outlive their use.
  void deal(const std::vector<Piece>& pieces);
  /// The next batch; empty after the last.
  std::span<const Span> next();

 private:
  int window_;
  const std::vector<Piece>* pieces_ = nullptr;
  std::size_t dealt_ = 0;
  std::vector<Piece> remaining_;
  std::vector<Span> spans_;
};

template <class Visit>
void for_each_batch(const std::vector<Piece>& pieces, BatchShape shape, const Visit& visit) {
  Schedule schedule(shape);
  schedule.deal(pieces);
  for (auto spans = schedule.next(); !spans.empty(); spans = schedule.next()) visit(spans);
}

}  // namespace trbm::core
