#include "learning/settings.hpp"

#include <bit>
#include <cmath>
#include <string_view>
#include <type_traits>

#include "support/require.hpp"
#include "units/kinds.hpp"

namespace trbm::core {
namespace {

void check_value(std::string_view name, int value) {
  const int least = name == "epochs" ? 0 : 1;
  require(value >= least, name, " must be at least ", least, ", not ", value);
}
void check_value(std::string_view name, double value) {
  require(std::isfinite(value) && value >= 0, name, " must be finite and not negative, not ",
          value);
}
template <class T>
void check_value(std::string_view name, const T& value) {
  if constexpr (requires { *value; }) {
    if (value) check_value(name, *value);
  }
}

template <class T>
void mix_in(Key& key, const T& value) {
  if constexpr (std::is_same_v<T, Lags>) {
    for_each_link([&](const char* /*name*/, auto lags) { mix_in(key, value.*lags); });
  } else if constexpr (std::is_same_v<T, Column>) {
    mix_in(key, value.unit);
    if (value.unit <= Unit::gaussian) return;
    for_each_detail([&](const char* /*name*/, auto detail) { mix_in(key, value.*detail); });
  } else if constexpr (requires { *value; }) {
    value ? mix_in(key, *value) : mix_in(key, -1);
  } else if constexpr (requires { value.size(); }) {
    mix_in(key, value.size());
    for (const auto& item : value) mix_in(key, item);
  } else if constexpr (std::is_same_v<T, double>) {
    key = derive(key, std::bit_cast<Key>(value));
  } else {
    key = derive(key, static_cast<Key>(value));
  }
}

template <class T>
void fill_in(T& given, const T& earlier) {
  if constexpr (requires { *given; }) {
    if (!given) given = earlier;
  }
}

}  // namespace

void check_settings(const Settings& settings) {
  require(settings.kind != Kind::stack, "a stack is trained one layer at a time");
  const double momentum = settings.momentum.value_or(0);
  require(momentum >= 0 && momentum < 1, "momentum must be at least 0 and below 1, not ", momentum);
  const double sparsity = settings.sparsity.value_or(0.5);
  require(sparsity > 0 && sparsity < 1, "sparsity must be above 0 and below 1, not ", sparsity);
  for (const Column& column : settings.visible) check_column(column, false);
  for_each_setting([&](const char* name, auto member) { check_value(name, settings.*member); });
}

Key fingerprint_of(const Settings& settings) {
  Key key = 0;
  for_each_setting([&](const char* /*name*/, auto member) { mix_in(key, settings.*member); });
  return key;
}

Settings carry_over(Settings given, Settings earlier) {
  // Each setting comes after those from which defaults.cpp derives it.
  const auto reopen = [&](auto choice, bool cause) {
    if (cause) (earlier.*choice).reset();
  };
  const auto changes = [&](auto choice) {
    return !(earlier.*choice) || (given.*choice && given.*choice != earlier.*choice);
  };
  reopen(&Settings::reconstruction, given.gibbs_steps && !given.reconstruction &&
                                        earlier.reconstruction == Reconstruction::exact);
  reopen(&Settings::learning_rate,
         given.optimizer != earlier.optimizer || changes(&Settings::reconstruction));
  reopen(&Settings::momentum, given.optimizer != earlier.optimizer);
  reopen(&Settings::link_learning_rate, changes(&Settings::learning_rate));
  reopen(&Settings::centering, changes(&Settings::learning_rate));
  reopen(&Settings::batch_size, changes(&Settings::window));
  earlier.sparsity.reset();  // Unset means no target, not a choice to be made.
  for_each_setting(
      [&](const char* /*name*/, auto member) { fill_in(given.*member, earlier.*member); });
  return given;
}

}  // namespace trbm::core
