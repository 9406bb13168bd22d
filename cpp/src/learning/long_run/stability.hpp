/// Keeps a model from exploding.
///
/// All that the hiddens and the other kinds of column add to a bias is bounded. So samples stay
/// bounded if the linear system of the links among the units that follow their field is stable. Its
/// roots may lie at exactly 1, for a column whose own weights sum to one, which is *anchored*.
#pragma once

#include <Eigen/Core>

#include "links/form.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// What the links among the visibles make of a past, a row for each of its frames.
void write_feedback(const Network& network, const Past& past, Rows out);

/// Makes each column forget faster, by its rate per frame. Equal rates shrink every root of the
/// system by exp(-rate), except the anchors. The hiddens' distribution stays as it was.
void damp(Network& network, const Eigen::ArrayXf& rates, Job& job);

bool is_stable(const Network& network, Job& job);
/// Damps the columns that grow, by little more than they do.
void stabilise(Network& network, Job& job);

}  // namespace trbm::core
