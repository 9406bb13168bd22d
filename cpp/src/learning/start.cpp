#include "learning/start.hpp"

#include <algorithm>
#include <cmath>

#include "learning/defaults.hpp"
#include "learning/limits.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr double kWeightRange = 0.02;

Layout layout_for(Settings& settings, const Columns& visible, const Columns& inputs) {
  const Shape shape{visible.size(), *settings.n_hidden, inputs.size(), visible.any_gaussian(),
                    *settings.lags};
  check_model_fits(shape);
  Layout layout(shape);
  settings.lags = layout.shape.lags;
  return layout;
}

}  // namespace

Network new_network(Settings& settings, const DataSummary& survey, const Data& data) {
  const Columns visible = visible_columns(survey, settings.visible, data);
  const Columns inputs = input_columns(survey);
  settings.visible = visible.units();
  choose_structure(settings, survey);
  return {settings.kind, layout_for(settings, visible, inputs), visible, inputs};
}

void randomise(Network& network, const DataSummary& survey, Key key) {
  const Layout& layout = network.layout();
  const Rows weights = layout.weights.in(network.values());
  for (int i = 0; i < network.n_visible(); ++i) {
    double range = kWeightRange;
    if (network.visible_columns().is_gaussian(i)) {
      range *= std::exp(network[layout.log_variance].data[i] / 2);
    } else {
      const double count = survey.visible.count[i];
      const double rate = (survey.visible.mean[i] * count + 0.5) / (count + 1);
      layout.visible_bias.in(network.values()).data[i] =
          static_cast<float>(std::log(rate / (1 - rate)));
    }
    for (int j = 0; j < network.n_hidden(); ++j) {
      weights.row(i)[j] = static_cast<float>(range * (2 * uniform(derive(key, i, j)) - 1));
    }
  }
  network.refresh();
}

Network continue_from(const Network& start, Settings& settings, const DataSummary& survey) {
  const Columns& visible = start.visible_columns();
  require(settings.n_hidden.value_or(start.n_hidden()) == start.n_hidden(), "n_hidden is ",
          settings.n_hidden.value_or(0), ", but the model to start from has ", start.n_hidden());
  require(settings.visible.empty() ||
              unit_per_column(settings.visible, visible.size()) == visible.units(),
          "visible differs from the columns of the model to start from");
  const Columns inputs = start.n_inputs() > 0 ? start.input_columns() : input_columns(survey);
  settings.visible = visible.units();
  settings.n_hidden = start.n_hidden();
  settings.lags =
      with_input_links(settings.lags.value_or(start.layout().shape.lags), inputs.size());

  Network network(settings.kind, layout_for(settings, visible, inputs), visible, inputs);
  const std::vector<const Slot*> known = start.layout().slots();
  for (const Slot* slot : network.layout().slots()) {
    const auto same = std::ranges::find(known, slot->name, &Slot::name);
    if (same != known.end()) copy(slot->in(network.values()), start[**same]);
  }
  network.refresh();
  return network;
}

std::size_t first_full_frame(const Network& network, const Data& data, const Team& team) {
  const Shape& shape = network.layout().shape;
  if (!shape.gaussian || shape.lags.vv.empty()) return 0;
  const auto depth = static_cast<std::size_t>(shape.lags.vv.back());
  double surplus = 0;
  for (const Frames& sequence : data.sequences) {
    surplus += static_cast<double>(sequence.rows) -
               2 * static_cast<double>(std::min(sequence.rows, depth));
  }
  return team.sum(surplus) >= 0 ? depth : 0;
}

}  // namespace trbm::core
