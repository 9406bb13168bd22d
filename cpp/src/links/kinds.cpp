#include "links/kinds.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "links/form.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

struct LinkKind {
  std::string_view name;
  std::vector<int> Lags::* lags;
  Side source, target;
  const LinkForm& (*form)();
};

/// Biases sum their links in this order, each from the longest lag down.
constexpr std::array<LinkKind, 7> kLinkKinds = {{
    {"xv", &Lags::xv, Side::inputs, Side::visible, dense_form},
    {"xh", &Lags::xh, Side::inputs, Side::hidden, dense_form},
    {"own", &Lags::own, Side::visible, Side::visible, own_form},
    {"vv", &Lags::vv, Side::visible, Side::visible, dense_form},
    {"vh", &Lags::vh, Side::visible, Side::hidden, dense_form},
    {"hv", &Lags::hv, Side::hidden, Side::visible, dense_form},
    {"hh", &Lags::hh, Side::hidden, Side::hidden, dense_form},
}};

void check_lags(const LinkKind& kind, const std::vector<int>& sorted, const Shape& shape) {
  if (sorted.empty()) return;
  const int shortest = kind.source == Side::inputs ? 0 : 1;
  for (const int lag : sorted) {
    require(lag >= shortest && lag <= kMaxLag, "lags of ", kind.name, " must be from ", shortest,
            " to ", kMaxLag, ", not ", lag);
  }
  const auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
  require(repeated == sorted.end(), "lags of ", kind.name, " list a lag twice");
  require(shape.size_of(kind.source) > 0, "links ", kind.name, " need known inputs");
}

}  // namespace

void declare_links(Layout& layout) {
  std::vector<Link>& links = layout.links;
  for (const LinkKind& kind : kLinkKinds) {
    std::vector<int>& lags = layout.shape.lags.*kind.lags;
    std::sort(lags.begin(), lags.end());
    check_lags(kind, lags, layout.shape);
    if (kind.form == own_form && !lags.empty()) {
      require(lags.back() == std::ssize(lags), "lags of own must be all from 1 to the longest");
      links.push_back({&own_form(), kind.source, kind.target, lags.back(), true});
      own_form().declare(links.back(), std::string(kind.name), layout);
      continue;
    }
    for (auto lag = lags.rbegin(); lag != lags.rend(); ++lag) {
      Link link{&kind.form(), kind.source, kind.target, *lag};
      link.form->declare(link, message(kind.name, '.', *lag), layout);
      const auto into_visibles = std::ranges::find_if(links, [&](const Link& other) {
        return other.lag == link.lag && other.source == link.source && other.form == link.form;
      });
      if (into_visibles != links.end()) into_visibles->twin = static_cast<int>(links.size());
      links.push_back(link);
    }
  }
}

std::optional<Side> add_link_named(const std::string& name, Lags& lags) {
  for (const LinkKind& kind : kLinkKinds) {
    if (kind.form == own_form) continue;
    if (name.size() < kind.name.size() + 2 || !name.starts_with(kind.name)) continue;
    int lag = 0;
    std::from_chars(name.data() + kind.name.size() + 1, name.data() + name.size(), lag);
    if (name != message(kind.name, '.', lag)) continue;
    (lags.*kind.lags).push_back(lag);
    return kind.source;
  }
  return {};
}

}  // namespace trbm::core
