/// Each function of the C interface passes its arguments on, and gives the bits of the C++ API.
#include <trbm/trbm.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "check.hpp"
#include "fixtures.hpp"

using namespace fixtures;

#define CHECK_OK(...)                                              \
  do {                                                             \
    const bool succeeded = (__VA_ARGS__) == TRBM_OK;               \
    check::that(succeeded, trbm_last_error(), __FILE__, __LINE__); \
  } while (false)

namespace {

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// Calls a C function whose last argument receives a new handle.
template <class Handle, class Create, class... Arguments>
Owned<Handle> owned(void (*release)(Handle*), Create create, Arguments... arguments) {
  Handle* handle = nullptr;
  CHECK_OK(create(arguments..., &handle));
  return {handle, release};
}

Owned<trbm_model> c_model(const trbm::Model& model) {
  const std::string bytes = model.to_bytes();
  return owned(trbm_model_free, trbm_model_from_bytes, bytes.data(), bytes.size());
}

Owned<trbm_data> c_data(const Table& frames, const Table* inputs = nullptr) {
  auto data = owned(trbm_data_free, trbm_data_create);
  CHECK_OK(trbm_data_add(data.get(), frames.row(0), TRBM_FLOAT64, frames.rows, frames.cols));
  if (inputs) {
    CHECK_OK(
        trbm_data_add_inputs(data.get(), inputs->row(0), TRBM_FLOAT64, inputs->rows, inputs->cols));
  }
  return data;
}

Owned<trbm_options> seeded_c_options() {
  auto options = owned(trbm_options_free, trbm_options_create);
  CHECK_OK(trbm_options_set_seed(options.get(), 7));
  return options;
}

/// What a C function writes into a buffer of exactly the expected size.
template <class T, class Function, class... Arguments>
bool writes(const std::vector<T>& expected, Function function, Arguments... arguments) {
  std::vector<T> found(expected.size());
  CHECK_OK(function(arguments..., found.data(), found.size()));
  return !found.empty() && std::ranges::equal(found, expected, [](T a, T b) {
    return a == b || (std::isnan(a) && std::isnan(b));
  });
}

bool is_same_model(const trbm_model* found, const trbm::Model& expected) {
  const std::string wanted = expected.to_bytes();
  std::string bytes(wanted.size(), '\0');
  std::size_t size = 0;
  CHECK_OK(trbm_model_to_bytes(found, bytes.data(), bytes.size(), &size));
  return bytes == wanted;
}

}  // namespace

TEST(c_queries_give_the_results_of_cpp) {
  const trbm::Model model(driven_layer(3));
  Table frames = mixed_frames(8);
  frames(3, 1) = NAN;
  const Table inputs = known_inputs(8);
  trbm::Data data(frames);
  data.inputs = {inputs};
  const trbm::RunOptions run{.seed = 7};
  const auto model_handle = c_model(model);
  const auto data_handle = c_data(frames, &inputs);
  const auto options = seeded_c_options();
  const auto [m, d, o] = std::tuple(model_handle.get(), data_handle.get(), options.get());
  CHECK_OK(trbm_options_set_number(o, "particles", 20));
  CHECK_OK(trbm_options_set_number(o, "lookahead", 0));
  CHECK_OK(trbm_options_set_string(o, "history", "sampled"));

  CHECK(writes(model.filter(data, run).values, trbm_filter, m, d, o));
  CHECK(writes(model.predict(data, run).values, trbm_predict, m, d, o));
  const std::vector<double> noise{NAN, 0.5, NAN, 2, NAN};
  CHECK(writes(model.denoise(data, run, noise).values, trbm_denoise, m, d, noise.data(), o));
  CHECK(writes(model.smooth(data, {.particles = 20}, run).hidden.values, trbm_smooth, m, d, o));

  const trbm::Imputation filled = model.impute(data, {.lookahead = 0, .particles = 20}, run);
  std::vector<double> mean(frames.values.size());
  CHECK(writes(filled.stddev.values, trbm_impute, m, d, o, mean.data()));
  CHECK(mean == filled.mean.values);

  const trbm::Estimate expected =
      model.log_likelihood(data, {.history = trbm::History::sampled, .particles = 20}, run);
  trbm_estimate found{};
  CHECK(writes(expected.per_frame, trbm_log_likelihood, m, d, o, &found));
  CHECK(found.value == expected.value && found.standard_error == expected.standard_error);
  CHECK(found.lower == expected.lower && found.exact == expected.exact);
  CHECK_REFUSED("filtered", model.free_energy(data, {.history = trbm::History::sampled}));
  CHECK(writes(model.free_energy(data).per_frame, trbm_free_energy, m, d, nullptr, &found));
  CHECK(writes(model.log_partition(data).per_frame, trbm_log_partition, m, d, nullptr, &found));
  double pseudo = 0;
  CHECK_OK(trbm_pseudo_log_likelihood(m, d, o, &pseudo));
  CHECK(pseudo == model.pseudo_log_likelihood(data, run));
}

TEST(c_samples_and_forecasts_give_the_results_of_cpp) {
  const trbm::Model model(driven_layer(3));
  const Table past = mixed_frames(4), inputs = known_inputs(7);
  Table clamp(3, 5);
  std::ranges::fill(clamp.values, NAN);
  clamp(1, 0) = 1;
  const auto m = c_model(model);
  const auto o = seeded_c_options();
  CHECK_OK(trbm_options_set_data(o.get(), "prefix", c_data(past).get()));
  CHECK_OK(trbm_options_set_data(o.get(), "clamp", c_data(clamp).get()));
  CHECK_OK(trbm_options_set_data(o.get(), "inputs", c_data(inputs).get()));
  CHECK_OK(trbm_options_set_number(o.get(), "temperature", 0.5));
  CHECK_OK(trbm_options_set_number(o.get(), "gibbs_steps", 3));

  const trbm::SampleOptions sampling{.n_samples = 2,
                                     .prefix = past,
                                     .clamp = clamp,
                                     .inputs = inputs,
                                     .temperature = 0.5,
                                     .gibbs_steps = 3};
  CHECK(writes(model.sample(3, sampling, {.seed = 7}).values, trbm_sample, m.get(), 2, 3, o.get()));

  const trbm::Forecast expected =
      model.forecast(past, 3, {.n_samples = 9, .inputs = inputs, .gibbs_steps = 3}, {.seed = 7});
  const auto found =
      owned(trbm_forecast_free, trbm_forecast_create, m.get(), c_data(past).get(), 3, 9, o.get());
  CHECK(writes(expected.mean.values, trbm_forecast_mean, found.get()));
  CHECK(writes(expected.quantile(0.9).values, trbm_forecast_quantile, found.get(), 0.9));
  CHECK(writes(expected.samples.values, trbm_forecast_samples, found.get()));
}

TEST(c_streams_give_the_results_of_cpp) {
  const trbm::Model model(driven_layer(3));
  const Table frames = mixed_frames(5), inputs = known_inputs(5);
  trbm::Stream stream(model);
  const auto s = owned(trbm_stream_free, trbm_stream_create, c_model(model).get());
  const auto copied = [](auto span) { return std::vector(span.begin(), span.end()); };
  for (std::size_t t = 0; t < frames.rows; ++t) {
    CHECK(writes(copied(stream.predict(row(inputs, t))), trbm_stream_predict, s.get(),
                 inputs.row(t), 2));
    double score = 0;
    CHECK_OK(trbm_stream_score(s.get(), frames.row(t), 5, inputs.row(t), 2, &score));
    CHECK(score == stream.score(row(frames, t), row(inputs, t)));
    CHECK(writes(copied(stream.step(row(frames, t), row(inputs, t))), trbm_stream_step, s.get(),
                 frames.row(t), 5, inputs.row(t), 2));
  }

  const fixtures::Folder folder;
  const std::string path = (folder.path / "stream.state").string();
  CHECK_OK(trbm_stream_save(s.get(), path.c_str()));
  const auto loaded = owned(trbm_stream_free, trbm_stream_load, path.c_str());
  const auto options = seeded_c_options();
  CHECK_OK(trbm_options_set_data(options.get(), "inputs", c_data(inputs).get()));
  const auto forecast =
      owned(trbm_forecast_free, trbm_stream_forecast, loaded.get(), 5, 9, options.get());
  CHECK(writes(stream.forecast(5, {.n_samples = 9, .inputs = inputs}, {.seed = 7}).samples.values,
               trbm_forecast_samples, forecast.get()));
}

TEST(a_c_detector_gives_the_verdicts_of_cpp_after_a_restart) {
  const trbm::Model model(mixed_layer(3));
  const Table frames = mixed_frames(60);
  trbm::Detector detector(model, frames, {.false_alarm_rate = 0.2, .window = 8});
  const std::vector<trbm::Verdict> expected = detector.scan(frames);
  const auto options = seeded_c_options();
  CHECK_OK(trbm_options_set_number(options.get(), "false_alarm_rate", 0.2));
  CHECK_OK(trbm_options_set_number(options.get(), "window", 8));
  auto d = owned(trbm_detector_free, trbm_detector_create, c_model(model).get(),
                 c_data(frames).get(), options.get());
  CHECK(trbm_model_n_hidden(owned(trbm_model_free, trbm_detector_model, d.get()).get()) == 3);
  trbm_verdict verdict{};
  CHECK_OK(trbm_detector_step(d.get(), frames.row(9), 5, nullptr, 0, &verdict, nullptr));
  CHECK_OK(trbm_detector_reset(d.get()));
  for (std::size_t t = 0; t < frames.rows; ++t) {
    if (t == 30) {
      const fixtures::Folder folder;
      const std::string path = (folder.path / "detector.state").string();
      CHECK_OK(trbm_detector_save(d.get(), path.c_str()));
      d = owned(trbm_detector_free, trbm_detector_load, path.c_str());
    }
    double score = 0;
    CHECK_OK(trbm_detector_step(d.get(), frames.row(t), 5, nullptr, 0, &verdict, &score));
    CHECK(score == detector.score(row(frames, t)));
    detector.step(row(frames, t));
    CHECK(t < 10 || verdict.evidence == expected[t].evidence);
    CHECK((verdict.anomalous == 1) == expected[t].anomalous &&
          verdict.column == expected[t].column);
  }
}

TEST(c_training_gives_the_model_of_cpp) {
  Table frames(40, 2);
  for (std::size_t t = 0; t < frames.rows; ++t) {
    frames(t, 0) = static_cast<double>(t % 3);
    frames(t, 1) = 1 + std::sin(static_cast<double>(t));
  }
  const trbm::Settings settings{
      .kind = trbm::Kind::rtrbm,
      .n_hidden = 3,
      .lags = trbm::Lags{.vv = {1, 3}, .hh = {1}},
      .visible = {trbm::Column::categorical(4), trbm::Column::bounded(0, 2)},
      .epochs = 2,
      .l1 = 0.01,
      .sparsity = 0.2,
      .centering = false};
  const auto s = owned(trbm_settings_free, trbm_settings_create);
  CHECK_OK(trbm_settings_set_string(s.get(), "kind", "rtrbm"));
  CHECK_OK(trbm_settings_set_number(s.get(), "n_hidden", 3));
  CHECK_OK(trbm_settings_set_lags(s.get(), "vv", settings.lags->vv.data(), 2));
  CHECK_OK(trbm_settings_set_lags(s.get(), "hh", settings.lags->hh.data(), 1));
  CHECK_OK(trbm_settings_add_column(s.get(), "categorical"));
  CHECK_OK(trbm_settings_set_column(s.get(), 0, "labels", 4));
  CHECK_OK(trbm_settings_add_column(s.get(), "bounded"));
  CHECK_OK(trbm_settings_set_column(s.get(), 1, "low", 0));
  CHECK_OK(trbm_settings_set_column(s.get(), 1, "high", 2));
  CHECK_OK(trbm_settings_set_number(s.get(), "epochs", 2));
  CHECK_OK(trbm_settings_set_number(s.get(), "l1", 0.01));
  CHECK_OK(trbm_settings_set_number(s.get(), "sparsity", 0.2));
  CHECK_OK(trbm_settings_set_number(s.get(), "centering", 0));
  const auto d = c_data(frames);
  const auto o = seeded_c_options();

  const trbm::Model model = trbm::train(frames, settings, {}, {.seed = 7});
  const auto m = owned(trbm_model_free, trbm_train, d.get(), s.get(), o.get());
  CHECK(is_same_model(m.get(), model));
  CHECK(writes(model.probabilities(frames, 0, {.seed = 7}).values, trbm_probabilities, m.get(),
               d.get(), 0, o.get()));
  const char* kind = "";
  double labels = 0;
  CHECK_OK(trbm_model_column_kind(m.get(), 0, &kind));
  CHECK_OK(trbm_model_column_property(m.get(), 0, "labels", &labels));
  CHECK(kind == std::string("categorical") && labels == 4);

  trbm::Trainer trainer(model, settings);
  trainer.partial_fit(frames, {}, {.seed = 7});
  const auto t = owned(trbm_trainer_free, trbm_trainer_create, s.get(), m.get());
  CHECK_OK(trbm_trainer_partial_fit(t.get(), d.get(), o.get()));
  CHECK(is_same_model(owned(trbm_model_free, trbm_trainer_model, t.get()).get(), trainer.model()));
}

TEST(c_stacks_layers) {
  const trbm::Model both = two_layers();
  const auto stack = owned(trbm_model_free, trbm_model_stack, c_model(both.layer(0)).get(),
                           c_model(both.layer(1)).get());
  CHECK(is_same_model(stack.get(), both));
}

TEST(c_reads_every_scalar_type_and_sparse_rows) {
  const trbm::Model model(binary_layer(3, 2));
  const auto m = c_model(model);
  const auto check_type = [&]<class T>(T, trbm_scalar scalar) {
    const std::vector<T> dense{0, 1, 0, 1, 0, 1}, ones(3, 1);
    const std::vector<std::int64_t> starts{0, 1, 3};
    const std::vector<std::int32_t> columns{1, 0, 2};
    const auto d = owned(trbm_data_free, trbm_data_create);
    CHECK_OK(trbm_data_add(d.get(), dense.data(), scalar, 2, 3));
    CHECK_OK(
        trbm_data_add_sparse(d.get(), starts.data(), columns.data(), ones.data(), scalar, 3, 2, 3));
    const trbm::Frames frames(dense.data(), 2, 3);
    CHECK(writes(model.filter(std::vector{frames, frames}).values, trbm_filter, m.get(), d.get(),
                 nullptr));
  };
  check_type(float{}, TRBM_FLOAT32);
  check_type(double{}, TRBM_FLOAT64);
  check_type(std::uint8_t{}, TRBM_UINT8);
  check_type(std::int8_t{}, TRBM_INT8);
  check_type(std::uint16_t{}, TRBM_UINT16);
  check_type(std::int16_t{}, TRBM_INT16);
  check_type(std::int32_t{}, TRBM_INT32);
  check_type(std::int64_t{}, TRBM_INT64);
}

TEST(c_reports_warnings_and_keeps_each_threads_error_apart) {
  const trbm::Model model(binary_layer(30, 30));
  const Table frames = binary_frames(2, 30);
  const auto o = seeded_c_options();
  CHECK_OK(trbm_options_set_number(o.get(), "tolerance", 1e-9));
  CHECK_OK(trbm_options_set_number(o.get(), "max_steps", 8));
  const trbm::Estimate expected =
      model.log_likelihood(frames, {.tolerance = 1e-9, .max_steps = 8}, {.seed = 7});
  trbm_estimate found{};
  CHECK_OK(
      trbm_log_likelihood(c_model(model).get(), c_data(frames).get(), o.get(), &found, nullptr, 0));
  CHECK(expected.warnings == std::vector<std::string>{trbm_last_warning()});

  CHECK(trbm_stream_reset(nullptr) == TRBM_INVALID_ARGUMENT);
  std::thread([] { trbm_data_create(nullptr); }).join();
  CHECK(trbm_last_error() == std::string("stream is NULL"));
  CHECK(trbm_last_warning() == std::string());
}
