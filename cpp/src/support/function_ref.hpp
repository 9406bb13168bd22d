#pragma once

#include <type_traits>
#include <utility>

namespace trbm::core {

template <class Signature>
class FunctionRef;

/// A borrowed callable. Unlike std::function it never allocates.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class F>
    requires(!std::is_same_v<F, FunctionRef>)
  FunctionRef(const F& callable)
      : callable_(&callable), call_([](const void* f, Arguments... arguments) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Arguments>(arguments)...);
        }) {}

  Result operator()(Arguments... arguments) const {
    return call_(callable_, std::forward<Arguments>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Arguments...);
};

}  // namespace trbm::core
