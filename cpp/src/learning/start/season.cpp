#include "learning/start/season.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

#include "data/pieces.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;
using Eigen::Index;

constexpr int kMostColumns = 64;
constexpr int kShortest = 5, kLongest = 200;
constexpr int kOrder = 3;  ///< Of the autoregression that is taken out first.
constexpr std::size_t kPieceFrames = 2048, kMostPieces = 8;
/// A sequence's first period lacks the seasonal lags, so it has to be a small part of it.
constexpr double kFewestPeriods = 12;
/// A peak's correlation, and its distance from zero in standard errors.
constexpr double kLeastCorrelation = 0.05, kLeastCertainty = 5;
/// Multiples of a period peak too, so the first peak that is nearly the highest wins.
constexpr double kNearlyHighest = 0.7;
/// Residuals with less variance are rounding errors.
constexpr double kLeastVariance = 1e-9;

/// Evenly spaced pieces of the data, standardised, with NaN for all but finite Gaussian entries.
std::vector<ArrayXXd> read_pieces(const Data& data, const Columns& columns) {
  const std::vector<Piece> pieces = cut(whole_sequences(data), kPieceFrames);
  const std::size_t stride = 1 + count_frames(pieces) / (kMostPieces * kPieceFrames);
  std::vector<ArrayXXd> tables;
  Buffer frame(1, columns.size());
  for (std::size_t p = 0; p < pieces.size(); p += stride) {
    if (pieces[p].size() <= kOrder) continue;
    ArrayXXd& table = tables.emplace_back(pieces[p].size(), columns.size());
    for (Index t = 0; t < table.rows(); ++t) {
      const std::size_t s = pieces[p].sequence;
      columns.read(data.sequences[s], pieces[p].begin + t, Origin::of(data, s), frame.all().data);
      for (int i = 0; i < columns.size(); ++i) {
        table(t, i) = columns.followers().data[i] > 0 ? frame.all().data[i]
                                                      : std::numeric_limits<double>::quiet_NaN();
      }
    }
  }
  return tables;
}

/// Leaves in each column what its own past does not predict, with unit variance.
void whiten(std::vector<ArrayXXd>& tables, int n_columns, const Team& team) {
  constexpr int kPredictors = kOrder + 1, kTerms = kPredictors + 1;
  using Terms = Eigen::Vector<double, kTerms>;
  const auto terms_at = [](const ArrayXXd& table, Index t, int column) {
    return (Terms() << 1, table.col(column).segment<kOrder + 1>(t).matrix()).finished();
  };
  Eigen::MatrixXd grams = Eigen::MatrixXd::Zero(kTerms, Index{kTerms} * n_columns);
  const auto gram_of = [&](Index column) { return grams.middleCols<kTerms>(column * kTerms); };
  for (const ArrayXXd& table : tables) {
    for (int i = 0; i < n_columns; ++i) {
      for (Index t = 0; t + kOrder < table.rows(); ++t) {
        const Terms terms = terms_at(table, t, i);
        if (!terms.hasNaN()) gram_of(i) += terms * terms.transpose();
      }
    }
  }
  team.sum(grams.data(), grams.size());

  for (int i = 0; i < n_columns; ++i) {
    const Eigen::MatrixXd gram = gram_of(i) / std::max(1.0, gram_of(i)(0, 0));
    Eigen::MatrixXd predictors = gram.topLeftCorner(kPredictors, kPredictors);
    predictors.diagonal().array() += kLeastVariance / 1000;
    Terms weights;
    weights << -predictors.llt().solve(gram.col(kPredictors).head(kPredictors)), 1;
    const double variance = weights.dot(gram * weights);
    weights /=
        variance > kLeastVariance ? std::sqrt(variance) : std::numeric_limits<double>::quiet_NaN();
    for (ArrayXXd& table : tables) {
      for (Index t = 0; t + kOrder < table.rows(); ++t) {
        table(t, i) = weights.dot(terms_at(table, t, i));
      }
      table.col(i).tail<kOrder>() = std::numeric_limits<double>::quiet_NaN();
    }
  }
}

/// Sums over frames, by lag. Columns are pooled within a frame first, so that neither columns that
/// move together nor a few outliers pass for much evidence.
struct LaggedProducts {
  explicit LaggedProducts(int lags) : sums(ArrayXd::Zero(lags)), squares(sums), pairs(sums) {}

  void add(const ArrayXXd& table) {
    const ArrayXXd known = table.isFinite().cast<double>();
    const ArrayXXd values = table.isFinite().select(table, 0);
    for (Index lag = 1; lag < std::min(sums.size(), table.rows()); ++lag) {
      const Index n = table.rows() - lag;
      const ArrayXd per_frame = (values.topRows(n) * values.bottomRows(n)).rowwise().sum();
      sums[lag] += per_frame.sum();
      squares[lag] += per_frame.square().sum();
      pairs[lag] += (known.topRows(n) * known.bottomRows(n)).sum();
    }
  }

  ArrayXd sums, squares, pairs;
};

std::optional<int> first_clear_peak(const LaggedProducts& products) {
  const ArrayXd correlation = products.sums / products.pairs.max(1);
  ArrayXd peaks = ArrayXd::Zero(correlation.size());
  for (int lag = kShortest; lag + 1 < correlation.size(); ++lag) {
    // A correlation that only fades with the lag is memory, not a season.
    const auto around = correlation.segment(lag - lag / 2, lag / 2 + 2);
    const double height = correlation[lag] - std::max(0.0, around.minCoeff());
    if (correlation[lag] == around.maxCoeff() && height >= kLeastCorrelation &&
        height * products.pairs[lag] >= kLeastCertainty * std::sqrt(products.squares[lag])) {
      peaks[lag] = height;
    }
  }
  for (int lag = kShortest; lag < peaks.size(); ++lag) {
    if (peaks[lag] > kNearlyHighest * peaks.maxCoeff()) return lag;
  }
  return {};
}

}  // namespace

std::optional<int> find_season(const Data& data, const Columns& columns, const Team& team,
                               Job& job) {
  if (columns.size() > kMostColumns || !columns.any(&UnitKind::follows_field)) return {};
  const double mean_length = team.sum(static_cast<double>(data.n_frames())) /
                             team.sum(static_cast<double>(whole_sequences(data).size()));
  const auto longest = static_cast<int>(std::min<double>(kLongest, mean_length / kFewestPeriods));
  if (longest < kShortest) return {};

  std::vector<ArrayXXd> tables = read_pieces(data, columns);
  whiten(tables, columns.size(), team);
  LaggedProducts products(longest + 2);
  team.together([&] {
    for (const ArrayXXd& table : tables) {
      products.add(table);
      job.poll();
    }
  });
  for (ArrayXd* total : {&products.sums, &products.squares, &products.pairs}) {
    team.sum(total->data(), total->size());
  }
  return first_clear_peak(products);
}

}  // namespace trbm::core
