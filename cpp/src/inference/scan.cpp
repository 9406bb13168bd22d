#include "inference/scan.hpp"

#include "inference/expectation.hpp"
#include "support/per_worker.hpp"

namespace trbm::core {

void scan(const Network& network, const Data& data, Job& job,
          FunctionRef<void(const Filter&)> visit) {
  check_data(data, network.n_visible(), network.n_inputs());
  const std::vector<Piece> pieces = whole_sequences(data);
  const auto [lanes, window] = reading_shape(network, pieces);
  Schedule schedule(lanes, window);
  schedule.deal(pieces);

  Filter filter(network, lanes, window);
  PerWorker<Expectation> expectations(job, network);
  const auto fill = [&](const Gaps& gaps, int worker) {
    for (int i = 0; i < gaps.rbm.rows(); ++i) {
      expectations[worker](gaps.rbm, i, gaps.observed.slice(i, 1),
                           filter.frame(gaps.frames[i]).time, gaps.visible.slice(i, 1),
                           gaps.hidden.slice(i, 1));
      job.poll();
    }
  };
  while (true) {
    const std::vector<Span>& spans = schedule.next();
    if (spans.empty()) return;
    filter.advance(data, spans, fill, job);
    visit(filter);
  }
}

}  // namespace trbm::core
