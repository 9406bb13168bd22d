#include "rbm/score_queue.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <string_view>

#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kQueueFloats = 8 << 20;
constexpr int kFewestFrames = 64, kMostFrames = 1 << 14;
constexpr int kMostPairsPerTerm = 1024;
constexpr int kRowsPerTask = 256;
constexpr int kDefaultMaxSteps = 50'000;

std::string_view bytes_of(ConstRows rows, int i) {
  return {reinterpret_cast<const char*>(rows.row(i)), rows.cols * sizeof(float)};
}

}  // namespace

ScoreQueue::Settings::Settings(const LikelihoodOptions& options, const RunOptions& run, double rbms)
    : effort(Effort::for_scores(rbms)),
      tolerance(options.tolerance),
      max_steps(options.max_steps.value_or(kDefaultMaxSteps)),
      key(derive(run.seed.value_or(kScoringSeed), 0)) {
  require(tolerance > 0, "tolerance must be positive, not ", tolerance);
  require(max_steps > 0, "max_steps must be positive, not ", max_steps);
}

int ScoreQueue::capacity_for(const Network& network) {
  const std::size_t floats = 2 * stride_for(network.n_visible()) + stride_for(network.n_hidden());
  return std::clamp(static_cast<int>(kQueueFloats / floats), kFewestFrames, kMostFrames);
}

ScoreQueue::ScoreQueue(const Network& network, int capacity, const Settings& settings, Job& job)
    : network_(&network),
      settings_(settings),
      job_(&job),
      visible_bias_(capacity, network.n_visible()),
      hidden_bias_(capacity, network.n_hidden()),
      observed_(capacity, network.n_visible()),
      solvers_(network, settings.effort, Annealing::kPairsPerBlock, job),
      annealing_(solvers_, settings.max_steps, settings.key, job) {}

void ScoreQueue::push(const ConditionalRbm& rbm, int row, const float* observed) {
  row_of(visible_bias_.all(), size_) = row_of(rbm.visible_bias, row);
  row_of(hidden_bias_.all(), size_) = row_of(rbm.hidden_bias, row);
  std::copy_n(observed, observed_.cols(), observed_.all().row(size_++));
}

std::span<const Score> ScoreQueue::flush(double progress) {
  find_terms();
  // If the free partition function is cheap, so is every clamped one.
  const bool all_exact = settings_.effort.enumerates(*network_);
  enumerate(all_exact ? progress : 0);
  if (!all_exact) anneal(progress);

  scores_.assign(size_, {});
  for (const Term& term : terms_) {
    const auto [forward, reverse] = term.log_partition;
    const Request& first = requests_[term.first];
    const double units =
        first.clamped ? network_->columns().log_unit_change(observed_.all().row(first.row)) : 0;
    for (const Request& request : std::span(requests_).subspan(term.first, term.count)) {
      scores_[request.row].low += request.clamped ? forward + units : -reverse;
      scores_[request.row].high += request.clamped ? reverse + units : -forward;
    }
  }
  frames_ += size_;
  size_ = 0;
  return scores_;
}

std::optional<std::string> ScoreQueue::shortfall() const {
  if (apart_ <= settings_.tolerance * frames_) return std::nullopt;
  return message("annealing reached its budget of ", settings_.max_steps, " steps with a gap of ",
                 std::setprecision(3), apart_ / frames_,
                 " nats per frame between its two directions, past the tolerance of ",
                 settings_.tolerance);
}

bool ScoreQueue::are_equal(const Request& one, const Request& other) const {
  const auto same = [&](const Buffer& buffer) {
    return bytes_of(buffer.all(), one.row) == bytes_of(buffer.all(), other.row);
  };
  return one.hash == other.hash && one.clamped == other.clamped && same(visible_bias_) &&
         same(hidden_bias_) && (!one.clamped || same(observed_));
}

void ScoreQueue::find_terms() {
  requests_.resize(2 * static_cast<std::size_t>(size_));
  job_->for_blocks(size_, kRowsPerTask, [&](int first, int count, int /*worker*/) {
    for (int row = first; row < first + count; ++row) {
      const auto hash = [&](const Buffer& buffer) {
        return std::hash<std::string_view>()(bytes_of(buffer.all(), row));
      };
      const Key biases = derive(hash(visible_bias_), hash(hidden_bias_));
      requests_[row] = {biases, false, row};
      requests_[size_ + row] = {derive(biases, hash(observed_)), true, row};
    }
  });
  if (settings_.terms != Terms::both) {
    const bool unwanted = settings_.terms == Terms::free;
    std::erase_if(requests_, [=](const Request& request) { return request.clamped == unwanted; });
  }
  std::sort(requests_.begin(), requests_.end());
  terms_.clear();
  for (int i = 0; i < std::ssize(requests_); ++i) {
    if (i == 0 || !are_equal(requests_[i - 1], requests_[i])) terms_.push_back({i, 0});
    ++terms_.back().count;
  }
}

void ScoreQueue::enumerate(double progress) {
  constexpr double kTaskCost = 1e6;
  const double cost = std::min(Enumeration::cost(*network_), settings_.effort.enumeration);
  const int most = static_cast<int>(std::clamp<double>(kTaskCost / cost, 1, kRowsPerTask));
  job_->for_blocks(static_cast<int>(terms_.size()), most, [&](int first, int count, int worker) {
    for (Term& term : std::span(terms_).subspan(first, count)) {
      const Request& request = requests_[term.first];
      const float* observed = request.clamped ? observed_.all().row(request.row) : nullptr;
      Enumeration* solved = solvers_[worker].exact(observed);
      term.exact = solved != nullptr;
      if (!term.exact) continue;
      const double exact = solved->solve(rbm(), request.row, observed);
      term.log_partition = {exact, exact};
    }
    job_->advance(progress * count / static_cast<double>(terms_.size()));
  });
}

void ScoreQueue::anneal(double progress) {
  if (std::ranges::all_of(terms_, &Term::exact)) return job_->advance(progress);
  const int per_frame = (Annealing::kFewestPairs + size_ - 1) / size_;
  std::vector<LogZRequest> pairs;
  std::vector<int> term_of(2 * static_cast<std::size_t>(size_));
  for (int t = 0; t < std::ssize(terms_); ++t) {
    const Term& term = terms_[t];
    if (term.exact) continue;
    const int count = std::min(term.count * per_frame, kMostPairsPerTerm);
    for (int i = 0; i < count; ++i) {
      // Frames that share an RBM take turns to start its reverse chains.
      const Request& request = requests_[term.first + std::int64_t{i} * term.count / count];
      pairs.push_back({request.row, request.clamped, 0, static_cast<double>(term.count) / count});
      term_of[request.clamped ? size_ + request.row : request.row] = t;
    }
  }
  const Disagreement found =
      annealing_.run(rbm(), observed_.all(), pairs, settings_.tolerance * size_, progress);
  for (const LogZRequest& pair : pairs) {
    Term& term = terms_[term_of[pair.clamped ? size_ + pair.row : pair.row]];
    term.log_partition.forward += pair.result.forward * (pair.weight / term.count);
    term.log_partition.reverse += pair.result.reverse * (pair.weight / term.count);
  }
  disagreement_.weight += found.weight;
  disagreement_.gap += found.gap;
  disagreement_.variance += found.variance;
  disagreement_.scatter += found.scatter;
  apart_ += found.worst();
}

}  // namespace trbm::core
