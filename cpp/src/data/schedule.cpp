#include "data/schedule.hpp"

#include <algorithm>

namespace trbm::core {

Schedule::Schedule(BatchShape shape) : window_(shape.window), remaining_(shape.lanes) {
  spans_.reserve(shape.lanes);
}

void Schedule::deal(const std::vector<Piece>& pieces) {
  pieces_ = &pieces;
  dealt_ = 0;
  std::fill(remaining_.begin(), remaining_.end(), Piece{});
}

std::span<const Span> Schedule::next() {
  spans_.clear();
  for (int lane = 0; lane < std::ssize(remaining_); ++lane) {
    Piece& piece = remaining_[lane];
    const bool fresh = piece.size() == 0;
    if (fresh && dealt_ == pieces_->size()) continue;
    if (fresh) piece = (*pieces_)[dealt_++];
    const auto count = static_cast<int>(std::min<std::size_t>(piece.size(), window_));
    spans_.push_back({lane, piece.sequence, piece.begin, count, fresh});
    piece.begin += count;
  }
  return spans_;
}

}  // namespace trbm::core
