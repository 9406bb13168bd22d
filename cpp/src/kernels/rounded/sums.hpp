/// Binary rows times a matrix, by additions alone. The method depends on how dense the rows are.
///
/// Sparse rows add up the matrix rows that they select. Less sparse ones do the same in cache-sized
/// patches of the matrix. Dense ones use the method of Four Russians: a table in the first-level
/// cache holds the 16 sums of every four matrix rows, so four bits cost one load. A small matrix
/// may have larger precomputed tables, which stay in the second-level cache. A tiled matrix is
/// multiplied on AMX, with each bit expanded to a byte.
#pragma once

#include "kernels/rounded/tiles.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kTableLines = 2, kTableUnits = 64;
constexpr int kListedRows = 16, kListedUnits = 32 * kMostDepth;
/// A patch of a matrix that stays in the first-level cache.
constexpr int kPatchUnits = 128, kPatchLines = 4;
constexpr int kLinesInRegisters = kBytes == 64 ? 8 : (kRegisters - 4) / kParts;

struct BitRows {
  /// Up to 64 units of row i.
  TRBM_FUSED std::uint64_t word(int i, int first) const {
    const std::uint32_t* from = words[i] + first / 32;
    return from[0] | (first + 32 < units ? std::uint64_t{from[1]} << 32 : 0);
  }

  const std::uint32_t* words[kMostRoundedRows];
  int count, units;
};

TRBM_FUSED void point_to(BitRows& rows, const Bits& x) {
  assert(x.rows <= kMostRoundedRows && x.cols <= kMostDepth);
  rows.count = x.rows;
  rows.units = x.cols;
  for (int i = 0; i < x.rows; ++i) rows.words[i] = row(x, i);
}

/// The sums of some rows and lines, row after row.
struct Block {
  const Line* sums;
  int first_row, rows, first_line, lines;
};

template <int kLines>
using SumTable = Line[kTableUnits / 4][16][kLines];

template <int kLines>
TRBM_FUSED void tabulate(SumTable<kLines>& table, const Packed& matrix, int first_unit, int nibbles,
                         int line) {
  for (int nibble = 0; nibble < nibbles; ++nibble) {
    const Line* rows[4];
    TRBM_UNROLLED
    for (int bit = 0; bit < 4; ++bit) {  // Bits past the last unit are never set.
      rows[bit] =
          matrix.lines + least(first_unit + 4 * nibble + bit, matrix.rows - 1) * matrix.stride;
    }
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) {
      Counts entries[4], sum{};
      TRBM_UNROLLED
      for (int bit = 0; bit < 4; ++bit) entries[bit] = load<U16>(rows[bit] + line + n);
      // In the order of a Gray code, each sum is one step from the last. They are stored in
      // reverse, so that an index can be masked with and-not, which keeps its operand.
      store(&table[nibble][15][n], sum);
      TRBM_UNROLLED
      for (int i = 1; i < 16; ++i) {
        const int bit = __builtin_ctz(i), bits = i ^ i >> 1;
        sum = (bits >> bit & 1) != 0 ? sum + entries[bit] : sum - entries[bit];
        store(&table[nibble][15 - bits][n], sum);
      }
    }
  }
}

template <int kRows, int kLines>
TRBM_FUSED void look_up(Line* out, const SumTable<kLines>& table, int nibbles, const BitRows& x,
                        int first_row, int first_unit) {
  // Rotating the bits past a fixed mask gives each entry's offset in bytes.
  constexpr int kScale = __builtin_ctz(sizeof table[0][0]);
  std::uint64_t bits[kRows], mask = 15 << kScale;
  asm("" : "+r"(mask));
  Counts sums[kRows][kLines];
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    const std::uint64_t word = x.word(first_row + r, first_unit);
    bits[r] = word << kScale | word >> (64 - kScale);
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) sums[r][n] = load<U16>(out + r * kLines + n);
  }
  const char* entries = reinterpret_cast<const char*>(table);
  const char* end = entries + nibbles * sizeof table[0];
  _Pragma("GCC unroll 1") do {
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const char* entry = entries + (~bits[r] & mask);
      bits[r] = bits[r] >> 4 | bits[r] << 60;
      TRBM_UNROLLED
      for (int n = 0; n < kLines; ++n) sums[r][n] = sums[r][n] + load<U16>(entry + 64 * n);
    }
    entries += sizeof table[0];
  }
  while (entries != end);
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) store(out + r * kLines + n, sums[r][n]);
  }
}

/// kLines of every row's sums, from `line` on.
template <int kLines>
__attribute__((noinline)) void sum_by_table(Line* out, const BitRows& x, const Packed& matrix,
                                            int line) {
  constexpr int kRows = least(4, kLinesInRegisters / kLines);
  SumTable<kLines> table;
  const int count = x.count;
  for (int i = 0; i < count * kLines; ++i) store(out + i, Counts{});
  for (int unit = 0; unit < x.units; unit += kTableUnits) {
    const int nibbles = ceil_div(least(kTableUnits, x.units - unit), 4);
    tabulate<kLines>(table, matrix, unit, nibbles, line);
    // The rows of the next table are too far apart for hardware prefetching.
    const bool last = unit + kTableUnits >= x.units;
    const int next = last ? 0 : unit + kTableUnits, ahead = least(kTableUnits, x.units - next);
    const Line* fetched = matrix.lines + next * matrix.stride + line + (last ? kLines : 0);
    int i = 0;
    for (; i + kRows <= count; i += kRows) {
      for (int r = i; r < least(i + kRows, ahead); ++r, fetched += matrix.stride) {
        for (int n = 0; n < kLines; ++n) __builtin_prefetch(fetched + n, 0, 2);
      }
      look_up<kRows, kLines>(out + i * kLines, table, nibbles, x, i, unit);
    }
    for (; i < count; ++i) look_up<1, kLines>(out + i * kLines, table, nibbles, x, i, unit);
  }
}

inline void fill_tables(const Packed& matrix) {
  const int lines = ceil_div(matrix.cols, kLineUnits), bits = matrix.table_bits;
  Line* table = matrix.tables;
  for (int word = 0; word < matrix.rows; word += 64) {
    const int end = least(word + 64, matrix.rows);
    for (int first = word; first < end; first += bits, table += lines << bits) {
      for (int n = 0; n < lines; ++n) store(table + n, Counts{});
      for (int subset = 1; subset < 1 << least(bits, end - first); ++subset) {
        const Line* rest = table + (subset & (subset - 1)) * lines;
        const Line* lowest = matrix.lines + (first + __builtin_ctz(subset)) * matrix.stride;
        for (int n = 0; n < lines; ++n) {
          store(table + subset * lines + n, load<U16>(rest + n) + load<U16>(lowest + n));
        }
      }
    }
  }
}

/// The sums of one block, from the matrix's own tables.
__attribute__((noinline)) inline void sum_by_own_tables(Line* out, const BitRows& x,
                                                        const Packed& matrix, const Block& block) {
  const int units = x.units, bits = matrix.table_bits, rows = block.rows;
  const std::size_t entry = block.lines * sizeof(Line), mask = (1U << bits) - 1;
  for (int line = 0; line < block.lines; line += kLinesInRegisters) {
    with_constant<kLinesInRegisters>(block.lines - line, [&]<int kLines>() {
      for (int i = 0; i < rows; ++i) {
        const char* table = reinterpret_cast<const char*>(matrix.tables + line);
        Counts sums[kLines] = {};
        for (int unit = 0; unit < units; unit += 64) {
          std::uint64_t word = x.word(block.first_row + i, unit);
          for (int left = least(64, units - unit); left > 0; left -= bits) {
            const char* from = table + (word & mask) * entry;
            asm("" : "+r"(from));
            TRBM_UNROLLED
            for (int n = 0; n < kLines; ++n) sums[n] = sums[n] + load<U16>(from + 64 * n);
            word >>= bits;
            table += entry << bits;
          }
        }
        TRBM_UNROLLED
        for (int n = 0; n < kLines; ++n) store(out + i * block.lines + line + n, sums[n]);
      }
    });
  }
}

/// For some rows, the lists of the units that are on, cut into patches of `depth` units (a power of
/// two). All lists are built before any sum, so that the processor can resolve the end of each
/// summing loop early.
struct Lists {
  /// Lists the rows from `first` on, as many as are sure to fit, and sets `rows` to their number.
  TRBM_FUSED void fill(const BitRows& x, int first, int patch_depth) {
    const int all = x.units, count = x.count - first;
    first_row = first;
    depth = patch_depth;
    patches = ceil_div(all, depth);
    std::uint16_t* end = units;
    std::uint16_t** start = starts;
    for (rows = 0; rows < count && end + all <= units + kListedUnits; ++rows) {
      for (int unit = 0; unit < all; unit += 64) {
        if ((unit & (patch_depth - 1)) == 0) *start++ = end;
        end = list_bits(end, x.word(first + rows, unit), unit);
      }
    }
    *start = end;
  }

  int first_row, rows, depth, patches;
  std::uint16_t* starts[kMostRoundedRows * kMostDepth / kPatchUnits + 1];
  std::uint16_t units[kListedUnits + kListedAtOnce];
};

/// The sums of one block.
template <int kLines>
__attribute__((noinline)) void sum_by_list(Line* out, const Lists& lists, const Packed& matrix,
                                           const Block& block) {
  const std::ptrdiff_t stride = matrix.stride * sizeof(Line), patches = lists.patches;
  const char* lines = reinterpret_cast<const char*>(matrix.lines + block.first_line);
  const int rows = block.rows;
  for (int patch = 0; patch < patches; ++patch) {
    std::uint16_t* const* start =
        lists.starts + (block.first_row - lists.first_row) * patches + patch;
    const bool last = patch + 1 == patches;
    const int next = last ? 0 : (patch + 1) * lists.depth;
    const int ahead = patches > 1 ? least(lists.depth, matrix.rows - next) : 0;
    const char* fetched = lines + next * stride + (last ? 64 * kLines : 0);
    for (int i = 0; i < rows; ++i, start += patches, fetched += stride) {
      for (int n = 0; n < kLines && i < ahead; ++n) __builtin_prefetch(fetched + 64 * n, 0, 2);
      Counts sums[kLines] = {};
      for (const std::uint16_t *k = start[0], *end = start[1]; k != end; ++k) {
        const char* from = lines + *k * stride;
        asm("" : "+r"(from));  // Or GCC would derive each line's address from its parts.
        TRBM_UNROLLED
        for (int n = 0; n < kLines; ++n) sums[n] = sums[n] + load<U16>(from + 64 * n);
      }
      Line* to = out + i * kLines;
      TRBM_UNROLLED
      for (int n = 0; n < kLines; ++n)
        store(to + n, patch > 0 ? sums[n] + load<U16>(to + n) : sums[n]);
    }
  }
}

enum class Route : std::uint8_t { list, patches, table, own_tables };

TRBM_FUSED Route fastest_route(const BitRows& x, const Packed& matrix) {
  int ones = 0;
  const int skip = x.count > 16 ? 7 : 1;  // A sample of the rows is enough to estimate the density.
  for (int i = 0; i < x.count; i += skip) {
    for (int unit = 0; unit < x.units; unit += 64) ones += __builtin_popcountll(x.word(i, unit));
  }
  // Estimated costs, in half cycles. Filling a table costs as much as 40 rows' look-ups.
  const int loads = kParts * least(ceil_div(matrix.cols, kLineUnits), 64);
  const int listing = ones * skip * (12 + 2 * loads) + 50 * x.count;
  if (matrix.tables != nullptr) {
    const bool pays = listing * matrix.table_bits > x.count * x.units * (2 + 2 * loads);
    return pays ? Route::own_tables : Route::list;
  }
  if (listing > ceil_div(x.units, 4) * (x.count + 40) * 5 * loads / 2) return Route::table;
  // Patches pay only for many rows, each with enough units on in every patch.
  const bool pays = x.count > kListedRows && 12 * ones * skip > x.count * x.units;
  return pays && x.units > kPatchUnits ? Route::patches : Route::list;
}

TRBM_FUSED TiledRows spread(TiledBuffer& buffer, const BitRows& x) {
  const int count = x.count, units = x.units;
  for (int i = 0; i < count; ++i) {
    for (int k = 0; k < units; k += kTileDepth) spread_bits(buffer.line(i, k), x.word(i, k));
  }
  return buffer.top(count);
}

template <class F>
__attribute__((noinline)) void for_tiled_sums(const BitRows& x, const Packed& matrix,
                                              const F& finish) {
  TiledBuffer buffer(x.units);
  const TiledRows rows = spread(buffer, x);
  constexpr int kColumns = 256;
  Line sums[kGroupLines * kColumns / kLineUnits];
  for_tile_blocks<Form::sums, kColumns>(rows, matrix, [&](TileUnit& unit, const TileBlock& block) {
    const int lines = ceil_div(block.cols, kLineUnits), first = block.first_col;
    const int first_row = block.first_row;
    multiply_block<Form::sums>(unit, rows, matrix, block, [&](int i, int column, const Cells& sum) {
      // The zeros are overwritten by the next columns, unless they are the row's padding.
      const Shorts half = narrow(sum, Cells{});
      Line* line = sums + (i - first_row) * lines + (column - first) / kLineUnits;
      column % kLineUnits == 0 ? store(line, half)
                               : (void)__builtin_memcpy(line->cells + 8, &half, 32);
    });
    finish(Block{sums, first_row, block.rows, first / kLineUnits, lines});
  });
}

/// Computes x · matrix block by block, and calls `finish(block)` for each.
template <class F>
TRBM_FUSED void for_sums(const BitRows& x, const Packed& matrix, const F& finish) {
  assert(matrix.form == Form::sums && x.units == matrix.rows);
  if (is_tiled(matrix)) return for_tiled_sums(x, matrix, finish);
  const Route route = fastest_route(x, matrix);
  const int lines = ceil_div(matrix.cols, kLineUnits);
  Line sums[kMostRoundedRows * kPatchLines];
  const auto for_blocks = [&](int first_row, int rows, int height, int most, const auto& sum) {
    for (int line = 0, strips = ceil_div(lines, most); strips > 0; --strips) {
      const int width = ceil_div(lines - line, strips);
      for (int i = 0; i < rows; i += height) {
        const Block block{sums, first_row + i, least(height, rows - i), line, width};
        sum(block);
        finish(block);
      }
      line += width;
    }
  };
  if (route == Route::table) {
    return for_blocks(0, x.count, x.count, kTableLines, [&](const Block& block) {
      (block.lines == 1 ? sum_by_table<1> : sum_by_table<kTableLines>)(sums, x, matrix,
                                                                       block.first_line);
    });
  }
  if (route == Route::own_tables) {
    return for_blocks(0, x.count, kListedRows, lines,
                      [&](const Block& block) { sum_by_own_tables(sums, x, matrix, block); });
  }
  const bool patches = route == Route::patches;
  Lists lists;
  for (int first = 0; first < x.count; first += lists.rows) {
    lists.fill(x, first, patches ? kPatchUnits : kMostDepth);
    const int most = patches ? least(kPatchLines, kLinesInRegisters) : kLinesInRegisters;
    for_blocks(
        first, lists.rows, patches ? lists.rows : kListedRows, most, [&](const Block& block) {
          with_constant<kLinesInRegisters>(
              block.lines, [&]<int kLines>() { sum_by_list<kLines>(sums, lists, matrix, block); });
        });
  }
}

__attribute__((noinline)) inline void add_tiled_sums(const Target* targets, const BitRows& x,
                                                     const Packed& matrix) {
  TiledBuffer buffer(x.units);
  const float* steps = matrix.steps;
  multiply_tiled<Form::sums>(spread(buffer, x), matrix, [=](int i, int column, const Cells& sums) {
    targets[i].write(column, to_floats(sums) * load<F32>(steps + column));
  });
}

inline void add_sums(const Target* targets, const BitRows& x, const Packed& matrix) {
  if (is_tiled(matrix)) return add_tiled_sums(targets, x, matrix);
  const float* steps = matrix.steps;
  for_sums(x, matrix, [&](const Block& block) {
    const int first = block.first_line * kLineUnits;
    const int cells = least(2 * block.lines, ceil_div(matrix.cols - first, 16));
    for (int i = 0; i < block.rows; ++i) {
      const Line* sums = block.sums + i * block.lines;
      const Target target = targets[block.first_row + i];
      for (int c = 0, column = first; c < cells; ++c, column += 16) {
        target.write(column, to_floats(widened(sums, c)) * load<F32>(steps + column));
      }
    }
  });
}

inline void bit_product(Rows out, ConstRows base, Bits x, const Packed& matrix) {
  assert(out.rows == x.rows && out.cols == matrix.cols);
  BitRows rows;
  point_to(rows, x);
  Target targets[kMostRoundedRows];
  for (int i = 0; i < x.rows; ++i) targets[i] = target_of(out, base, i);
  add_sums(targets, rows, matrix);
}

/// False if an entry is neither 0 nor 1.
TRBM_FUSED bool to_bits(std::uint32_t* words, const float* x, int cols) {
  Cells grey{};
  const auto sixteen = [&](int column) {
    const Floats values = load_within(x, column, cols);
    grey = grey | as<I32>(values * values - values);
    return nonzero_bits(as<I32>(absolute(values)));
  };
  for (int j = 0; j < cols; j += 32) words[j / 32] = sixteen(j) | sixteen(j + 16) << 16;
  return nonzero_bits(grey) == 0;
}

inline int multiply_binary(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  std::uint32_t words[kMostRoundedRows][kMostDepth / 32];
  BitRows rows;
  Target targets[kMostRoundedRows];
  int count = 0;
  for (int i = 0; i < x.rows; ++i) {
    if (to_bits(words[count], row(x, i), x.cols)) {
      rows.words[count] = words[count];
      targets[count++] = target_of(out, base, i);
    } else {
      *left++ = i;
    }
  }
  rows.count = count;
  rows.units = x.cols;
  add_sums(targets, rows, matrix);
  return x.rows - count;
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
