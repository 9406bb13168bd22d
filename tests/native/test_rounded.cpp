/// The integer kernels: against double precision, and bit for bit against their portable twin at
/// the width of AVX-512, which runs on any processor.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>
#include <vector>

#include "check.hpp"
#include "support/random.hpp"
#include "support/rounded_matrix.hpp"

#define TRBM_ISA portable
#define TRBM_PORTABLE_BYTES 64
#include "kernels/rounded/table.hpp"

using namespace trbm::kernels;
using trbm::core::derive;
using trbm::core::uniform;

namespace {

constexpr RoundedKernels kTwin = portable::rounded::table("portable");

int parts_of(int total, int each) { return (total + each - 1) / each; }

struct Dense {
  Dense(int n_rows, int n_cols, const std::function<double(int, int)>& entry = {})
      : rows(n_rows), cols(n_cols), stride(parts_of(cols, kPad) * kPad), values(rows * stride) {
    for (int i = 0; i < rows * cols && entry; ++i) {
      values[i / cols * stride + i % cols] = static_cast<float>(entry(i / cols, i % cols));
    }
  }
  Rows view() { return {values.data(), stride, rows, cols}; }
  double operator()(int i, int j) const { return values[i * stride + j]; }

  int rows, cols, stride;
  std::vector<float> values;
};

struct States {
  States(int n_rows, int n_cols) : rows(n_rows), cols(n_cols), words(rows * parts_of(cols, 32)) {}
  explicit States(const Dense& x) : States(x.rows, x.cols) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < cols; ++j) view().row(i)[j / 32] |= (x(i, j) > 0 ? 1U : 0U) << j % 32;
    }
  }
  Bits view() { return {words.data(), parts_of(cols, 32), rows, cols}; }
  int operator()(int i, int j) const {
    return words[i * parts_of(cols, 32) + j / 32] >> j % 32 & 1;
  }

  int rows, cols;
  std::vector<std::uint32_t> words;
};

/// A set of kernels, and the layout that it is given.
struct Set : RoundedKernels {
  bool tiled = false;
};

std::vector<Set> other_sets() {
  std::vector<Set> sets{{kTwin, true}};
  for (const RoundedKernels* kernels : runnable_rounded()) {
    sets.push_back({*kernels});
    if (kernels->has_tiles) sets.push_back({*kernels, true});
  }
  return sets;
}

struct Rounded {
  Rounded(const Set& kernels, Form form, Dense& matrix, Role role = Role::weights) {
    const int width = parts_of(matrix.cols, 32) * 32;
    const int stride = count_lines(form, kernels.tiled, matrix.rows, matrix.cols);
    const bool by_rows = form == Form::sums && !kernels.tiled;
    lines.resize(stride * (by_rows ? matrix.rows : width / 16) + kSpareLines);
    steps.resize(width);
    factors.resize(width);
    totals.resize(width);
    squares.resize(width);
    packed = {form,   matrix.rows,  matrix.cols,    kernels.tiled, lines.data(),
              stride, steps.data(), factors.data(), totals.data(), squares.data()};
    largest_factor = kernels.pack(packed, matrix.view(), role);
  }

  std::vector<Line> lines;
  std::vector<float> steps, squares;
  std::vector<std::int16_t> factors;
  std::vector<std::int32_t> totals;
  Packed packed{};
  int largest_factor;
};

struct Product {
  Dense out;
  std::vector<int> left;
};

/// 1 + x · matrix: as a layer's product, or as a gradient with the source x'.
Product multiply(const Set& kernels, Form form, Dense& x, Dense& matrix, Role role) {
  Product result{Dense(x.rows, matrix.cols, [](int, int) { return 1; }), {}};
  const Rows out = result.out.view();
  const Rounded rounded(kernels, form, matrix, role);
  Dense source(x.cols, x.rows, [&](int k, int i) { return x(i, k); });
  if (role == Role::weights) {
    result.left.resize(x.rows);
    result.left.resize(kernels.product(out, out, x.view(), rounded.packed, result.left.data()));
  } else if (form != Form::sums) {
    kernels.outer_product(out, out, Rounded(kernels, form, source, Role::source).packed,
                          rounded.packed);
  } else {
    States bits(x.rows, x.cols);
    std::vector<std::int32_t> grey(source.stride);
    kernels.transpose_bits(bits.view(), grey.data(), source.view());
    kernels.bit_product(out, out, bits.view(), rounded.packed);
    for (int i = 0; i < x.rows; ++i) {
      if (grey[i] != 0) result.left.push_back(i);
    }
  }
  return result;
}

/// Returns the rows that were left out. `error` is relative to the greatest possible sum.
std::vector<int> check_product(Form form, Role role, Dense x, Dense matrix, double error) {
  const Product twin = multiply({kTwin}, form, x, matrix, role);
  for (const Set& kernels : other_sets()) {
    const Product product = multiply(kernels, form, x, matrix, role);
    CHECK(product.left == twin.left && product.out.values == twin.out.values);
  }
  for (int i = 0; i < x.rows; ++i) {
    const bool left = std::ranges::count(twin.left, i) > 0;
    for (int j = 0; j < matrix.cols; ++j) {
      double sum = 1, peak = 0, size = 0;
      for (int k = 0; k < x.cols && !left; ++k) {
        sum += x(i, k) * matrix(k, j);
        peak = std::max(peak, std::abs(x(i, k)));
        size += std::abs(matrix(k, j));
      }
      CHECK(std::abs(twin.out(i, j) - sum) <= error * peak * size + 1e-6);
    }
    for (int j = matrix.cols; j < matrix.stride; ++j) CHECK(twin.out(i, j) == 0);
  }
  return twin.left;
}

struct Way {
  Form form;
  Role role;
  double error;
};
constexpr std::array<Way, 6> kProducts = {{{Form::sums, Role::weights, 5e-4},
                                           {Form::sums, Role::differences, 1e-3},
                                           {Form::pairs, Role::weights, 1e-4},
                                           {Form::pairs, Role::differences, 1e-4},
                                           {Form::quads, Role::weights, 1.6e-2},
                                           {Form::quads, Role::differences, 1.2e-2}}};

Dense noise(int rows, int cols, double low, double high, double density = 1) {
  return {rows, cols, [=](int i, int j) {
            const bool kept = uniform(derive(rows + 1, i, j)) < density;
            return kept ? low + (high - low) * uniform(derive(cols, i, j)) : 0;
          }};
}

std::vector<std::uint64_t> keys_for(int rows) {
  std::vector<std::uint64_t> keys(rows);
  std::iota(keys.begin(), keys.end(), 0);
  return keys;
}

}  // namespace

TEST(rounded_products_are_close_and_the_same_everywhere) {
  struct Size {
    int rows, depth, cols;
  };
  for (const Size size : {Size{1, 1, 1},
                          {3, 33, 17},
                          {13, 67, 49},
                          {45, 130, 88},
                          {128, 37, 33},
                          {5, 70, 300},
                          {36, 512, 16}}) {
    const Dense matrix = noise(size.depth, size.cols, -2, 3);
    for (const auto& [form, role, error] : kProducts) {
      const auto x = [&, binary = form == Form::sums](double low, double density) {
        return noise(size.rows, size.depth, binary ? 1 : low, binary ? 1 : 4, density);
      };
      const Dense dense = x(0.5, form == Form::sums ? 0.7 : 1);
      CHECK(check_product(form, role, dense, matrix, error).empty());
      CHECK(check_product(form, role, x(-5, 1), matrix, error).empty());
      check_product(form, role, x(0, 0.06), matrix, error);
    }
  }
}

TEST(rounded_sums_never_wrap_around) {
  const auto all = [](int rows, int cols, double value) {
    return Dense(rows, cols, [=](int, int) { return value; });
  };
  for (const double weight : {1e4, -1e4, 1e12, 3e-3}) {
    for (const auto& [form, role, error] : kProducts) {
      const int depth = form == Form::pairs ? kMostDepth / 2 : kMostDepth;
      for (const Dense& x : {all(40, depth, 1), all(1, depth, form == Form::sums ? 1 : -1)}) {
        CHECK(check_product(form, role, x, all(depth, 3, weight), 2e-2).empty());
      }
    }
  }
}

TEST(the_heaviest_run_of_quads_fits_16_bits) {
  for (const double steps : {30, 32, 33, 127, -32, -33, -127}) {
    // Only one column, in one run, is heavy. Rows at either end of their range meet all its signs.
    for (const int period : {1, 2}) {
      const auto sign = [=](int k) { return k % period == 0 ? 1 : -1; };
      const Dense matrix(70, 40, [=](int k, int j) {
        return k == 69 ? 1 : (j == 27 && k / kRunRows == 1 ? steps * sign(k) / 127 : 0);
      });
      const Dense x(5, 70, [=](int i, int k) {
        return k == 0 ? 1 : std::array{1, -1, sign(k), std::max(0, -sign(k)), k % 4 / 2}[i];
      });
      check_product(Form::quads, Role::weights, x, matrix, 1.6e-2);
      check_product(Form::quads, Role::differences, x, matrix, 1.2e-2);
    }
  }
}

TEST(rows_that_need_too_large_a_step_are_left_to_float32) {
  Dense x(3, 64, [](int i, int k) { return std::array{1.0, -0.9, 1.6}[i] * (k + 1) / 64; });
  Dense matrix = noise(64, 20, -1, 1), out(3, 20);
  for (const Set& kernels : other_sets()) {
    Rounded rounded(kernels, Form::quads, matrix);
    rounded.packed.coarsest_step = 1.5F / 127;
    std::vector<int> left(3);
    left.resize(kernels.product(out.view(), {}, x.view(), rounded.packed, left.data()));
    CHECK(left == std::vector{1, 2});
  }
}

TEST(quads_know_their_noise) {
  constexpr int kRows = 400, kDepth = 1500, kCols = 32;
  Dense x = noise(kRows, kDepth, -2, 2), out(kRows, kCols);
  const Dense even = noise(kDepth, kCols, -1, 1);
  for (const double diagonal : {0, 30}) {
    Dense matrix(kDepth, kCols,
                 [&](int k, int j) { return even(k, j) + (k % 1000 == j ? diagonal : 0); });
    trbm::core::RoundedMatrix rounded(Form::quads, kDepth, kCols, {});
    rounded.assign(matrix.view());
    trbm::core::RoundedMatrix::round(std::array{&rounded}, nullptr);
    rounded.multiply(out.view(), {}, x.view());
    double variance = 0;
    for (int i = 0; i < kRows * kCols; ++i) {
      double error = out(i / kCols, i % kCols);
      for (int k = 0; k < kDepth; ++k) error -= x(i / kCols, k) * matrix(k, i % kCols);
      variance += error * error / (kRows * kCols);
    }
    const auto [by_step, by_norm] = rounded.noise(std::vector<float>(kCols, 1).data());
    const double worst = by_step * std::pow(2.0 / 63, 2) + by_norm * kDepth * 4 / 3;
    CHECK(variance < worst && variance > 0.7 * worst);
  }
}

TEST(a_spared_diagonal_is_exact_in_rows_that_are_rounded_or_left) {
  constexpr int kSize = 1100;
  const Dense small = noise(kSize, kSize, -1e-5, 1e-5), even = noise(4, kSize, -2, 2);
  Dense matrix(kSize, kSize, [&](int k, int j) { return k == j ? 1 + k % 7 : small(k, j); });
  Dense x(4, kSize, [&](int i, int k) { return i == 2 && k % 99 != 0 ? 0 : even(i, k); });
  trbm::core::RoundedMatrix rounded(Form::quads, kSize, kSize, {});
  rounded.spare_diagonal();
  rounded.assign(matrix.view());
  trbm::core::RoundedMatrix::round(std::array{&rounded}, nullptr);
  Dense out(4, kSize);
  rounded.multiply(out.view(), {}, x.view());
  for (int i = 0; i < 4 * kSize; ++i) {
    double error = out(i / kSize, i % kSize);
    for (int k = 0; k < kSize; ++k) error -= x(i / kSize, k) * matrix(k, i % kSize);
    CHECK(std::abs(error) < 1e-4);
  }
}

TEST(grey_and_very_sparse_rows_are_left_to_float32) {
  const Dense x(4, 100,
                [](int i, int j) { return i == 1 ? (j == 99 ? 0.5 : 1) : (i == 2 && j > 50); });
  const Dense matrix = noise(100, 20, -1, 1);
  CHECK(check_product(Form::sums, Role::weights, x, matrix, 5e-4) == std::vector{1});
  CHECK(check_product(Form::sums, Role::differences, x, matrix, 1e-3) == std::vector{1});
  CHECK(check_product(Form::pairs, Role::weights, x, matrix, 1e-4) == std::vector{0, 3});
}

TEST(dither_keeps_small_differences_beside_a_large_one) {
  Dense ones(1, 512, [](int, int) { return 1; });
  Dense differences(512, 1, [](int i, int) { return i == 0 ? 1 : -1.0 / 511; });
  const Set kernels{active_rounded()};
  CHECK(std::abs(multiply(kernels, Form::quads, ones, differences, Role::differences).out(0, 0) -
                 1) < 0.03);
}

TEST(quads_keep_small_weights_and_probabilities_beside_large_ones) {
  const Dense small = noise(1000, 1000, 0.001, 0.003);
  Dense x(32, 1000, [&](int i, int k) { return k == 0 || i % 2 == 0 ? 1 : small(i, k); });
  Dense matrix(1000, 32, [&](int k, int j) { return k == 0 || j % 2 == 0 ? 1 : small(k, j); });
  const Dense out = multiply({active_rounded()}, Form::quads, x, matrix, Role::weights).out;
  double of_probabilities = 0, of_weights = 0;
  for (int i = 0; i < 32; i += 2) {
    of_probabilities += out(i + 1, i) / 16;
    of_weights += out(i, i + 1) / 16;
  }
  CHECK(std::abs(of_probabilities - 4) < 0.1 && std::abs(of_weights - 4) < 0.1);
}

TEST(rounded_states_are_the_same_everywhere) {
  for (const int cols : {5, 88, 150, 270}) {
    for (const double density : {0.05, 0.6}) {
      constexpr int kRows = 70, kDepth = 75;
      Dense matrix = noise(kDepth, cols, -1, 1), bias = noise(kRows, cols, -12, 9);
      bias.values[0] = 1e30F;
      bias.values[1] = -1e30F;
      const Dense from = noise(kRows, kDepth, 1, 1, density);
      States x(from);
      const auto keys = keys_for(kRows);
      const auto run = [&](const Set& kernels, int table_bits) {
        Rounded weights(kernels, Form::sums, matrix);
        std::vector<Line> tables(table_bits > 0 ? 16 * 5 << table_bits : 0);
        weights.packed.tables = tables.data();
        weights.packed.table_bits = table_bits;
        if (table_bits > 0) kernels.fill_tables(weights.packed);
        CHECK(weights.largest_factor <= kLargestFactor);
        std::vector<Line> lines(kRows * parts_of(cols, 32));
        const Fields fields{lines.data(), parts_of(cols, 32), kRows, cols};
        kernels.to_fields(fields, bias.view());
        States plain(kRows, cols), cool(kRows, cols), tempered(kRows, cols), inner(kRows, cols),
            outer(kRows, cols);
        std::vector<std::int32_t> drives(kRows);
        kernels.sample_layer(plain.view(), {.inner = fields}, x.view(), weights.packed,
                             {keys.data(), 1}, nullptr);
        kernels.sample_layer(tempered.view(), {fields, fields, 0.4F}, x.view(), weights.packed,
                             {keys.data(), 2}, drives.data());
        kernels.sample_layer(inner.view(), {.inner = fields, .beta = 0.7F}, x.view(),
                             weights.packed, {keys.data(), 3}, nullptr);
        kernels.sample_layer(outer.view(), {.outer = fields, .beta = 1}, x.view(), weights.packed,
                             {keys.data(), 1}, nullptr);
        CHECK(outer.words == plain.words);
        Dense input(kRows, cols), floats(kRows, cols);
        kernels.bit_product(input.view(), bias.view(), x.view(), weights.packed);
        kernels.sample_bits(cool.view(), input.view(), 1, {keys.data(), 1});
        kernels.to_floats(floats.view(), plain.view());
        CHECK(States(floats).words == plain.words && plain(0, 0) == 1 && plain(0, 1) == 0);

        // Both ways to a state agree, but for fields that round apart.
        int differences = 0;
        for (int i = 0; i < kRows; ++i) {
          double drive = 0;
          for (int j = 0; j < cols; ++j) {
            differences += plain(i, j) != cool(i, j) ? 1 : 0;
            drive += tempered(i, j) * input(i, j);
          }
          CHECK(i == 0 || std::abs(drives[i] * kNatsPerField - drive) < 0.2);
        }
        CHECK(differences <= 2 + kRows * cols / 1000);
        return std::tuple{plain.words, cool.words, tempered.words,
                          inner.words, drives,     input.values};
      };
      const auto twin = run({kTwin}, 0);
      CHECK(cols > kMostTabledColumns || run({kTwin}, 6) == twin);
      for (const Set& kernels : other_sets()) {
        CHECK(run(kernels, 0) == twin);
        if (kernels.tiled || cols > kMostTabledColumns) continue;
        CHECK(run(kernels, 5) == twin && run(kernels, 8) == twin);
      }
    }
  }
}

TEST(rounded_units_keep_their_rates_however_rare) {
  constexpr int kRows = 128, kCols = 1024;
  const auto keys = keys_for(kRows);
  States states(kRows, kCols);
  for (const double rate : {0.5, 0.83, 0.3, 0.01, 1e-4, 1 - 1e-4, 1e-5}) {
    Dense field(1, kCols, [=](int, int) { return std::log(rate / (1 - rate)); });
    const double rarer = std::min(rate, 1 - rate);
    const int draws = rarer < 1e-3 ? 300 : 8;
    double ones = 0, neighbours = 0;
    for (int draw = 0; draw < draws; ++draw) {
      active_rounded().sample_bits(states.view(), field.view().repeat(0, kRows), 1,
                                   {keys.data(), static_cast<std::uint64_t>(draw)});
      for (const std::uint32_t word : states.words) {
        ones += __builtin_popcount(word);
        if (draw < 8) neighbours += __builtin_popcount(word & word >> 1 & 0x55555555);
      }
    }
    const double n = static_cast<double>(draws) * kRows * kCols, pairs = 4.0 * kRows * kCols;
    CHECK(std::abs(ones - n * rate) < 0.01 * n * rarer + 4 * std::sqrt(n * rarer));
    // Neighbours take the two halves of one hash.
    CHECK(std::abs(neighbours / pairs - ones / n * ones / n) < 4 * std::sqrt(rarer / pairs));
  }
}
