/// The first frames of a sequence, whose links reach back before its start.
///
/// Constants cannot stand in for the level of a real column, so a model that has an `opening` reads
/// what past there is: a dense link reads the first frame, and the own link becomes the best
/// predictor of a lower order. Less is then known, so each real column's distribution is stretched
/// by exp(opening[t]) about a_t + opening_center.
///
/// The RBM never changes for that. An observed entry's bias is moved toward it, until the RBM sees
/// the deviation that it would have had without the stretch. That needs a closed form; for counts
/// and bounded values, see lone_units.hpp.
#pragma once

#include "links/biases.hpp"

namespace trbm::core {

/// The own link's predictors of orders 1, 2, ..., one after another, as far as `table` goes.
void write_lower_orders(ConstRows own, ConstRows followers, Rows table);

/// The logs of a frame's stretches; no rows after the opening.
ConstRows log_stretches(const Network& network, std::int64_t time);
/// What they add to the log-density of its observed entries.
double log_stretch_change(const Network& network, std::int64_t time, const float* observed);

/// Moves the biases of the frames in the opening toward `observed`, and leaves in their rows of
/// `biases.scratch` what takes the visible ones back.
void meet_frames(const Network& network, const Past& past, ConstRows observed,
                 const Biases& biases);
/// Stretches the entries that were drawn from the RBMs. `observed` is one row, or empty.
void stretch_draws(const Network& network, std::int64_t time, ConstRows observed,
                   ConstRows visible_bias, Rows frames);

}  // namespace trbm::core
