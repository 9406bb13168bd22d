#include "queries/passes.hpp"

namespace trbm {

using namespace core;

Matrix<float> Model::filter(const Data& data, const RunOptions& run) const {
  Job job(run);
  const UpwardPass upward(*this, data, job, "filtering", 1);
  return hidden_of(upward.layer(upward.top()), upward.data(upward.top()), job);
}

}  // namespace trbm
