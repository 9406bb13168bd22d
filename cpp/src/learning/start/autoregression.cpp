#include "learning/start/autoregression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "data/pieces.hpp"
#include "learning/start/own_past.hpp"

namespace trbm::core {
namespace {

using Eigen::MatrixXd;

/// Beyond this the joint regression costs more than it saves, and learning finds those links.
constexpr int kMostPredictors = 1024;
/// Per frame.
constexpr std::array kRidgePenalties = {1.0, 0.1, 0.03, 0.01, 0.003, 1e-3, 1e-4};
constexpr double kPenaltyOnLevels = 1e6;
constexpr double kMostPatchyWork = 1e11;  // Multiplications.
constexpr int kPatchyRounds = 6;

/// The predictors' part of `sums`. Those come from products in float32, so one more loses little.
Buffer gram_of(const MatrixXd& sums) {
  const auto n = static_cast<int>(sums.rows());
  Buffer gram(n, n);
  array_of(gram.all()) = sums.leftCols(n).transpose().cast<float>();
  return gram;
}

/// What each solution takes off the squared error of its target, a column of `sums`.
Eigen::VectorXd gains_of(const MatrixXd& solutions, const MatrixXd& sums, const Buffer& gram,
                         const std::vector<Eigen::Index>& targets) {
  const auto n = static_cast<int>(solutions.rows()), count = static_cast<int>(solutions.cols());
  Buffer rows(count, n), products(count, n);
  array_of(rows.all()) = solutions.transpose().cast<float>();
  ops().product(products.all(), {}, rows.all(), gram.all());
  Eigen::VectorXd gains(count);
  for (int c = 0; c < count; ++c) {
    gains[c] = (widened(row_of(rows.all(), c)) *
                (2 * sums.col(targets[c]).array() - widened(row_of(products.all(), c))))
                   .sum();
  }
  return gains;
}

class Autoregression {
 public:
  Autoregression(Network& network, const TrainingSet& set, const Team& team, Job& job)
      : network_(network),
        set_(set),
        team_(team),
        job_(job),
        excerpt_(network.columns(), network.input_columns(), set.data, team, job) {
    const Lags& lags = network.layout().shape.lags;
    question_ = {
        .lags = lags.own.empty() ? lags.vv : lags.own,
        .input_lags = lags.xv,
        .chooses = !lags.own.empty(),
        .first_frame = lags.own.empty() ? static_cast<int>(set.teaching.first_full_frame()) : 0,
        .presence = &set.teaching.presence()};
    for (int i = 0; i < network.n_visible(); ++i) {
      if (network.columns().group_of(i).kind().follows_field) question_.columns.push_back(i);
    }
    for (const Link& link : network.layout().links) {
      if (link.target != Side::visible || link.source == Side::hidden || link.is_own) continue;
      for (int unit = 0; unit < link.matrix.rows; ++unit) predictors_.push_back({&link, unit});
    }
  }

  /// A long own link may take up what other columns would explain better. So where no anchor is at
  /// stake, a short one competes with it.
  void fit_own() {
    enter(question_);
    short_question_ = {.lags = {1, 2, 3}, .input_lags = question_.input_lags, .first_frame = 3};
    for (const Entry& entry : entries_) {
      const bool is_long = question_.chooses && entry.fit.weights.size() > 3;
      if (is_long && !entry.fit.anchored && entries_.size() > 1)
        short_question_.columns.push_back(entry.column);
    }
    if (fits_jointly()) enter(short_question_);
  }

  void fit_the_rest() {
    if (!fits_jointly()) return;
    const Eigen::ArrayXXf left = residuals();
    const std::array<MatrixXd, 2> folds = sum_products(left, (left != 0).rowwise().any());
    for (const bool anchored : {false, true}) {
      const auto is_so = [&](const Entry& entry) { return entry.fit.anchored == anchored; };
      if (std::ranges::any_of(entries_, is_so)) fit_jointly(folds, anchored);
    }
  }

  /// Where the dense links can stand in for the own link, and the work is affordable.
  void refit_the_patchy() {
    const std::vector<int>& dense = network_.layout().shape.lags.vv;
    if (!fits_jointly() || dense.empty() || dense.front() > question_.lags.front()) return;
    const auto n = static_cast<double>(predictors_.size());
    const auto patchy = static_cast<double>((set_.teaching.presence() < 1).count());
    if (patchy * n * n * (excerpt_.frames + kPatchyRounds * n) > kMostPatchyWork) return;
    for (Entry& entry : entries_) {
      if (set_.teaching.presence()[entry.column] < 1) fit_patchy(entry);
    }
  }

  Eigen::ArrayXf write() {
    std::vector<const Entry*> best(network_.n_visible());
    const auto cost = [](const Entry& entry) { return entry.fit.variance * entry.fit.optimism; };
    for (const Entry& entry : entries_) {
      const Entry*& kept = best[entry.column];
      if (kept == nullptr || cost(entry) < cost(*kept)) kept = &entry;
    }
    Eigen::ArrayXf optimism = Eigen::ArrayXf::Ones(network_.n_visible());
    for (const int i : question_.columns) {
      write(*best[i]);
      optimism[i] = static_cast<float>(best[i]->fit.optimism);
    }
    return optimism;
  }

 private:
  struct Entry {
    const OwnQuestion* question;
    int column;
    OwnFit fit;
    Eigen::VectorXd rest;  ///< For the predictors and a constant, unless they do not help.
  };
  /// One row of a dense link into the visibles.
  struct Predictor {
    const Link* link;
    int unit;
  };
  /// Consecutive rows of the excerpt, in the part that starts at row `start`.
  struct Chunk {
    int first, count, start;
  };

  bool fits_jointly() const {
    return !predictors_.empty() && std::ssize(predictors_) < kMostPredictors;
  }

  void enter(const OwnQuestion& question) {
    std::vector<OwnFit> fits(question.columns.size(), {.count = excerpt_.frames});
    if (!question.lags.empty()) fits = fit_own_pasts(excerpt_, question, team_, job_);
    for (std::size_t c = 0; c < fits.size(); ++c)
      entries_.push_back({&question, question.columns[c], std::move(fits[c])});
  }

  void write(const Entry& entry) {
    const Layout& layout = network_.layout();
    const OwnFit& fit = entry.fit;
    const auto add = [&](const Slot& slot, Eigen::Index row, double change) {
      slot.in(network_.values()).row(static_cast<int>(row))[entry.column] +=
          static_cast<float>(change);
    };
    add(layout.visible_bias, 0, fit.bias + (entry.rest.size() > 0 ? entry.rest.tail(1)[0] : 0));
    add(network_.columns().group_of(entry.column).slot(), 0,
        std::log(std::max<double>(fit.variance, kLeastVariance)));
    // A patchy column's past goes where its penalties can trade it for the other columns.
    const std::vector<int>& dense = layout.shape.lags.vv;
    const Eigen::Index order = fit.weights.size();
    const bool fits_dense = order > 0 && std::ssize(dense) >= order && dense[order - 1] == order;
    const bool in_own =
        question_.chooses && !(set_.teaching.presence()[entry.column] < 1 && fits_dense);
    for (Eigen::Index k = 0; in_own && k < fit.weights.size(); ++k)
      add(layout.own()->matrix, k, fit.weights[k]);
    for (Eigen::Index k = 0; const auto& [link, unit] : predictors_) {
      const bool is_input = link->source == Side::inputs;
      const std::vector<int>& lags = is_input ? question_.input_lags : question_.lags;
      const auto place = std::ranges::lower_bound(lags, link->lag) - lags.begin();
      if (is_input && fit.input_weights.size() > 0) {
        add(link->matrix, unit, fit.input_weights[place * link->matrix.rows + unit]);
      } else if (!is_input && !in_own && unit == entry.column && place < fit.weights.size()) {
        add(link->matrix, unit, fit.weights[place]);
      }
      if (entry.rest.size() > 0) add(link->matrix, unit, entry.rest[k++]);
    }
  }

  /// The frames that are not held out and have their lags.
  std::vector<Chunk> choose_chunks() const {
    const auto longest = std::clamp<std::size_t>(excerpt_.visible.rows() / 10, 1, Products::kChunk);
    std::vector<std::vector<Piece>> taught(set_.data.sequences.size());
    for (const Piece& piece : set_.pieces) taught[piece.sequence].push_back(piece);
    std::vector<Chunk> chunks;
    for (const auto& [part, start] : excerpt_.parts) {
      for (Piece piece : taught[part.sequence]) {
        piece.begin = std::max(piece.begin,
                               part.begin + std::max<std::size_t>(set_.teaching.first_full_frame(),
                                                                  question_.lags.empty() ? 0 : 1));
        piece.end = std::min(piece.end, part.end);
        if (piece.begin >= piece.end) continue;
        for (const Piece& one : cut({piece}, longest)) {
          chunks.push_back({start + static_cast<int>(one.begin - part.begin),
                            static_cast<int>(one.size()), start});
        }
      }
    }
    return chunks;
  }

  /// A column for each entry. A residual that is unknown is zero, which shrinks the regression by
  /// the share that is missing. The excerpt's gaps then hold their last values.
  Eigen::ArrayXXf residuals() {
    Eigen::ArrayXXf& visible = excerpt_.visible;
    Eigen::ArrayXXf left(visible.rows(), std::ssize(entries_));
    job_.parallel_for_whole(entries_.size(), [&](std::size_t c, int) {
      const Entry& entry = entries_[c];
      auto out = left.col(static_cast<Eigen::Index>(c));
      out = visible.col(entry.column).isNaN().select(0, visible.col(entry.column));
      if (!question_.lags.empty())
        out = own_residuals(excerpt_, *entry.question, entry.column, entry.fit);
    });
    observed_ = !visible.isNaN();
    for (auto column : visible.colwise()) {
      float last = 0;
      for (float& value : column) value = last = std::isnan(value) ? last : value;
    }
    return left;
  }

  /// (predictors, 1, targets)' · (predictors, 1) over the `used` frames, for the even chunks and
  /// for the odd ones.
  std::array<MatrixXd, 2> sum_products(const Eigen::ArrayXXf& wanted,
                                       const Eigen::ArrayX<bool>& used) const {
    const int n = static_cast<int>(predictors_.size()) + 1,
              targets = static_cast<int>(wanted.cols());
    const Eigen::ArrayXXf& visible = excerpt_.visible;
    const Eigen::ArrayXf counts = used.cast<float>();
    std::array<MatrixXd, 2> folds = {MatrixXd::Zero(n + targets, n),
                                     MatrixXd::Zero(n + targets, n)};
    Products products(n, n + targets);
    const auto write_chunk = [&](const Chunk& chunk, int place) {
      const auto [first, count, start] = chunk;
      const auto values = [&](int k) {
        return Eigen::ArrayXf::Map(products.values(k) + place, chunk.count);
      };
      for (int k = 0; k + 1 < n; ++k) {
        const auto& [link, unit] = predictors_[k];
        const auto source = (link->source == Side::visible ? visible : excerpt_.inputs).col(unit);
        const int padded = std::clamp(start + link->lag - first, 0, count);
        values(k).head(padded) = source[start];
        if (padded < count)
          values(k).tail(count - padded) =
              source.segment(first + padded - link->lag, count - padded);
        values(k) *= counts.segment(first, count);
      }
      values(n - 1) = counts.segment(first, count);
      for (int c = 0; c < targets; ++c) values(n + c) = wanted.col(c).segment(first, count);
    };
    team_.together([&] {
      const std::vector<Chunk> chunks = choose_chunks();
      for (const std::size_t fold : {0, 1}) {
        for (std::size_t i = fold; i < chunks.size();) {
          int frames = 0;
          for (; i < chunks.size() && frames + chunks[i].count <= Products::kChunk; i += 2) {
            write_chunk(chunks[i], std::exchange(frames, frames + chunks[i].count));
          }
          products.add(frames, folds[fold], &job_);
          job_.poll();
        }
      }
    });
    for (MatrixXd& fold : folds) {
      team_.sum(fold.data(), fold.size());
      fold.transposeInPlace();
    }
    return folds;
  }

  /// A penalty on the sum of a column's lags, where its level may not be read; see anchors.hpp.
  MatrixXd penalty_on_levels(bool into_anchored) const {
    std::vector<bool> hidden(network_.n_visible());
    for (const Entry& entry : entries_) hidden[entry.column] = into_anchored || entry.fit.anchored;
    const auto n = static_cast<int>(predictors_.size());
    MatrixXd penalty = MatrixXd::Zero(n + 1, n + 1);
    for (int j = 0; j < n; ++j) {
      if (predictors_[j].link->source != Side::visible || !hidden[predictors_[j].unit]) continue;
      for (int k = 0; k < n; ++k) {
        const bool same = predictors_[k].link->source == Side::visible &&
                          predictors_[k].unit == predictors_[j].unit;
        penalty(k, j) = same ? kPenaltyOnLevels : 0;
      }
    }
    return penalty;
  }

  void fit_jointly(const std::array<MatrixXd, 2>& folds, bool anchored) {
    const Eigen::Index n = folds[0].rows();
    const MatrixXd all = folds[0] + folds[1], on_levels = penalty_on_levels(anchored);
    const double frames = std::max(1.0, all(n - 1, n - 1));
    std::vector<Eigen::Index> places;
    for (Eigen::Index c = 0; c < std::ssize(entries_); ++c) {
      if (entries_[c].fit.anchored == anchored) places.push_back(n + c);
    }
    const auto solve = [&](const MatrixXd& sums, std::size_t choice,
                           const std::vector<Eigen::Index>& targets) -> MatrixXd {
      MatrixXd system = sums.leftCols(n) + frames * on_levels;
      system.diagonal().array() += frames * kRidgePenalties[choice];
      return system.llt().solve(MatrixXd(sums(Eigen::placeholders::all, targets)));
    };
    const std::array grams = {gram_of(folds[0]), gram_of(folds[1])};
    MatrixXd by_fold(places.size(), 2 * kRidgePenalties.size());
    job_.parallel_for(by_fold.cols(), [&](std::size_t i, int) {
      const std::size_t fold = i / kRidgePenalties.size(), choice = i % kRidgePenalties.size();
      by_fold.col(static_cast<Eigen::Index>(i)) =
          gains_of(solve(folds[fold], choice, places), folds[1 - fold], grams[1 - fold], places);
    });
    const MatrixXd gains =
        by_fold.leftCols(kRidgePenalties.size()) + by_fold.rightCols(kRidgePenalties.size());
    std::array<std::vector<Eigen::Index>, kRidgePenalties.size()> choosers;
    for (Eigen::Index k = 0; k < gains.rows(); ++k) {
      OwnFit& fit = entries_[places[k] - n].fit;
      Eigen::Index best = 0;
      const double gain = gains.row(k).maxCoeff(&best),
                   total = fit.variance * std::min(frames, fit.count);
      if (!(gain > 0 && total > 0)) continue;
      fit.variance *= std::max(1e-3, 1 - gain / total);
      choosers[best].push_back(places[k]);
    }
    job_.parallel_for(choosers.size(), [&](std::size_t choice, int) {
      if (choosers[choice].empty()) return;
      const MatrixXd solutions = solve(all, choice, choosers[choice]);
      for (Eigen::Index k = 0; k < solutions.cols(); ++k)
        entries_[choosers[choice][k] - n].rest = solutions.col(k);
    });
  }

  /// A patchy column's fills must come from the other columns, which its own past would crowd out.
  /// So it is regressed on everything at once, where it is observed, with learning's penalties.
  /// Those weigh in proportion to the variance that is left, which takes some rounds to settle.
  void fit_patchy(Entry& entry) const {
    const auto n = std::ssize(predictors_) + 1;
    const Eigen::ArrayXf values =
        observed_.col(entry.column).select(excerpt_.visible.col(entry.column), 0);
    Eigen::ArrayXXf wanted(values.size(), 2);
    wanted << values, values.square();
    const std::array<MatrixXd, 2> folds = sum_products(wanted, observed_.col(entry.column));
    const MatrixXd sums = folds[0] + folds[1];
    const double count = sums(n - 1, n - 1);
    if (count < 2) return;

    const Eigen::ArrayXf decays = set_.teaching.link_penalties();
    Eigen::VectorXd penalties = Eigen::VectorXd::Zero(n);
    for (Eigen::Index k = 0; const auto& [link, unit] : predictors_) {
      penalties[k++] = (decays[entry.column] + (link->source == Side::visible ? decays[unit] : 0)) *
                       count / set_.teaching.presence()[entry.column];
    }
    const auto gram = sums.leftCols(n);
    entry.fit = {.count = count};
    for (int round = 0; round < kPatchyRounds; ++round) {
      MatrixXd system = gram;
      system.diagonal() += std::max(entry.fit.variance, kRidgePenalties.back()) * penalties;
      const Eigen::LLT<MatrixXd> factor(system);
      entry.rest = factor.solve(sums.col(n));
      const double terms = factor.solve(gram).trace();
      const double squares =
          sums(n - 1, n + 1) - entry.rest.dot(2 * sums.col(n) - gram * entry.rest);
      entry.fit.variance = std::max(squares, 0.0) / std::max(count - terms, 1.0);
      entry.fit.optimism = 1 + terms / count;
    }
  }

  Network& network_;
  const TrainingSet& set_;
  const Team& team_;
  Job& job_;
  Excerpt excerpt_;
  Eigen::ArrayXX<bool> observed_;
  OwnQuestion question_, short_question_;
  std::vector<Entry> entries_;
  std::vector<Predictor> predictors_;
};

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
  if (!network.columns().any(&UnitKind::follows_field)) return {};
  Autoregression regression(network, set, team, job);
  regression.fit_own();
  regression.fit_the_rest();
  regression.refit_the_patchy();
  return regression.write();
}

}  // namespace trbm::core
