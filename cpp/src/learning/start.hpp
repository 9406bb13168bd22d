/// The network that training starts from.
#pragma once

#include "learning/survey.hpp"
#include "support/random.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// A network of zeros for this data. Fills in the settings' columns, hidden units and links.
Network new_network(Settings& settings, const DataSummary& survey, const Data& data);

/// Binary columns at their base rates, and small random weights that keep the variances as they
/// are.
void randomise(Network& network, const DataSummary& survey, Key key);

/// `start` with the settings' kind and links, for data with `n_inputs` known inputs. Fills in the
/// settings as new_network does.
Network continue_from(const Network& start, Settings& settings, const DataSummary& survey);

/// The time from which a sequence's frames have all the lags that Gaussian columns lean on, or 0
/// if that would leave out most frames.
std::size_t first_full_frame(const Network& network, const Data& data, const Team& team);

}  // namespace trbm::core
