#include "sequence/messages.hpp"

#include <algorithm>
#include <cmath>

#include "links/form.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXf;

/// The largest slope in nats, and how many factors of exp(slope) a float32 product can hold.
constexpr float kSteepestSlope = 12;
constexpr int kFactorsInRange = 7;
constexpr float kNegligible = 1e-3F;
constexpr float kLanesOfOldEstimate = 2;

}  // namespace

Messages::Messages(const Network& network, float temperature) {
  const Columns& columns = network.columns();
  is_binary_[Side::hidden] = precisions_[Side::hidden] = ArrayXf::Ones(network.n_hidden());
  precisions_[Side::visible] = row_of(columns.precisions(), 0);
  is_binary_[Side::visible] = ArrayXf::NullaryExpr(columns.size(), [&](Eigen::Index i) {
    const UnitKind* kind = &columns.group_of(static_cast<int>(i)).kind();
    return kind == &kBinary || kind == &kOneHot ? 1.F : 0.F;
  });
  for (const Side source : {Side::visible, Side::hidden}) {
    stiffness_[source].setZero(precisions_[source].size());
    for (int age = 1; age <= network.layout().reach[source]; ++age) {
      add_route(network, source, source == Side::hidden ? Side::visible : Side::hidden, age,
                temperature);
      add_route(network, source, source, age, temperature);
    }
  }
}

void Messages::add_route(const Network& network, Side source, Side target, int age,
                         float temperature) {
  std::vector<const Link*> links;
  for (const Link& link : network.layout().links) {
    const bool reaches = link.is_own ? age <= link.lag : age == link.lag;
    if (reaches && link.source == source && link.target == target) links.push_back(&link);
  }
  if (links.empty()) return;
  const bool is_diagonal = links.size() == 1 && links.front()->is_own;
  const auto n_sources = static_cast<int>(precisions_[source].size());
  const auto n_targets = static_cast<int>(precisions_[target].size());
  const auto limited = [&](const Eigen::VectorXd& slopes) -> ArrayXf {
    return (slopes.array().cast<float>() / temperature).max(-kSteepestSlope).min(kSteepestSlope);
  };
  Route& route = routes_.emplace_back(Route{source, target, age});
  route.slopes = Buffer(is_diagonal ? 0 : n_targets, n_sources);
  auto table = array_of(route.slopes.all());
  Eigen::VectorXd slopes = Eigen::VectorXd::Zero(n_targets);
  for (int unit = 0; unit < n_sources; ++unit) {
    for (const Link* link : links) {
      link->form->add_slopes(*link, network[link->matrix], unit, age, slopes);
    }
    if (is_diagonal) continue;
    table.col(unit) = limited(slopes);
    slopes.setZero();
  }
  if (source == target) {
    route.own_slopes = is_diagonal ? limited(slopes) : table.matrix().diagonal().array();
    route.own_factors = route.own_slopes.exp();
  }
  const ArrayXf precisions = precisions_[target] * (1 - 0.75F * is_binary_[target]);
  const ArrayXf curvatures = is_diagonal ? ArrayXf(route.own_slopes.square() * precisions)
                                         : (table.square().colwise() * precisions).colwise().sum();
  stiffness_[source] += (1 - is_binary_[source]) * curvatures / precisions_[source];
  if (is_diagonal) return;
  route.up = route.down = Buffer(n_sources, n_targets);
  array_of(route.up.all()) = table.transpose().exp() - 1;
  array_of(route.down.all()) = (-table).transpose().exp() - 1;
}

void Messages::add(const Route& route, std::span<const int> units, ConstRows sources,
                   ConstRows found, ConstRows expected, Rows unchanged, Rows sums) const {
  const bool is_dense = route.slopes.rows() > 0;
  if (is_dense) {
    array_of(sums) += array_of(unchanged) *
                      array_of(dense_messages(route, units, sources, found, expected).all());
  }
  for (int lane = 0; lane < sources.rows && route.source == route.target; ++lane) {
    const float *after = found.row(lane), *before = expected.row(lane);
    float *share = unchanged.row(lane), *sum = sums.row(lane);

    for (const int i : units) {
      if (share[i] < kNegligible) continue;
      if (is_binary_[route.source][i] == 0) {
        if (!is_dense)
          sum[i] += route.own_slopes[i] * precisions_[route.source][i] * (after[i] - before[i]);
        continue;
      }
      const bool is_on = sources.row(lane)[i] > 0.5F;
      const float factor = is_on ? 1 / route.own_factors[i] : route.own_factors[i];
      const auto growth = [&](float chance) { return std::max(1 - chance, 0.F) + chance * factor; };
      if (!is_dense)
        sum[i] += (is_on ? -share[i] : share[i]) * std::log(growth(after[i]) / growth(before[i]));
      share[i] *= 1 - std::abs(after[i] * factor / growth(after[i]) - after[i]);
    }
  }
}

Buffer Messages::dense_messages(const Route& route, std::span<const int> units, ConstRows sources,
                                ConstRows found, ConstRows expected) const {
  // Messages to hidden units are taken to first order, because all of them are unobserved and their
  // links are weak.
  const ArrayXf is_binary = is_binary_[route.target] * (route.source == Side::visible ? 1 : 0);
  const int lanes = sources.rows;
  Buffer messages(lanes, sources.cols);
  if (!is_binary.isOnes()) {
    Buffer surprise(lanes, found.cols);
    array_of(surprise.all()) = (array_of(found) - array_of(expected)).rowwise() *
                               ((1 - is_binary) * precisions_[route.target]).transpose();
    ops().product(messages.all(), {}, surprise.all(), route.slopes.all());
  }
  if (is_binary.isZero()) return messages;

  // The kernel is vectorised over the lanes, so that observed units cost nothing.
  Buffer means(found.cols, 2 * lanes), logs(1, 2 * lanes);
  array_of(means.all()) << array_of(found).transpose(), array_of(expected).transpose();
  array_of(means.all()) = (array_of(means.all()).colwise() * is_binary).min(1);
  const ArrayXf ones = ArrayXf::Ones(found.cols);
  ArrayXf shares(lanes);
  for (const int i : units) {
    for (const auto& [table, offset] :
         {std::pair{route.up.all(), 0.5F}, {route.down.all(), -0.5F}}) {
      shares = is_binary_[route.source][i] * (0.5F - array_of(sources).col(i)) + offset;
      if (shares.isZero(0)) continue;
      set_zero(logs.all());
      ops().add_log_products(logs.all().data, ones.data(), table.row(i), means.all(),
                             kFactorsInRange);
      array_of(messages.all()).col(i) +=
          shares * (row_of(logs.all(), 0).head(lanes) - row_of(logs.all(), 0).tail(lanes));
    }
  }
  return messages;
}

void Messages::pool(Side side, ConstRows sources, ConstRows sums, Rows estimate) const {
  const ArrayXf old = row_of(estimate, 0);
  row_of(estimate, 0) *= stiffness_[side];
  for (const float sign : {1.F, -1.F}) {
    ArrayXf sum = kLanesOfOldEstimate * old,
            count = ArrayXf::Constant(old.size(), kLanesOfOldEstimate);
    for (int lane = 0; lane < sources.rows; ++lane) {
      const auto member = sign * is_binary_[side] * (0.5F - row_of(sources, lane)) + 0.5F;
      sum += member * row_of(sums, lane);
      count += member;
    }
    row_of(estimate, 0) += sum / count / 2;
  }
  row_of(estimate, 0) /= 1 + stiffness_[side];
}

}  // namespace trbm::core
