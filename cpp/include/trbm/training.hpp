/// Learning a model from data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "trbm/data.hpp"
#include "trbm/export.hpp"
#include "trbm/model.hpp"
#include "trbm/parameters.hpp"
#include "trbm/run.hpp"

namespace trbm {

/// The visibles of the negative phase: a chain's samples or means, or exact draws without a chain,
/// for which a layer must be small enough to enumerate.
enum class Reconstruction { sampled, mean, exact };
enum class Optimizer { adam, momentum };
/// Whether training may round the operands of its products and chains to 16 or 8 bits. Parameters
/// stay float32 either way.
enum class Precision { automatic, float32 };

/// Whatever is left unset is chosen from the data; Trainer::settings() tells how.
struct Settings {
  Kind kind = Kind::trbm;  ///< trbm or rtrbm.
  std::optional<int> n_hidden;
  /// With known inputs and neither `xv` nor `xh`, both are {0}.
  std::optional<Lags> lags;
  /// One per column, or one for all. If empty, all are automatic.
  std::vector<Column> visible;

  std::optional<int> gibbs_steps;                ///< The k of CD-k: more is slower and less biased.
  std::optional<Reconstruction> reconstruction;  ///< Means are less noisy and more biased.
  std::optional<int> batch_size;                 ///< Sequences per update.
  std::optional<int> window;                     ///< Frames of each sequence per update.
  /// Exactly this many passes over all the data. If unset, held-out frames decide when to stop,
  /// and the parameters that did best on them are kept.
  std::optional<int> epochs;

  Optimizer optimizer = Optimizer::adam;
  std::optional<double> momentum;            ///< For Adam, the decay of the first moment.
  std::optional<double> learning_rate;       ///< Of the weights, biases and variances.
  std::optional<double> link_learning_rate;  ///< Links overfit first, so it is usually smaller.
  std::optional<double> weight_decay;        ///< L2 penalty on the weights.
  std::optional<double> link_weight_decay;   ///< L2 penalty on the links.
  double l1 = 0;                             ///< L1 penalty on the weights, for sparse assemblies.
  /// A target for each hidden unit's mean activity, between 0 and 1. If unset, there is none.
  std::optional<double> sparsity;
  /// Takes steps as if each unit were less its mean, which keeps hidden units alive where many
  /// columns are active at once.
  std::optional<bool> centering;
  Precision precision = Precision::automatic;
};

/// Calls `visit(name, member)` for every setting. Checks, checkpoints and Python all follow this
/// list.
template <class Visit>
void for_each_setting(const Visit& visit) {
  visit("kind", &Settings::kind);
  visit("n_hidden", &Settings::n_hidden);
  visit("lags", &Settings::lags);
  visit("visible", &Settings::visible);
  visit("gibbs_steps", &Settings::gibbs_steps);
  visit("reconstruction", &Settings::reconstruction);
  visit("batch_size", &Settings::batch_size);
  visit("window", &Settings::window);
  visit("epochs", &Settings::epochs);
  visit("optimizer", &Settings::optimizer);
  visit("momentum", &Settings::momentum);
  visit("learning_rate", &Settings::learning_rate);
  visit("link_learning_rate", &Settings::link_learning_rate);
  visit("weight_decay", &Settings::weight_decay);
  visit("link_weight_decay", &Settings::link_weight_decay);
  visit("l1", &Settings::l1);
  visit("sparsity", &Settings::sparsity);
  visit("centering", &Settings::centering);
  visit("precision", &Settings::precision);
}

/// One point of the learning curve.
struct Epoch {
  int epoch = 0;                           ///< From 1.
  std::int64_t updates = 0;                ///< So far.
  double reconstruction_error = 0;         ///< Squared, per frame, in standardised units.
  std::optional<double> validation_score;  ///< Per held-out frame; higher is better.
};

/// Trains one model on several processes, each with its own share of the data.
struct Cluster {
  using Buffer = std::variant<std::span<float>, std::span<double>>;

  int rank = 0, ranks = 1;
  /// Replaces a buffer by its sum over all ranks, which must get the same bits.
  std::function<void(Buffer)> sum;
};

struct FitOptions {
  Data validation;  ///< If empty and `epochs` is unset, part of the data is held out.
  /// Called after each epoch, when the trainer's const methods may be used. False stops training.
  std::function<bool(const Epoch&)> on_epoch;
  Cluster cluster;
};

/// An entry of the data.
struct Cell {
  std::size_t sequence, frame, column;
};

/// The parameters or the reconstructions grew without bound.
class TRBM_API Diverged : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Contrastive divergence. After any exception, model() still has finite parameters.
class TRBM_API Trainer {
 public:
  explicit Trainer(const Settings& settings = {});
  /// Starts from a fitted layer, whose sizes and columns stand. Links that `settings.lags` adds
  /// start at zero, and those that it leaves out are dropped. `updates` is the number already made,
  /// so that a continued run draws fresh random numbers. The choices in `earlier`, the settings()
  /// of that run, stand unless they followed from a setting that has now changed.
  Trainer(const Model& start, const Settings& settings, std::int64_t updates = 0,
          const Settings& earlier = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Trains from the start, with step sizes that fall to zero.
  void fit(const Data& data, const FitOptions& options = {}, const RunOptions& run = {});
  /// Makes one more pass, at constant step sizes.
  void partial_fit(const Data& data, const FitOptions& options = {}, const RunOptions& run = {});

  /// The state of `fit`, from within `on_epoch`.
  std::string checkpoint() const;
  /// Ends with the same bits as the `fit` that wrote `checkpoint`. Other data or settings throw.
  void resume(std::string_view checkpoint, const Data& data, const FitOptions& options = {},
              const RunOptions& run = {});

  bool has_model() const;  ///< False until the data has been accepted.
  Model model() const;
  const Settings& settings() const;  ///< With the choices filled in, once there is a model.
  const std::vector<Epoch>& history() const;
  /// What the latest call read as missing: the few entries of a real column, if any, that leap from
  /// both their neighbours over eight times as far as any other, with no unusual input to account
  /// for it. One of them would otherwise decide the column's scale and bands.
  const std::vector<Cell>& wild_cells() const;
  /// From the latest call: that the model's long samples are far from the data.
  const std::vector<std::string>& warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A new model: Trainer(settings).fit(data), in one call.
TRBM_API Model train(const Data& data, const Settings& settings = {},
                     const FitOptions& options = {}, const RunOptions& run = {});

/// For each column, the angle that Unit::automatic would choose, or else Unit::automatic. Use it to
/// average such columns on their circle before you resample the data.
TRBM_API std::vector<Column> find_angles(const Data& data, const RunOptions& run = {});

/// The learning rule's raw ascent direction, mean per frame. Of the settings it reads
/// `gibbs_steps`, `reconstruction` and `window`, at which an RTRBM's back-propagation is cut.
TRBM_API Tensors gradient(const Model& model, const Data& data, const Settings& settings = {},
                          const RunOptions& run = {});

}  // namespace trbm
