#include "learning/start/choice_of_lags.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "learning/defaults.hpp"
#include "learning/start/own_past.hpp"
#include "units/choice.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kColumnsThatVote = 16;
constexpr double kWorthMoreLags = 1.01;  // A ratio of squared errors.
constexpr int kLongestInputLag = 32, kMostLaggedInputs = 512, kMostColumnsTested = 256;
/// In units of chi-squared, beyond twice the number of terms.
constexpr double kClearEffect = 20;
/// Of an input's mean, or of 1.
constexpr double kSteadyShare = 0.05;

std::vector<int> counting(int first, int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// What is left of the last of three variables, given their products, after regression on the
/// others.
double unexplained(Eigen::Matrix3d products, double least) {
  products.diagonal().array() += least;
  return std::max(
      100 * least,
      products(2, 2) - products.col(2).head<2>().dot(
                           products.topLeftCorner<2, 2>().ldlt().solve(products.col(2).head<2>())));
}

/// How far back the own link should reach, or 0 if it does not suit these columns.
int choose_own_order(const Excerpt& excerpt, const Columns& columns, const DataSummary& summary,
                     const std::vector<int>& input_lags, int dense_reach, const Team& team,
                     Job& job) {
  const bool real = columns.any(&UnitKind::follows_field);
  if (!real && has_grey(columns, summary)) return 0;
  OwnQuestion question{.input_lags = input_lags, .chooses = true};
  for (int i = 0; i < columns.size(); ++i) {
    const UnitKind& kind = columns.group_of(i).kind();
    if (real ? kind.follows_field : kind.often_zero && kind.unit != Unit::categorical)
      question.columns.push_back(i);
  }
  if (question.columns.empty()) return 0;
  const std::vector<int> orders = own_orders(excerpt, kMaxLag, question.columns.size());
  question.lags = counting(1, orders.back());
  // Among many real columns, some would choose the longest.
  if (real && question.columns.size() > 2 * kColumnsThatVote) return orders.back();
  if (!real) {
    std::ranges::sort(question.columns, {},
                      [&](int i) { return std::pair(-summary.visible.stddev[i], i); });
    question.columns.resize(std::min(question.columns.size(), kColumnsThatVote));
  }
  Eigen::Index longest = 1, best = 0;
  Eigen::ArrayXd errors = Eigen::ArrayXd::Zero(std::ssize(orders));
  for (const OwnFit& fit : fit_own_pasts(excerpt, question, team, job)) {
    longest = std::max(longest, fit.weights.size());
    errors += fit.step_errors;
  }
  if (real) return static_cast<int>(longest);
  // Other columns learn by likelihood, which looks one step ahead. Lags that tell no more than
  // those of the dense links only add noise to it.
  const double least = errors.minCoeff(&best);
  const auto covered = std::ranges::upper_bound(orders, dense_reach) - orders.begin();
  return covered > 0 && errors.head(covered).minCoeff() < kWorthMoreLags * least ? 1 : orders[best];
}

struct InputEffects {
  std::vector<int> lags;      ///< From 0 to the longest that adds to the shorter ones.
  std::vector<bool> is_felt;  ///< For each input, whether it clearly moves some column.
};

/// By regression of the columns on the inputs' lags, beside their own last two values.
InputEffects find_input_effects(const Excerpt& excerpt, const Team& team, Job& job) {
  const auto inputs = static_cast<int>(excerpt.inputs.cols());
  if (inputs > kMostLaggedInputs) return {{0}, std::vector(inputs, true)};
  const int lags = 1 + std::min({kLongestInputLag, kMostLaggedInputs / inputs - 1,
                                 static_cast<int>(excerpt.length / 4),
                                 static_cast<int>(excerpt.frames / 8 / inputs)});
  const int tested = std::min(static_cast<int>(excerpt.visible.cols()), kMostColumnsTested);
  const int n = 1 + lags * inputs;  // The constant comes first.

  // Each tested column gives its values two frames ago, one frame ago and now.
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(n + 3 * tested, n),
                  own = Eigen::MatrixXd::Zero(3, 3 * tested);
  Products products(n, n + 3 * tested);
  team.together([&] {
    for (const Excerpt::Part& part : excerpt.parts) {
      for (int first = part.first + std::max(2, lags - 1); first < part.end();
           first += Products::kChunk) {
        const int count = std::min(Products::kChunk, part.end() - first);
        const auto values = [&](int k) { return Eigen::ArrayXf::Map(products.values(k), count); };
        values(0) = 1;
        for (int k = 0; k + 1 < n; ++k)
          values(k + 1) = excerpt.inputs.col(k % inputs).segment(first - k / inputs, count);
        for (int c = 0; c < tested; ++c) {
          const auto column = excerpt.visible.col(c * excerpt.visible.cols() / tested);
          Eigen::ArrayX3f three(count, 3);
          three << column.segment(first - 2, count), column.segment(first - 1, count),
              column.segment(first, count);
          // The same span, in terms that keep their precision where levels drift.
          three.col(0) -= three.col(1);
          three.col(2) -= three.col(1);
          three = three.rowwise().sum().isNaN().replicate(1, 3).select(0, three).eval();
          for (int k = 0; k < 3; ++k) values(n + 3 * c + k) = three.col(k);
          const Eigen::MatrixX3d wide = three.cast<double>();
          own.middleCols<3>(Eigen::Index{3} * c) += wide.transpose().lazyProduct(wide);
        }
        products.add(count, sums, &job);
        job.poll();
      }
    }
  });
  team.sum(sums.data(), sums.size());
  team.sum(own.data(), own.size());

  const double frames = sums(0, 0);
  // For regressions on the constant and ever more of the listed predictors: twice each column's
  // gain in log-likelihood, as far as it is clear, summed.
  const auto evidence = [&](const std::vector<int>& listed, int known, int stride) {
    Eigen::MatrixXd gram = sums(listed, listed);
    gram.diagonal().array() += 1e-5 * (frames + gram.diagonal().array()) + 1e-9;
    const Eigen::MatrixXd parts = gram.llt().matrixL().solve(
        Eigen::MatrixXd(sums(Eigen::seqN(n, 3 * tested), listed).transpose()));
    Eigen::ArrayXd total = Eigen::ArrayXd::Zero((std::ssize(listed) - known) / stride + 1);
    for (Eigen::Index c = 0; c < 3 * Eigen::Index{tested}; c += 3) {
      const auto left = [&](int terms) {
        const auto used = parts.block(0, c, terms, 3);
        return unexplained(own.middleCols<3>(c) - used.transpose().lazyProduct(used),
                           1e-5 * own(2, c + 2) + 1e-12);
      };
      const double base = left(known);
      for (int k = 1; k < total.size(); ++k) {
        const double gain =
            (frames - known - k * stride) * std::log(base / left(known + k * stride));
        total[k] += std::max(0.0, gain - 2 * k * stride - kClearEffect);
      }
    }
    return total;
  };
  Eigen::Index longest = 0;
  evidence(counting(0, n), 1 + inputs, inputs).maxCoeff(&longest);
  InputEffects effects{counting(0, static_cast<int>(longest) + 1), {}};
  for (int input = 0; input < inputs; ++input) {
    std::vector<int> listed = {0};
    for (const int lag : effects.lags) listed.push_back(1 + lag * inputs + input);
    effects.is_felt.push_back((evidence(listed, 1, 1) > 0).any());
  }
  return effects;
}

}  // namespace

Columns choose_links(Settings& settings, const Columns& visible, const DataSummary& summary,
                     const Data& data, const Team& team, Job& job) {
  Columns inputs = choose_inputs(summary.inputs);
  std::optional<Excerpt> read;
  const auto excerpt = [&]() -> Excerpt& {
    if (read) return *read;
    // Only a network's columns have embeddings to read.
    const Network blank(Kind::trbm, {visible.size(), 1}, visible, {});
    return read.emplace(blank.columns(), inputs, data, team, job);
  };
  const ColumnStatistics& seen = summary.inputs;
  const Eigen::ArrayXd size = seen.mean.abs().max(1);
  const auto is_steady = (seen.stddev < kSteadyShare * size).eval();
  const bool has_input_lags =
      settings.lags && !(settings.lags->xv.empty() && settings.lags->xh.empty());
  std::vector<int> input_lags;
  if (inputs.size() > 0 && (!has_input_lags || is_steady.any())) {
    const InputEffects effects = find_input_effects(excerpt(), team, job);
    input_lags = effects.lags;
    // Magnifying what barely moved and did nothing would give its first real move a huge effect.
    std::vector<double> center = inputs.center(), scale = inputs.scale();
    for (int i = 0; i < inputs.size(); ++i) {
      if (!is_steady[i] || effects.is_felt[i]) continue;
      auto values = excerpt().inputs.col(i);
      values =
          ((center[i] - seen.mean[i] + scale[i] * values.cast<double>()) / size[i]).cast<float>();
      center[i] = seen.mean[i];
      scale[i] = size[i];
    }
    inputs = Columns::of_inputs(center, scale);
  }
  const bool chooses_lags = !settings.lags;
  choose_structure(settings, visible, summary);
  if (Lags& lags = *settings.lags; chooses_lags) {
    const int reach = lags.vv.empty() ? 0 : lags.vv.back();
    lags.own =
        counting(1, choose_own_order(excerpt(), visible, summary, input_lags, reach, team, job));
  }
  settings.lags = with_input_links(*settings.lags, inputs.size(), input_lags);
  return inputs;
}

}  // namespace trbm::core
