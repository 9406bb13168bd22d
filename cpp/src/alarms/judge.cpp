#include "alarms/judge.hpp"

#include <algorithm>
#include <cmath>

#include "alarms/quantiles.hpp"

namespace trbm::core {
namespace {

/// The share of the false alarm rate for the single-row test. The charts get less, because their
/// false alarms come in runs.
constexpr double kShareOfRows = 0.7;
/// Relative to a column's mean change. A smaller change counts as a repeat, and a larger one as a
/// spike.
constexpr double kLeastChange = 0.01;
constexpr double kLargestChange = 4;
/// The least standard deviation of a standardised residual and of the log of a change. Both are
/// usually about 1.
constexpr double kLeastSpread = 0.5;
/// The number of rows after which a change is accepted as normal. A broken relation between columns
/// gets longer, since a new operating point does not explain it.
constexpr int kPatience = 256;
constexpr int kPatienceWithRelations = 1024;

bool is_real(const Columns& columns, int column) {
  return columns.group_of(columns.first_unit(column)).kind().is_real;
}

std::vector<int> real_columns(const Columns& columns) {
  std::vector<int> real;
  for (int c = 0; c < columns.n_columns(); ++c) {
    if (is_real(columns, c)) real.push_back(c);
  }
  return real;
}

/// The mean of each row's entries that are not NaN; 0 if it has none.
Eigen::ArrayXd mean_of_seen(const Eigen::ArrayXXd& values) {
  return values.isNaN().select(0, values).rowwise().sum() /
         (!values.isNaN()).cast<double>().rowwise().sum().max(1);
}

}  // namespace

Judge::Judge(const Columns& columns, int window)
    : of_residuals_(real_columns(columns), kLeastSpread), of_levels_(real_columns(columns), 0) {
  for (int c = 0; c < columns.n_columns(); ++c) {
    // Events come in bursts, which a short calibration may miss. So a discrete column gets at least
    // the standard deviation of a fair coin.
    const double coin = is_real(columns, c) ? 0 : 0.5;
    charts_.emplace_back(window, std::max(kLeastSpread, 2 * coin), kPatience);
    charts_.emplace_back(window, std::max(kLeastSpread, coin * (1 - std::log(kLeastChange))),
                         kPatience);
    charts_.emplace_back(window, coin * columns.scale()[columns.first_unit(c)], kPatience);
    charts_.emplace_back(window, 0, kPatienceWithRelations);
  }
  residual_scale_ = mean_square_ = usual_change_ = Eigen::ArrayXd::Ones(columns.n_columns());
  residual_ = residual_given_others_ = level_given_others_ = residual_scale_;
}

void Judge::transfer(StateTransfer& state) {
  state(of_residuals_, of_levels_, charts_, residual_scale_, mean_square_, usual_change_,
        excess_scale_, threshold_);
}

/// The log is sensitive to a frozen sensor, and the linear term to a noisy one.
double Judge::change_signal(int column, double change) const {
  const double ratio = change / usual_change_[column];
  return std::log(ratio + kLeastChange) + std::min(ratio, kLargestChange);
}

/// How far the sum of squares lies above its mean, by Fisher's normal approximation of chi-square.
double Judge::excess(const Eigen::Ref<const Eigen::ArrayXd>& residual) const {
  return std::sqrt(2 * residual.isNaN().select(0, residual.square()).sum()) -
         std::sqrt(2 * residual.isNaN().select(0, mean_square_).sum());
}

double Judge::surprise(const Eigen::Ref<const Eigen::ArrayXd>& residual,
                       const Eigen::Ref<const Eigen::ArrayXd>& given_others) const {
  if (residual.isNaN().all()) return NAN;
  return std::max({residual.abs().maxCoeff<Eigen::PropagateNumbers>(),
                   given_others.isNaN().select(0, given_others.abs()).maxCoeff(),
                   excess(residual) / excess_scale_});
}

void Judge::calibrate(History normal, double false_alarm_rate) {
  // No residual is scaled up, or each event of a quiet column would raise an alarm.
  const Eigen::ArrayXd spread = mean_of_seen(normal.residual.square()).sqrt();
  residual_scale_ = spread.max(1);
  normal.residual.colwise() /= residual_scale_;
  mean_square_ = (spread > 0).select((spread / residual_scale_).square(), 1);
  usual_change_ = mean_of_seen((normal.change > 0).select(normal.change, NAN));
  usual_change_ = (usual_change_ > 0).select(usual_change_, 1);

  const Eigen::Index n_rows = normal.residual.cols();
  Eigen::ArrayXd excesses(n_rows);
  for (Eigen::Index t = 0; t < n_rows; ++t) excesses[t] = excess(normal.residual.col(t));
  excess_scale_ = std::max(std::sqrt(excesses.square().mean()), 1.0);
  const Eigen::ArrayXXd given_others = of_residuals_.fit(normal.residual);
  std::vector<double> surprises;
  for (Eigen::Index t = 0; t < n_rows; ++t) {
    const double found = surprise(normal.residual.col(t), given_others.col(t));
    if (!std::isnan(found)) surprises.push_back(found);
  }
  threshold_ = std::max(upper_quantile(surprises, kShareOfRows * false_alarm_rate), 1e-30);

  const Eigen::ArrayXXd levels_given_others = of_levels_.fit(normal.level);
  const double rate = (1 - kShareOfRows) * false_alarm_rate / static_cast<double>(charts_.size());
  auto chart = charts_.begin();
  for (int c = 0; c < residual_.size(); ++c) {
    (chart++)->calibrate(normal.residual.row(c), rate);
    (chart++)->calibrate(
        normal.change.row(c).unaryExpr([&](double x) { return change_signal(c, x); }), rate);
    (chart++)->calibrate(normal.level.row(c), rate);
    (chart++)->calibrate(levels_given_others.row(c), rate);
  }
}

Verdict Judge::step(const Signals& signals) {
  residual_ = signals.residual / residual_scale_;
  of_residuals_.residuals(residual_, residual_given_others_);
  of_levels_.residuals(signals.level, level_given_others_);
  Verdict verdict{.evidence = surprise(residual_, residual_given_others_) / threshold_};
  double worst = -1, lasting = 0;
  auto chart = charts_.begin();
  for (int c = 0; c < residual_.size(); ++c) {
    double blame = 0;
    for (const double residual : {residual_[c], residual_given_others_[c]}) {
      blame += std::isnan(residual) ? 0 : std::pow(residual / threshold_, 2);
    }
    // One column's fault biases the predictions of others, so the residual's chart is not used to
    // choose the column at fault.
    lasting = std::max(lasting, (chart++)->step(residual_[c]));
    for (const double value :
         {change_signal(c, signals.change[c]), signals.level[c], level_given_others_[c]}) {
      lasting = std::max(lasting, chart->step(value));
      blame += (chart++)->blame();
    }
    const bool is_seen = !std::isnan(residual_[c]) || !std::isnan(signals.level[c]);
    if (!is_seen || blame <= worst) continue;
    worst = blame;
    verdict.column = c;
  }
  if (lasting > verdict.evidence) verdict.evidence = lasting;
  verdict.anomalous = verdict.evidence > 1;
  return verdict;
}

}  // namespace trbm::core
