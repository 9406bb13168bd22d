#include "learning/start/own_past.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXf;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Just past the usual lengths of a season, and of two.
constexpr std::array kOrders = {1, 2, 3, 5, 8, 13, 26, 53, 105, 130, 170, 340};
constexpr double kMostGramWork = 6e10;  // Multiplications.
constexpr int kMostInputTerms = 128, kLongestForPatchy = 3;
/// On the weights of past steps, in frames' worth of a step's variance.
constexpr std::array kStepPenalties = {0.1, 10.0};
/// On the drift of an anchored column, in frames without any.
constexpr double kDriftPenalty = 20;
constexpr double kHandicapUnanchored = 1.25;  // On squared errors.
constexpr double kTellingDrift = 0.05;        // Of the variance.
constexpr int kAveraged = 4, kLongestHorizon = 96, kMostOrigins = 64;

/// A regression's variables are the step x[t] - x[t - first lag], 1, that level, the inputs, and
/// the steps between neighbouring lags. Steps keep their precision where levels drift, each order's
/// variables lead the next one's, and a fit without the level is anchored.
constexpr int kOne = 1, kLevel = 2, kFirstInput = 3;

/// A frame of a column that can be learned from.
struct Target {
  int row, start;  ///< The latter is its part's first observed row.
  bool late;
};

/// One column, with its gaps filled.
class Series {
 public:
  Series(const Excerpt& excerpt, int column) : raw_(excerpt.visible.col(column)), filled_(raw_) {
    const Index n = raw_.size();
    const Index pairs = n > 0 ? (raw_.head(n - 1) + raw_.tail(n - 1)).isFinite().count() : 0;
    // A line across a gap would tell a target that follows it, so those are left out, unless the
    // column is seldom read twice running. Then values are held.
    const bool holds = 4 * pairs < raw_.isFinite().count();
    for (const Excerpt::Part& part : excerpt.parts) {
      int start = part.first, end = part.end();
      while (start < end && std::isnan(raw_[start])) ++start;
      while (start < end && std::isnan(raw_[end - 1])) --end;
      for (int row = start + 1, last = start; row < end; ++row) {
        if (std::isnan(raw_[row])) continue;
        const float slope = holds ? 0 : (raw_[row] - raw_[last]) / static_cast<float>(row - last);
        for (int k = last + 1; k < row; ++k)
          filled_[k] = raw_[last] + slope * static_cast<float>(k - last);
        if (holds || last + 1 == row)
          targets_.push_back({row, start, 4 * (row - start) >= 3 * (end - start)});
        last = row;
      }
    }
  }

  const std::vector<Target>& targets() const { return targets_; }
  /// See Contest::drift.
  Eigen::Array2d drift() const {
    const auto n = static_cast<Index>(targets_.size());
    if (n == 0) return {0, 0};
    const ArrayXf wave = ArrayXf::LinSpaced(n, 0, std::numbers::pi_v<float>).cos();
    ArrayXf values = ArrayXf::NullaryExpr(n, [&](Index k) { return raw_[targets_[k].row]; });
    values -= values.mean();
    const double first = (values * wave).sum(), second = (values * (2 * wave.square() - 1)).sum();
    return {2 * (first * first + second * second) / static_cast<double>(n), static_cast<double>(n)};
  }
  float raw(int row) const { return raw_[row]; }
  float before(const Target& target, int lag) const {
    return filled_[std::max(target.row - lag, target.start)];
  }

 private:
  ArrayXf raw_, filled_;
  std::vector<Target> targets_;
};

int input_terms(const Excerpt& excerpt, const OwnQuestion& question) {
  const auto terms = static_cast<int>(excerpt.inputs.cols() * std::ssize(question.input_lags));
  return terms <= kMostInputTerms ? terms : 0;
}

float input_term(const Excerpt& excerpt, const OwnQuestion& question, const Target& at, int term) {
  const Index n = excerpt.inputs.cols();
  return excerpt.inputs(std::max(at.row - question.input_lags[term / n], at.start), term % n);
}

/// All of a fit's prediction but its own past.
float drive(const Excerpt& excerpt, const OwnQuestion& question, const OwnFit& fit,
            const Target& at) {
  double sum = fit.bias;
  for (int term = 0; term < fit.input_weights.size(); ++term) {
    sum += fit.input_weights[term] * input_term(excerpt, question, at, term);
  }
  return static_cast<float>(sum);
}

struct Candidate {
  std::size_t order;  ///< Its place among the orders.
  bool anchored;
  double penalty;
  bool shares = false;  ///< Whether the steps' weights are fitted to the neighbouring columns too.
};

/// One column's regressions. Between its three steps, the ranks sum what it has gathered.
class Contest {
 public:
  Contest(const Excerpt& excerpt, const OwnQuestion& question, const std::vector<int>& orders,
          int column)
      : excerpt_(excerpt),
        question_(question),
        orders_(orders),
        series_(excerpt, column),
        inputs_(input_terms(excerpt, question)),
        barely_moved_(excerpt.barely_moved[column]) {
    const bool patchy = question.presence != nullptr && (*question.presence)[column] < 1;
    if (!question.chooses) candidates_.push_back({0, false, kStepPenalties.front()});
    for (std::size_t order = 0; order < orders.size() && question.chooses; ++order) {
      if (patchy && orders[order] > kLongestForPatchy) break;
      for (const double penalty : kStepPenalties) {
        if (!patchy) candidates_.push_back({order, true, penalty});
        candidates_.push_back({order, false, penalty});
      }
      if (!patchy && question.columns.size() > 1)
        candidates_.push_back({order, true, kStepPenalties.front(), true});
    }
  }

  /// For each order, over the targets that have its lags: the early ones, then the late.
  std::vector<MatrixXd> grams;
  /// For each horizon: each candidate's squared errors, then their number.
  Eigen::ArrayXXd errors;
  /// The squares that the two slowest waves explain, and the number of entries.
  Eigen::Array<double, 2, 1, Eigen::DontAlign> drift{0, 0};

  void sum_products() {
    std::vector<std::vector<Target>> groups(2 * orders_.size());
    for (const Target& target : series_.targets()) {
      const int past = target.row - target.start;
      if (past < question_.first_frame) continue;
      const auto longest = std::upper_bound(orders_.begin() + 1, orders_.end(), past) - 1;
      groups[2 * (longest - orders_.begin()) + (target.late ? 1 : 0)].push_back(target);
    }
    Products products(size_of(orders_.size() - 1), size_of(orders_.size() - 1));
    grams.resize(groups.size());
    for (std::size_t g = groups.size(); g-- > 0;) {
      const int size = size_of(g / 2);
      grams[g] = MatrixXd::Zero(size, size);
      if (g + 2 < groups.size()) grams[g] = grams[g + 2].topLeftCorner(size, size);
      for (std::span<const Target> left = groups[g]; !left.empty();) {
        const auto chunk = left.first(std::min<std::size_t>(left.size(), Products::kChunk));
        write_variables(chunk, size, products);
        products.add(static_cast<int>(chunk.size()), grams[g]);
        left = left.subspan(chunk.size());
      }
    }
  }

  /// Adds what the grams say of the steps' weights alone, with each frame weighing the same.
  void add_to_pool(std::vector<MatrixXd>& pool) {
    pool_ = &pool;
    pool.resize(grams.size());
    const double variance = step_variance(gram_of(0));
    for (std::size_t g = 0; g < grams.size(); ++g) {
      if (pool[g].size() == 0) pool[g].setZero(grams[g].rows(), grams[g].cols());
      const VectorXd sums = grams[g].col(kOne);
      if (variance > 1e-12)
        pool[g] += (grams[g] - sums * sums.transpose() / std::max(1.0, sums[kOne])) / variance;
      pool[g].middleRows(kOne, kFirstInput + inputs_ - kOne).setZero();
      pool[g].middleCols(kOne, kFirstInput + inputs_ - kOne).setZero();
    }
  }

  /// Forecasts late targets from fits to the early ones.
  void compete() {
    if (!question_.chooses) return;
    drift = series_.drift();
    const int horizon = std::clamp(static_cast<int>(excerpt_.length / 8), 1, kLongestHorizon);
    const std::vector<Target> origins = choose_origins(horizon);
    const auto n = static_cast<int>(origins.size());
    const int depth = orders_.back();
    Eigen::MatrixXf paths(n, depth + horizon);
    Eigen::ArrayXXf truth(n, horizon);
    for (int k = 0; k < n; ++k) {
      for (int lag = 1; lag <= depth; ++lag)
        paths(k, depth - lag) = series_.before(origins[k], lag);
      const int end =
          std::ranges::upper_bound(excerpt_.parts, origins[k].row, {}, &Excerpt::Part::first)[-1]
              .end();
      for (int h = 0; h < horizon; ++h) {
        truth(k, h) = origins[k].row + h < end ? series_.raw(origins[k].row + h) : NAN;
      }
    }
    errors.resize(horizon, std::ssize(candidates_) + 1);
    errors.rightCols(1) = truth.isFinite().colwise().count().transpose().cast<double>();
    step_errors_ = ArrayXd::Constant(std::ssize(orders_), HUGE_VAL);
    for (Index c = 0; c < std::ssize(candidates_); ++c) {
      const std::size_t order = candidates_[c].order;
      const VectorXd solution = solve(candidates_[c], false);
      step_errors_[static_cast<Index>(order)] =
          std::min(step_errors_[static_cast<Index>(order)], squared_error(solution, grams.back()));
      const OwnFit fit = unfold(solution);
      const Eigen::VectorXf weights = fit.weights.reverse().cast<float>();
      for (int h = 0; h < horizon; ++h) {
        auto next = paths.col(depth + h);
        next.setConstant(static_cast<float>(fit.bias));
        for (int k = 0; k < n && inputs_ > 0; ++k) {
          const int row =
              std::min(origins[k].row + h, static_cast<int>(excerpt_.inputs.rows()) - 1);
          next[k] = drive(excerpt_, question_, fit, {row, origins[k].start, true});
        }
        next.noalias() += paths.middleCols(depth + h - weights.size(), weights.size()) * weights;
        errors(h, c) = truth.col(h).isNaN().select(0, next.array() - truth.col(h)).square().sum();
      }
    }
  }

  /// The best few that agree on anchoring, fitted to all targets and averaged.
  OwnFit conclude() const {
    std::vector<std::pair<double, std::size_t>> ranking;
    ranking.reserve(candidates_.size());
    for (std::size_t c = 0; c < candidates_.size(); ++c) ranking.emplace_back(log_error(c), c);
    std::ranges::sort(ranking);
    const bool anchored = candidates_[ranking.front().second].anchored;
    VectorXd sum = VectorXd::Zero(size_of(orders_.size() - 1));
    std::size_t longest = 0;
    double total = 0, terms = 0;
    for (int taken = 0; const auto& [error, c] : ranking) {
      const Candidate& candidate = candidates_[c];
      const double weight = std::exp(2 * (ranking.front().first - error));
      if (candidate.anchored != anchored || taken++ >= kAveraged || weight < 0.1) continue;
      const VectorXd solution = solve(candidate, true);
      sum.head(solution.size()) += weight * solution;
      total += weight;
      terms += weight * static_cast<double>(solution.size() - 1);
      longest = std::max(longest, candidate.order);
    }
    const VectorXd solution = sum.head(size_of(longest)) / total;
    const MatrixXd gram = gram_of(longest);
    const double count = gram(kOne, kOne), used = terms / total;
    if (count <= used + 1) return {.weights = VectorXd::Zero(1), .step_errors = step_errors_};
    OwnFit fit = unfold(solution);
    fit.count = count;
    // Few frames can be fitted by chance, so they are not believed exact.
    fit.variance = (squared_error(solution, gram) + used / count * gram(0, 0) / count) / count;
    fit.optimism = (count + used) / (count - used);
    fit.anchored = anchored;
    fit.step_errors = step_errors_;
    return fit;
  }

 private:
  int size_of(std::size_t order) const { return kFirstInput + inputs_ + orders_[order] - 1; }
  MatrixXd gram_of(std::size_t order) const { return grams[2 * order] + grams[2 * order + 1]; }

  void write_variables(std::span<const Target> targets, int size, Products& products) const {
    const auto write = [&](int variable, const auto& value) {
      std::ranges::transform(targets, products.values(variable), value);
    };
    const auto step = [&](int newer, int older) {
      return [=, this](const Target& at) {
        return series_.before(at, newer) - series_.before(at, older);
      };
    };
    const std::vector<int>& lags = question_.lags;
    write(0, step(0, lags[0]));
    write(kOne, [](const Target& /*at*/) { return 1.F; });
    write(kLevel, [&](const Target& at) { return series_.before(at, lags[0]); });
    for (int term = 0; term < inputs_; ++term) {
      write(kFirstInput + term,
            [&](const Target& at) { return input_term(excerpt_, question_, at, term); });
    }
    for (int k = 0; kFirstInput + inputs_ + k < size; ++k)
      write(kFirstInput + inputs_ + k, step(lags[k], lags[k + 1]));
  }

  /// Evenly spaced late targets, with room for the horizon where a part has it.
  std::vector<Target> choose_origins(int horizon) const {
    const std::vector<Target>& all = series_.targets();
    std::vector<Target> late, kept;
    for (std::size_t k = 0; k < all.size(); ++k) {
      const bool room = k + horizon <= all.size() && all[k + horizon - 1].start == all[k].start;
      if (all[k].late && (room || k == 0 || !all[k - 1].late)) late.push_back(all[k]);
    }
    const std::size_t n = std::min<std::size_t>(late.size(), kMostOrigins);
    for (std::size_t k = 0; k < n; ++k) kept.push_back(late[k * late.size() / n]);
    return kept;
  }

  /// A weight for each variable, with -1 for the step that they predict.
  VectorXd solve(const Candidate& candidate, bool with_late) const {
    const auto sum = [&](const std::vector<MatrixXd>& halves) -> MatrixXd {
      return halves[2 * candidate.order] +
             (with_late ? 1.0 : 0.0) * halves[2 * candidate.order + 1];
    };
    MatrixXd gram = sum(grams);
    const Index size = gram.rows();
    const double variance = step_variance(gram),
                 square = gram(0, 0) / std::max(1.0, gram(kOne, kOne));
    if (candidate.shares) gram += variance * sum(*pool_);
    VectorXd penalties = VectorXd::Constant(size, candidate.penalty * variance);
    penalties.segment(kFirstInput, inputs_).setOnes();
    // A drift is believed as far as it stands out from the steps' spread.
    penalties[kOne] = candidate.anchored ? kDriftPenalty * variance / (square + 1e-30) : 0;
    penalties[kLevel] = candidate.anchored ? 1e30 : 0;
    MatrixXd system = gram;
    system.diagonal() = gram.diagonal() * (1 + 1e-6) + (penalties.array() + 1e-12).matrix();
    const Eigen::LLT<MatrixXd> factor(system.bottomRightCorner(size - 1, size - 1));
    VectorXd solution = -VectorXd::Unit(size, 0);
    if (factor.info() == Eigen::Success)
      solution.tail(size - 1) = factor.solve(gram.col(0).tail(size - 1));
    // Growth by a share of the level would compound for ever.
    if (solution[kLevel] <= 0 || candidate.anchored) return solution;
    return solve({candidate.order, true, candidate.penalty}, with_late);
  }

  static double step_variance(const MatrixXd& gram) {
    const double count = std::max(1.0, gram(kOne, kOne));
    return std::max(0.0, gram(0, 0) / count - std::pow(gram(0, kOne) / count, 2));
  }

  static double squared_error(const VectorXd& solution, const MatrixXd& gram) {
    return std::abs(solution.dot(gram.topLeftCorner(solution.size(), solution.size()) * solution));
  }

  OwnFit unfold(const VectorXd& solution) const {
    const auto steps = solution.tail(solution.size() - kFirstInput - inputs_);
    OwnFit fit{VectorXd::Zero(steps.size() + 1), solution.segment(kFirstInput, inputs_),
               solution[kOne]};
    fit.weights[0] = 1 + solution[kLevel];
    fit.weights.head(steps.size()) += steps;
    fit.weights.tail(steps.size()) -= steps;
    return fit;
  }

  /// Of a fit that is not anchored, on the log of its error. Levels that have drifted will drift
  /// again, and further than a short trial shows; a column that has always come back is trusted to.
  double handicap() const {
    const double share = drift[0] / std::max(drift[1], 1.0);
    const double doubt = std::clamp(std::log(share / kTellingDrift + 1e-9), -1.0, 1.0);
    return std::log(kHandicapUnanchored) * (barely_moved_ ? 1 : doubt);
  }

  /// The mean over the horizons, so that near ones count as much as far ones.
  double log_error(std::size_t c) const {
    if (!question_.chooses) return 0;
    const auto counts = errors.col(errors.cols() - 1);
    const ArrayXd logs = (errors.col(static_cast<Index>(c)) / counts + 1e-12).log();
    const double mean = (counts > 0).select(logs, 0).sum() /
                        std::max<double>(1, static_cast<double>((counts > 0).count()));
    const double size = orders_[candidates_[c].order] / excerpt_.frames;
    return (std::isfinite(mean) ? mean : 1e3) + size + (candidates_[c].anchored ? 0 : handicap());
  }

  const Excerpt& excerpt_;
  const OwnQuestion& question_;
  const std::vector<int>& orders_;
  Series series_;
  int inputs_;
  bool barely_moved_;
  std::vector<Candidate> candidates_;
  const std::vector<MatrixXd>* pool_ = nullptr;
  ArrayXd step_errors_;
};

}  // namespace

std::vector<int> own_orders(const Excerpt& excerpt, int longest, std::size_t columns) {
  const double affordable =
      std::sqrt(kMostGramWork / excerpt.frames / static_cast<double>(columns));
  const double most = std::min({excerpt.frames * 0.25, excerpt.length / 2, affordable});
  std::vector<int> orders = {1};
  for (const int usual : kOrders) {
    const int order = std::min(usual, longest);
    if (order > orders.back() && order <= most) orders.push_back(order);
  }
  return orders;
}

std::vector<OwnFit> fit_own_pasts(const Excerpt& excerpt, const OwnQuestion& question,
                                  const Team& team, Job& job) {
  constexpr std::size_t kTogether = 32;
  const auto longest = static_cast<int>(question.lags.size());
  const std::size_t n = question.columns.size();
  const std::vector<int> orders =
      question.chooses ? own_orders(excerpt, longest, n) : std::vector{longest};
  std::vector<OwnFit> fits(n);
  for (std::size_t first = 0; first < n; first += kTogether) {
    std::vector<std::optional<Contest>> contests(std::min(kTogether, n - first));
    const auto for_each = [&](const auto& step) {
      team.together([&] {
        job.parallel_for(contests.size(), [&](std::size_t i, int) { step(i, contests[i]); });
      });
    };
    for_each([&](std::size_t i, auto& contest) {
      contest.emplace(excerpt, question, orders, question.columns[first + i]).sum_products();
    });
    std::vector<MatrixXd> pool;
    for (auto& contest : contests) {
      for (MatrixXd& gram : contest->grams) team.sum(gram.data(), gram.size());
      if (question.chooses) contest->add_to_pool(pool);
    }
    for_each([](std::size_t /*i*/, auto& contest) { contest->compete(); });
    for (auto& contest : contests) {
      if (!question.chooses) break;
      team.sum(contest->errors.data(), contest->errors.size());
      team.sum(contest->drift.data(), 2);
    }
    for_each([&](std::size_t i, auto& contest) { fits[first + i] = contest->conclude(); });
  }
  return fits;
}

ArrayXf own_residuals(const Excerpt& excerpt, const OwnQuestion& question, int column,
                      const OwnFit& fit) {
  const Series series(excerpt, column);
  const Eigen::VectorXf weights = fit.weights.cast<float>();
  ArrayXf residuals = ArrayXf::Zero(excerpt.visible.rows());
  for (const Target& target : series.targets()) {
    if (question.chooses && target.row - target.start < weights.size()) continue;
    float residual = series.raw(target.row) - drive(excerpt, question, fit, target);
    for (Index k = 0; k < weights.size(); ++k)
      residual -= weights[k] * series.before(target, question.lags[k]);
    residuals[target.row] = residual;
  }
  return residuals;
}

}  // namespace trbm::core
