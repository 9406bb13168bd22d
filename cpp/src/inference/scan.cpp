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
    const auto time_of = [&](int row) { return filter.frame(gaps.frames[row]).time; };
    expectations[worker](gaps.rbm, gaps.observed, time_of, gaps.visible, gaps.hidden);
    job.poll();
  };
  while (true) {
    const std::vector<Span>& spans = schedule.next();
    if (spans.empty()) return;
    filter.advance(data, spans, fill, job);
    visit(filter);
  }
}

}  // namespace trbm::core
