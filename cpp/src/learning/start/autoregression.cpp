#include "learning/start/autoregression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>

#include "data/pieces.hpp"
#include "learning/start/design.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr std::size_t kMostFrames = 50'000, kChunkFrames = 256;
/// Beyond this the joint regression costs more than it saves, and learning finds those links.
constexpr int kMostPredictors = 1024;
constexpr double kMostWidening = 1.25;
/// A column's least variance, in units of its whole variance.
constexpr float kVarianceFloor = 1e-6F;
/// Per frame.
constexpr std::array kRidgePenalties = {1.0, 0.1, 0.03, 0.01, 0.003, 1e-3, 1e-4};

MatrixXd solve_ridge(MatrixXd gram, const MatrixXd& cross, double penalty) {
  gram.diagonal().array() += penalty;
  return gram.llt().solve(cross);
}

class Autoregression {
 public:
  Autoregression(const Network& network, const Data& data, const Team& team, Job& job)
      : network_(network),
        values_(network.values()),
        data_(data),
        team_(team),
        job_(job),
        design_(network, kChunkFrames) {
    for (const Design::Term& term : design_.terms()) {
      if (term.link->source == Side::visible) own_links_.push_back(term.link);
    }
    for (int i = 0; i < network.n_visible(); ++i) {
      if (network.columns().group_of(i).kind().follows_field) columns_.push_back(i);
    }
  }

  /// How wide the variances may be made. Their doubt has already widened them.
  ArrayXd widest() const { return variances_.max(kMostWidening * (variances_ - doubts_)); }
  const Eigen::VectorXf& values() const { return values_; }

  void fit_own_pasts(const std::vector<Piece>& chunks) {
    const Eigen::Index n = std::ssize(own_links_) + 1;
    // Each column's Gram matrix of (its lags, 1, its value), side by side.
    MatrixXd grams = MatrixXd::Zero(n + 1, (n + 1) * network_.n_visible());
    for (const Piece& chunk : chunks) {
      read(chunk);
      for_entries([&](int row, int i, VectorXd& own) {
        if (!read_own(row, i, own)) return;
        double* gram = grams.col(i * (n + 1)).data();
        for (const double left : own) {
          for (const double right : own) *gram++ += left * right;
        }
      });
    }
    team_.sum(grams.data(), grams.size());

    own_ = MatrixXd::Zero(n, network_.n_visible());
    counts_ = doubts_ = ArrayXd::Zero(network_.n_visible());
    variances_ = ArrayXd::Ones(network_.n_visible());
    for (const int i : columns_) {
      const MatrixXd gram = grams.middleCols(i * (n + 1), n + 1);
      counts_[i] = gram(n - 1, n - 1);
      if (counts_[i] <= static_cast<double>(2 * n)) continue;
      // Few frames can be fitted by chance, so they get a penalty and are not believed exact.
      const double doubt = static_cast<double>(n) / counts_[i];
      own_.col(i) =
          solve_ridge(gram.topLeftCorner(n, n), gram.col(n).head(n), doubt + 1e-8 * counts_[i]);
      VectorXd own(n + 1);
      own << -own_.col(i), 1;
      doubts_[i] = doubt / (counts_[i] - static_cast<double>(n));
      variances_[i] = own.dot(gram * own) / (counts_[i] - static_cast<double>(n)) + doubts_[i];
      for (Eigen::Index k = 0; k + 1 < n; ++k)
        parameter(own_links_[k]->matrix, i, i) = static_cast<float>(own_(k, i));
      parameter(network_.layout().visible_bias, 0, i) = static_cast<float>(own_(n - 1, i));
    }
  }

  void fit_the_rest(const std::vector<Piece>& chunks, double frames) {
    const int n = design_.n_predictors(), v = network_.n_visible();
    if (n == 1 || n > kMostPredictors) return;
    const std::array<MatrixXd, 2> folds = sum_products(chunks);
    const auto solve = [&](const MatrixXd& sums, std::size_t choice) {
      return solve_ridge(sums.leftCols(n), sums.rightCols(v), kRidgePenalties[choice] * frames);
    };
    // What each penalty takes off each column's squared error on the other fold.
    MatrixXd gains = MatrixXd::Zero(v, kRidgePenalties.size());
    std::vector<MatrixXd> solutions(kRidgePenalties.size());
    job_.parallel_for(kRidgePenalties.size(), [&](std::size_t choice, int) {
      for (const int fold : {0, 1}) {
        const MatrixXd fitted = solve(folds[fold], choice);
        const MatrixXd& other = folds[1 - fold];
        const MatrixXd pull = 2 * other.rightCols(v) - other.leftCols(n) * fitted;
        gains.col(static_cast<Eigen::Index>(choice)) +=
            fitted.cwiseProduct(pull).colwise().sum().transpose();
        job_.poll();
      }
      solutions[choice] = solve(folds[0] + folds[1], choice);
    });
    for (const int i : columns_) {
      Eigen::Index best = 0;
      const double gain = gains.row(i).maxCoeff(&best);
      if (!(gain > 0)) continue;
      variances_[i] -= gain / counts_[i];
      const auto change = solutions[best].col(i).cast<float>();
      for (const auto& [link, offset] : design_.terms()) {
        for (int k = 0; k < link->matrix.rows; ++k)
          parameter(link->matrix, k, i) += change[offset + k];
      }
      parameter(network_.layout().visible_bias, 0, i) += change[n - 1];
    }
  }

  /// The sum of each column's squared errors.
  ArrayXd squared_errors(const std::vector<Piece>& chunks) {
    ArrayXd sums = ArrayXd::Zero(network_.n_visible());
    for (const Piece& chunk : chunks) {
      read(chunk);
      for_entries([&](int row, int i, VectorXd& own) {
        sums[i] += std::pow(own_residual(row, i, own), 2);
      });
    }
    team_.sum(sums.data(), sums.size());
    return sums;
  }

  void set_variances(const Eigen::ArrayXf& floors) {
    for (const int i : columns_) {
      parameter(network_.columns().group_of(i).slot(), 0, i) =
          std::log(std::max({static_cast<float>(variances_[i]), floors[i]}));
    }
  }

 private:
  float& parameter(const Slot& slot, int row, int column) {
    return slot.in(values_).row(row)[column];
  }

  void read(const Piece& chunk) {
    design_.read(data_, chunk);
    if (team_.ranks() == 1) job_.poll();
  }

  /// Calls `visit(row, column, room for read_own)` down each Gaussian column of the chunk.
  template <class F>
  void for_entries(const F& visit) {
    const std::size_t parts = job_.threads();
    job_.parallel_for_whole(parts, [&](std::size_t part, int) {
      VectorXd own(own_links_.size() + 2);
      const std::size_t end = (part + 1) * columns_.size() / parts;
      for (std::size_t c = part * columns_.size() / parts; c < end; ++c) {
        for (int row = 0; row < design_.rows(); ++row) visit(row, columns_[c], own);
      }
    });
  }

  /// False if a value is missing.
  bool read_own(int row, int column, VectorXd& own) const {
    Eigen::Index k = 0;
    for (const Link* link : own_links_) own[k++] = design_.visible(row, link->lag, column);
    own[k] = 1;
    own[k + 1] = design_.visible(row, 0, column);
    return !std::isnan(own.sum());
  }

  /// Zero where it is unknown, which shrinks the joint regression by the share that is missing.
  double own_residual(int row, int column, VectorXd& own) const {
    if (!read_own(row, column, own)) return 0;
    return own[own_.rows()] - own.head(own_.rows()).dot(own_.col(column));
  }

  /// predictors' · (predictors, residuals), for the even chunks and for the odd ones.
  std::array<MatrixXd, 2> sum_products(const std::vector<Piece>& chunks) {
    const int n = design_.n_predictors(), width = n + network_.n_visible();
    std::array<MatrixXd, 2> folds = {MatrixXd::Zero(width, n), MatrixXd::Zero(width, n)};
    Buffer transposed(n, kChunkFrames), products(n, width);
    for (std::size_t c = 0; c < chunks.size(); ++c) {
      read(chunks[c]);
      const Rows rows = design_.predictors();
      for_entries([&](int row, int i, VectorXd& own) {
        rows.row(row)[n + i] = static_cast<float>(own_residual(row, i, own));
      });
      for (int row = 0; row < rows.rows; ++row) {
        const auto missing = [&](int i) { return std::isnan(design_.visible(row, 0, i)); };
        if (std::ranges::all_of(columns_, missing)) row_of(rows, row).setZero();
      }
      const Rows by_predictor = transposed.all().columns(0, rows.rows);
      ops().transpose(by_predictor, rows.columns(0, n));
      job_.parallel_for_whole((n + 31) / 32, [&](std::size_t stripe, int) {
        const int first = static_cast<int>(stripe) * 32, count = std::min(32, n - first);
        ops().product(products.all().slice(first, count), {}, by_predictor.slice(first, count),
                      rows);
        for (int k = first; k < first + count; ++k) {
          folds[c % 2].col(k).array() += widened(row_of(products.all(), k));
        }
      });
    }
    for (MatrixXd& fold : folds) {
      team_.sum(fold.data(), fold.size());
      fold.transposeInPlace();
    }
    return folds;
  }

  const Network& network_;
  Eigen::VectorXf values_;  ///< In the network's layout.
  const Data& data_;
  const Team& team_;
  Job& job_;
  Design design_;
  std::vector<const Link*> own_links_;
  std::vector<int> columns_;  ///< The Gaussian ones.
  MatrixXd own_;              ///< Per column, the coefficients of its own lags and of 1.
  ArrayXd counts_, variances_, doubts_;
};

struct Chunks {
  explicit Chunks(const TrainingSet& set) {
    for (const Piece& piece : set.pieces) {
      const std::size_t border =
          std::clamp(set.teaching.first_full_frame(), piece.begin, piece.end);
      if (border > piece.begin) starts.push_back({piece.sequence, piece.begin, border});
      if (border < piece.end) full.push_back({piece.sequence, border, piece.end});
    }
    starts = cut(starts, kChunkFrames);
    full = thin_out(full, kMostFrames);
    full = cut(full, std::clamp<std::size_t>(count_frames(full) / 10, 1, kChunkFrames));
  }

  std::vector<Piece> starts, full;
};

/// A sequence's first frames lack their lags and are far off. They teach the variances nothing, but
/// this floor keeps what they cost within a nat per column and frame, as far as it can without
/// passing `most`, which would widen the bands of all other frames.
Eigen::ArrayXf floors_for(Autoregression& fitted, const Chunks& chunks, const TrainingSet& set,
                          const ArrayXd& most, const Team& team) {
  const double frames = team.sum(static_cast<double>(count_frames(set.pieces)));
  return (fitted.squared_errors(chunks.starts) / (2 * frames))
      .min(most)
      .cast<float>()
      .max(kVarianceFloor);
}

}  // namespace

std::size_t first_full_frame(const Network& network, const Data& data, const Team& team) {
  const std::vector<int>& lags = network.layout().shape.lags.vv;
  if (!network.columns().any(&UnitKind::follows_field) || lags.empty()) return 0;
  const auto depth = static_cast<std::size_t>(lags.back());
  double surplus = 0;
  for (const Frames& sequence : data.sequences) {
    surplus += static_cast<double>(sequence.rows) -
               2 * static_cast<double>(std::min(sequence.rows, depth));
  }
  return team.sum(surplus) >= 0 ? depth : 0;
}

Eigen::ArrayXf start_from_autoregression(Network& network, const TrainingSet& set, const Team& team,
                                         Job& job) {
  if (!network.columns().any(&UnitKind::follows_field))
    return least_variances(network, set, team, job);
  const Chunks chunks(set);
  Autoregression fitted(network, set.data, team, job);
  fitted.fit_own_pasts(chunks.full);
  fitted.fit_the_rest(chunks.full, team.sum(static_cast<double>(count_frames(chunks.full))));
  Eigen::ArrayXf floors = floors_for(fitted, chunks, set, fitted.widest(), team);
  fitted.set_variances(floors);
  network.values() = fitted.values();
  return floors;
}

Eigen::ArrayXf least_variances(const Network& network, const TrainingSet& set, const Team& team,
                               Job& job) {
  if (set.teaching.first_full_frame() == 0)
    return Eigen::ArrayXf::Constant(network.n_visible(), kVarianceFloor);
  const Chunks chunks(set);
  Autoregression fitted(network, set.data, team, job);
  fitted.fit_own_pasts(chunks.full);
  const ArrayXd learned = widened(row_of(network.columns().gains(), 0)).inverse();
  return floors_for(fitted, chunks, set, learned.min(fitted.widest()), team);
}

}  // namespace trbm::core
