#include "learning/learner.hpp"

#include <bit>
#include <utility>

#include "learning/defaults.hpp"
#include "learning/limits.hpp"
#include "learning/settings.hpp"
#include "learning/start/autoregression.hpp"
#include "learning/start/choice_of_lags.hpp"
#include "model/access.hpp"
#include "support/per_worker.hpp"
#include "units/choice.hpp"

namespace trbm::core {
namespace {

Network network_for(Settings& settings, const Columns& visible, const Columns& inputs,
                    bool may_open) {
  Shape shape{visible.size(), *settings.n_hidden, inputs.size(),
              with_input_links(*settings.lags, inputs.size())};
  shape.has_opening = may_open && visible.any(&UnitKind::follows_field) &&
                      !(shape.lags.vv.empty() && shape.lags.own.empty());
  check_model_fits(shape);
  Network network(settings.kind, shape, visible, inputs);
  settings.visible = visible.described();
  settings.lags = network.layout().shape.lags;
  return network;
}

Network new_network(Settings& settings, DataSummary& summary, const Data& data, const Team& team,
                    Job& job) {
  const Columns visible = choose_columns(summary.visible, settings, data, team, job);
  summary.visible = per_unit(summary.visible, visible);
  const Columns inputs = choose_links(settings, visible, summary, data, team, job);
  return network_for(settings, visible, inputs, true);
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
  Network network =
      network_for(settings, visible,
                  start.n_inputs() > 0 ? start.input_columns() : choose_inputs(summary.inputs),
                  start.layout().shape.has_opening);
  const std::vector<Slot>& known = start.layout().slots;
  for (const Slot& slot : network.layout().slots) {
    const auto same = std::ranges::find(known, slot.name, &Slot::name);
    if (same == known.end()) continue;
    const int rows = std::min(slot.rows, same->rows);  // They are lags, if they differ.
    const bool is_shortened = slot.name == "own" && start.layout().has_baseline();
    const ConstRows values = is_shortened ? start.own_of_order(rows) : start[*same].slice(0, rows);
    copy(slot.in(network.values()).slice(0, values.rows), values);
  }
  network.refresh();
  return network;
}

void check_ranks_agree(const Learner& learner, const Team& team) {
  if (team.ranks() == 1) return;
  Key mine = fingerprint_of(learner.settings);
  for (const float value : learner.network.values()) {
    mine = derive(mine, std::bit_cast<std::uint32_t>(value));
  }
  require(team.sum(team.from_first_rank(mine) == mine ? 0 : 1) == 0,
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

Learner new_learner(const Order& order, const Data& data, const Data& validation, Key seed,
                    bool more_to_come, const Team& team, Job& job) {
  Settings settings = order.settings;
  Shape shape = measure_columns(data, team);
  if (settings.lags && !order.start) {  // Before reading what may be gigabytes.
    shape.n_hidden = settings.n_hidden.value_or(1);
    shape.lags = *settings.lags;
    team.together([&] { check_model_fits(shape); });
  }
  DataSummary summary = survey(data, shape, team, job);
  Network network =
      order.start ? continue_from(Access::only_layer(*order.start, "training"), settings, summary)
                  : new_network(settings, summary, data, team, job);
  check_values(network, data, validation, team, job);
  choose_learning(settings, network, summary, more_to_come);
  const DataSummary held_out = survey(
      validation, {.n_visible = network.n_columns(), .n_inputs = network.n_inputs()}, team, job);
  require(held_out.frames == 0 || held_out.visible.count.sum() > 0,
          "validation: every entry is missing");

  TrainingState state{
      .seed = team.from_first_rank(seed),
      .fingerprint = derive(fingerprint_of(settings), summary.visible.fingerprint,
                            summary.inputs.fingerprint, held_out.visible.fingerprint, team.ranks()),
      .updates = order.updates};
  state.optimiser.least_variances.setConstant(network.n_visible(), kLeastVariance);
  Learner learner{std::move(settings), std::move(network), std::move(summary), std::move(state)};
  check_ranks_agree(learner, team);
  return learner;
}

void check_values(const Network& network, const Data& data, const Data& validation,
                  const Team& team, Job& job) {
  require(team.sum(static_cast<double>(data.n_frames())) > 0, "the data has no frames");
  team.together([&] {
    read_every_frame(network, data, job);
    try {
      if (!validation.sequences.empty() && team.ranks() == 1) {
        check_data(validation, network.n_columns(), network.n_inputs());
      }
      read_every_frame(network, validation, job);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(message("validation: ", error.what()));
    }
  });
}

TrainingSet divide(const Learner& learner, const Data& data, const Data& validation,
                   bool stops_itself, const Team& team, Job& job) {
  const Network& network = learner.network;
  Teaching teaching(network, data, first_full_frame(network, data, team), team, job);
  const bool given = team.sum(static_cast<double>(validation.n_frames())) > 0;
  Split split = stops_itself && !given
                    ? hold_out(data, derive(learner.state.seed, kHeldOut, team.rank()))
                    : Split{whole_sequences(data), whole_sequences(validation)};
  return {data, std::move(split.training), given ? validation : data, std::move(split.held_out),
          std::move(teaching)};
}

}  // namespace trbm::core
