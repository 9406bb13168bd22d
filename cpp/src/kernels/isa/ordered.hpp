/// Counts and bounded values: a mixture of a few point masses (atoms) and a truncated normal (the
/// segment).
#pragma once

#include "kernels/isa/random.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr float kRootTwoPi = 2.50662827463F;

TRBM_INLINE Vec exponential(Vec x) { return exp2(mul(x, splat(kLog2E))); }
TRBM_INLINE Vec where_less(Vec a, Vec b, Vec then, Vec otherwise) {
  return select(ei::pcmp_lt(a, b), then, otherwise);
}

/// Whether any lane's weight, relative to the largest, exceeds exp(-24). Smaller ones are below the
/// resolution of the random numbers.
TRBM_INLINE bool matters(Vec log_weight) { return less_bits(splat(-24), log_weight) != 0; }

/// Mills' ratio: exp(x² / 2) times the integral of exp(-t² / 2) from x >= 0 on. The polynomial is a
/// least-squares fit, with a relative error of 1.4e-6.
TRBM_INLINE Vec mills_ratio(Vec x) {
  const Vec t = divide(splat(4), add(splat(4), x));
  Vec p = mul_add(splat(-0.100462595F), t, splat(0.222184975F));
  p = mul_add(mul_add(p, t, splat(0.00765499855F)), t, splat(0.191270739F));
  p = mul_add(mul_add(p, t, splat(0.197920076F)), t, splat(0.234753006F));
  return mul(mul_add(mul_add(p, t, splat(0.249991214F)), t, splat(0.25000002F)), t);
}

/// Inverts the normal's tail: finds the x >= 0 for which the integral of exp(-t² / 2) from x on is
/// exp(log_tail), by one step of Halley's method. The tail is then right to 0.01% within one
/// standard deviation, and to 0.4% beyond.
TRBM_INLINE Vec inverse_normal_tail(Vec log_tail) {
  const Vec excess = maximum(sub(splat(0.225791353F), log_tail), splat(0));  // From x = 0.
  const Vec x = sub(square_root(mul_add(excess, splat(2), splat(0.64F))), splat(0.8F));
  const Vec ratio = mills_ratio(x);
  const Vec error = sub(mul_add(mul(x, splat(-0.5F)), x, ei::plog(ratio)), log_tail);
  const Vec curving = mul_add(mul(error, splat(0.5F)), sub(splat(1), mul(x, ratio)), splat(1));
  return add(x, divide(mul(error, ratio), curving));
}

/// The distribution of each lane's unit, given its field. `entry(r)` returns the lanes' entries in
/// row r of the Ordering's table. Weights are divided by exp(peak), so that they cannot overflow.
template <class Entry>
struct Mixture {
  TRBM_INLINE Mixture(const Entry& of, int n_atoms, Vec unbounded, float temperature)
      : entry(of),
        atoms(n_atoms),
        field(bounded(unbounded, splat(-1e9F), splat(1e9F))),
        stddev(entry(Ordering::kStddev)) {
    if (temperature != 1) stddev = mul(stddev, square_root(splat(temperature)));
    const Vec coolness = splat(1 / temperature);
    const Vec inverse = divide(splat(1), stddev);
    weigh_segment(inverse);
    const Vec of_segment = peak;
    for (int k = 0; k < atoms; ++k) {
      const Vec x = mul(sub(position(k), field), inverse);
      const Vec base = mul_add(entry(Ordering::atom(k, Ordering::kLearned)), coolness,
                               entry(Ordering::atom(k, Ordering::kMeasure)));
      weights[k] = mul_add(mul(x, splat(-0.5F)), x, base);
      peak = maximum(peak, weights[k]);
    }
    total = segment = mul(mul(stddev, mass), exponential(sub(of_segment, peak)));
    for (int k = 0; k < atoms; ++k) {
      const Vec shortfall = sub(weights[k], peak);
      weights[k] = matters(shortfall) ? exponential(shortfall) : splat(0);
      total = add(total, weights[k]);
    }
  }

  /// Computes the segment's normal mass. Its ends are measured in standard deviations from the
  /// field, and mirrored so that `near` is the nearer one.
  TRBM_INLINE void weigh_segment(Vec inverse) {
    Vec low = mul(sub(entry(Ordering::kLow), field), inverse);
    const Vec high = mul(sub(entry(Ordering::kHigh), field), inverse);
    // A continuity correction for counts: from this lower end, the integral equals the sum over the
    // lattice to third order (Euler-Maclaurin formula).
    const Vec step = mul(entry(Ordering::kStep), inverse);
    const Vec shift = mul(mul_add(low, step, entry(Ordering::kShrinking)), splat(1.F / 24));
    low = mul_add(bounded(shift, splat(-0.5F), splat(0.5F)), step, low);

    sign = where_less(add(low, high), splat(0), splat(-1), splat(1));
    near = maximum(minimum(mul(sign, low), mul(sign, high)), splat(-12));
    const Vec mode = maximum(near, splat(0));
    far = minimum(maximum(mul(sign, low), mul(sign, high)), add(mode, splat(12)));
    peak = mul(mul(mode, splat(-0.5F)), mode);
    weigh_end(near, mode, at_near, near_tail);
    weigh_end(far, mode, at_far, far_tail);
    mass = where_less(near, splat(0), sub(splat(kRootTwoPi), near_tail), near_tail);
    mass = maximum(sub(mass, far_tail), splat(1e-12F));
  }

  /// The density at an end of the segment, and the mass of the normal's tail from there.
  TRBM_INLINE static void weigh_end(Vec end, Vec mode, Vec& density, Vec& tail) {
    const Vec log_density = mul(mul(sub(mode, end), splat(0.5F)), add(mode, end));
    density = tail = splat(0);
    if (!matters(log_density)) return;
    density = exponential(log_density);
    tail = mul(density, mills_ratio(ei::pabs(end)));
  }

  TRBM_INLINE Vec position(int k) const { return entry(Ordering::atom(k, Ordering::kPosition)); }
  TRBM_INLINE Vec in_segment(Vec x) const {
    return bounded(mul_add(mul(sign, stddev), x, field), entry(Ordering::kLow),
                   entry(Ordering::kHigh));
  }

  TRBM_INLINE void moments(Vec& mean, Vec& variance) const {
    const Vec first = divide(sub(at_near, at_far), mass);
    const Vec second = add(splat(1), divide(sub(mul(near, at_near), mul(far, at_far)), mass));
    const Vec center = in_segment(first), inverse = divide(splat(1), total);
    mean = mul(segment, center);
    for (int k = 0; k < atoms; ++k) mean = mul_add(weights[k], position(k), mean);
    mean = mul(mean, inverse);
    const auto square_from_mean = [&](Vec z)
                                      TRBM_INLINED { return mul(sub(z, mean), sub(z, mean)); };
    const Vec within = bounded(sub(second, mul(first, first)), splat(0), splat(1));
    variance = mul(segment, mul_add(mul(stddev, stddev), within, square_from_mean(center)));
    for (int k = 0; k < atoms; ++k) {
      variance = mul_add(weights[k], square_from_mean(position(k)), variance);
    }
    variance = mul(variance, inverse);
  }

  /// The inverse survival function of the segment: the point that has this share of its mass
  /// between it and the far end.
  TRBM_INLINE Vec quantile(Vec share) const {
    const Vec beyond = mul_add(share, mass, far_tail);
    const Vec before = mul_add(sub(splat(1), share), mass, near_tail);
    const Vec is_left = ei::pand(ei::pcmp_lt(near, splat(0)), ei::pcmp_lt(before, beyond));
    const Vec mode = maximum(near, splat(0));
    const Vec x = inverse_normal_tail(
        mul_add(mul(mode, splat(-0.5F)), mode, ei::plog(select(is_left, before, beyond))));
    return in_segment(select(is_left, ei::pnegate(x), x));
  }

  /// Rounds z to the standardised value of the nearest integer count.
  TRBM_INLINE Vec on_lattice(Vec z) const {
    const Vec center = entry(Ordering::kCenter), scale = entry(Ordering::kScale);
    const Vec bend = entry(Ordering::kBend), u = mul_add(z, scale, center);
    const Vec count = bounded(ei::pround(mul_add(mul(bend, u), u, u)),
                              splat(static_cast<float>(atoms)), entry(Ordering::kMostDrawn));
    const Vec root = square_root(mul_add(mul(splat(4), bend), count, splat(1)));
    return divide(sub(divide(add(count, count), add(splat(1), root)), center), scale);
  }

  const Entry& entry;
  int atoms;
  Vec field, stddev;
  Vec sign, near, far, at_near, at_far, near_tail, far_tail, mass;
  Vec peak, segment, total, weights[Ordering::kMostAtoms];
};

/// Writes `value(mixture, column)` along row i, but x where the mask is 0.
template <class F>
TRBM_INLINE void fill_ordered(Rows out, ConstRows x, int i, const float* mask,
                              const Ordering& ordering, float temperature, const F& value) {
  const float* input = row(x, i);
  fill_row(row(out, i), out.cols, [&](int j) TRBM_INLINED {
    const Vec field = load(input + j), own = mask == nullptr ? splat(1) : load(mask + j);
    if (nonzero_bits(own) == 0) return field;
    const auto entry = [&](int r) TRBM_INLINED {
      return load(ordering.table.data + r * ordering.table.stride + j);
    };
    const Mixture mixture(entry, ordering.atoms, field, temperature);
    return select(equal(own, splat(0)), field, value(mixture, j));
  });
}

TRBM_FLATTEN inline void ordered_moments(Rows out, ConstRows x, const float* mask,
                                         const Ordering& ordering, bool variances) {
  assert(same_shape(out, x));
  for (int i = 0; i < out.rows; ++i) {
    fill_ordered(out, x, i, mask, ordering, 1, [&](const auto& mixture, int) TRBM_INLINED {
      Vec mean, variance;
      mixture.moments(mean, variance);
      return variances ? variance : mean;
    });
  }
}

TRBM_FLATTEN inline void sample_ordered(Rows out, ConstRows x, const float* mask,
                                        const Ordering& ordering, float temperature, Draw draw) {
  assert(same_shape(out, x));
  for (int i = 0; i < out.rows; ++i) {
    const RowRandom random(draw, i);
    const auto fraction = [&](int j, std::uint32_t stream) TRBM_INLINED {  // Neither 0 nor 1.
      return mul_add(random.uniform(Stretch<1>{j}, stream).parts[0],
                     splat((1 - 0x1p-22F) / kUniformRange), splat(0.5F / kUniformRange));
    };
    const auto drawn = [&](const auto& mixture, int j) TRBM_INLINED {
      // Rare values come first, where the random number is finest.
      const Vec pick = mul(fraction(j, 0), mixture.total);
      Vec z = splat(0), below = mixture.segment;
      const Vec own = mask == nullptr ? splat(1) : load(mask + j);
      if ((less_bits(pick, below) & nonzero_bits(own)) != 0) {
        z = mixture.quantile(fraction(j, kSecondStream));
        if (ordering.is_lattice) z = mixture.on_lattice(z);
      }
      for (int k = mixture.atoms - 1; k >= 0; --k) {
        z = where_less(pick, below, z, mixture.position(k));
        below = add(below, mixture.weights[k]);
      }
      return z;
    };
    fill_ordered(out, x, i, mask, ordering, temperature, drawn);
  }
}

/// Calls `visit(u, column, mixture)` for the fields (offsets[u] + table[u][column]) · temperature.
template <class F>
TRBM_INLINE void for_ordered_states(const Ordering& ordering, const int* places,
                                    const float* offsets, ConstRows table, float temperature,
                                    const F& visit) {
  for (int u = 0; u < table.rows; ++u) {
    const float* own = ordering.table.data + places[u];
    const auto entry = [&](int r) TRBM_INLINED { return splat(own[r * ordering.table.stride]); };
    for (int j = 0; j < table.cols; j += kWidth) {
      const Vec field = mul(add(splat(offsets[u]), load(row(table, u) + j)), splat(temperature));
      visit(u, j, Mixture(entry, ordering.atoms, field, temperature));
    }
  }
}

TRBM_FLATTEN inline void ordered_log_sums(double* out, const Ordering& ordering, const int* places,
                                          const float* offsets, ConstRows table,
                                          float temperature) {
  const auto add_state = [&](int u, int j, const auto& mixture) TRBM_INLINED {
    const Vec t = load(row(table, u) + j), per_stddev = divide(splat(temperature), mixture.stddev);
    const Vec square = mul(mul(per_stddev, per_stddev), mul_add(t, splat(0.5F), splat(offsets[u])));
    float sums[kWidth];
    store(sums, mul_add(square, t, add(mixture.peak, ei::plog(mixture.total))));
    for (int lane = 0; lane < least(kWidth, table.cols - j); ++lane) out[j + lane] += sums[lane];
  };
  for_ordered_states(ordering, places, offsets, table, temperature, add_state);
}

TRBM_FLATTEN inline void ordered_weighted_moments(double* first, double* second,
                                                  const Ordering& ordering, const int* places,
                                                  const float* offsets, ConstRows table,
                                                  const float* weights, float temperature) {
  const auto add_state = [&](int u, int j, const auto& mixture) TRBM_INLINED {
    Vec mean, variance;
    mixture.moments(mean, variance);
    const Vec weight = load(weights + j);
    first[u] += ei::predux(mul(weight, mean));
    second[u] += ei::predux(mul(weight, mul_add(mean, mean, variance)));
  };
  for_ordered_states(ordering, places, offsets, table, temperature, add_state);
}

}  // namespace trbm::kernels::TRBM_ISA
