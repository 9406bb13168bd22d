#include "sequence/message_smoother.hpp"

#include <deque>

#include "sequence/online.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXf;
using Eigen::ArrayXXf;

/// In frames. An entry is revised for this long even if it is not awaited, for those that follow
/// it.
constexpr int kLeastMemory = 8, kMostMemory = 64;
/// These keep the products of odds within float32.
constexpr float kLeastChance = 1e-7F, kSteepestSlope = 16;

/// Slopes much smaller than this are mostly errors of estimation. Hundreds of them would add up to
/// a confident message that the data does not bear out, so they count for less.
constexpr float kDoubtfulSlope = 0.2F;

/// For a frame's own missing entries, which are the answer.
Effort effort_for_entries(const Network& network) {
  const double weights = static_cast<double>(network.n_visible()) * network.n_hidden();
  return {.enumeration = 5e4,
          .chains = static_cast<int>(std::clamp(4e5 / weights, 8.0, 20.0)),
          .settling = 20,
          .warm = Effort::for_draws(network).warm,
          .sweeps = 12,
          .rounds = true};
}

/// For what was expected of the frame, which only scales the messages.
constexpr Effort kEffortForExpectations{
    .enumeration = 5e4, .chains = 8, .settling = 12, .sweeps = 16, .rounds = true};

template <class Chances>
ArrayXf log_odds_of(const Chances& chances) {
  return (chances.max(kLeastChance) / (1 - chances).max(kLeastChance)).log();
}

/// How much likelier an event of this chance, or its absence, has become once its odds are scaled.
template <class Chances, class Factors>
auto growth(const Chances& chance, const Factors& factor) {
  return 1 - chance + chance * factor;
}

/// The chances of a frame's missing entries (rows) if each one of an earlier frame (columns) was
/// on, and if it was off.
struct Dependence {
  std::int64_t time;
  ArrayXXf if_on, if_off;
};

/// A frame that has missing entries.
struct OpenFrame {
  std::int64_t time;
  std::vector<int> columns;
  Buffer visible_bias, hidden_bias, frame;
  ArrayXf solved;    ///< The log-odds under those biases,
  ArrayXf filtered;  ///< given all frames up to this one,
  ArrayXf log_odds;  ///< and with the messages from later ones.
  ArrayXf hidden;    ///< The hiddens' probabilities, as links read them.
  std::vector<Dependence> dependences;
  ArrayXf relayed;  ///< What later frames say through their own missing entries.
};

class MessageSmoother {
 public:
  explicit MessageSmoother(const ImputeTask& task)
      : task_(task),
        network_(task.network),
        layout_(network_.layout()),
        lookahead_(std::min(task.lookahead, kMostMemory)),
        memory_(std::max(lookahead_, kLeastMemory)),
        cursor_(network_, 1),
        solver_(network_, effort_for_entries(network_), 1),
        predictor_(network_, kEffortForExpectations, 1) {
    for (const Side side : {Side::visible, Side::hidden}) {
      expected_[side] = found_[side] = Buffer(1, layout_.shape.size_of(side));
    }
    const int units = network_.n_visible() + network_.n_hidden();
    slopes_.resize(units);
    linked_.resize(units, 3);
  }

  void run() {
    for (std::int64_t t = 0; t < task_.length(); ++t) {
      cursor_.read(task_.recording);
      while (!open_.empty() && t - open_.front().time > memory_) open_.pop_front();
      step();
      const bool is_last = t + 1 == task_.length();
      for (std::size_t i = 0; i < open_.size(); ++i) {
        const std::int64_t age = t - open_[i].time;
        if (age == lookahead_ || (is_last && age < lookahead_)) write(i);
      }
      task_.job.advance(1);
      task_.job.poll();
    }
  }

 private:
  int age(const OpenFrame& frame) const { return static_cast<int>(cursor_.time() - frame.time); }

  void step() {
    const bool any_in_reach = !open_.empty() && age(open_.back()) <= layout_.max_lag;
    if (cursor_.missing() == 0 && !any_in_reach) return pass_frame(cursor_, cursor_.frame());

    const ConditionalRbm rbm = next_rbm(cursor_);
    const Key key = derive(task_.seed, cursor_.time());
    const Rows visible = found_[Side::visible].all(), hidden = found_[Side::hidden].all();
    solver_.infer(rbm, cursor_.frame(), &key, {visible, hidden});
    if (any_in_reach && cursor_.missing() < visible.cols) {
      predictor_.infer(rbm, {}, &key,
                       {expected_[Side::visible].all(), expected_[Side::hidden].all()});
    } else {
      expected_ = found_;
    }

    OpenFrame now{cursor_.time(), places_where_missing(cursor_.frame())};
    now.visible_bias = now.frame = found_[Side::visible];
    now.hidden_bias = found_[Side::hidden];
    copy(now.visible_bias.all(), rbm.visible_bias);
    copy(now.hidden_bias.all(), rbm.hidden_bias);
    copy(now.frame.all(), cursor_.frame());
    now.filtered = now.solved = log_odds_of(row_of(visible, 0)(now.columns));
    for (OpenFrame& earlier : open_) {
      if (age(earlier) <= layout_.max_lag) inform(earlier, now);
    }
    now.log_odds = now.filtered;
    row_of(visible, 0)(now.columns) = now.filtered.logistic();
    now.hidden = row_of(hidden, 0);
    copy(cursor_.next(Side::visible), visible);
    copy(cursor_.next(Side::hidden), hidden);
    cursor_.advance();
    if (!now.columns.empty()) open_.push_back(std::move(now));
  }

  /// Revises an earlier frame by the present one, whose biases read that frame's means; and then
  /// the present's missing entries, as mixtures over what the earlier ones may have been.
  void inform(OpenFrame& earlier, OpenFrame& now) {
    const int lag = age(earlier);
    const ArrayXf means = earlier.log_odds.logistic();
    const ArrayXf hidden_pull = pull_on_hiddens(lag);
    const ArrayXf odds = now.solved.exp();
    Dependence dependence{earlier.time, ArrayXXf(odds.size(), means.size())};
    dependence.if_off = dependence.if_on;
    ArrayXf hidden_change = ArrayXf::Zero(hidden_pull.size());

    for (int k = 0; k < means.size(); ++k) {
      const int unit = earlier.columns[k];
      const float mean = means[k];
      find_slopes(unit, lag);
      ArrayXf flip;  // What the hiddens that links read gain from the entry being on.
      if (hidden_pull.size() > 0) {
        const auto weights = row_of(network_.weights(), unit);
        const ArrayXf on = earlier.hidden * ((1 - mean) * weights).min(kSteepestSlope).exp();
        const ArrayXf off = earlier.hidden * (-mean * weights).min(kSteepestSlope).exp();
        const auto rest = (1 - earlier.hidden).max(kLeastChance);
        flip = on / (on + rest) - off / (off + rest);
      }
      earlier.log_odds[k] += message(mean) + (flip * hidden_pull).sum();
      const float revised = earlier.log_odds.segment<1>(k).logistic()[0];
      hidden_change += (revised - mean) * flip;
      if (lag <= layout_.reach[Side::visible]) cursor_.revise(Side::visible, lag, unit, revised);

      const ArrayXf slopes = slopes_(now.columns).cast<float>();
      const ArrayXf on = odds * ((1 - mean) * slopes).exp(), off = odds * (-mean * slopes).exp();
      dependence.if_on.col(k) = on / (1 + on);
      dependence.if_off.col(k) = off / (1 + off);
      now.filtered += log_odds_of(revised * dependence.if_on.col(k) +
                                  (1 - revised) * dependence.if_off.col(k)) -
                      now.solved;
    }
    now.dependences.push_back(std::move(dependence));
    for (int j = 0; j < hidden_change.size(); ++j) {
      earlier.hidden[j] = std::clamp(earlier.hidden[j] + hidden_change[j], 0.F, 1.F);
      cursor_.revise(Side::hidden, lag, j, earlier.hidden[j]);
    }
  }

  /// The derivatives of the present frame's log-probability by the hiddens `lag` frames before it;
  /// empty if no link reaches so far.
  ArrayXf pull_on_hiddens(int lag) const {
    if (lag > layout_.reach[Side::hidden]) return {};
    ArrayXf pull = ArrayXf::Zero(network_.n_hidden());
    for (const Link& link : layout_.links) {
      if (link.source != Side::hidden || link.lag != lag) continue;
      const ArrayXf surprise =
          row_of(found_[link.target].all(), 0) - row_of(expected_[link.target].all(), 0);
      pull.matrix() += array_of(network_[link.matrix]).matrix() * surprise.matrix();
    }
    return pull;
  }

  /// Of the present's biases, the visibles' and then the hiddens', by one earlier visible.
  void find_slopes(int unit, int lag) {
    slopes_.setZero();
    for (const Link& link : layout_.links) {
      if (link.source != Side::visible) continue;
      const int first = link.target == Side::visible ? 0 : network_.n_visible();
      link.form->add_slopes(link, network_[link.matrix], unit, lag,
                            slopes_.segment(first, layout_.shape.size_of(link.target)));
    }
    slopes_ = slopes_.cwiseMax(-kSteepestSlope).cwiseMin(kSteepestSlope);
  }

  /// log p(the observed entries | an earlier entry is on) - log p(the same | it is off). Each is a
  /// clamped partition function over the free one, and those change as if units were independent.
  float message(float mean) {
    Eigen::Index count = 0, place = 0;
    for (const Side side : {Side::visible, Side::hidden}) {
      const float *found = found_[side].all().data, *expected = expected_[side].all().data;
      for (int j = 0; j < found_[side].cols(); ++j) {
        const auto slope = static_cast<float>(slopes_[place++]);
        if (slope != 0) linked_.row(count++) << slope, found[j], expected[j];
      }
    }
    auto slope = linked_.col(0).head(count);
    slope *= slope.square() / (slope.square() + kDoubtfulSlope * kDoubtfulSlope);
    const auto found = linked_.col(1).head(count), expected = linked_.col(2).head(count);
    const ArrayXf on = ((1 - mean) * slope).exp(), off = (-mean * slope).exp();
    return (growth(found, on) * growth(expected, off) / (growth(found, off) * growth(expected, on)))
        .log()
        .sum();
  }

  /// Passes what each frame has learned since it was filtered back to those that it depends on.
  void relay_back_to(std::size_t first) {
    for (OpenFrame& frame : open_) frame.relayed.setZero(frame.solved.size());
    for (std::size_t i = open_.size() - 1; i > first; --i) {
      const OpenFrame& frame = open_[i];
      const ArrayXf learned = frame.log_odds + frame.relayed - frame.filtered;
      const ArrayXf factor = learned.max(-kSteepestSlope).min(kSteepestSlope).exp();
      for (const auto& [time, if_on, if_off] : frame.dependences) {
        if (time < open_[first].time) continue;
        ArrayXf& relayed = std::ranges::find(open_, time, &OpenFrame::time)->relayed;
        for (int k = 0; k < relayed.size(); ++k) {
          relayed[k] += (growth(if_on.col(k), factor) / growth(if_off.col(k), factor)).log().sum();
        }
      }
    }
  }

  /// Solves the frame again with its messages as biases, so that its entries inform each other.
  void write(std::size_t index) {
    OpenFrame& frame = open_[index];
    if (!task_.keeps(frame.time)) return;
    relay_back_to(index);
    const Rows means = found_[Side::visible].all();
    row_of(frame.visible_bias.all(), 0)(frame.columns) +=
        frame.log_odds + frame.relayed - frame.solved;
    const Key key = derive(task_.seed, frame.time);
    solver_.infer({&network_, frame.visible_bias.all(), frame.hidden_bias.all()}, frame.frame.all(),
                  &key, {means});
    for (const int column : frame.columns) task_.write(frame.time, column, means.data[column], 0);
  }

  const ImputeTask& task_;
  const Network& network_;
  const Layout& layout_;
  int lookahead_, memory_;
  Cursor cursor_;
  Solver solver_, predictor_;
  std::deque<OpenFrame> open_;
  /// The present frame's means, before and after its observed entries are known.
  PerSide<Buffer> expected_, found_;
  Eigen::VectorXd slopes_;
  ArrayXXf linked_;  ///< Room for the slope and both means of each unit that has a slope.
};

}  // namespace

void smooth_by_messages(const ImputeTask& task) { MessageSmoother(task).run(); }

}  // namespace trbm::core
