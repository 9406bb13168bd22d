#include <algorithm>
#include <cmath>

#include "inference/frame_sampler.hpp"
#include "inference/online.hpp"
#include "model/access.hpp"
#include "support/job.hpp"

namespace trbm {
namespace {

using namespace core;

constexpr int kPathsTogether = 64;
constexpr std::size_t kMostReplayed = 48;
constexpr double kMostValues = 0x1p31 - 1;
constexpr Origin kPrefix{"prefix"}, kClamp{"clamp"}, kInputs{"inputs"};

int count_missing(const Network& network, const Frames& frames, std::size_t t, const Origin& origin,
                  Buffer& frame) {
  return network.visible_columns().read(frames, t, origin, frame.all().data);
}

void check_clamp(const Model& model, std::size_t n_frames, const Frames& clamp) {
  if (clamp.rows == 0 && clamp.cols == 0) return;
  const Network& network = Access::only_layer(model, "clamp");
  check_frames(clamp, model.n_visible(), kClamp);
  require(clamp.rows == n_frames, "clamp has ", clamp.rows, " frames, but n_frames is ", n_frames);
  Buffer frame(1, network.n_visible());
  std::size_t free = 0;
  for (std::size_t t = 0; t < n_frames; ++t) {
    free += count_missing(network, clamp, t, kClamp, frame);
  }
  require(free > 0, "clamp leaves nothing free: mark the entries to sample with NaN");
}

void check(const Model& model, std::size_t n_frames, const SampleOptions& options) {
  require(n_frames > 0, "n_frames must be at least 1");
  require(options.n_samples > 0, "n_samples must be at least 1");
  require(static_cast<double>(n_frames) * static_cast<double>(options.n_samples) *
                  static_cast<double>(model.n_visible()) <=
              kMostValues,
          options.n_samples, " samples of ", n_frames, " frames would take more than 16 GiB");
  require(options.temperature >= 1e-6 && options.temperature <= 1e6,
          "temperature must be positive, between 1e-6 and 1e6, not ", options.temperature);
  require(options.gibbs_steps.value_or(1) > 0, "gibbs_steps must be at least 1");
  check_frames(options.prefix, model.n_visible(), kPrefix);
  check_clamp(model, n_frames, options.clamp);

  const std::size_t needed = options.prefix.rows + n_frames;
  require(model.n_inputs() > 0 || options.inputs.rows == 0,
          "inputs were given, but the model has no known inputs");
  require(model.n_inputs() == 0 || options.inputs.rows == needed, "the model needs inputs for ",
          needed, " frames (", options.prefix.rows, " past and ", n_frames, " new), not ",
          options.inputs.rows);
  check_frames(options.inputs, model.n_inputs(), kInputs);
}

bool reads_states(const Network& network, const SampleOptions& options) {
  return options.history == History::sampled && network.kind() != Kind::rtrbm;
}

/// The filter reads the prefix up to this frame. From there on each path goes its own way, so that
/// paths differ in what the end of the prefix leaves open: missing entries and hidden states.
std::size_t shared_frames(const Model& model, const SampleOptions& options) {
  std::size_t end = options.prefix.rows;
  if (model.n_layers() > 1) return end;
  const Network& network = *Access::layers(model).front();
  const std::size_t earliest = end - std::min(end, kMostReplayed);
  if (reads_states(network, options) && network.layout().has_link_from(Layer::hidden)) {
    return earliest;
  }
  Buffer frame(1, network.n_visible());
  while (end > earliest && count_missing(network, options.prefix, end - 1, kPrefix, frame) > 0) {
    --end;
  }
  return end;
}

/// Some sampled paths, in lockstep.
class Paths {
 public:
  Paths(const Model& model, const OnlineFilter& past, const SampleOptions& options, int count)
      : options_(options),
        sampler_(*Access::layers(model).back(), count,
                 options.n_samples >= kernels::kRowsToTabulate, options.gibbs_steps),
        observed_(1, static_cast<int>(model.n_visible())),
        keys_(count) {
    for (const auto& network : Access::layers(model)) {
      LaneHistory history(*network, count);
      history.branch_from(past.history(layers_.size()), 0);
      layers_.push_back({*network, std::move(history), Buffer(count, network->n_visible()),
                         Buffer(count, network->n_hidden())});
    }
  }

  /// Draws frame `time`, counted from the start of the prefix, in the model's units. The top layer
  /// is sampled first, and each layer's visibles are the hiddens of the one below.
  ConstRows draw(std::size_t time, Key seed, int first_path) {
    const ConstRows observed = read(time);
    const float temperature =
        time < options_.prefix.rows ? 1 : static_cast<float>(options_.temperature);
    ConstRows above;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      auto& [network, history, visible_bias, hidden_bias] = layers_[i];
      for (std::size_t path = 0; path < keys_.size(); ++path) {
        keys_[path] = derive(seed, first_path + path, time, i);
      }
      history.biases(visible_bias.all(), hidden_bias.all());
      const ConditionalRbm rbm(network, visible_bias.all(), hidden_bias.all());
      const Rows visible = history.next(Layer::visible);
      const Rows hidden = history.next(Layer::hidden);
      if (i + 1 == layers_.size()) {
        sampler_.draw(rbm, observed, temperature, keys_.data(), visible, hidden);
      } else {
        copy(hidden, above);
        ops().product(visible, rbm.visible_bias(), hidden, network.down());
        ops().sample(visible, visible, network.units(), temperature, {keys_.data(), 0});
        limit_guesses(visible);
      }
      if (!reads_states(network, options_)) rbm.hidden_probabilities(visible, hidden);
      history.advance();
      above = visible;
    }
    return above;
  }

 private:
  struct Level {
    const Network& network;
    LaneHistory history;
    Buffer visible_bias, hidden_bias;
  };

  /// Reads the frame's inputs, and returns its given entries if it has any.
  ConstRows read(std::size_t time) {
    Level& lowest = layers_.front();
    if (lowest.network.n_inputs() > 0) {
      lowest.network.input_columns().read(options_.inputs, time, kInputs,
                                          lowest.history.next(Layer::inputs).data);
    }
    const std::size_t n_past = options_.prefix.rows;
    if (time >= n_past && options_.clamp.rows == 0) return {};
    const int missing =
        time < n_past
            ? count_missing(lowest.network, options_.prefix, time, kPrefix, observed_)
            : count_missing(lowest.network, options_.clamp, time - n_past, kClamp, observed_);
    return missing < observed_.cols() ? observed_.all() : Rows{};
  }

  const SampleOptions& options_;
  std::vector<Level> layers_;
  FrameSampler sampler_;
  Buffer observed_;
  std::vector<Key> keys_;
};

/// Puts back the clamped values as they were given, not as float32 holds them.
void restore_clamp(const Frames& clamp, Matrix<double>& samples) {
  std::vector<double> given(samples.cols);
  for (std::size_t t = 0; t < clamp.rows; ++t) {
    read_raw(clamp, t, given.data());
    for (std::size_t row = t; row < samples.rows; row += clamp.rows) {
      for (std::size_t i = 0; i < samples.cols; ++i) {
        if (!std::isnan(given[i])) samples(row, i) = given[i];
      }
    }
  }
}

}  // namespace

Matrix<double> Model::sample(std::size_t n_frames, const SampleOptions& options,
                             const RunOptions& run) const {
  check(*this, n_frames, options);
  Job job(run);
  const std::size_t n_past = options.prefix.rows;
  const std::size_t n_shared = shared_frames(*this, options);
  job.begin("sampling", static_cast<double>(options.n_samples * (n_past + n_frames - n_shared)));

  OnlineFilter past(*this);
  job.parallel_for(1, [&](std::size_t, int) {
    for (std::size_t t = 0; t < n_shared; ++t) {
      past.read_inputs(options.inputs, t, kInputs);
      past.read(options.prefix, t, kPrefix);
      past.step();
      job.poll();
    }
  });

  const Key seed = seed_or_fresh(run.seed);
  const Columns& columns = layers_.front()->visible_columns();
  Matrix<double> samples(options.n_samples * n_frames, n_visible());
  job.for_blocks(
      static_cast<int>(options.n_samples), kPathsTogether, [&](int first, int count, int) {
        Paths paths(*this, past, options, count);
        for (std::size_t t = n_shared; t < n_past + n_frames; ++t) {
          const ConstRows frames = paths.draw(t, seed, first);
          for (int i = 0; i < count && t >= n_past; ++i) {
            columns.to_user_units(frames.row(i), samples.row((first + i) * n_frames + t - n_past));
          }
          job.advance(count);
          job.poll();
        }
      });
  restore_clamp(options.clamp, samples);
  return samples;
}

}  // namespace trbm
