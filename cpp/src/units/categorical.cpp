/// Columns that hold one of several labels, as one-hot units or through an embedding.
#include <algorithm>
#include <limits>

#include "support/random.hpp"
#include "units/labels.hpp"

namespace trbm::core {
namespace {

class Categorical : public Units {
 public:
  using Units::Units;

  void adopt(const Member& member) final { labels_.emplace_back(member); }
  std::span<const Labels> labels() const final { return labels_; }

  double log_weight(const float* observed, const float* bias) const final {
    double sum = 0;
    for (const Labels& one : labels_) {
      if (!is_free(observed, one.first())) sum += one.log_weight(one.nearest(observed), bias);
    }
    return sum;
  }

  double log_normaliser(const float* observed, const float* bias) const final {
    double sum = 0;
    for (const Labels& one : labels_) {
      if (!is_free(observed, one.first())) continue;
      const Rows weights = scratch_rows(Scratch::weights, 1, one.count());
      one.log_weights(weights, {bias, 0, 1, one.first() + one.width()});
      sum += normalise(weights);
    }
    return sum;
  }

  void add_log_normalisers(const FieldTable& fields, double* per_state) const final {
    for (int row = 0; row < fields.table.rows; row += at(fields.places[row]).width()) {
      at(fields.places[row]).add_log_normalisers(fields, row, per_state);
    }
  }

  void add_moments(const FieldTable& fields, const float* weights, double* first,
                   double* second) const final {
    for (int row = 0; row < fields.table.rows; row += at(fields.places[row]).width()) {
      const Labels& one = at(fields.places[row]);
      float* probabilities = scratch_rows(Scratch::weights, 1, one.count()).data;
      one.add_probabilities(fields, row, weights, probabilities);
      one.add_moments(probabilities, first + row, second + row);
    }
  }

  double pseudo_log_likelihood(const float* observed, const float* /*visible*/, const float* bias,
                               EntryMoves& moves) const final {
    double total = 0;
    for (const Labels& one : labels_) {
      if (is_free(observed, one.first())) continue;
      Eigen::ArrayXd input = widened(row_of(moves.hidden_input(), 0));
      for (int i = one.first(); i < one.first() + one.width(); ++i) {
        if (observed[i] != 0) input -= double{observed[i]} * widened(row_of(moves.weights(), i));
      }
      const Rows weights = scratch_rows(Scratch::weights, 1, one.count());
      one.log_marginals(weights, bias, input);
      total += weights.data[one.nearest(observed)];
      total -= normalise(weights);
    }
    return total;
  }

  int encode(const double* frame, float* out) const final {
    for (const Labels& one : labels_) {
      const double code = frame[one.column()];
      if (std::isnan(code)) {
        std::fill_n(out + one.first(), one.width(), std::numeric_limits<float>::quiet_NaN());
      } else if (code >= 0 && code < one.count() && code == std::floor(code)) {
        one.write(static_cast<int>(code), out);
      } else {
        return one.column();
      }
    }
    return -1;
  }

  double decode(int place, const float* frame, bool /*drawn*/) const final {
    return at(place).nearest(frame);
  }

  void declare(Layout& layout) final {
    for (Labels& one : labels_) one.declare(layout);
  }

  void refresh_labels(const Eigen::VectorXf& values, ConstRows weights) final {
    for (Labels& one : labels_) one.refresh(values, weights);
  }

 protected:
  const Labels& at(int place) const {
    return *std::prev(std::ranges::upper_bound(labels_, place, {}, &Labels::first));
  }
  static double share_for(Draw draw, int row, const Labels& labels) {
    return uniform(derive(draw.keys[row], draw.counter, labels.first()));
  }

 private:
  std::vector<Labels> labels_;
};

class OneHot final : public Categorical {
 public:
  OneHot(std::vector<int> places, int width) : Categorical(kOneHot, std::move(places), width) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<OneHot>(*this); }

  void means(Rows out, ConstRows field) const override {
    weigh(out, field, 1, [](int, const Labels& one, float* weights, float sum) {
      for (int k = 0; k < one.count(); ++k) weights[k] /= sum;
    });
  }

  void variances(Rows out, ConstRows field) const override {
    means(out, field);
    for (int i = 0; i < out.rows; ++i) {
      float* p = out.row(i);
      for (const int j : places()) p[j] *= 1 - p[j];
    }
  }

  void sample(Rows out, ConstRows field, float temperature, Draw draw) const override {
    weigh(out, field, temperature, [&](int i, const Labels& one, float* weights, float sum) {
      const float pick = static_cast<float>(share_for(draw, i, one)) * (1 - 0x1p-23F) * sum;
      float below = 0, passed = 0;
      for (int k = 0; k < one.count(); ++k) {
        below += weights[k];
        const auto reached = static_cast<float>(pick < below);
        weights[k] = reached - std::exchange(passed, reached);
      }
    });
  }

  void reconcile(double& mean, double& variance) const override {
    mean = std::clamp(mean, 0.0, 1.0);
    variance = mean * (1 - mean);
  }

  void write_posterior(int place, double mean, double /*variance*/, Posterior out) const override {
    const int label = place - at(place).first();
    if (label > 0 && 1 - mean >= out.spread) return;
    out.value = label;
    out.spread = std::clamp(1 - mean, 0.0, 1.0);
  }

 private:
  /// Calls `visit(row, labels, their weights in out, the sum of those)` for each column of each
  /// row.
  template <class Visit>
  void weigh(Rows out, ConstRows field, float temperature, const Visit& visit) const {
    for (int i = 0; i < out.rows; ++i) {
      float* const row = out.row(i);
      if (row != field.row(i)) row_of(out, i) = row_of(field, i);
      for (const Labels& one : labels()) {
        const std::span own(row + one.first(), one.count());
        float peak = own[0];
        for (const float value : own) peak = std::max(peak, value);
        for (float& value : own) value = (value - peak) * (1 / temperature);
      }
      ops().exponentials(out.slice(i, 1), out.slice(i, 1), mask());
      for (const Labels& one : labels()) {
        float sum = 0;
        for (int k = 0; k < one.count(); ++k) sum += row[one.first() + k];
        visit(i, one, row + one.first(), sum);
      }
    }
  }
};

class Embedded final : public Categorical {
 public:
  Embedded(std::vector<int> places, int width) : Categorical(kEmbedded, std::move(places), width) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<Embedded>(*this); }

  void means(Rows out, ConstRows field) const override { moments(out, field, false); }
  void variances(Rows out, ConstRows field) const override { moments(out, field, true); }

  void sample(Rows out, ConstRows field, float temperature, Draw draw) const override {
    weigh(out, field, temperature, [&](int i, const Labels& one, ConstRows probabilities) {
      one.write(label_at(probabilities, share_for(draw, i, one)), out.row(i));
    });
  }

  void typical(Rows out, ConstRows field) const override {
    weigh(out, field, 1, [&](int i, const Labels& one, ConstRows probabilities) {
      int label = 0;
      row_of(probabilities, 0).maxCoeff(&label);
      one.write(label, out.row(i));
    });
  }

 private:
  /// Calls `visit(row, labels, their probabilities)` for each column of each row.
  template <class Visit>
  void weigh(Rows out, ConstRows field, float temperature, const Visit& visit) const {
    constexpr int kRowsTogether = 12;
    if (out.data != field.data) copy(out, field);
    for (const Labels& one : labels()) {
      for (int first = 0; first < out.rows; first += kRowsTogether) {
        const int count = std::min(kRowsTogether, out.rows - first);
        const Rows weights = scratch_rows(Scratch::weights, count, one.count());
        one.log_weights(weights, out.slice(first, count));
        for (int i = 0; i < count; ++i) {
          normalise(weights.slice(i, 1), temperature);
          visit(first + i, one, weights.slice(i, 1));
        }
      }
    }
  }

  void moments(Rows out, ConstRows field, bool variances) const {
    thread_local std::vector<double> sums;
    weigh(out, field, 1, [&](int i, const Labels& one, ConstRows probabilities) {
      sums.assign(2 * static_cast<std::size_t>(one.width()), 0);
      const double *first = sums.data(), *second = first + one.width();
      one.add_moments(probabilities.data, sums.data(), sums.data() + one.width());
      for (int u = 0; u < one.width(); ++u) {
        out.row(i)[one.first() + u] = static_cast<float>(
            variances ? std::max(second[u] - first[u] * first[u], 0.0) : first[u]);
      }
    });
  }
};

constexpr const char* kWhyNoLabel = " is not the code of one of the column's labels";

}  // namespace

constinit const UnitKind kOneHot = {
    .unit = Unit::categorical,
    .letter = 'c',
    .lowest = 0,
    .highest = 1,
    .why_not = kWhyNoLabel,
    .often_zero = true,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<OneHot>(std::move(places), width);
    },
    .encoded = true,
    .cost = 0.3};

constinit const UnitKind kEmbedded = {
    .unit = Unit::categorical,
    .letter = 'c',
    .lowest = -std::numeric_limits<float>::max(),
    .highest = std::numeric_limits<float>::max(),
    .why_not = kWhyNoLabel,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<Embedded>(std::move(places), width);
    },
    .encoded = true};

}  // namespace trbm::core
