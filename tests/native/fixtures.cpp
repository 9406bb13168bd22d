#include "fixtures.hpp"

#include <cmath>
#include <fstream>
#include <limits>
#include <random>
#include <sstream>
#include <system_error>

namespace fixtures {
namespace {

namespace fs = std::filesystem;

/// Sixteenths between -0.5 and 0.5, in an order that differs from tensor to tensor.
void add(trbm::Parameters& layer, const std::string& name, const std::vector<std::size_t>& shape) {
  const std::size_t phase = layer.tensors.size();
  trbm::Tensor& tensor = layer.tensors[name];
  tensor.shape = shape;
  tensor.values.resize(shape.size() == 1 ? shape[0] : shape[0] * shape[1]);
  for (std::size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = (static_cast<float>((7 * i + 5 * phase) % 17) - 8) / 16;
  }
}

void add_link(trbm::Parameters& layer, const std::string& name, std::size_t from, std::size_t to) {
  add(layer, name, {from, to});
  if (!name.ends_with(".0")) add(layer, name + ".initial", {to});
}

double wave(std::size_t t, std::size_t period) {
  return static_cast<double>(t * 3 % period) / 4 - 1;
}

}  // namespace

trbm::Parameters binary_layer(std::size_t n_visible, std::size_t n_hidden, trbm::Kind kind) {
  trbm::Parameters layer{.kind = kind};
  add(layer, "weights", {n_visible, n_hidden});
  add(layer, "visible_bias", {n_visible});
  add(layer, "hidden_bias", {n_hidden});
  add_link(layer, "vv.1", n_visible, n_visible);
  add_link(layer, "vv.2", n_visible, n_visible);
  add_link(layer, "vh.1", n_visible, n_hidden);
  add_link(layer, "hh.1", n_hidden, n_hidden);
  add_link(layer, "hh.3", n_hidden, n_hidden);
  add_link(layer, "hv.2", n_hidden, n_visible);
  return layer;
}

trbm::Parameters mixed_layer(std::size_t n_hidden) {
  trbm::Parameters layer = binary_layer(5, n_hidden);
  layer.visible.assign(5, trbm::Unit::binary);
  layer.visible[1] = layer.visible[3] = trbm::Unit::gaussian;
  layer.tensors["log_variance"] = {{5}, {0, -0.5F, 0, 0.25F, 0}};
  layer.center = {0, 1e9 + 0.25, 0, -3, 0};
  layer.scale = {1, 0.5, 1, 20, 1};
  return layer;
}

trbm::Parameters driven_layer(std::size_t n_hidden) {
  trbm::Parameters layer = mixed_layer(n_hidden);
  add_link(layer, "xv.0", 2, 5);
  add_link(layer, "xh.1", 2, n_hidden);
  layer.input_center = {10, 0};
  layer.input_scale = {2, 0.5};
  return layer;
}

trbm::Model two_layers() {
  return trbm::Model::stack(
      {trbm::Model(mixed_layer(4)), trbm::Model(binary_layer(4, 3, trbm::Kind::rtrbm))});
}

Table binary_frames(std::size_t rows, std::size_t cols) {
  Table frames(rows, cols);
  for (std::size_t t = 0; t < rows; ++t) {
    for (std::size_t i = 0; i < cols; ++i) frames(t, i) = (t + 2 * i) % 7 < 2 ? 1 : 0;
  }
  return frames;
}

Table mixed_frames(std::size_t rows) {
  Table frames = binary_frames(rows, 5);
  for (std::size_t t = 0; t < rows; ++t) {
    frames(t, 1) = 1e9 + wave(t, 11);
    frames(t, 3) = 20 * wave(t, 7);
  }
  return frames;
}

Table known_inputs(std::size_t rows) {
  Table inputs(rows, 2);
  for (std::size_t t = 0; t < rows; ++t) {
    inputs(t, 0) = 10 + wave(t, 13);
    inputs(t, 1) = wave(t, 5);
  }
  return inputs;
}

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  if (a.size() != b.size() || a.empty()) return std::numeric_limits<double>::infinity();
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double difference = std::abs(a[i] - b[i]);
    if (std::isnan(difference) || difference > largest) largest = difference;
  }
  return largest;
}

double distance(const std::vector<float>& a, const std::vector<double>& b) {
  return distance(std::vector<double>(a.begin(), a.end()), b);
}

std::string read_bytes(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void write_bytes(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

Folder::Folder()
    : path(fs::temp_directory_path() / ("trbm-test-" + std::to_string(std::random_device()()))) {
  fs::create_directory(path);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

}  // namespace fixtures
