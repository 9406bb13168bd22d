#include "learning/start/excerpt.hpp"

#include <algorithm>

#include "data/pieces.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kFewestExcerptFrames = 256, kMostExcerptFrames = 32'768;
constexpr std::size_t kMostExcerptEntries = 8'000'000;

/// All of the data, or evenly spaced parts that include its end.
std::vector<Piece> choose_parts(const Data& data, std::size_t most) {
  std::vector<Piece> all = whole_sequences(data), kept;
  if (data.n_frames() <= most) return all;
  all = cut(all, std::max(kFewestExcerptFrames, most / 4));
  const double share = static_cast<double>(most) / static_cast<double>(data.n_frames());
  double owed = 0;
  for (auto piece = all.rbegin(); piece != all.rend(); ++piece) {
    const auto size = static_cast<double>(piece->size());
    if (owed >= 0) kept.push_back(*piece);
    owed += share * size - (owed >= 0 ? size : 0);
  }
  return kept;
}

}  // namespace

Excerpt::Excerpt(const Columns& columns, const Columns& input_columns, const Data& data,
                 const Team& team, Job& job) {
  const std::size_t most = std::clamp(kMostExcerptEntries / (columns.size() + input_columns.size()),
                                      kFewestExcerptFrames, kMostExcerptFrames);
  constexpr int kBlock = 32;
  std::vector<Part> blocks;
  int rows = 0;
  for (const Piece& piece : choose_parts(data, most)) {
    parts.push_back({piece, rows});
    for (const Piece& block : cut({piece}, kBlock)) {
      blocks.push_back({block, rows});
      rows = blocks.back().end();
    }
    length += std::pow(static_cast<double>(piece.size()), 2);
  }
  frames = team.sum(rows);
  length = team.sum(length) / frames;
  for (int i = 0; i < columns.size(); ++i) {
    barely_moved.push_back(columns.scale()[i] < 0.01 * std::abs(columns.center()[i]));
  }

  visible.resize(rows, columns.size());
  inputs.resize(rows, input_columns.size());
  team.together([&] {
    job.parallel_for(blocks.size(), [&](std::size_t i, int) {
      const auto [s, begin, end] = blocks[i].piece;
      const auto read = [&, begin = begin, count = static_cast<int>(end - begin)](
                            const Columns& kinds, const Frames& source, const Origin& origin,
                            Eigen::ArrayXXf& out) {
        Buffer block(count, kinds.size());
        for (int t = 0; t < count; ++t) kinds.read(source, begin + t, origin, block.all().row(t));
        out.middleRows(blocks[i].first, count) = array_of(block.all());
      };
      read(columns, data.sequences[s], Origin::of(data, s), visible);
      if (inputs.cols() > 0) read(input_columns, data.inputs[s], Origin::of_inputs(s), inputs);
    });
  });
}

Products::Products(int predictors, int variables)
    : by_variable_(variables, kChunk),
      by_frame_(kChunk, variables),
      chunk_sums_(predictors, variables) {}

void Products::add(int frames, Eigen::MatrixXd& sums, Job* job) {
  constexpr int kStripe = 32;
  const auto variables = static_cast<int>(sums.rows()), predictors = static_cast<int>(sums.cols());
  const Rows by_variable = by_variable_.top(variables).columns(0, frames);
  for (int k = 0; k < variables; ++k) std::fill(values(k) + frames, values(k) + kChunk, 0.F);
  const Rows by_frame = by_frame_.top(frames).columns(0, variables);
  ops().transpose(by_frame, by_variable);
  const auto add_stripe = [&](std::size_t stripe, int /*worker*/) {
    const int first = static_cast<int>(stripe) * kStripe;
    const int count = std::min(kStripe, predictors - first);
    const Rows out = chunk_sums_.all().slice(first, count).columns(0, variables);
    ops().product(out, {}, by_variable.slice(first, count), by_frame);
    for (int k = 0; k < count; ++k) sums.col(first + k).array() += widened(row_of(out, k));
  };
  const std::size_t stripes = (predictors + kStripe - 1) / kStripe;
  if (job != nullptr) return job->parallel_for_whole(stripes, add_stripe);
  for (std::size_t stripe = 0; stripe < stripes; ++stripe) add_stripe(stripe, 0);
}

}  // namespace trbm::core
