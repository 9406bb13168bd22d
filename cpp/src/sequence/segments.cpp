#include "sequence/segments.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

/// Warm-up frames, beyond twice the longest lag, after which a smoother's start no longer matters.
constexpr std::size_t kForgetting = 64;
constexpr std::size_t kKeptPerExtraFrame = 10;

std::ptrdiff_t bytes_of(Scalar scalar) {
  if (scalar == Scalar::uint8 || scalar == Scalar::int8) return 1;
  if (scalar == Scalar::uint16 || scalar == Scalar::int16) return 2;
  return scalar == Scalar::float32 || scalar == Scalar::int32 ? 4 : 8;
}

Frames rows_of(Frames frames, const Piece& piece) {
  if (frames.rows == 0) return frames;
  frames.rows = piece.size();
  const auto first = static_cast<std::ptrdiff_t>(piece.begin);
  if (frames.row_starts != nullptr) {
    frames.row_starts += first;
  } else {
    frames.values = static_cast<const char*>(frames.values) +
                    first * frames.row_stride * bytes_of(frames.scalar);
  }
  return frames;
}

/// Cuts every `spacing` frames, but only where each real column is observed in most of the warm-up.
/// The level of an absent column may depend on frames from any distance back.
std::vector<std::size_t> find_cuts(const Network& network, const Recording& recording,
                                   std::size_t spacing, std::size_t warm_up) {
  Buffer frame(1, network.n_visible()), inputs(1, network.n_inputs());
  const auto real_mask = row_of(network.columns().real_mask(), 0);
  Eigen::ArrayXf absences = Eigen::ArrayXf::Zero(network.n_visible());
  std::vector<std::size_t> cuts;
  for (std::size_t t = 0; t < recording.frames.rows; ++t) {
    if (t % spacing == 0) {
      if (t == 0 || 2 * absences.maxCoeff() < static_cast<float>(warm_up)) cuts.push_back(t);
      absences.setZero();
    }
    network.columns().read(recording.frames, t, recording.origin, frame.all().data);
    if (network.n_inputs() > 0) {
      network.input_columns().read(recording.inputs, t, recording.input_origin, inputs.all().data);
    }
    if (t % spacing + warm_up < spacing) continue;
    absences += row_of(frame.all(), 0).isNaN().cast<float>() * real_mask;
  }
  cuts.push_back(recording.frames.rows);
  return cuts;
}

}  // namespace

Recording Segment::recording(const Data& data) const {
  Recording part = Recording::of(data, read.sequence);
  part.frames = rows_of(part.frames, read);
  part.inputs = rows_of(part.inputs, read);
  return part;
}

std::vector<Segment> segments_of(const Network& network, const Data& data, int lookahead,
                                 Job& job) {
  const std::size_t warm_up = kForgetting + 2 * network.layout().memory;
  std::vector<std::vector<std::size_t>> cuts(data.sequences.size());
  job.parallel_for(cuts.size(), [&](std::size_t s, int) {
    cuts[s] = find_cuts(network, Recording::of(data, s), kKeptPerExtraFrame * (warm_up + lookahead),
                        warm_up);
  });
  std::vector<Segment> segments;
  for (std::size_t s = 0; s < cuts.size(); ++s) {
    for (std::size_t i = 1; i < cuts[s].size(); ++i) {
      const std::size_t begin = cuts[s][i - 1], end = cuts[s][i];
      segments.push_back(
          {{s, begin - std::min(begin, warm_up), std::min(end + lookahead, cuts[s].back())},
           {s, begin, end}});
    }
  }
  return segments;
}

}  // namespace trbm::core
