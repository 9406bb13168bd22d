/// Every setting that the user leaves open, chosen from the data. docs/settings.md gives the
/// reasons.
#pragma once

#include <vector>

#include "data/survey.hpp"
#include "model/network.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

constexpr int kDefaultGibbsSteps = 10;

/// Whether a binary column holds other values than 0 and 1.
bool has_grey(const Columns& columns, const DataSummary& summary);

/// Fills in `n_hidden` and `lags`, but for the own link.
void choose_structure(Settings& settings, const Columns& columns, const DataSummary& summary);
/// Gives known inputs links at `chosen` lags, unless they have some.
Lags with_input_links(Lags lags, int n_inputs, const std::vector<int>& chosen = {0});
/// Fills in the remaining settings, except `epochs`.
void choose_learning(Settings& settings, const Network& network, const DataSummary& summary,
                     bool more_to_come);

/// The most epochs of a run that stops by itself. It counts arithmetic, not time, so that a seed
/// gives the same model on a slower machine.
int epoch_budget(const Settings& settings, const Network& network, const DataSummary& summary,
                 double updates_per_epoch);

}  // namespace trbm::core
