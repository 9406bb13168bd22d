#include "learning/learner.hpp"

#include <bit>
#include <utility>

#include "learning/defaults.hpp"
#include "learning/limits.hpp"
#include "learning/long_run/stability.hpp"
#include "learning/settings.hpp"
#include "learning/start/choice_of_lags.hpp"
#include "learning/start/location.hpp"
#include "model/access.hpp"
#include "support/per_worker.hpp"
#include "units/choice.hpp"

namespace trbm::core {
namespace {

Network network_for(Settings& settings, const Columns& visible, const Columns& inputs,
                    bool has_tracker, int n_factors) {
  const Shape shape{visible.size(),
                    *settings.n_hidden,
                    inputs.size(),
                    with_input_links(*settings.lags, inputs.size()),
                    has_tracker ? visible.n_real() : 0,
                    n_factors};
  check_model_fits(shape);
  Network network(settings.kind, shape, visible, inputs);
  settings.visible = visible.described();
  settings.lags = network.layout().shape.lags;
  return network;
}

/// Real columns get a tracker, unless the settings list links without an own link.
Network new_network(Settings& settings, DataSummary& summary, int& learned_own_lags,
                    const Data& data, const Communicator& communicator, Job& job) {
  const bool chooses_lags = !settings.lags;
  const Columns visible = choose_columns(summary.visible, settings, data, communicator, job)
                              .with_censoring(chooses_lags || !settings.lags->own.empty());
  summary.visible = per_unit(summary.visible, visible);
  Columns inputs = choose_inputs(summary.inputs);
  choose_structure(settings, visible, summary);
  Lags& lags = *settings.lags;
  for (std::vector<int>* listed : {&lags.vv, &lags.xv}) std::ranges::sort(*listed);
  check_model_fits({visible.size(), *settings.n_hidden, inputs.size(), lags});

  std::optional<Excerpt> read;
  const auto excerpt = [&]() -> const Excerpt& {
    return read ? *read : read.emplace(visible, inputs, data, communicator, job);
  };
  if (inputs.size() > 0) {
    const InputEffects effects = find_input_effects(excerpt(), communicator);
    lags = with_input_links(lags, inputs.size(), effects.lags);
    const Columns first =
        std::exchange(inputs, without_magnifying(inputs, summary.inputs, effects.is_felt));
    if (inputs.scale() != first.scale() || inputs.center() != first.center()) read.reset();
  }
  const bool has_tracker = visible.n_real() > 0 && (chooses_lags || !lags.own.empty());
  if ((chooses_lags || has_tracker) && !has_grey(visible, summary)) {
    // Columns that are not real choose their own length, or they would overfit a real one's season.
    const std::vector<int> own =
        choose_own_lags(excerpt(), visible, summary, lags, communicator, job);
    if (!has_tracker) lags.own = own;
    if (!own.empty()) learned_own_lags = own.back();
  }
  if (!has_tracker) return network_for(settings, visible, inputs, false, 0);

  std::optional<LocationFit> fit;
  excerpt();
  communicator.together([&] { fit.emplace(*read, visible, lags, nullptr, job); });
  for (TrackedColumn& column : fit->tracking.columns)
    column.settings.frames = static_cast<float>(summary.frames);
  lags.own = lags_up_to(static_cast<int>(communicator.from_first_rank(fit->own_lag)));
  Network network =
      network_for(settings, visible, inputs, true,
                  static_cast<int>(communicator.from_first_rank(fit->tracking.factors.count())));
  fit->write(network, 1, communicator);
  stabilise(network, job);
  return network;
}

/// The own lags that a model's untracked columns use, if its tracker reaches further back.
int own_lags_learned_by(const Network& network) {
  const Link* own = network.layout().own();
  const auto is_learned = 1 - row_of(network.columns().real_mask(), 0);
  for (int lag = network.layout().has_tracker() ? own->lag : 0; lag > 0; --lag) {
    if (!(row_of(network[own->matrix], lag - 1) * is_learned).isZero(0))
      return lag < own->lag ? lag : kMaxLag;
  }
  return kMaxLag;
}

/// `start` with the settings' kind and links.
Network continue_from(const Network& start, Settings& settings, DataSummary& summary) {
  const Columns& visible = start.columns();
  summary.visible = per_unit(summary.visible, visible);
  require(settings.n_hidden.value_or(start.n_hidden()) == start.n_hidden(), "n_hidden is ",
          settings.n_hidden.value_or(0), ", but the model to start from has ", start.n_hidden());
  require(describes(settings.visible, visible),
          "visible differs from the columns of the model to start from");
  settings.n_hidden = start.n_hidden();
  settings.lags = settings.lags.value_or(start.layout().shape.lags);
  require(
      !start.layout().has_tracker() || !settings.lags->own.empty(),
      "lags must have an own link, since the real columns of the model to start from rest on it");
  Network network =
      network_for(settings, visible,
                  start.n_inputs() > 0 ? start.input_columns() : choose_inputs(summary.inputs),
                  start.layout().has_tracker(), start.layout().shape.n_factors);
  const std::vector<Slot>& known = start.layout().slots;
  for (const Slot& slot : network.layout().slots) {
    const auto same = std::ranges::find(known, slot.name, &Slot::name);
    if (same == known.end()) continue;
    const int rows = std::min(slot.rows, same->rows);  // They are lags, if they differ.
    copy(slot.in(network.values()).slice(0, rows), start[*same].slice(0, rows));
  }
  if (const Layout& layout = network.layout(); layout.has_tracker()) {
    // An own link of another length takes the old one's predictor for each of its orders.
    Tracking tracking = start.tracking();
    for (TrackedColumn& column : tracking.columns) {
      std::vector<OwnPredictor> predictors;
      for (int k = 1; k <= layout.tracker.trend.rows; ++k) {
        const int order = k < layout.tracker.trend.rows ? kShortOrders[k - 1] : layout.own()->lag;
        predictors.push_back(column.predictor(order, start.layout().own()->lag));
      }
      column.predictors = std::move(predictors);
    }
    if (layout.own()->lag != start.layout().own()->lag) tracking.write(layout, network.values());
    network.refresh_tracking();
  }
  network.refresh();
  return network;
}

void check_ranks_agree(const Learner& learner, const Communicator& communicator) {
  if (communicator.ranks() == 1) return;
  Key mine = fingerprint_of(learner.settings);
  for (const float value : learner.network.values()) {
    mine = derive(mine, std::bit_cast<std::uint32_t>(value));
  }
  require(communicator.sum(communicator.from_first_rank(mine) == mine ? 0 : 1) == 0,
          "every rank must have the same settings and the same model to start from");
}

/// A rank may have no frames.
void read_every_frame(const Network& network, const Data& data, Job& job) {
  if (data.n_frames() == 0) return;
  check_data(data, network.n_columns(), network.n_inputs());
  PerWorker<Buffer> frames(
      job, [&] { return Buffer(1, std::max(network.n_visible(), network.n_inputs())); });
  for_each_frame(data, job, [&](std::size_t s, std::size_t t, int worker) {
    float* frame = frames[worker].all().data;
    network.columns().read(data.sequences[s], t, Origin::of(data, s), frame);
    if (network.n_inputs() == 0) return;
    network.input_columns().read(data.inputs[s], t, Origin::of_inputs(s), frame);
  });
}

}  // namespace

void check_request_fits(const FitRequest& request, Shape shape, const Communicator& communicator) {
  if (!request.settings.lags || request.start) return;
  shape.n_hidden = request.settings.n_hidden.value_or(1);
  shape.lags = *request.settings.lags;
  communicator.together([&] { check_model_fits(shape); });
}

Learner new_learner(const FitRequest& request, const CleanedData& data,
                    const CleanedData& validation, Key seed, bool more_to_come,
                    const Communicator& communicator, Job& job) {
  Settings settings = request.settings;
  DataSummary summary = data.summary();
  const Network* start = request.start ? &Access::only_layer(*request.start, "training") : nullptr;
  int learned_own_lags = start != nullptr ? own_lags_learned_by(*start) : kMaxLag;
  Network network = start != nullptr
                        ? continue_from(*start, settings, summary)
                        : new_network(settings, summary, learned_own_lags, data, communicator, job);
  check_values(network, data, validation, communicator, job);
  choose_learning(settings, network, summary, more_to_come);
  const DataSummary& held_out = validation.summary();
  require(held_out.frames == 0 || held_out.visible.count.sum() > 0,
          "validation: every entry is missing");

  TrainingState state{.seed = communicator.from_first_rank(seed),
                      .fingerprint = derive(fingerprint_of(settings), summary.visible.fingerprint,
                                            summary.inputs.fingerprint,
                                            held_out.visible.fingerprint, communicator.ranks()),
                      .updates = request.updates};

  Learner learner{std::move(settings), std::move(network), std::move(summary), std::move(state),
                  learned_own_lags};
  check_ranks_agree(learner, communicator);
  if (request.start) refit_tracker(learner, data, communicator, job);
  return learner;
}

void refit_tracker(Learner& learner, const Data& data, const Communicator& communicator, Job& job) {
  Network& network = learner.network;
  if (!network.layout().has_tracker() || *learner.settings.link_learning_rate == 0 ||
      learner.settings.epochs == 0)
    return;
  const Excerpt excerpt(network.columns(), network.input_columns(), data, communicator, job);
  // As in a first fit, the longest lag may span little more than half of a sequence.
  if (excerpt.length < 1.8 * network.layout().memory) return;
  std::optional<LocationFit> fit;
  communicator.together([&] {
    fit.emplace(excerpt, network.columns(), network.layout().shape.lags,
                &network.tracking().factors, job);
  });

  const auto frames = static_cast<float>(communicator.sum(static_cast<double>(data.n_frames())));
  const float before = network.tracking().columns.front().settings.frames,
              share = frames / (before + frames);
  for (std::size_t c = 0; c < fit->tracking.columns.size(); ++c) {
    TrackedColumn& column = fit->tracking.columns[c];
    // A column that this data lacks keeps what it has.
    if (column.settings.largest_deviation == 0) {
      column = network.tracking().columns[c];
      fit->links[c].weights.resize(0, 0);
    }
    // write() moves every parameter `share` of the way, which turns this into before + frames.
    column.settings.frames = before + frames / share;
  }
  fit->write(network, share, communicator);
  stabilise(network, job);
}

void check_values(const Network& network, const Data& data, const Data& validation,
                  const Communicator& communicator, Job& job) {
  require(communicator.sum(static_cast<double>(data.n_frames())) > 0, "the data has no frames");
  communicator.together([&] {
    read_every_frame(network, data, job);
    try {
      if (!validation.sequences.empty() && communicator.ranks() == 1) {
        check_data(validation, network.n_columns(), network.n_inputs());
      }
      read_every_frame(network, validation, job);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(message("validation: ", error.what()));
    }
  });
}

TrainingSet split_for_training(const Learner& learner, const CleanedData& data,
                               const Data& validation, bool stops_itself,
                               const Communicator& communicator, Job& job) {
  const Network& network = learner.network;
  LossWeights loss_weights(network, data, data.summary(), communicator);
  const bool given = communicator.sum(static_cast<double>(validation.n_frames())) > 0;
  Split split = stops_itself && !given
                    ? hold_out(data, derive(learner.state.seed, kHeldOut, communicator.rank()))
                    : Split{whole_sequences(data), whole_sequences(validation)};
  TrainingSet set{data, std::move(split.training), given ? validation : data,
                  std::move(split.held_out), std::move(loss_weights)};
  if (!network.layout().has_tracker()) return set;
  communicator.together([&] {
    const auto standardise = [&](const Data& frames) {
      return std::make_shared<const Standardised>(network, frames, learner.summary.visible.mean,
                                                  job);
    };
    set.standardised = standardise(data);
    set.scored_standardised = given ? standardise(validation) : set.standardised;
  });
  return set;
}

}  // namespace trbm::core
