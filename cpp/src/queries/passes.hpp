/// The two passes over a stack that queries share: filtering upward, and reconstructing the
/// visibles downward.
#pragma once

#include <algorithm>

#include "data/pieces.hpp"
#include "model/access.hpp"
#include "sequence/filter.hpp"

namespace trbm::core {

constexpr int kTaskFrames = 64;

/// Some frames of a window, and where their results go.
struct Block {
  std::size_t result_row(int i) const { return sequence_starts[frame(i).sequence] + frame(i).time; }
  const Frame& frame(int i) const { return filter.frame(first + i); }
  ConditionalRbm rbm() const { return filter.rbm().slice(first, count); }
  ConstRows hidden() const { return filter.hidden().slice(first, count); }

  const Filter& filter;
  const std::vector<std::size_t>& sequence_starts;
  int first, count, worker;
};

/// Writes the RBMs' visibles of a block. `variances` starts as those given the hiddens.
using Visibles = FunctionRef<void(const Block&, Rows out, Rows variances)>;

inline void for_each_block(const Network& network, const Data& data, Job& job,
                           FunctionRef<void(const Block&)> visit) {
  const std::vector<std::size_t> starts = first_rows(data);
  scan(network, data, job, [&](const Filter& filter) {
    job.for_blocks(filter.size(), kTaskFrames, [&](int first, int count, int worker) {
      visit({filter, starts, first, count, worker});
      job.advance(count);
    });
  });
}

inline Matrix<float> hidden_of(const Network& network, const Data& data, Job& job) {
  Matrix<float> result(data.n_frames(), network.n_hidden());
  for_each_block(network, data, job, [&](const Block& block) {
    const ConstRows hidden = block.hidden();
    for (int i = 0; i < block.count; ++i) {
      std::copy_n(hidden.row(i), result.cols, result.row(block.result_row(i)));
    }
  });
  return result;
}

/// Collects `visibles` for all frames, in the user's units. With `given_frame`, they are
/// conditioned on the frame itself, and the caller must restore the observed entries of tracked
/// columns.
template <class T>
Matrix<T> visibles_of(const Network& network, const Data& data, Job& job, bool given_frame,
                      Visibles visibles) {
  Matrix<T> result(data.n_frames(), network.n_columns());
  PerWorker<Buffer> buffers(job, [&] { return Buffer(2 * kTaskFrames, network.n_visible()); });
  for_each_block(network, data, job, [&](const Block& block) {
    const Rows out = buffers[block.worker].top(block.count);
    const Rows variances = buffers[block.worker].all().slice(kTaskFrames, block.count);
    if (network.layout().has_tracker())
      array_of(variances).rowwise() =
          row_of(network.columns().precisions(), 0).inverse().transpose();
    visibles(block, out, variances);
    for (int i = 0; i < block.count; ++i) {
      const float* observed = given_frame ? block.filter.observed().row(block.first + i) : nullptr;
      for (const TrackedColumn& column : network.tracking().columns) {
        if (!is_free(observed, column.place)) out.row(i)[column.place] = observed[column.place];
      }
      write_means(network, block.filter.expected(block.first + i), observed, out.row(i),
                  variances.row(i), result.row(block.result_row(i)));
    }
  });
  return result;
}

/// What each layer of a model reads: the data, or the filtered hiddens of the layer below.
class UpwardPass {
 public:
  UpwardPass(const Model& model, const Data& data, Job& job, std::string_view stage, int passes)
      : layers_(Access::layers(model)), data_{data} {
    check_data(data, model.n_visible(), model.n_inputs());
    job.begin(stage, static_cast<double>(data.n_frames() * (1 + passes * top())));
    for (std::size_t i = 0; i < top(); ++i) {
      const float* rows = hidden_.emplace_back(hidden_of(layer(i), data_[i], job)).values.data();
      const std::size_t cols = layer(i).n_hidden();
      Data& above = data_.emplace_back();
      for (const Frames& sequence : data.sequences) {
        above.sequences.emplace_back(rows, sequence.rows, cols);
        rows += sequence.rows * cols;
      }
    }
  }

  std::size_t top() const { return layers_.size() - 1; }
  const Network& layer(std::size_t i) const { return *layers_[i]; }
  const Data& data(std::size_t i) const { return data_[i]; }

 private:
  const std::vector<std::shared_ptr<const Network>>& layers_;
  std::vector<Data> data_;
  std::vector<Matrix<float>> hidden_;
};

/// A layer's visibles: `at_top` for the top one, else their means given the visibles above.
template <class T>
Matrix<T> downward_pass(std::size_t layer, const UpwardPass& upward, Job& job, bool given_frame,
                        Visibles at_top) {
  const Network& network = upward.layer(layer);
  if (layer == upward.top())
    return visibles_of<T>(network, upward.data(layer), job, given_frame, at_top);

  const Matrix<float> above = downward_pass<float>(layer + 1, upward, job, given_frame, at_top);
  PerWorker<Buffer> buffers(job, [&] { return Buffer(kTaskFrames, network.n_hidden()); });
  return visibles_of<T>(network, upward.data(layer), job, given_frame,
                        [&](const Block& block, Rows out, Rows /*variances*/) {
                          const Rows hidden = buffers[block.worker].top(block.count);
                          for (int i = 0; i < block.count; ++i) {
                            std::copy_n(above.row(block.result_row(i)), above.cols, hidden.row(i));
                          }
                          block.rbm().typical_visibles(hidden, out);
                        });
}

}  // namespace trbm::core
