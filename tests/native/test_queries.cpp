#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "check.hpp"
#include "fixtures.hpp"

using namespace fixtures;
using trbm::Frames;
using trbm::Model;

TEST(every_form_of_a_sequence_filters_alike) {
  const Model model(binary_layer(19, 21));
  const Table frames = binary_frames(23, 19);
  const std::vector<std::uint8_t> bytes(frames.values.begin(), frames.values.end());
  std::vector<float> by_column(bytes.size());
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  for (std::size_t t = 0; t < 23; ++t) {
    for (std::int32_t i = 0; i < 19; ++i) {
      by_column[i * std::size_t{23} + t] = static_cast<float>(frames(t, i));
      if (frames(t, i) != 0) columns.push_back(i);
    }
    starts.push_back(static_cast<std::int64_t>(columns.size()));
  }
  const std::vector<std::int16_t> ones(columns.size(), 1);
  Frames transposed(by_column.data(), 23, 19);
  transposed.row_stride = 1;
  transposed.col_stride = 23;
  const auto sparse =
      Frames::sparse(starts.data(), columns.data(), ones.data(), ones.size(), 23, 19);

  const std::vector<float> expected = model.filter(frames).values;
  CHECK(model.filter(Frames(bytes.data(), 23, 19)).values == expected);
  CHECK(model.filter(transposed).values == expected);
  CHECK(model.filter(sparse).values == expected);

  columns.back() = 19;
  CHECK_REFUSED("sequence 0", model.filter(sparse));
  columns.back() = 18;
  starts.back() += 1;
  CHECK_REFUSED("sequence 0", model.filter(sparse));
}

TEST(a_stream_agrees_with_the_whole_sequence) {
  const Model model(driven_layer(5));
  const Table frames = mixed_frames(12), inputs = known_inputs(12);
  trbm::Data data(frames);
  data.inputs = {inputs};
  trbm::Stream stream(model);
  stream.step(row(frames, 5), row(inputs, 5));
  stream.reset();

  std::vector<double> hidden, predicted, scores;
  for (std::size_t t = 0; t < frames.rows; ++t) {
    CHECK_REFUSED("", stream.step(row(frames, t).first(4), row(inputs, t)));
    CHECK_REFUSED("inputs", stream.step(row(frames, t)));
    for (const double value : stream.predict(row(inputs, t))) predicted.push_back(value);
    scores.push_back(stream.score(row(frames, t), row(inputs, t)));
    for (const float value : stream.step(row(frames, t), row(inputs, t))) hidden.push_back(value);
  }
  CHECK(distance(model.filter(data).values, hidden) < 1e-6);
  CHECK(distance(model.predict(data).values, predicted) < 1e-4);
  CHECK(distance(model.log_likelihood(data).per_frame, scores) < 1e-4);
}

TEST(the_probabilities_of_all_sequences_sum_to_one) {
  const Model model(binary_layer(2, 3));
  double total = 0;
  for (unsigned bits = 0; bits < 64; ++bits) {
    Table frames(3, 2);
    for (unsigned i = 0; i < 6; ++i) frames.values[i] = (bits >> i) & 1;
    const trbm::Estimate estimate = model.log_likelihood(frames);
    CHECK(estimate.exact);
    total += std::exp(3 * estimate.value);
  }
  CHECK(std::abs(total - 1) < 1e-5);
}

TEST(annealing_finds_a_known_likelihood) {
  // With one hidden unit that matters, the others multiply both sides of the ratio alike.
  trbm::Parameters narrow = binary_layer(33, 1), wide;
  std::erase_if(narrow.tensors, [](const auto& entry) { return entry.first[2] == '.'; });
  wide.tensors = {{"visible_bias", narrow.tensors["visible_bias"]},
                  {"hidden_bias", {{35}, std::vector(35, narrow.tensors["hidden_bias"].values[0])}},
                  {"weights", {{33, 35}, std::vector(std::size_t{33} * 35, 0.F)}}};
  for (std::size_t i = 0; i < 33; ++i) {
    wide.tensors["weights"].values[i * 35] = narrow.tensors["weights"].values[i];
  }
  const Table frames = binary_frames(6, 33);
  const double exact = Model(narrow).log_likelihood(frames).value;
  CHECK(std::abs(Model(wide).log_likelihood(frames).value - exact) < 0.1);
}

TEST(samples_follow_the_seed_and_the_clamp) {
  const Table prefix = mixed_frames(4);
  Table clamp(6, 5);
  std::fill(clamp.values.begin(), clamp.values.end(), NAN);
  for (std::size_t t = 0; t < 6; ++t) clamp(t, 2) = static_cast<double>(t % 2);
  const trbm::SampleOptions options{.n_samples = 3, .prefix = prefix, .clamp = clamp};
  const Model model(mixed_layer(18));
  const Table samples = model.sample(6, options, {.threads = 1, .seed = 5});
  CHECK(samples.rows == 18 && samples.cols == 5);
  CHECK(samples.values == model.sample(6, options, {.threads = 3, .seed = 5}).values);
  CHECK(samples.values != model.sample(6, options, {.seed = 6}).values);
  for (std::size_t t = 0; t < 18; ++t) {
    CHECK(samples(t, 2) == clamp(t % 6, 2) && std::abs(samples(t, 1) - 1e9) < 100);
  }
}

TEST(forecasts_and_imputations_are_in_the_users_units) {
  Table frames = mixed_frames(10);
  frames(4, 1) = frames(9, 0) = NAN;
  for (const std::size_t n_hidden : {3, 37}) {
    const Model model(mixed_layer(n_hidden));
    const trbm::Forecast forecast = model.forecast(frames, 2, {.n_samples = 20});
    CHECK(forecast.quantile(0.1)(1, 1) < forecast.quantile(0.9)(1, 1));
    CHECK(std::abs(forecast.mean(1, 1) - 1e9) < 100);
    CHECK_REFUSED("between 0 and 1", forecast.quantile(1.5));

    const trbm::Imputation filled = model.impute(frames, {.lookahead = 2, .particles = 8});
    CHECK(std::abs(filled.mean(4, 1) - 1e9) < 100 && filled.stddev(4, 1) > 0);
    CHECK(filled.mean(5, 1) == frames(5, 1) && filled.stddev(5, 1) == 0);
  }
}

TEST(without_links_from_hidden_units_smoothing_is_filtering) {
  trbm::Parameters layer = binary_layer(4, 3);
  const Table frames = binary_frames(7, 4);
  const auto gap = [&] {
    const Model model(layer);
    const std::vector<float> smoothed = model.smooth(frames, {.particles = 200}).hidden.values;
    return distance(model.filter(frames).values, {smoothed.begin(), smoothed.end()});
  };
  CHECK(gap() > 1e-3 && gap() < 0.5);
  std::erase_if(layer.tensors, [](const auto& entry) {
    return entry.first.starts_with("hh.") || entry.first.starts_with("hv.");
  });
  CHECK(gap() < 1e-6);
}

TEST(a_stack_chains_its_layers) {
  const Model stack = two_layers();
  const Table frames = mixed_frames(9);
  CHECK(stack.filter(frames).values == stack.layer(1).filter(stack.layer(0).filter(frames)).values);
  CHECK(std::abs(stack.denoise(frames)(8, 1) - 1e9) < 100);
  CHECK(std::abs(stack.sample(4)(3, 1) - 1e9) < 100);
  CHECK_REFUSED("stack", stack.log_likelihood(frames));
  CHECK_REFUSED("layer", stack.layer(2));
  CHECK_REFUSED("layer", Model::stack({stack.layer(1), stack.layer(1)}));
}

TEST(bad_frames_are_refused_by_name) {
  const Model model(mixed_layer(3));
  Table frames = mixed_frames(6);
  CHECK_REFUSED("columns", model.filter(binary_frames(6, 4)));
  CHECK_REFUSED("frames", model.predict(Table(0, 5)));
  CHECK_REFUSED("sequence 0", model.filter(Frames(static_cast<const float*>(nullptr), 6, 5)));
  CHECK_REFUSED("inputs", Model(driven_layer(3)).filter(frames));
  CHECK_REFUSED("clamp", model.sample(5, {.clamp = frames}));
  CHECK_REFUSED("temperature", model.sample(5, {.temperature = -1}));
  CHECK_REFUSED("", model.sample(std::numeric_limits<std::size_t>::max() / 2, {.n_samples = 4}));

  frames(3, 2) = 1.5;
  trbm::Data named(frames);
  named.column_names = {"a", "b", "door", "d", "e"};
  CHECK_REFUSED("'door'", model.filter(named));
  CHECK_REFUSED("frame 3", model.pseudo_log_likelihood(frames));
  frames(3, 2) = 1;
  frames(5, 3) = -std::numeric_limits<double>::infinity();
  CHECK_REFUSED("column 3", model.denoise(frames));
}

TEST(bad_parameters_are_refused_by_name) {
  const auto with = [](const std::string& name, const trbm::Tensor& tensor) {
    trbm::Parameters layer = binary_layer(2, 1);
    layer.tensors[name] = tensor;
    return Model(layer);
  };
  CHECK_REFUSED("weights", Model(trbm::Parameters{}));
  CHECK_REFUSED("weights", with("weights", {{2, 1}, {0}}));
  CHECK_REFUSED("hidden_bias", with("hidden_bias", {{1}, {NAN}}));
  CHECK_REFUSED("vh.1", with("vh.1", {{1, 2}, {0, 0}}));
  CHECK_REFUSED("vh.5.initial", with("vh.5.initial", {{1}, {0}}));
  CHECK_REFUSED("wieghts", with("wieghts", {{1}, {0}}));

  trbm::Parameters layer = mixed_layer(2);
  layer.scale[1] = 0;
  CHECK_REFUSED("scale", Model(layer));
}
