#include "rbm/solver.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr float kFirstCoolness = 0.6F;  // The inverse temperature of a warm chain's first sweep.
constexpr float kCoolingShare = 0.75F;
/// Chains stop when their noise adds less than this share to the squared error of a prediction.
constexpr float kNoiseShare = 0.01F;
/// They also stop when this share are in states that other chains have visited: the StatePool then
/// holds the main modes.
constexpr float kEnoughMet = 0.3F;

/// Selects rows of a view that may already have a row list. `places` stores the new list.
ConstRows pick(ConstRows view, const std::vector<int>& rows, std::vector<int>& places) {
  if (view.rows == 0) return view;
  places.clear();
  for (const int row : rows) places.push_back(view.index != nullptr ? view.index[row] : row);
  return {view.data, view.stride, static_cast<int>(rows.size()), view.cols, places.data()};
}

std::unique_ptr<RoundedNetwork> rounded_for(const Network& network, const Effort& effort,
                                            int chains) {
  const bool rounds = effort.rounds && !effort.enumerates(network) &&
                      network.columns().all(Unit::binary) && RoundedNetwork::pays(network);
  return rounds ? std::make_unique<RoundedNetwork>(network, chains) : nullptr;
}

}  // namespace

Solver::Solver(const Network& network, const Effort& effort, int rows, Job* job,
               const RoundedNetwork* rounded)
    : network_(&network),
      effort_(effort),
      job_(job),
      all_exact_(effort.enumerates(network)),
      capacity_(effort.chains > 1 ? effort.chains : std::min(rows, kMostRows)),
      own_rounded_(rounded_for(network, effort, capacity_)),
      enumeration_(network, effort.enumeration),
      chains_(network, all_exact_ ? 0 : capacity_, capacity_ >= kernels::kRowsToTabulate,
              rounded != nullptr ? rounded : own_rounded_.get(),
              effort.chains > 1 && effort.sweeps > 0),
      visible_(all_exact_ || effort.chains == 0 ? 1 : capacity_, network.n_visible()),
      hidden_scratch_(visible_.rows(), network.n_hidden()) {
  if (all_exact_) return;
  if (effort.anneals) annealer_.emplace(network, capacity_, own_rounded_.get());
  keys_.reserve(capacity_);
  rows_.reserve(capacity_);
  for (std::vector<int>& places : places_) places.reserve(capacity_);
  if (effort.chains == 0 || effort.sweeps == 0) return;
  visible_sums_ = visible_scratch_ = visible_;
  hidden_sums_ = hidden_scratch_;
}

void Solver::poll() const {
  if (job_ != nullptr) job_->poll();
}

Enumeration* Solver::exact(const float* observed) {
  return all_exact_ || (observed != nullptr && enumeration_.affords(observed)) ? &enumeration_
                                                                               : nullptr;
}

void Solver::infer(const ConditionalRbm& rbm, ConstRows observed, const Key* keys,
                   const Answers& out, float temperature) {
  const auto row = [](Rows rows, int i) { return rows.rows > 0 ? rows.slice(i, 1) : rows; };
  keys_.clear();
  rows_.clear();
  for (int i = 0; i < rbm.rows(); ++i) {
    const float* entries = observed.rows > 0 ? observed.row(i) : nullptr;
    if (Enumeration* solved = exact(entries)) {
      solved->solve(rbm, i, entries, temperature);
      if (out.visible_mean.rows > 0) solved->visible_moments(out.visible_mean.row(i), nullptr);
      if (out.hidden_mean.rows > 0) solved->hidden_means(out.hidden_mean.row(i));
      if (out.visible.rows > 0) solved->draw(keys[i], row(out.visible, i), row(out.hidden, i));
      poll();
    } else {
      for (int chain = 0; chain < effort_.chains; ++chain) {
        rows_.push_back(i);
        keys_.push_back(derive(keys[i], chain));
      }
    }
    if (std::ssize(rows_) == capacity_ || (i + 1 == rbm.rows() && !rows_.empty())) {
      run_chains(rbm, observed, out, temperature);
    }
  }
  finish_guesses(out.visible_mean, observed, effort_.largest_mean);
  finish_guesses(out.visible, observed);
}

void Solver::draw(const ConditionalRbm& rbm, ConstRows observed, const Key* keys, Rows visible,
                  Rows hidden, float temperature) {
  if (observed.rows == 0 || row_of(observed, 0).isNaN().any()) {
    return infer(rbm, observed, keys, {.visible = visible, .hidden = hidden}, temperature);
  }
  copy(visible, observed);
  rbm.sample_hiddens(observed, temperature, {keys, 0}, hidden);
}

void Solver::draw_states(const ConditionalRbm& rbm, ConstRows frame, Key key, Rows states) {
  const float* entries = frame.rows > 0 ? frame.row(0) : nullptr;
  if (Enumeration* solved = exact(entries)) {
    solved->solve(rbm, 0, entries);
    for (int i = 0; i < states.rows; ++i) {
      solved->draw(derive(key, i), visible_.top(1), states.slice(i, 1));
    }
    return;
  }
  keys_.clear();
  for (int chain = 0; chain < capacity_; ++chain) keys_.push_back(derive(key, chain));
  settle(rbm.repeat(0, capacity_), frame.rows > 0 ? frame.repeat(0, capacity_) : frame, 1);
  for (int first = 0; first < states.rows; first += capacity_) {
    chains_.sweep({.keep_visible = false});
    chains_.hidden_states(states.slice(first, capacity_));
  }
}

/// Starts the chains at the means that the visible biases alone give, and runs their burn-in.
void Solver::settle(const ConditionalRbm& rbm, ConstRows observed, float temperature) {
  const Rows visible = visible_.top(rbm.rows());
  network_->columns().means(visible, rbm.visible_bias);
  if (observed.rows > 0) ops().clamp(visible, observed);
  chains_.start(rbm, visible, observed, keys_.data(), visible);
  const float first = effort_.warm ? kFirstCoolness : 1;
  const float cooling = kCoolingShare * static_cast<float>(effort_.settling);
  for (int done = 1; done <= effort_.settling; ++done) {
    const float coolness = std::min(1.F, first + (1 - first) * static_cast<float>(done) / cooling);
    chains_.sweep(
        {.keep_visible = done == effort_.settling, .temperature = temperature / coolness});
  }
}

/// Runs the chains that are queued in `rows_`, writes their results and empties the queue.
void Solver::run_chains(const ConditionalRbm& rbm, ConstRows observed, const Answers& out,
                        float temperature) {
  const auto n = static_cast<int>(rows_.size());
  observed = pick(observed, rows_, places_[2]);
  settle({network_, pick(rbm.visible_bias, rows_, places_[0]),
          pick(rbm.hidden_bias, rows_, places_[1])},
         observed, temperature);
  // Each round is twice as long as the one before. Only the last round's means are kept, so earlier
  // rounds serve as burn-in.
  for (int sweeps = effort_.sweeps; sweeps > 0; sweeps *= 2) {
    const float met = average_chains(out, sweeps);
    if (4 * sweeps > effort_.most_sweeps) break;
    if (sweeps > effort_.sweeps && met >= kEnoughMet) break;
    if (is_steady(observed, out.visible_mean.slice(rows_[0], 1))) break;
  }
  if (out.hidden.rows > 0) chains_.hidden_states(hidden_scratch_.top(n));
  for (int chain = 0; chain < n && out.visible.rows > 0; chain += effort_.chains) {
    row_of(out.visible, rows_[chain]) = row_of(visible_.all(), chain);
    if (out.hidden.rows > 0)
      row_of(out.hidden, rows_[chain]) = row_of(hidden_scratch_.all(), chain);
  }
  keys_.clear();
  rows_.clear();
  poll();
}

float Solver::average_chains(const Answers& out, int sweeps) {
  const auto n = static_cast<int>(rows_.size());
  const Rows visible = visible_scratch_.top(n), visible_sums = visible_sums_.top(n);
  const Rows hidden = hidden_scratch_.top(n), hidden_sums = hidden_sums_.top(n);
  set_zero(visible_sums);
  set_zero(hidden_sums);
  int meetings = 0;
  // Thinning: chains that need long rounds mix slowly, so every round takes the same number of
  // samples.
  for (int taken = 0; taken < effort_.sweeps; ++taken) {
    for (int done = 1; done < sweeps / effort_.sweeps; ++done)
      chains_.sweep({.keep_visible = false});
    const int met = chains_.means_after_jump(visible, out.hidden_mean.rows > 0 ? hidden : Rows{});
    meetings += met;
    chains_.sweep({.keep_visible = out.visible.rows > 0, .means = met > 0 ? Rows{} : visible});
    add(visible_sums, visible_sums, visible);
    if (out.hidden_mean.rows == 0) continue;
    if (met == 0) chains_.hidden_probabilities(hidden);
    add(hidden_sums, hidden_sums, hidden);
  }
  for (int chain = 0; chain < n; chain += effort_.chains) {
    for (const auto& [mean, sums] :
         {std::pair{out.visible_mean, visible_sums}, {out.hidden_mean, hidden_sums}}) {
      if (mean.rows == 0) continue;
      average(mean.slice(rows_[chain], 1), sums.slice(chain, effort_.chains),
              effort_.chains * effort_.sweeps);
    }
  }
  return static_cast<float>(meetings) / static_cast<float>(n * effort_.sweeps);
}

/// Whether the Monte Carlo variance of one RBM's mean, estimated from the spread between its
/// chains, is at most kNoiseShare of the variance of its free entries.
bool Solver::is_steady(ConstRows observed, ConstRows mean) {
  const Rows total = totals_.all();
  const auto sum_over_free = [&](ConstRows values) {
    average(total, values, 1);
    const auto sums = row_of(total, 0);
    return observed.rows > 0 ? row_of(observed, 0).isNaN().select(sums, 0).sum() : sums.sum();
  };
  const auto squares_about_mean = [&](Rows values) {
    subtract(values, values, mean.repeat(0, capacity_));
    ops().multiply(values, values, values);
    return sum_over_free(values);
  };
  const Rows chain_means = visible_sums_.all(), last = visible_scratch_.all();
  scale(chain_means, 1.F / static_cast<float>(effort_.sweeps), chain_means);
  const float spread = squares_about_mean(chain_means), between = squares_about_mean(last);
  chains_.visible_fields(last);
  network_->columns().variances(last, last);
  const float variance = between + sum_over_free(last);
  return spread <= kNoiseShare * variance * static_cast<float>(capacity_ - 1);
}

void Solver::reconstruct(const ConditionalRbm& rbm, ConstRows data, const Key* keys,
                         Rows data_hidden, Rows visible, Rows hidden, ConstRows drive) {
  if (all_exact_) {
    rbm.hidden_probabilities(data, data_hidden);
    infer(rbm, {}, keys, {.visible = visible});
    return rbm.hidden_probabilities(visible, hidden);
  }
  chains_.start(rbm, data, {}, keys, visible, drive);
  chains_.hidden_probabilities(data_hidden);
  for (int done = 1; done <= effort_.sweeps; ++done) {
    chains_.sweep(
        {.sample_visible = effort_.sample_visible, .keep_visible = done == effort_.sweeps});
    poll();
  }
  chains_.hidden_probabilities(hidden);
}

void Solver::log_partitions(const ConditionalRbm& rbm, ConstRows frames,
                            std::span<LogZRequest> requests, const AnnealingSchedule& schedule,
                            FunctionRef<void(double)> tick) {
  std::array<Annealed*, kMostRows> posed{};
  int count = 0;
  for (LogZRequest& request : requests) {
    const float* frame = frames.row(request.row);
    const float* observed = request.clamped ? frame : nullptr;
    if (Enumeration* solved = exact(observed)) {
      request.result.forward = request.result.reverse = solved->solve(rbm, request.row, observed);
      tick(1);
    } else {
      annealer_->set_up_row(count, rbm, request.row, observed, frame, request.key);
      posed[count++] = &request.result;
    }
    if (count == capacity_ || (&request == &requests.back() && count > 0)) {
      annealer_->run(std::span(posed).first(count), schedule, [&](double share) {
        tick(share * count);
        poll();
      });
      count = 0;
    }
  }
}

}  // namespace trbm::core
