#include "queries/learned_noise.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace trbm::core {
namespace {

using Eigen::ArrayXd;

constexpr int kFrequencies = 256, kFloors = 32;
constexpr int kLongestSignal = 2;
/// Adding noise must cut an autoregression's misfit to this share.
constexpr double kMostLeft = 0.25;

/// The divergence from `spectrum`, in nats per frame, of the best autoregression of this order plus
/// this noise floor. The inverse of an autoregression's spectrum is a sum of cosines, so to second
/// order the fit is a weighted regression.
double divergence(const ArrayXd& angles, const ArrayXd& spectrum, int order, double floor) {
  const ArrayXd signal = spectrum - floor, weights = signal.square() / spectrum;
  Eigen::MatrixXd terms(angles.size(), order + 1);
  // Powers of 1 - cos ω span the same sums, and keep their precision beside a peak at 0.
  for (int k = 0; k <= order; ++k) terms.col(k) = weights * (1 - angles.cos()).pow(k);
  terms.colwise().normalize();
  const Eigen::VectorXd wanted = signal / spectrum;
  const Eigen::VectorXd fit =
      Eigen::MatrixXd(terms.transpose() * terms).ldlt().solve(terms.transpose() * wanted);
  return (terms * fit - wanted).squaredNorm() / (4 * kFrequencies);
}

}  // namespace

double learned_noise_share(const Eigen::VectorXd& weights, double frames) {
  const ArrayXd angles = (ArrayXd::LinSpaced(kFrequencies, 0, kFrequencies - 1) + 0.5) *
                         std::numbers::pi / kFrequencies;
  ArrayXd real = ArrayXd::Ones(kFrequencies), imaginary = ArrayXd::Zero(kFrequencies);
  for (int lag = 1; lag <= weights.size(); ++lag) {
    if (weights[lag - 1] == 0) continue;
    real -= weights[lag - 1] * (lag * angles).cos();
    imaginary += weights[lag - 1] * (lag * angles).sin();
  }
  const ArrayXd spectrum = (real.square() + imaginary.square()).inverse();
  const double per_parameter = std::log(std::max(frames, 2.0)) / 2 / std::max(frames, 2.0);
  const ArrayXd floors =
      spectrum.minCoeff() * ArrayXd::LinSpaced(kFloors, 0, kFloors - 1) / kFloors;
  for (int order = 1; order <= kLongestSignal; ++order) {
    const ArrayXd misfits =
        floors.unaryExpr([&](double floor) { return divergence(angles, spectrum, order, floor); });
    if (misfits[0] < 2 * per_parameter) break;
    Eigen::Index best = 0;
    const double rival = divergence(angles, spectrum, order + 1, 0) + per_parameter;
    if (misfits.minCoeff(&best) < std::min(kMostLeft * misfits[0], rival)) return floors[best];
  }
  return 0;
}

}  // namespace trbm::core
