/// Binary states from 16-bit fields: odds, random number and comparison, 32 units at a time.
#pragma once

#include "kernels/rounded/sums.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

/// Names the random numbers of one row and one draw.
struct Seed {
  std::uint32_t start, tweak;
};

TRBM_FUSED Seed seed_of(const Draw& draw, int i) {
  std::uint64_t key = draw.keys[i] + (draw.counter + 1) * 0xd1342543de82ef95;
  key = (key ^ (key >> 32)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 29)) * 0x94d049bb133111eb;
  key ^= key >> 32;
  return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32)};
}

/// The 16 bits of each unit of a line: a keyed hash of its column, by MurmurHash3's finaliser.
TRBM_FUSED Counts random_bits(Seed seed, std::uint32_t line) {
  constexpr std::uint32_t kStep = 0x9e3779b9;
  Words x =
      load<U32>(kLaneNumbers) * splat<U32>(kStep) + splat<U32>(seed.start + line * 16 * kStep);
  x = (x ^ x >> 16) * splat<U32>(0x85ebca6bU);
  x = (x ^ splat<U32>(seed.tweak) ^ x >> 13) * splat<U32>(0xc2b2ae35U);
  return as<U16>(x ^ x >> 16);
}

/// Fifteen bits cannot tell one in 10,000 from one in 11,000. Where they tie with the threshold
/// `scaled` / 2^(shift + 1), 16 more decide, and the margin becomes negative if they fall below it.
__attribute__((noinline, cold)) inline void break_ties(std::int16_t* margins,
                                                       const std::uint16_t* scaled,
                                                       const std::uint16_t* shifts, Seed seed,
                                                       int line) {
  constexpr std::uint32_t kPastAnyLine = 1 << 24;
  std::uint16_t more[kLineUnits];
  store(more, random_bits(seed, kPastAnyLine + line));
  for (int i = 0; i < kLineUnits; ++i) {
    const std::uint32_t rest = shifts[i] < 32 ? std::uint32_t{scaled[i]} << 15 >> shifts[i] : 0;
    if (margins[i] == 0 && more[i] < (rest & 0xffffU)) margins[i] = -1;
  }
}

/// Negative in the lanes that are off. The less likely state has the odds e = 2^-|field|, and is
/// taken if a uniform u is below e · (1 - u).
TRBM_FUSED Shorts draw_states(const Shorts& fields, Seed seed, int line) {
  const Counts size = magnitude(fields), shift = size >> 6, fraction = size << 10;
  // 2^-fraction, by the parabola through 0, 1/2 and 1.
  const Counts slope =
      splat<U16>(std::uint16_t{44012}) - multiply_high(fraction, splat<U16>(std::uint16_t{11244}));
  const Counts u = random_bits(seed, line);
  const Counts scaled = multiply_high(~multiply_high(fraction, slope), ~u);
  Shorts margin = as<I16>((u >> 1) - halve_and_shift(scaled, shift));
  if (__builtin_expect(any_zero(margin.parts), 0)) {
    std::int16_t margins[kLineUnits];
    std::uint16_t thresholds[kLineUnits], shifts[kLineUnits];
    store(margins, margin);
    store(thresholds, scaled);
    store(shifts, shift);
    break_ties(margins, thresholds, shifts, seed, line);
    margin = load<I16>(margins);
  }
  return margin ^ fields;
}

/// A line of the fields of `scale` times some log-odds.
TRBM_FUSED Shorts fields_of(const float* x, int line, int cols, const Floats& scale) {
  const auto half = [&](int column) {
    const Floats limit = splat<F32>(32767.F), fields = load_within(x, column, cols) * scale;
    return nearest(smaller(larger(fields, Floats{} - limit), limit));
  };
  return narrow(half(line * kLineUnits), half(line * kLineUnits + 16));
}

TRBM_FUSED void clear_padding(const Bits& bits) {
  const std::uint32_t mask = ~0U >> (32 - bits.cols % 32) % 32;
  for (int i = 0; i < bits.rows; ++i) row(bits, i)[(bits.cols - 1) / 32] &= mask;
}

inline void to_fields(Fields out, ConstRows log_odds) {
  assert(out.rows == log_odds.rows && out.cols == log_odds.cols);
  const Floats scale = splat<F32>(static_cast<float>(1 / kNatsPerField));
  for (int i = 0; i < out.rows; ++i) {
    Line* lines = row(out, i);
    const float* from = row(log_odds, i);
    for (int line = 0; line * kLineUnits < out.cols; ++line) {
      store(lines + line, fields_of(from, line, out.cols, scale));
    }
  }
}

inline void sample_bits(Bits out, ConstRows x, float temperature, Draw draw) {
  assert(out.rows == x.rows && out.cols == x.cols);
  const Floats scale = splat<F32>(static_cast<float>(1 / kNatsPerField) / temperature);
  for (int i = 0; i < out.rows; ++i) {
    std::uint32_t* words = row(out, i);
    const float* from = row(x, i);
    const Seed seed = seed_of(draw, i);
    for (int line = 0; line * kLineUnits < out.cols; ++line) {
      words[line] =
          ~sign_bits(draw_states(fields_of(from, line, out.cols, scale), seed, line).parts);
    }
  }
  clear_padding(out);
}

/// kPlain promises that the fields are inner + x · matrix, and that no drives are wanted.
template <bool kPlain>
void sample_block(const Bits out, const FieldSum layer, const Block block,
                  const std::int16_t* factors, const Seed* seeds, std::int32_t* drives) {
  const Shorts beta = splat<I16>(
      static_cast<std::int16_t>(least(32767, static_cast<int>(layer.beta * 32768 + 0.5F))));
  const Line* sums = block.sums;
  for (int i = block.first_row; i < block.first_row + block.rows; ++i) {
    std::uint32_t* words = row(out, i);
    const Line* inner = kPlain || layer.inner.data != nullptr ? row(layer.inner, i) : nullptr;
    const Line* outer = kPlain || layer.outer.data == nullptr ? nullptr : row(layer.outer, i);
    const Seed seed = seeds[i];
    Cells drive{};
    for (int line = block.first_line; line < block.first_line + block.lines; ++line) {
      Shorts input = multiply_rounding(load<I16>(sums++), load<I16>(factors + line * kLineUnits));
      if (kPlain || inner != nullptr) input = add_saturating(input, load<I16>(inner + line));
      Shorts fields = kPlain ? input : multiply_rounding(input, beta);
      if (outer != nullptr) fields = add_saturating(fields, load<I16>(outer + line));
      const Shorts states = draw_states(fields, seed, line);
      words[line] = ~sign_bits(states.parts);
      if (!kPlain) drive = dot_pairs(drive, as<I32>(input), as<I32>(~as<U16>(states) >> 15));
    }
    if (!kPlain && drives != nullptr) drives[i] += sum_of(drive);
  }
}

inline void sample_layer(Bits out, const FieldSum& layer, Bits x, const Packed& matrix, Draw draw,
                         std::int32_t* drives) {
  assert(out.rows == x.rows && out.cols == matrix.cols && layer.beta >= 0 && layer.beta <= 1);
  BitRows rows;
  point_to(rows, x);
  Seed seeds[kMostRoundedRows];
  for (int i = 0; i < out.rows; ++i) seeds[i] = seed_of(draw, i);
  for (int i = 0; i < out.rows && drives != nullptr; ++i) drives[i] = 0;
  const bool plain = layer.inner.data != nullptr && layer.outer.data == nullptr &&
                     layer.beta == 1 && drives == nullptr;
  for_sums(rows, matrix, [&](const Block& block) {
    (plain ? sample_block<true> : sample_block<false>)(out, layer, block, matrix.factors, seeds,
                                                       drives);
  });
  clear_padding(out);
}

inline void bits_to_floats(Rows out, Bits x) {
  assert(out.rows == x.rows && out.cols == x.cols);
  static constexpr std::uint32_t kPlaces[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  const Words places = load<U32>(kPlaces);
  for (int i = 0; i < out.rows; ++i) {
    float* values = row(out, i);
    const std::uint32_t* words = row(x, i);
    for (int j = 0; j < out.cols; j += 16) {
      const Cells bits = as<I32>(splat<U32>(words[j / 32] >> j % 32) & places);
      store(values + j, to_floats(smaller(bits, splat<I32>(1))));
    }
  }
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
