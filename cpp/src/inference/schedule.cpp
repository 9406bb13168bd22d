#include "inference/schedule.hpp"

#include <algorithm>

namespace trbm::core {

std::vector<Piece> whole_sequences(const Data& data) {
  std::vector<Piece> pieces;
  for (std::size_t s = 0; s < data.sequences.size(); ++s) {
    if (data.sequences[s].rows > 0) pieces.push_back({s, 0, data.sequences[s].rows});
  }
  return pieces;
}

Schedule::Schedule(int lanes, int window) : window_(window), remaining_(lanes) {
  spans_.reserve(lanes);
}

void Schedule::deal(const std::vector<Piece>& pieces) {
  pieces_ = &pieces;
  dealt_ = 0;
  std::fill(remaining_.begin(), remaining_.end(), Piece{});
}

const std::vector<Span>& Schedule::next() {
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
