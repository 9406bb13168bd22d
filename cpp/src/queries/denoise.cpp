#include "queries/passes.hpp"

namespace trbm {

using namespace core;

template <class T>
Matrix<T> Model::denoise(const Data& data, const RunOptions& run) const {
  Job job(run);
  const Ascent ascent(*this, data, job, "denoising", 2);
  return descend_to<T>(0, ascent, job, [](const Block& block, Rows out) {
    block.rbm().visible_means(block.hidden(), out);
  });
}

template Matrix<float> Model::denoise(const Data&, const RunOptions&) const;
template Matrix<double> Model::denoise(const Data&, const RunOptions&) const;

}  // namespace trbm
