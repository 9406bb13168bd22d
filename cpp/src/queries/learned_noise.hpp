/// Estimates the measurement noise that an autoregression absorbed in training.
///
/// A model that was fitted to noisy data has white prediction errors, so they reveal no noise. Its
/// weights do. White noise adds a floor to the spectrum, 1 / |1 - Σ weights[k - 1] · exp(-ikω)|²,
/// and the weights trail off over many lags to imitate that floor. If the floor is the share ρ of
/// the errors' variance, the expected noise in a value is ρ times its error (the canonical
/// decomposition of Hillmer & Tiao 1982).
#pragma once

#include <Eigen/Core>

namespace trbm::core {

/// Returns ρ. Every spectrum has some floor, so ρ is 0 unless an autoregression of order 1 or 2
/// plus white noise, the usual model of a calcium trace, fits clearly better than that order alone
/// and about as well as the next order. Fits are compared by Whittle's likelihood for so many
/// `frames`, with Schwarz's criterion (BIC).
double learned_noise_share(const Eigen::VectorXd& weights, double frames);

}  // namespace trbm::core
