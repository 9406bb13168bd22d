#include "inference/online.hpp"

#include "model/access.hpp"

namespace trbm::core {

OnlineFilter::Level::Level(const Network& layer)
    : network(&layer),
      history(layer, 1),
      expectation(layer),
      visible_bias(1, layer.n_visible()),
      hidden_bias(1, layer.n_hidden()),
      predicted(1, layer.n_visible()) {}

ConditionalRbm OnlineFilter::Level::rbm() {
  if (!biases_are_current) history.biases(visible_bias.all(), hidden_bias.all());
  biases_are_current = true;
  return {*network, visible_bias.all(), hidden_bias.all()};
}

void OnlineFilter::Level::expect(ConstRows observed, Rows visible, Rows hidden) {
  expectation(rbm(), 0, observed, history.time(), visible, hidden);
}

OnlineFilter::OnlineFilter(const Model& model) : observed_(1, static_cast<int>(model.n_visible())) {
  layers_.reserve(model.n_layers());
  for (const auto& network : Access::layers(model)) layers_.emplace_back(*network);
}

void OnlineFilter::read_inputs(const Frames& inputs, std::size_t t, const Origin& origin) {
  Level& lowest = layers_.front();
  if (lowest.network->n_inputs() == 0) return;
  lowest.biases_are_current = false;
  lowest.network->input_columns().read(inputs, t, origin, lowest.history.next(Layer::inputs).data);
}

const float* OnlineFilter::read(const Frames& frames, std::size_t t, const Origin& origin) {
  float* frame = observed_.all().data;
  missing_ = layers_.front().network->visible_columns().read(frames, t, origin, frame);
  return frame;
}

const float* OnlineFilter::step() {
  ConstRows below = observed_.all();
  for (Level& layer : layers_) {
    const Rows visible = layer.history.next(Layer::visible);
    const Rows hidden = layer.history.next(Layer::hidden);
    if (missing_ > 0 && &layer == &layers_.front()) {
      layer.expect(below, visible, hidden);
    } else {
      copy(visible, below);
      layer.rbm().hidden_probabilities(visible, hidden);
    }
    layer.history.advance();
    layer.biases_are_current = false;
    below = hidden;
  }
  return below.data;
}

void OnlineFilter::reset() {
  for (Level& layer : layers_) {
    layer.history.reset();
    layer.biases_are_current = false;
  }
}

const float* OnlineFilter::predict() {
  layers_.back().expect({}, layers_.back().predicted.all(), {});
  for (std::size_t i = layers_.size() - 1; i-- > 0;) {
    layers_[i].rbm().visible_means(layers_[i + 1].predicted.all(), layers_[i].predicted.all());
  }
  return layers_.front().predicted.all().data;
}

}  // namespace trbm::core
