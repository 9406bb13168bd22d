#include "inference/impute/proposal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "inference/enumeration.hpp"
#include "inference/gibbs.hpp"

namespace trbm::core {
namespace {

class Exact final : public Proposal {
 public:
  explicit Exact(const Network& network)
      : enumeration_(network, Enumeration::cost(network)), rows_(3, network.n_visible()) {}

  void propose(const ConditionalRbm& rbm, ConstRows frame, const std::vector<int>& missing, Key key,
               Proposed& out) override {
    const Rows rows = rows_.all();
    const bool is_empty = std::ssize(missing) == frame.cols;
    for (int i = 0; i < rbm.rows(); ++i) {
      const double log_z = is_empty ? 0 : enumeration_.solve(rbm, i);
      const double clamped = enumeration_.solve(rbm, i, frame.data);
      out.log_probability[i] = is_empty ? 0 : clamped - log_z;
      if (missing.empty()) continue;
      enumeration_.moments(rows.row(0), rows.row(1), nullptr);
      enumeration_.draw(derive(key, i), rows.row(2), nullptr);
      for (Eigen::Index k = 0; k < out.draw.cols(); ++k) {
        out.mean(i, k) = rows.row(0)[missing[k]];
        out.variance(i, k) = rows.row(1)[missing[k]];
        out.draw(i, k) = rows.row(2)[missing[k]];
      }
    }
  }

 private:
  Enumeration enumeration_;
  Buffer rows_;
};

constexpr int kStates = 64, kSweeps = 40;
constexpr float kLargestShift = 10;  // Of a binary unit's bias; kFactors of them fit a float.
constexpr int kFactors = 8;

class SharedStates final : public Proposal {
 public:
  SharedStates(const Network& network, int particles)
      : network_(network),
        gibbs_(network, kStates, true),
        every_column_(network.n_visible()),
        keys_(particles),
        visible_center_(1, network.n_visible()),
        hidden_center_(1, network.n_hidden()),
        visible_shift_(particles, network.n_visible()),
        hidden_shift_(particles, network.n_hidden()),
        visible_(particles, network.n_visible()),
        field_(particles, network.n_hidden()),
        states_(kStates, network.n_hidden()),
        states_by_unit_(network.n_hidden(), kStates),
        means_(kStates, network.n_visible()),
        means_by_column_(network.n_visible(), kStates),
        shares_(particles, kStates) {
    std::iota(every_column_.begin(), every_column_.end(), 0);
  }

  void propose(const ConditionalRbm& rbm, ConstRows frame, const std::vector<int>& missing, Key key,
               Proposed& out) override {
    center(rbm.visible_bias(), visible_center_, visible_shift_);
    center(rbm.hidden_bias(), hidden_center_, hidden_shift_);
    const Eigen::ArrayXd log_z = log_ratios({}, every_column_, derive(key, 0));
    if (std::ssize(missing) == frame.cols) {
      out.log_probability.setZero();
    } else if (missing.empty()) {
      out.log_probability = observed_terms(rbm, frame) + hidden_sums(rbm, frame) - log_z;
    } else {
      out.log_probability =
          observed_terms(rbm, frame) + log_ratios(frame, missing, derive(key, 0)) - log_z;
    }
    if (!missing.empty()) complete(missing, derive(key, 1), out);
  }

 private:
  using PerState = Eigen::Array<float, kStates, 1>;

  static void center(ConstRows biases, Buffer& mean, Buffer& shifts) {
    set_zero(mean.all());
    ops().add_rows(mean.all().data, biases);
    row_of(mean.all(), 0) /= static_cast<float>(biases.rows);
    ops().mix(shifts.all(), 1, biases, -1, mean.all().repeat(0, biases.rows));
  }

  bool is_gaussian(int column) const { return network_.visible_columns().is_gaussian(column); }
  auto state_means(int column) { return PerState::Map(means_by_column_.all().row(column)); }

  /// The terms of each particle's log-weight that hold observed entries and no hidden unit.
  Eigen::ArrayXd observed_terms(const ConditionalRbm& rbm, ConstRows frame) const {
    Eigen::ArrayXd terms = Eigen::ArrayXd::Zero(rbm.rows());
    for (int j = 0; j < frame.cols; ++j) {
      const double value = frame.data[j], precision = network_.precision().data[j];
      if (std::isnan(value) || (value == 0 && !is_gaussian(j))) continue;
      for (int i = 0; i < rbm.rows(); ++i) {
        const double bias = rbm.visible_bias().row(i)[j];
        terms[i] +=
            is_gaussian(j) ? -(value - bias) * (value - bias) * precision / 2 : value * bias;
      }
    }
    return terms;
  }

  /// Given a complete frame, the hiddens are summed exactly.
  Eigen::ArrayXd hidden_sums(const ConditionalRbm& rbm, ConstRows frame) {
    rbm.hidden_input(frame.repeat(0, rbm.rows()), field_.all());
    Eigen::ArrayXd sums(rbm.rows());
    for (int i = 0; i < rbm.rows(); ++i) {
      const auto input = row_of(field_.all(), i);
      sums[i] = (input.max(0) + (1 + (-input.abs()).exp()).log()).sum();
    }
    return sums;
  }

  void draw_states(ConstRows frame, Key key) {
    const ConditionalRbm rbm =
        ConditionalRbm(network_, visible_center_.all(), hidden_center_.all()).repeat(0, kStates);
    for (int m = 0; m < kStates; ++m) gibbs_.set_key(m, derive(key, m));
    gibbs_.settle(rbm, kSweeps, {.observed = frame.rows > 0 ? frame.repeat(0, kStates) : frame});
    gibbs_.hidden(states_.all());
    rbm.visible_means(states_.all(), means_.all());
    ops().transpose(states_by_unit_.all(), states_.all());
    ops().transpose(means_by_column_.all(), means_.all());
  }

  /// Each particle's log sum over the hiddens and the `free` columns, less that of the center.
  /// Leaves the share of each state in `shares_`.
  Eigen::ArrayXd log_ratios(ConstRows frame, const std::vector<int>& free, Key key) {
    draw_states(frame, key);
    const Rows gaussian_shift = visible_.all();
    set_zero(gaussian_shift);
    std::vector<int> binary;
    for (const int j : free) {
      if (!is_gaussian(j)) binary.push_back(j);
      for (int i = 0; i < gaussian_shift.rows && is_gaussian(j); ++i) {
        gaussian_shift.row(i)[j] = visible_shift_.all().row(i)[j];
      }
    }
    ops().product(field_.all(), hidden_shift_.all(), gaussian_shift, network_.up());
    ops().product(shares_.all(), {}, field_.all(), states_by_unit_.all());

    Eigen::ArrayXd ratios(shares_.rows());
    Eigen::ArrayXf odds;
    for (int i = 0; i < shares_.rows(); ++i) {
      auto shares = PerState::Map(shares_.all().row(i));
      odds = row_of(visible_shift_.all(), i).max(-kLargestShift).min(kLargestShift).exp() - 1;
      for (std::size_t first = 0; first < binary.size(); first += kFactors) {
        PerState product = PerState::Ones();
        for (std::size_t k = first; k < std::min(first + kFactors, binary.size()); ++k) {
          product *= 1 + odds[binary[k]] * state_means(binary[k]);
        }
        shares += product.log();
      }
      const float largest = shares.maxCoeff();
      shares = (shares - largest).exp();
      const float total = shares.sum();
      shares /= total;
      ratios[i] = largest + std::log(total);
    }
    return ratios;
  }

  /// Each particle picks a state by its share, and draws the missing entries given that state.
  void complete(const std::vector<int>& missing, Key key, Proposed& out) {
    const Rows shares = shares_.all(), visible = visible_.all();
    for (int i = 0; i < shares.rows; ++i) {
      keys_[i] = derive(key, i);
      double left = uniform(keys_[i]);
      int picked = 0;
      while (picked + 1 < kStates && (left -= shares.row(i)[picked]) > 0) ++picked;

      const auto share = PerState::Map(shares.row(i));
      for (Eigen::Index k = 0; k < out.mean.cols(); ++k) {
        const int j = missing[k];
        const float shift = visible_shift_.all().row(i)[j];
        PerState means = state_means(j);
        if (is_gaussian(j)) {
          means += shift;
          visible.row(i)[j] = means[picked];
        } else {
          const float odds = std::exp(std::clamp(shift, -kLargestShift, kLargestShift));
          means = means * odds / (1 - means + means * odds);
          visible.row(i)[j] =
              std::clamp(std::log(means[picked] / (1 - means[picked])), -80.F, 80.F);
        }
        const float mean = out.mean(i, k) = (share * means).sum();
        out.variance(i, k) = is_gaussian(j) ? (share * (means - mean).square()).sum() +
                                                  1 / network_.precision().data[j]
                                            : mean * (1 - mean);
      }
    }
    ops().sample(visible, visible, network_.units(), 1, {keys_.data(), 0});
    for (int i = 0; i < shares.rows; ++i) {
      for (Eigen::Index k = 0; k < out.draw.cols(); ++k)
        out.draw(i, k) = visible.row(i)[missing[k]];
    }
  }

  const Network& network_;
  Gibbs gibbs_;
  std::vector<int> every_column_;
  std::vector<Key> keys_;
  Buffer visible_center_, hidden_center_, visible_shift_, hidden_shift_, visible_, field_;
  Buffer states_, states_by_unit_, means_, means_by_column_, shares_;
};

}  // namespace

std::unique_ptr<Proposal> exact_proposal(const Network& network) {
  return std::make_unique<Exact>(network);
}

std::unique_ptr<Proposal> shared_states_proposal(const Network& network, int particles) {
  return std::make_unique<SharedStates>(network, particles);
}

}  // namespace trbm::core
