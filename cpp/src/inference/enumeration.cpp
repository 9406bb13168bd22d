#include "inference/enumeration.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "inference/folding.hpp"
#include "support/logistic.hpp"

namespace trbm::core {
namespace {

constexpr int kBlockBits = 7;  // States are summed over in blocks that differ in this many units.
constexpr int kBlock = 1 << kBlockBits;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Measured, in nanoseconds.
constexpr double kPerState = 0.6, kPerSummedState = 0.1, kPerWeight = 0.3;

double cost_of_listing(int bits, int summed) {
  if (bits > Enumeration::kMaxBits) return kInfinity;
  return std::max(1 << bits, kernels::kPad) * (kPerState + kPerSummedState * summed);
}

}  // namespace

Enumeration::Plan Enumeration::plan_for(const Network& network, const float* observed) {
  int binary = 0, gaussian = 0;
  for (int i = 0; i < network.n_visible(); ++i) {
    if (is_free(observed, i)) ++(network.visible_columns().is_gaussian(i) ? gaussian : binary);
  }
  const int hiddens = network.n_hidden();
  const double folding = kPerWeight * network.n_visible() * hiddens;
  const double by_hiddens =
      cost_of_listing(hiddens, binary) + kPerWeight * gaussian * hiddens * hiddens;
  const double by_visibles = gaussian > 0 ? kInfinity : cost_of_listing(binary, hiddens);
  if (binary + gaussian > 0 && by_hiddens < by_visibles) {
    return {true, hiddens, binary, folding + by_hiddens};
  }
  return {false, binary, hiddens, folding + by_visibles};
}

double Enumeration::cost(const Network& network, const float* observed) {
  return plan_for(network, observed).cost;
}

Enumeration::Enumeration(const Network& network, double max_cost)
    : network_(&network),
      max_cost_(std::min(max_cost, std::numeric_limits<double>::max())),
      anchor_(network.n_visible()),
      visible_bias_(network.n_visible()),
      hidden_bias_(network.n_hidden()),
      patterns_(kMaxBits, kBlock) {
  const int widest = std::max(network.n_visible(), network.n_hidden());
  // Up to kPad states cost the same, so either layer may be the one listed.
  int bits = std::clamp(network.n_hidden(), std::countr_zero(unsigned{kernels::kPad}), kMaxBits);
  if (network.n_hidden() > kMaxBits) bits = std::min(bits, network.n_visible());
  while (bits > 0 && cost_of_listing(bits, 0) > max_cost_) --bits;
  tree_.resize((2 << bits) + kernels::kPad);
  spare_.resize(1 << bits >> 1);
  free_binary_.reserve(network.n_visible());
  free_gaussian_.reserve(network.n_visible());
  for (auto* array : {&summed_bias_, &summed_input_, &summed_mean_}) array->resize(widest);
  offsets_.resize(widest);
  const int summed = network.n_hidden() > kMaxBits ? network.n_hidden() : widest;
  couplings_ = Buffer(summed, kMaxBits);
  table_ = Buffer(summed, kBlock);
  for (int bit = 0; bit < kBlockBits; ++bit) {
    for (int state = 0; state < kBlock; ++state) {
      patterns_.all().row(bit)[state] = static_cast<float>(state >> bit & 1);
    }
  }
}

bool Enumeration::affords(const float* observed) const {
  const Plan plan = plan_for(*network_, observed);
  return plan.cost <= max_cost_ || (plan.bits == 0 && plan.cost < kInfinity);
}

double Enumeration::solve(const ConditionalRbm& rbm, int row, const float* observed,
                          float temperature) {
  plan_ = plan_for(*network_, observed);
  if (plan_.cost == kInfinity || (2 << plan_.bits) > tree_.size()) {
    throw std::logic_error("this frame has too many states to enumerate");
  }
  const Columns& columns = network_->visible_columns();
  temperature_ = temperature;
  has_levels_ = false;
  free_binary_.clear();
  free_gaussian_.clear();
  for (int i = 0; i < columns.size(); ++i) {
    anchor_[i] = anchor_of(columns, rbm.visible_bias().row(row), observed, i);
    if (is_free(observed, i)) (columns.is_gaussian(i) ? free_gaussian_ : free_binary_).push_back(i);
  }
  visible_bias_ = row_of(rbm.visible_bias(), row).unaryExpr(kWiden);
  const double constant = fold(rbm, row, observed, temperature_, hidden_bias_);

  form_.topRows(plan_.bits).setZero();
  set_zero(couplings_.top(plan_.summed));
  plan_.lists_hiddens ? list_hiddens() : list_visibles();

  const int states = 1 << plan_.bits;
  double* const energies = level(plan_.bits).data();
  ops().quadratic_table(energies, form_.data(), kMaxBits, plan_.bits);
  const int padded = std::max(states, kernels::kPad);
  std::fill(energies + states, energies + padded, -kInfinity);
  if (plan_.summed > 0) {
    const int cols = std::min(padded, kBlock);
    ops().product(table_.top(plan_.summed).columns(0, cols), {}, couplings_.top(plan_.summed),
                  patterns_.all().columns(0, cols));
    for_each_block([&](auto block, ConstRows table) {
      block += summed_input_.head(plan_.summed).max(0).sum();
      ops().softplus_sums(block.data(), offsets_.data(), table, nullptr);
    });
  }
  const kernels::Exponentials total = ops().exponentiate(energies, padded);
  return constant + total.peak + std::log(total.sum);
}

void Enumeration::list_hiddens() {
  const ConstRows weights = (*network_)[network_->layout().weights];
  const int bits = plan_.bits;
  // A Gaussian unit integrates to exp((h · W_i)² / 2s), which couples the hiddens.
  for (const int i : free_gaussian_) {
    const float* w = weights.row(i);
    const double precision = network_->precision().data[i] / temperature_;
    for (int j = 0; j < bits; ++j) {
      const double scaled = precision * w[j];
      for (int k = 0; k <= j; ++k) form_(j, k) += scaled * w[k];
    }
  }
  for (int j = 0; j < bits; ++j) form_(j, j) = form_(j, j) / 2 + hidden_bias_[j] / temperature_;
  for (int u = 0; u < plan_.summed; ++u) {
    const int i = free_binary_[u];
    summed_bias_[u] = visible_bias_[i] / temperature_;
    row_of(couplings_.all(), u).head(bits) = row_of(weights, i) / static_cast<float>(temperature_);
  }
}

void Enumeration::list_visibles() {
  const ConstRows weights = (*network_)[network_->layout().weights];
  const Rows couplings = couplings_.all();
  summed_bias_.head(plan_.summed) = hidden_bias_ / temperature_;
  for (int bit = 0; bit < plan_.bits; ++bit) {
    const int i = free_binary_[bit];
    form_(bit, bit) = visible_bias_[i] / temperature_;
    for (int u = 0; u < plan_.summed; ++u) {
      couplings.row(u)[bit] = weights.row(i)[u] / static_cast<float>(temperature_);
    }
  }
}

/// Calls `visit(block of level(bits), table)`, where a summed unit's input is offsets_ + table.
template <class Visit>
void Enumeration::for_each_block(const Visit& visit) {
  const int size = std::min(1 << plan_.bits, kBlock);
  const ConstRows table = table_.top(plan_.summed).columns(0, size);
  const ConstRows couplings = couplings_.all();
  auto input = summed_input_.head(plan_.summed);
  input = summed_bias_.head(plan_.summed);
  // In the order of a Gray code, one listed unit changes from block to block.
  for (unsigned count = 0; count < (1U << plan_.bits) / size; ++count) {
    const unsigned block = count ^ count >> 1;
    if (count > 0) {
      const int flipped = std::countr_zero(count);
      const double sign = (block >> flipped & 1) != 0 ? 1 : -1;
      const float* column = couplings.data + kBlockBits + flipped;
      for (int u = 0; u < plan_.summed; ++u) input[u] += sign * column[u * couplings.stride];
    }
    offsets_.head(plan_.summed) = input.cast<float>();
    visit(level(plan_.bits).segment(Eigen::Index{block} * size, size), table);
  }
}

void Enumeration::sum_levels() {
  if (has_levels_) return;
  has_levels_ = true;
  for (int bits = plan_.bits - 1; bits >= 0; --bits) {
    level(bits) = level(bits + 1).head(1 << bits) + level(bits + 1).tail(1 << bits);
  }
}

void Enumeration::moments(float* visible_mean, float* visible_variance, float* hidden_mean) {
  sum_levels();
  const double total = level(0)[0];
  for (int bit = 0; bit < plan_.bits; ++bit) {
    listed_mean_[bit] = level(bit + 1).tail(1 << bit).sum() / total;
  }
  const bool wants_visibles = visible_mean != nullptr || visible_variance != nullptr;
  if (plan_.summed > 0 && (plan_.lists_hiddens ? wants_visibles : hidden_mean != nullptr)) {
    summed_mean_.head(plan_.summed) = 0;
    for_each_block([&](auto block, ConstRows table) {
      std::array<float, kBlock> weights{};
      Eigen::ArrayXf::Map(weights.data(), block.size()) =
          (block * (1 / total)).template cast<float>();
      ops().weighted_sigmoids(summed_mean_.data(), offsets_.data(), table, weights.data());
    });
  }

  const double* hiddens = plan_.lists_hiddens ? listed_mean_.data() : summed_mean_.data();
  const double* binaries = plan_.lists_hiddens ? summed_mean_.data() : listed_mean_.data();
  const auto probability = [](double p) { return static_cast<float>(std::min(p, 1.0)); };
  if (hidden_mean != nullptr) {
    std::transform(hiddens, hiddens + network_->n_hidden(), hidden_mean, probability);
  }
  if (visible_mean != nullptr) std::copy(anchor_.begin(), anchor_.end(), visible_mean);
  if (visible_variance != nullptr) std::fill_n(visible_variance, anchor_.size(), 0.F);
  for (std::size_t u = 0; wants_visibles && u < free_binary_.size(); ++u) {
    const float p = probability(binaries[u]);
    if (visible_mean != nullptr) visible_mean[free_binary_[u]] = p;
    if (visible_variance != nullptr) visible_variance[free_binary_[u]] = p * (1 - p);
  }
  if (!free_gaussian_.empty()) gaussian_moments(visible_mean, visible_variance);
}

/// Into the lower triangle of form_, which has served.
void Enumeration::listed_covariance() {
  const double total = level(0)[0];
  for (int j = 0; j < plan_.bits; ++j) {
    form_(j, j) = listed_mean_[j] * (1 - listed_mean_[j]);
    spare_.head(1 << j) = level(j + 1).tail(1 << j);
    for (int k = j - 1; k >= 0; --k) {
      const auto with_both = spare_.segment(1 << k, 1 << k);
      form_(j, k) = with_both.sum() / total - listed_mean_[j] * listed_mean_[k];
      spare_.head(1 << k) += with_both;
    }
  }
}

void Enumeration::gaussian_moments(float* mean, float* variance) {
  const ConstRows weights = (*network_)[network_->layout().weights];
  if (variance != nullptr) listed_covariance();
  for (const int i : free_gaussian_) {
    const auto w = row_of(weights, i).unaryExpr(kWiden).matrix();
    if (mean != nullptr) mean[i] += static_cast<float>(w.dot(listed_mean_.head(plan_.bits)));
    if (variance == nullptr) continue;
    double spread = 0;
    for (int j = 0; j < plan_.bits; ++j) {
      spread += w[j] * (w[j] * form_(j, j) + 2 * w.head(j).dot(form_.row(j).head(j)));
    }
    variance[i] =
        static_cast<float>(temperature_ / network_->precision().data[i] + std::max(spread, 0.0));
  }
}

void Enumeration::draw(Key key, float* visible, float* hidden) {
  sum_levels();
  std::uint64_t draws = 0;
  const auto next_uniform = [&] { return uniform(derive(key, draws++)); };
  std::array<float, kMaxBits> states{};
  for (int bit = 0, state = 0; bit < plan_.bits; ++bit) {
    const bool on = next_uniform() * level(bit)[state] < level(bit + 1)[state + (1 << bit)];
    state += on ? 1 << bit : 0;
    states[bit] = on ? 1 : 0;
  }
  const auto listed = Eigen::ArrayXf::Map(states.data(), plan_.bits);
  const auto draw_summed = [&](int u) {
    const double input =
        summed_bias_[u] + (row_of(couplings_.all(), u).head(plan_.bits) * listed).sum();
    return next_uniform() < logistic(input) ? 1.F : 0.F;
  };

  for (int j = 0; hidden != nullptr && j < network_->n_hidden(); ++j) {
    hidden[j] = plan_.lists_hiddens ? states[j] : draw_summed(j);
  }
  if (visible == nullptr) return;
  std::copy(anchor_.begin(), anchor_.end(), visible);
  for (int u = 0; u < static_cast<int>(free_binary_.size()); ++u) {
    visible[free_binary_[u]] = plan_.lists_hiddens ? draw_summed(u) : states[u];
  }
  const ConstRows weights = (*network_)[network_->layout().weights];
  for (const int i : free_gaussian_) {
    const double variance = temperature_ / network_->precision().data[i];
    const double radius = std::sqrt(-2 * variance * std::log(1 - next_uniform()));
    const double noise = radius * std::cos(2 * std::numbers::pi * next_uniform());
    visible[i] += static_cast<float>((row_of(weights, i) * listed).sum() + noise);
  }
}

}  // namespace trbm::core
