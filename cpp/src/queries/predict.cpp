#include "queries/passes.hpp"
#include "rbm/predictor.hpp"
#include "units/novelty.hpp"

namespace trbm {

using namespace core;

template <class T>
Matrix<T> Model::predict(const Data& data, const RunOptions& run) const {
  Job job(run);
  const UpwardPass upward(*this, data, job, "predicting", 2);
  const Network& top = upward.layer(upward.top());
  PerWorker<Predictor> predictors(job, [&] { return Predictor(top, kTaskFrames, &job); });
  Matrix<T> result =
      downward_pass<T>(0, upward, job, false, [&](const Block& block, Rows out, Rows variances) {
        std::array<Key, kTaskFrames> keys{};
        for (int i = 0; i < block.count; ++i)
          keys[i] = derive(run.seed.value_or(0), block.frame(i).time);
        predictors[block.worker].predict(block.rbm(), keys.data(), out, variances);
      });
  Novelty::mix_rows(upward.layer(0).columns(), data, false, result);
  return result;
}

template Matrix<float> Model::predict(const Data&, const RunOptions&) const;
template Matrix<double> Model::predict(const Data&, const RunOptions&) const;

}  // namespace trbm
