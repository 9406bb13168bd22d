#include "learning/calibration.hpp"

#include <algorithm>
#include <utility>

#include "data/pieces.hpp"
#include "learning/update/coordinates.hpp"
#include "sequence/filter.hpp"
#include "sequence/stretches.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kFewestCuts = 48, kMostCuts = 192, kEntriesAfterCuts = 200'000;
constexpr double kLargestStretch = 1e6;
/// A lone unit loses what the hiddens know of it, which costs more than a smaller stretch gains.
constexpr double kLeastLoneStretch = 1.4;

/// Sequences of up to `length` frames that start all over the data.
Data cut_anywhere(const Data& data, std::size_t length, std::size_t count) {
  Data cuts;
  const std::vector<std::size_t> starts = first_rows(data);
  const std::size_t total = data.n_frames();
  count = std::min(count, total);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t row = (k * total + derive(0, k) % total) / count;
    const std::size_t s = sequence_at(starts, row);
    const std::size_t rows = data.sequences[s].rows;
    const std::size_t first = (row - starts[s]) * (rows - std::min(rows, length) + 1) / rows;
    const Recording cut = Stretch{{s, first, std::min(rows, first + length)}, {}}.recording(data);
    cuts.sequences.push_back(cut.frames);
    if (!data.inputs.empty()) cuts.inputs.push_back(cut.inputs);
  }
  return cuts;
}

/// The nearest means that never rise, by pooling neighbours that do.
Eigen::ArrayXd falling_means(const Eigen::ArrayXd& sums, const Eigen::ArrayXd& counts) {
  struct Pool {
    double sum, count;
    Eigen::Index size;
  };
  std::vector<Pool> pools;
  for (Eigen::Index t = 0; t < sums.size(); ++t) {
    Pool pool{sums[t], counts[t], 1};
    for (; !pools.empty() && pool.sum * pools.back().count >= pools.back().sum * pool.count;
         pools.pop_back()) {
      pool = {pool.sum + pools.back().sum, pool.count + pools.back().count,
              pool.size + pools.back().size};
    }
    pools.push_back(pool);
  }
  Eigen::ArrayXd means(sums.size());
  for (Eigen::Index first = 0; const auto& [sum, count, size] : pools) {
    means.segment(std::exchange(first, first + size), size) = sum / std::max(1.0, count);
  }
  return means;
}

}  // namespace

void measure_opening(Network& network, const Data& data, bool only_if_ample, const Team& team,
                     Job& job) {
  const Layout& layout = network.layout();
  const int depth = layout.opening.rows, width = network.n_visible();
  const std::size_t length = depth + std::max(4, depth / 2);
  const std::size_t count = std::clamp(kEntriesAfterCuts / length / width, kFewestCuts, kMostCuts);
  if (depth == 0 || (only_if_ample && team.sum(static_cast<double>(data.n_frames())) <
                                          static_cast<double>(count * length)))
    return;

  // Of z - a_t, for each column and time. All times past the opening are one.
  Eigen::ArrayXXd counts = Eigen::ArrayXXd::Zero(width, depth + 1), sums = counts, squares = counts;
  team.together([&] {
    const Data cuts = cut_anywhere(data, length, count);
    const std::vector<Piece> pieces = whole_sequences(cuts);
    const BatchShape shape = reading_shape(network, pieces);
    Filter filter(network, shape, Effort::for_training_gaps(0), job);
    Buffer bias(1, width);
    for_each_batch(pieces, shape, [&](std::span<const Span> spans) {
      filter.advance(cuts, spans);
      for (int i = 0; i < filter.size(); ++i) {
        copy(bias.all(), filter.rbm().visible_bias.slice(i, 1));
        filter.undo_meeting(i, bias.all());
        const auto t =
            static_cast<Eigen::Index>(std::min<std::size_t>(filter.frame(i).time, depth));
        const float* observed = filter.observed().row(i);
        for (int j = 0; j < width; ++j) {
          const double error = observed[j] - bias.all().data[j];
          if (std::isnan(error)) continue;
          counts(j, t) += 1;
          sums(j, t) += error;
          squares(j, t) += error * error;
        }
      }
    });
  });
  for (Eigen::ArrayXXd* part : {&counts, &sums, &squares}) team.sum(part->data(), part->size());

  for (int j = 0; j < width; ++j) {
    if (network.columns().followers().data[j] == 0) continue;
    const double center = sums(j, depth) / std::max(1.0, counts(j, depth));
    const Eigen::ArrayXd variances = falling_means(
        squares.row(j) - center * (2 * sums.row(j) - center * counts.row(j)), counts.row(j));
    const double usual = std::max<double>(variances[depth], 1 / network.columns().gains().data[j]);
    Eigen::ArrayXd stretches = (variances.head(depth) / usual).max(1).sqrt().min(kLargestStretch);
    // Whatever the cuts showed, a sequence may start anywhere in the column's range.
    stretches[0] = std::max(stretches[0], 1 / std::sqrt(usual));
    if (network.columns().closed_forms().data[j] == 0) {
      const double with_hiddens = std::sqrt(usual * network.columns().gains().data[j]);
      stretches =
          (stretches > kLeastLoneStretch).select(stretches * with_hiddens, 1).min(kLargestStretch);
    }
    array_of(layout.opening.in(network.values())).col(j) = stretches.log().cast<float>();
    layout.opening_center.in(network.values()).data[j] = static_cast<float>(center);
  }
}

void widen(Network& network, const Eigen::ArrayXf& factors, Job& job) {
  const Layout& layout = network.layout();
  if (factors.size() == 0 || !layout.shape.has_opening) return;
  Coordinates coordinates(network, nullptr, job);
  coordinates.shift_twins(network, 1);
  for (int i = 0; i < network.n_visible(); ++i) {
    if (network.columns().closed_forms().data[i] == 0) continue;
    const auto of = [&](const Slot& slot) -> float& { return slot.in(network.values()).data[i]; };
    const float factor = std::sqrt(factors[i]);
    row_of(layout.weights.in(network.values()), i) *= factor;
    of(network.columns().group_of(i).slot()) += std::log(factors[i]);
    of(layout.visible_bias) -= (factor - 1) * of(layout.opening_center);
    of(layout.opening_center) *= factor;
  }
  network.refresh();
  coordinates.shift_twins(network);
}

}  // namespace trbm::core
