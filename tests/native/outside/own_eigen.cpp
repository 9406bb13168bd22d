/// A program with another Eigen and other compiler flags. It is not optimised, so Eigen's inline
/// functions stay out of line, where the linker could confuse them with the library's.
#include <Eigen/Core>
#include <cerrno>
#include <exception>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <trbm/trbm.hpp>

static_assert(EIGEN_WORLD_VERSION == 3 && EIGEN_MAJOR_VERSION == 4, "not the library's Eigen");

namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

void expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

void filter_agrees_with_own_eigen() {
  const Eigen::MatrixXf frames = (Eigen::MatrixXf::Random(200, 9).array() > 0).cast<float>();
  trbm::Frames view(frames.data(), 200, 9);
  view.row_stride = 1;
  view.col_stride = 200;
  const trbm::Model model = trbm::train(view, {.n_hidden = 7, .lags = trbm::Lags{}, .epochs = 5});

  const trbm::Tensors tensors = model.parameters().tensors;
  const RowMajor weights = RowMajor::Map(tensors.at("weights").values.data(), 9, 7);
  const Eigen::VectorXf bias = Eigen::VectorXf::Map(tensors.at("hidden_bias").values.data(), 7);
  const RowMajor expected = ((frames * weights).rowwise() + bias.transpose()).array().logistic();
  expect(expected.isApprox(RowMajor::Map(model.filter(view).values.data(), 200, 7), 1e-5F),
         "the filter is wrong");
}

template <class T>
void member_templates_link(const trbm::Model& model, const trbm::Frames& frames) {
  expect(model.predict<T>(frames).rows == frames.rows, "the prediction is short");
  expect(model.denoise<T>(frames).rows == frames.rows, "the reconstruction is short");
}

void saved_under_an_accented_name() {
  const Eigen::MatrixXf values = Eigen::MatrixXf::Random(3, 50);
  const trbm::Frames frames(values.data(), 50, 3);
  const trbm::Model model = trbm::train(frames, {.n_hidden = 2, .epochs = 1});
  const std::filesystem::path path = u8"mod\u00e8le-\u6a21\u578b.safetensors";
  model.save(path);
  const trbm::Model loaded = trbm::Model::load(path);
  expect(loaded.to_bytes() == model.to_bytes(), "the saved model differs");
  member_templates_link<float>(loaded, frames);
  member_templates_link<double>(loaded, frames);
}

void errors_cross_the_boundary() {
  std::error_code code;
  try {
    trbm::Model::load("no-such-model");
  } catch (const std::filesystem::filesystem_error& error) {
    code = error.code();
  }
  expect(code.default_error_condition().value() == ENOENT, "the error was lost");
#ifndef _WIN32  // The DLL holds its own copy of the standard library.
  expect(code == std::errc::no_such_file_or_directory, "the error code is foreign");
  expect(std::uncaught_exceptions() == 0, "the library has its own exception state");
#endif
}

}  // namespace

int main() {
  filter_agrees_with_own_eigen();
  saved_under_an_accented_name();
  errors_cross_the_boundary();
}
