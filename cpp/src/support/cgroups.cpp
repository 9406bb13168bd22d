#include "support/cgroups.hpp"

#include <algorithm>
#include <fstream>
#include <locale>

namespace trbm::core {

double ControlGroup::number(const char* file, int index) const {
  std::ifstream text;
  text.imbue(std::locale::classic());
  text.open(folder / file);
  double value = 0;
  for (int i = 0; i <= index; ++i) text >> value;
  return text ? value : 0;
}

double cgroup_limit(const std::filesystem::path& root, const std::string& controller, double most,
                    FunctionRef<double(const ControlGroup&)> limit_of) {
  const auto obey = [&](const ControlGroup& group) {
    if (const double limit = limit_of(group); limit > 0) most = std::min(most, limit);
  };
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    ControlGroup group{root / "sys/fs/cgroup", controllers.empty()};
    if (!group.version_2) {
      if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
      group.folder /= controller;
    }
    // A container sees its own group as the topmost.
    obey(group);
    for (const std::filesystem::path& name : std::filesystem::path(path).relative_path()) {
      group.folder /= name;
      obey(group);
    }
  }
  return most;
}

}  // namespace trbm::core
