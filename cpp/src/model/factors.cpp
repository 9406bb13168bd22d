#include "model/factors.hpp"

#include <utility>

#include "support/linear_algebra.hpp"
#include "units/units.hpp"

namespace trbm::core {
namespace {

Factors::Vector solve_lower(const Factors::Square& lower, const Factors::Vector& right) {
  return lower.triangularView<Eigen::Lower>().solve(right);
}

Factors::Vector solve_upper(const Factors::Square& lower, const Factors::Vector& right) {
  return lower.transpose().triangularView<Eigen::Upper>().solve(right);
}

Factors::Square plus_identity(Factors::Square square) {
  square.diagonal().array() += 1;
  return square;
}

}  // namespace

Factors::Factors(Eigen::MatrixXd loadings)
    : loadings_(std::move(loadings)),
      precision_(plus_identity(loadings_.lazyProduct(loadings_.transpose()))),
      root_(precision_.llt().matrixL()) {}

Factors::Square Factors::precision_root(const float* observed) const {
  if (observed == nullptr) return Square::Identity(count(), count());
  Square precision = precision_;
  bool complete = true;
  for (int i = 0; i < loadings_.cols(); ++i) {
    if (!is_free(observed, i)) continue;
    precision -= loadings_.col(i).lazyProduct(loadings_.col(i).transpose());
    complete = false;
  }
  return complete ? root_ : Square(precision.llt().matrixL());
}

Factors::Vector Factors::project(const float* frame, const float* observed,
                                 bool of_observed) const {
  Vector sum = Vector::Zero(count());
  for (int i = 0; i < loadings_.cols(); ++i) {
    if (is_free(observed, i) != of_observed) sum += double{frame[i]} * loadings_.col(i);
  }
  return sum;
}

/// With I + U'U = L L', the map is I - U (I + L')⁻¹ L⁻¹ U'.
Factors::Posterior Factors::whiten(float* frame) const {
  if (count() == 0) return {};
  const Square root = precision_root(frame);
  const Vector whitened = solve_lower(root, project(frame, frame, true));
  const Vector common = solve_upper(plus_identity(root), whitened);
  for (int i = 0; i < loadings_.cols(); ++i)
    frame[i] -= static_cast<float>(loadings_.col(i).dot(common));
  return {root, whitened, -std::log(root.diagonal().prod())};
}

std::pair<double, double> Factors::conditional(const Posterior& posterior, int unit) const {
  if (count() == 0) return {0, 1};
  const Vector loadings = solve_lower(posterior.root, loadings_.col(unit));
  return {loadings.dot(posterior.whitened), std::sqrt(1 + loadings.squaredNorm())};
}

/// The factors get their posterior mean, plus a deviation that the missing entries' white values
/// decide. With nothing observed, that is the inverse of whiten(): I + U (I + L)⁻¹ U'.
void Factors::colour(float* frame, const float* observed, float* variances) const {
  if (count() == 0) return;
  const Square root = precision_root(observed);
  const Vector white = project(frame, observed, true);
  const Vector common = solve_lower(plus_identity(root), white);
  const Vector coloured =
      white - common + root.lazyProduct(Vector(root.transpose().lazyProduct(common)));
  const Vector factors =
      solve_upper(root, solve_lower(root, coloured) +
                            solve_lower(root_ + root, project(frame, observed, false)));
  for (int i = 0; i < loadings_.cols(); ++i) {
    if (!is_free(observed, i)) continue;
    frame[i] += static_cast<float>(loadings_.col(i).dot(factors));
    if (variances == nullptr) continue;
    variances[i] += static_cast<float>(solve_lower(root, loadings_.col(i)).squaredNorm());
  }
}

void Factors::colour(Eigen::MatrixXd& rows) const {
  if (count() == 0 || rows.rows() == 0) return;
  const Eigen::MatrixXd lower = plus_identity(root_);
  const Eigen::MatrixXd to_common = lower.triangularView<Eigen::Lower>().solve(loadings_);
  rows += times(times(rows, to_common.transpose()), loadings_);
}

}  // namespace trbm::core
