/// Which method conditions a model's unknown entries on later frames. `impute` takes the mean of
/// that posterior and `sample` draws from it.
#pragma once

#include <cstdint>
#include <utility>

#include "links/cursor.hpp"
#include "support/function_ref.hpp"
#include "support/job.hpp"
#include "support/random.hpp"
#include "trbm/queries.hpp"

namespace trbm::core {

enum class Smoother : std::uint8_t {
  kalman,     ///< For real columns; see kalman.hpp.
  particles,  ///< For narrow frames that can be enumerated; see particle_smoother.hpp.
  guided,     ///< For all the rest; see guide.hpp.
};

Smoother smoother_for(const Network& network);
/// Whether a few hundred particles cover what a frame can hold, and each can be weighed exactly.
bool suits_particles(const Network& network);
/// The number of later frames that inform a missing entry by default.
int default_lookahead(const Network& network);

inline constexpr std::array kLayers = {Side::visible, Side::hidden};

/// Both layers of some frames, a row for each.
struct Layers {
  Layers() = default;
  Layers(const Network& network, int rows)
      : visible(rows, network.n_visible()), hidden(rows, network.n_hidden()) {}
  Rows of(Side side) { return (side == Side::visible ? visible : hidden).all(); }
  ConstRows of(Side side) const { return (side == Side::visible ? visible : hidden).all(); }

  Buffer visible, hidden;
};

/// The observed entries that a smoother conditions on, and the settings of the distribution that it
/// conditions.
struct Evidence {
  /// Returns two ends: of the frames that inform the frame at `time`, and of the block of frames
  /// that are smoothed along with it. One backward pass serves a whole block, so a long lookahead
  /// costs little per frame. Each frame sees at most `lookahead` later ones.
  std::pair<std::int64_t, std::int64_t> horizon_and_block(std::int64_t time) const;
  float temperature_at(std::int64_t time) const { return time < first_tempered ? 1 : temperature; }

  FunctionRef<void(Cursor&)> read;  ///< Gives a cursor its next frame and inputs.
  std::int64_t end;
  int lookahead;
  Job& job;
  History history = History::filtered;
  float temperature = 1;
  std::int64_t first_tempered = 0;
};

}  // namespace trbm::core
