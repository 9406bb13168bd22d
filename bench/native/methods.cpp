/// The C++ column of bench/speed/methods.py: methods FOLDER HIDDEN LAGS EPOCHS
///
/// The folder holds model.safetensors, and whole.f32 and gaps.f32 with a sequence of float32
/// frames.
#include <chrono>
#include <cstdio>
#include <exception>
#include <fstream>
#include <numeric>
#include <string>
#include <trbm/trbm.hpp>

namespace {

constexpr std::size_t kSampled = 200, kHorizon = 24;

trbm::Matrix<float> read(const std::filesystem::path& path, std::size_t columns) {
  const std::size_t bytes = std::filesystem::file_size(path);
  trbm::Matrix<float> frames(bytes / sizeof(float) / columns, columns);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(frames.values.data()), static_cast<std::streamsize>(bytes));
  return frames;
}

template <class F>
void report(const char* method, const F& call) {
  const auto started = std::chrono::steady_clock::now();
  call();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;
  std::printf("%s %g\n", method, taken.count());
}

void time_all(const std::filesystem::path& folder, int hidden, int longest_lag, int epochs) {
  const auto model = trbm::Model::load(folder / "model.safetensors");
  const auto whole = read(folder / "whole.f32", model.n_visible());
  const auto gaps = read(folder / "gaps.f32", model.n_visible());
  std::vector<int> lags(longest_lag);
  std::iota(lags.begin(), lags.end(), 1);
  const trbm::Settings settings{
      .n_hidden = hidden, .lags = trbm::Lags{.vv = lags, .vh = lags, .hh = lags}, .epochs = epochs};
  const trbm::RunOptions run{.seed = 0};

  report("fit", [&] { trbm::train(whole, settings, {}, run); });
  trbm::Trainer trainer(model, {});
  report("partial_fit", [&] { trainer.partial_fit(whole, {}, run); });
  // Python's gradient makes as many sweeps as training chose, so this one does too.
  report("gradient", [&] { trbm::gradient(model, whole, trainer.settings(), run); });
  report("filter", [&] { model.filter(whole, run); });
  report("predict", [&] { model.predict<float>(whole, run); });
  report("denoise", [&] { model.denoise<float>(whole, run); });
  report("impute", [&] { model.impute(gaps, {}, run); });
  report("score", [&] { model.log_likelihood(whole, {}, run); });
  report("pseudo_log_likelihood", [&] { model.pseudo_log_likelihood(whole, run); });
  report("smooth",
         [&] { model.smooth(trbm::Frames(whole.row(0), kSampled, whole.cols), {}, run); });
  report("sample", [&] { model.sample(kSampled, {}, run); });
  report("forecast", [&] { model.forecast(whole, kHorizon, {}, run); });
  report("stream", [&] {
    trbm::Stream stream(model);
    std::vector<double> frame;
    for (std::size_t t = 0; t < whole.rows; ++t) {
      frame.assign(whole.row(t), whole.row(t) + whole.cols);
      stream.step(frame);
    }
  });
  report("save", [&] { model.save(folder / "copy.safetensors"); });
  report("load", [&] { trbm::Model::load(folder / "copy.safetensors"); });
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 5) throw std::invalid_argument("usage: methods FOLDER HIDDEN LAGS EPOCHS");
  time_all(arguments[1], std::stoi(arguments[2]), std::stoi(arguments[3]), std::stoi(arguments[4]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
