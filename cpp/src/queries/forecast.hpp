/// What the forecasts of a model and of a stream share.
#pragma once

#include <cstddef>

#include "trbm/model.hpp"

namespace trbm::core {

/// Refuses what Model::sample cannot draw.
void check_sampling(const Model& model, std::size_t n_frames, const SampleOptions& options);

/// Summarises sampled paths, which are stacked one after another in `samples`.
Forecast forecast_of(const Model& model, Matrix<double> samples, std::size_t horizon);

}  // namespace trbm::core
