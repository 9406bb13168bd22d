/// From sequences to the pieces that training and validation read.
#pragma once

#include <cstddef>
#include <vector>

#include "inference/filter.hpp"
#include "inference/schedule.hpp"
#include "support/random.hpp"

namespace trbm::core {

std::size_t count_frames(const std::vector<Piece>& pieces);

struct Split {
  std::vector<Piece> training, held_out;
};

/// Holds out about a tenth of the frames: whole sequences if there are many of like length, and
/// otherwise contiguous blocks. Too little data gives nothing held out.
Split hold_out(const Data& data, Key key);

/// Evenly spaced parts of the pieces, with about `most` frames in all.
std::vector<Piece> thin_out(const std::vector<Piece>& pieces, std::size_t most);

/// Cuts pieces into even parts of at most `longest` frames.
std::vector<Piece> cut(const std::vector<Piece>& pieces, std::size_t longest);

/// Cuts long pieces so that they fill the lanes of a batch.
std::vector<Piece> cut_to_fill(const std::vector<Piece>& pieces, BatchShape shape);

/// `shape`, without the lanes and frames that these pieces would never use.
BatchShape trim(BatchShape shape, const std::vector<Piece>& pieces);

void shuffle(std::vector<Piece>& pieces, Key key);

/// Filter::advance for pieces: a lane that starts within a sequence first warms its history up on
/// the real frames before it.
class PieceFilter : public Filter {
 public:
  PieceFilter(const Network& network, BatchShape shape);

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): pieces must not skip it.
  void advance(const Data& data, std::span<const Span> spans, FillMissing fill, Job& job);

 private:
  std::size_t warm_up_;
  int window_;
  std::vector<Span> spans_;
};

}  // namespace trbm::core
