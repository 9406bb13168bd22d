#include <algorithm>

#include "learning/defaults.hpp"
#include "learning/gradient_tiles.hpp"
#include "learning/limits.hpp"
#include "model/access.hpp"
#include "trbm/training.hpp"

namespace trbm {

Tensors gradient(const Model& model, const Data& data, const Settings& settings,
                 const RunOptions& run) {
  using namespace core;
  const Network& network = Access::only_layer(model, "gradient");
  check_settings(settings);
  check_data(data, network.n_visible(), network.n_inputs());
  Job job(run);
  const Key key = derive(seed_or_fresh(run.seed), 0);

  // Long windows before many lanes, so that back-propagation is cut only where memory demands it.
  const std::vector<Piece> pieces = whole_sequences(data);
  const BatchShape room = reading_shape(network, {{0, 0, data.n_frames()}});
  BatchShape shape = trim({room.window, settings.window.value_or(room.window)}, pieces);
  shape.lanes = std::clamp(room.window / shape.window, 1, reading_shape(network, pieces).lanes);

  const Rule rule{settings.gibbs_steps.value_or(kDefaultGibbsSteps),
                  settings.reconstruction.value_or(Reconstruction::sampled)};
  ContrastiveDivergence batch(network, shape, rule, job.threads());
  GradientTiles tiles(network, job.threads());
  Schedule schedule(shape.lanes, shape.window);
  schedule.deal(pieces);
  job.begin("gradient", static_cast<double>(data.n_frames()));

  Eigen::VectorXd total = Eigen::VectorXd::Zero(network.layout().size);
  double frames = 0;
  for (auto spans = std::span(schedule.next()); !spans.empty(); spans = schedule.next()) {
    batch.run(data, spans, key, job);
    tiles.sum(
        batch,
        [&](const Region& region, ConstRows sum) {
          const ConstRows place = region.in(network.values());
          for (int i = 0; i < sum.rows; ++i) {
            total.segment(place.row(i) - network.values().data(), sum.cols).array() +=
                row_of(sum, i).unaryExpr(kWiden);
          }
        },
        job);
    for (int i = 0; i < batch.filter().size(); ++i) frames += batch.counts(i) ? 1 : 0;
    job.advance(batch.filter().size());
  }
  require(frames > 0, "every entry of the data is missing");
  return network.layout().to_tensors((total / frames).cast<float>());
}

}  // namespace trbm
