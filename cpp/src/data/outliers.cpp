#include "data/outliers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <utility>

#include <map>
#include "data/frames.hpp"
#include "data/pieces.hpp"
#include "data/survey.hpp"

namespace trbm::core {
namespace {

constexpr int kOctaves = 128, kEmptyOctaves = 3, kFewestLeaps = 8;
constexpr double kMostWildShare = 0.005;
constexpr double kUnusualInput = 5;  // Standard deviations.
constexpr std::size_t kFramesAfterInput = 3;

/// A leap is an entry's distance from its neighbours. Its octave is its bin in a histogram of
/// log2(leap), from 1 up, or 0 if the distance is zero.
int octave_of(double leap) {
  const int exponent = static_cast<int>(std::bit_cast<std::uint64_t>(leap) >> 52U) - 1023;
  return leap == 0 ? 0 : std::clamp(exponent + kOctaves / 2, 1, kOctaves - 1);
}

/// Calls `visit(time, column, octave)` with each entry's distance from the nearer of its observed
/// neighbours, which at either end are the next two.
template <class Visit>
void for_each_leap(const Frames& frames, const std::vector<int>& columns, Job& job,
                   const Visit& visit) {
  struct Recent {
    double oldest = NAN, older = NAN, last = NAN;
    std::size_t older_time = 0, time = 0;
  };
  const auto leap = [](double value, double one, double other) {
    return octave_of(std::min(std::abs(value - one), std::abs(value - other)));
  };
  std::vector<Recent> recent(columns.size());
  std::vector<double> frame(frames.cols);
  for (std::size_t t = 0; t < frames.rows; ++t) {
    read_raw(frames, t, frame.data());
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const double value = frame[columns[c]];
      if (!std::isfinite(value)) continue;
      Recent& r = recent[c];
      if (!std::isnan(r.older)) {
        if (std::isnan(r.oldest)) visit(r.older_time, c, leap(r.older, r.last, value));
        visit(r.time, c, leap(r.last, r.older, value));
      }
      r = {r.older, r.last, value, r.time, t};
    }
    if (t % 256 == 0) job.poll();
  }
  for (std::size_t c = 0; c < columns.size(); ++c) {
    const Recent& r = recent[c];
    if (!std::isnan(r.oldest)) visit(r.time, c, leap(r.last, r.older, r.oldest));
  }
}

/// The first histogram bin that counts as outliers, or kOctaves if none does. Outliers are at most
/// kMostWildShare of the entries (or a single one), and lie beyond kEmptyOctaves empty bins.
int first_wild_octave(const Eigen::ArrayXd& counts) {
  const double most = std::max(1.0, kMostWildShare * counts.sum());
  int first = kOctaves;
  double above = 0;
  for (int octave = kOctaves - 1; octave > kEmptyOctaves && (above += counts[octave]) <= most;
       --octave) {
    const bool stands_apart = counts.segment(octave - kEmptyOctaves, kEmptyOctaves).sum() == 0;
    if (counts[octave] > 0 && stands_apart && counts.segment(1, octave - 1).sum() >= kFewestLeaps)
      first = octave;
  }
  return first;
}

/// The columns that hold more than 0 and 1, and are not declared binary, categorical or angles.
std::vector<int> columns_to_search(const ColumnStatistics& seen, const Settings& settings) {
  std::vector<int> columns;
  for (int i = 0; i < seen.count.size(); ++i) {
    if (seen.not_binary[i] == 0) continue;
    const Unit unit = settings.visible.empty() ? Unit::automatic
                                               : settings.visible[i % settings.visible.size()].unit;
    if (unit != Unit::binary && unit != Unit::categorical && unit != Unit::angle)
      columns.push_back(i);
  }
  return columns;
}

bool follows_unusual_input(const Data& data, const ColumnStatistics& inputs, const Cell& cell) {
  Eigen::ArrayXd frame(inputs.mean.size());
  for (std::size_t t = cell.frame - std::min(cell.frame, kFramesAfterInput); t <= cell.frame; ++t) {
    read_raw(data.inputs[cell.sequence], t, frame.data());
    if (((frame - inputs.mean).abs() > kUnusualInput * inputs.stddev).any()) return true;
  }
  return false;
}

/// Drops a column's cells from the list if at least half of them are evenly spaced in time. Such
/// spikes are periodic, like those of a daily job, and are not errors.
void spare_recurring(std::vector<Cell>& cells) {
  std::map<std::size_t, std::vector<std::size_t>> times;
  for (const Cell& cell : cells) times[cell.column].push_back(cell.frame);
  for (auto& [column, frames] : times) {
    std::ranges::sort(frames);
    std::size_t even = 0;
    for (std::size_t k = 2; k < frames.size(); ++k)
      even += frames[k] + frames[k - 2] == 2 * frames[k - 1] ? 1 : 0;
    if (even == 0 || 2 * even < frames.size() - 2) continue;
    std::erase_if(cells, [wanted = column](const Cell& cell) { return cell.column == wanted; });
  }
}

std::vector<Cell> find_wild_cells(const Data& data, const DataSummary& summary,
                                  const Settings& settings, const Communicator& communicator,
                                  Job& job) {
  const std::vector<int> columns = columns_to_search(summary.visible, settings);
  if (columns.empty()) return {};
  const auto for_all = [&](const auto& visit) {
    communicator.together([&] {
      job.parallel_for(data.sequences.size(), [&](std::size_t s, int worker) {
        for_each_leap(data.sequences[s], columns, job,
                      [&](std::size_t t, std::size_t c, int octave) {
                        visit(Cell{s, t, c}, octave, worker);
                      });
      });
    });
  };
  std::vector<Eigen::ArrayXXi> tallies(job.threads());
  for_all([&](const Cell& at, int octave, int worker) {
    if (tallies[worker].size() == 0) tallies[worker].setZero(std::ssize(columns), kOctaves);
    ++tallies[worker](static_cast<Eigen::Index>(at.column), octave);
  });
  Eigen::ArrayXXd counts = Eigen::ArrayXXd::Zero(std::ssize(columns), kOctaves);
  for (const Eigen::ArrayXXi& tally : tallies) {
    if (tally.size() > 0) counts += tally.cast<double>();
  }
  communicator.sum(counts.data(), counts.size());
  std::vector<int> limits;
  for (const auto column : counts.rowwise()) limits.push_back(first_wild_octave(column));
  if (std::ranges::min(limits) == kOctaves) return {};

  std::vector<std::vector<Cell>> found(data.sequences.size());
  for_all([&](const Cell& at, int octave, int /*worker*/) {
    if (octave < limits[at.column]) return;
    found[at.sequence].push_back(
        {at.sequence, at.frame, static_cast<std::size_t>(columns[at.column])});
  });
  std::vector<Cell> cells;
  for (std::vector<Cell>& some : found) {
    spare_recurring(some);
    std::ranges::copy_if(some, std::back_inserter(cells), [&](const Cell& cell) {
      return summary.inputs.count.size() == 0 || !follows_unusual_input(data, summary.inputs, cell);
    });
  }
  return cells;
}

}  // namespace

CleanedData::CleanedData(const Data& data, const Settings& settings,
                         const Communicator& communicator, Job& job)
    : Data(data) {
  if (communicator.sum(static_cast<double>(data.n_frames())) == 0) return;
  const Shape shape = measure_columns(data, communicator);
  summary_ = survey(data, shape, communicator, job);
  wild_ = find_wild_cells(data, summary_, settings, communicator, job);
  for (const auto& [s, time, column] : wild_) {
    const auto [at, is_new] = copies_.try_emplace(s, sequences[s].rows, sequences[s].cols);
    Matrix<double>& copy = at->second;
    if (is_new) {
      for (std::size_t t = 0; t < copy.rows; ++t) read_raw(sequences[s], t, copy.row(t));
      sequences[s] = copy;
    }
    copy(time, column) = NAN;
  }
  if (communicator.sum(static_cast<double>(wild_.size())) > 0)
    summary_ = survey(*this, shape, communicator, job);
}

void CleanedData::restore_angles(const Data& given, const std::vector<Column>& columns) {
  std::vector<double> frame(columns.size());
  std::erase_if(wild_, [&](const Cell& cell) {
    if (columns[cell.column].unit != Unit::angle) return false;
    read_raw(given.sequences[cell.sequence], cell.frame, frame.data());
    copies_.at(cell.sequence)(cell.frame, cell.column) = frame[cell.column];
    return true;
  });
}

}  // namespace trbm::core
