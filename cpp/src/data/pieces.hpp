/// From sequences to the pieces that are read in batches.
#pragma once

#include <cstddef>
#include <vector>

#include "data/schedule.hpp"
#include "support/random.hpp"
#include "trbm/data.hpp"

namespace trbm::core {

/// Every sequence that has frames, whole.
std::vector<Piece> whole_sequences(const Data& data);
/// The row at which each sequence starts in a per-frame result.
std::vector<std::size_t> first_rows(const Data& data);
/// The sequence that holds a row of such a result, given the first_rows().
std::size_t sequence_at(const std::vector<std::size_t>& starts, std::size_t row);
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

/// Shrinks `shape` to the number of pieces and the length of the longest.
BatchShape trim(BatchShape shape, const std::vector<Piece>& pieces);

}  // namespace trbm::core
