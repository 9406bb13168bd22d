#include "queries/passes.hpp"

namespace trbm {

using namespace core;

Matrix<float> Model::filter(const Data& data, const RunOptions& run) const {
  Job job(run);
  const Ascent ascent(*this, data, job, "filtering", 1);
  return hidden_of(ascent.layer(ascent.top()), ascent.data(ascent.top()), job);
}

}  // namespace trbm
