/// Binary states from 16-bit fields: odds, random number and comparison, 32 units at a time.
#pragma once

#include "kernels/rounded/sums.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

/// The seed of one row's random numbers in one draw.
struct Seed {
  std::uint32_t start, tweak;
};

TRBM_FUSED Seed seed_of(const Draw& draw, int i) {
  const std::uint64_t key = draw.seed_of_row(i);
  return {static_cast<std::uint32_t>(key), static_cast<std::uint32_t>(key >> 32)};
}

template <std::uint32_t kValue>
TRBM_FUSED Words words_of() {
  return each([](U32 /*any*/) { return (U32)in_memory<kValue * std::uint64_t{0x100000001}>(); },
              Words{});
}
template <std::uint16_t kValue>
TRBM_FUSED Counts counts_of() {
  return as<U16>(words_of<kValue * 0x10001U>());
}

/// 16 bits for each unit of a row, line after line: a keyed hash of its column, by MurmurHash3's
/// finaliser.
class LineRandom {
 public:
  TRBM_FUSED LineRandom(Seed seed, std::uint32_t line) : tweak_(splat<U32>(seed.tweak)) {
    static constexpr LaneTable kSteps([](std::uint32_t lane) { return lane * kStep; });
    counters_ = load<U32>(kSteps.lanes) + splat<U32>(seed.start + line * 16 * kStep);
  }

  TRBM_FUSED Counts next() {
    Words x = (counters_ ^ counters_ >> 16) * words_of<0x85ebca6b>();
    counters_ = counters_ + words_of<16 * kStep>();
    x = (x ^ tweak_ ^ x >> 13) * words_of<0xc2b2ae35>();
    return as<U16>(x ^ x >> 16);
  }

 private:
  static constexpr std::uint32_t kStep = 0x9e3779b9;

  Words counters_, tweak_;
};

/// A Bernoulli trial without a division. The less likely state has the odds e = 2^(-|field| / 64).
/// It is chosen if u + e · u >= 1 for a uniform u, which has the probability e / (1 + e).
struct Trial {
  TRBM_FUSED Trial(const Shorts& fields, const Counts& u) : size(magnitude(fields)) {
    // 2^-fraction is approximated by the parabola that is exact at 0, 1/2 and 1.
    const Counts fraction = size << 10;
    const Counts slope = counts_of<44012>() - multiply_high(fraction, counts_of<11244>());
    scaled = u - multiply_high(multiply_high(fraction, slope), u);
    margin = as<I16>((u >> 1) + halve_and_shift(scaled, size >> 6));
  }

  Counts size;
  Counts scaled;  // e · u, before the shift by the exponent's integer part.
  Shorts margin;  // u + e · u in 15 bits. It overflows to a negative number if it reaches 1.
};

/// Fifteen bits are too few for rare events: they cannot tell 1 in 10,000 from 1 in 11,000. So
/// where the sum is one short of overflowing, the low bits of e · u that were dropped are compared
/// with 16 more random bits. Overwrites `fields` with the states, as draw_states() returns them.
__attribute__((noinline, cold)) inline void break_ties(Line& fields, Seed seed, int line) {
  constexpr std::uint32_t kPastAnyLine = 1 << 24;
  const Trial trial(load<I16>(&fields), LineRandom(seed, line).next());
  std::uint16_t sizes[kLineUnits], scaled[kLineUnits], margins[kLineUnits], more[kLineUnits];
  store(sizes, trial.size);
  store(scaled, trial.scaled);
  store(margins, trial.margin);
  store(more, LineRandom(seed, kPastAnyLine + line).next());
  for (int i = 0; i < kLineUnits; ++i) {
    const int shift = sizes[i] >> 6;
    const std::uint32_t dropped = shift < 32 ? std::uint32_t{scaled[i]} << 15 >> shift : 0;
    if (margins[i] == INT16_MAX && more[i] < (dropped & 0xffffU)) ++margins[i];
  }
  store(&fields, load<I16>(margins) ^ load<I16>(&fields));
}

/// Draws 32 units. A lane of the result is negative if its unit is off.
TRBM_FUSED Shorts draw_states(const Shorts& fields, LineRandom& random, Seed seed, int line) {
  const Shorts margin = Trial(fields, random.next()).margin;
  if (__builtin_expect(any_equal(margin.parts, as<I16>(counts_of<INT16_MAX>()).parts[0]), 0)) {
    Line copy;
    store(&copy, fields);
    break_ties(copy, seed, line);
    return load<I16>(&copy);
  }
  return margin ^ fields;
}

/// Converts 32 log-odds, times `scale`, to 16-bit fields, with saturation.
TRBM_FUSED Shorts fields_of(const float* x, int line, int cols, const Floats& scale) {
  const auto half = [&](int column) {
    const Floats limit = splat<F32>(32767.F), fields = load_within(x, column, cols) * scale;
    return nearest(smaller(larger(fields, Floats{} - limit), limit));
  };
  return narrow(half(line * kLineUnits), half(line * kLineUnits + 16));
}

TRBM_FUSED void clear_padding(std::uint32_t* words, unsigned cols) {
  words[(cols - 1) / 32] &= ~0U >> (32 - cols % 32) % 32;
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
    LineRandom random(seed, 0);
    for (int line = 0; line * kLineUnits < out.cols; ++line) {
      words[line] =
          ~sign_bits(draw_states(fields_of(from, line, out.cols, scale), random, seed, line).parts);
    }
    clear_padding(words, out.cols);
  }
}

/// Which terms of a FieldSum are present.
enum Terms : std::uint8_t { kInner = 1, kBeta = 2, kOuter = 4, kAll = 7 };

template <int kTerms>
void sample_block(const Bits& out, const FieldSum& sum, const Block& block,
                  const std::int16_t* factors, const Seed* seeds, std::int32_t* drives) {
  const Shorts beta = splat<I16>(
      static_cast<std::int16_t>(least(32767, static_cast<int>(sum.beta * 65536 + 1) / 2)));
  const Line* sums = block.sums;
  const int first = block.first_line, end = first + block.lines,
            end_row = block.first_row + block.rows;
  for (int i = block.first_row; i < end_row; ++i) {
    std::uint32_t* words = row(out, i);
    const Line* inner = (kTerms & kInner) != 0 ? row(sum.inner, i) : nullptr;
    const Line* outer = (kTerms & kOuter) != 0 ? row(sum.outer, i) : nullptr;
    const Seed seed = seeds[i];
    LineRandom random(seed, first);
    Cells drive{};
    for (int line = first; line < end; ++line) {
      Shorts input = multiply_rounding(load<I16>(sums++), load<I16>(factors + line * kLineUnits));
      if ((kTerms & kInner) != 0) input = add_saturating(input, load<I16>(inner + line));
      Shorts fields = (kTerms & kBeta) != 0 ? multiply_rounding(input, beta) : input;
      if ((kTerms & kOuter) != 0) fields = add_saturating(fields, load<I16>(outer + line));
      const Shorts states = draw_states(fields, random, seed, line);
      words[line] = ~sign_bits(states.parts);
      if (kTerms == kAll) drive = dot_pairs(drive, as<I32>(input), as<I32>(~as<U16>(states) >> 15));
    }
    if (kTerms == kAll) drives[i] += sum_of(drive);
    if (end * kLineUnits > out.cols) clear_padding(words, out.cols);
  }
}

inline void sample_layer(Bits out, const FieldSum& sum, Bits x, const Packed& matrix, Draw draw,
                         std::int32_t* drives) {
  const bool inner = sum.inner.data != nullptr, outer = sum.outer.data != nullptr;
  assert(out.rows == x.rows && out.cols == matrix.cols && sum.beta >= 0 && sum.beta <= 1);
  assert((inner || outer) && (drives != nullptr) == (inner && outer));
  BitRows rows;
  point_to(rows, x);
  Seed seeds[kMostRoundedRows];
  for (int i = 0; i < out.rows; ++i) seeds[i] = seed_of(draw, i);
  for (int i = 0; i < out.rows && drives != nullptr; ++i) drives[i] = 0;
  const auto with_outer = inner ? sample_block<kAll> : sample_block<kOuter | kBeta>;
  const auto without = sum.beta == 1 ? sample_block<kInner> : sample_block<kInner | kBeta>;
  for_sums(rows, matrix, [&](const Block& block) {
    (outer ? with_outer : without)(out, sum, block, matrix.factors, seeds, drives);
  });
}

inline void bits_to_floats(Rows out, Bits x) {
  assert(out.rows == x.rows && out.cols == x.cols);
  static constexpr LaneTable kPlaces([](std::uint32_t lane) { return 1U << lane; });
  const Words places = load<U32>(kPlaces.lanes);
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
