/// Every setting that the user leaves open, chosen from the data. docs/settings.md gives the
/// reasons.
#pragma once

#include "learning/survey.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

constexpr int kDefaultGibbsSteps = 10;

/// Whether a binary column holds other values than 0 and 1.
bool has_grey(const Settings& settings, const DataSummary& survey);

/// Fills in `n_hidden` and `lags`. `settings.visible` has one kind per column.
void choose_structure(Settings& settings, const DataSummary& survey);
/// Gives known inputs their links, unless they have some.
Lags with_input_links(Lags lags, int n_inputs);
/// Fills in the rest but `epochs`.
void choose_learning(Settings& settings, const Network& network, const DataSummary& survey,
                     bool more_to_come);
/// See persistence.hpp.
bool starts_from_persistence(const Settings& settings, const DataSummary& survey);

/// The most epochs of a run that stops by itself. It counts arithmetic, not time, so that a seed
/// gives the same model on a slower machine.
int epoch_budget(const Settings& settings, const Network& network, const DataSummary& survey,
                 double updates_per_epoch);

}  // namespace trbm::core
