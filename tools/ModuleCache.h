// Modules that were compiled before, as files in a folder that many processes may use at once. A
// file appears whole or not at all, and stays readable for those who have opened it. The cache
// never fails a command: whatever goes wrong is a miss.

#ifndef STEPWELL_TOOLS_MODULECACHE_H
#define STEPWELL_TOOLS_MODULECACHE_H

#include <filesystem>
#include <optional>

namespace stepwell::tools {

class ModuleCache {
public:
  /// As the environment describes it. Nothing if it is turned off, or has no folder that only this
  /// user can write.
  static std::optional<ModuleCache> open();

  /// The path of a module, which may yet be damaged. `key` is a fingerprint.
  std::optional<std::string> find(const std::string &key) const;
  /// Makes room by removing those that have gone unused the longest.
  void store(const std::string &key, std::string_view module) const;

private:
  ModuleCache(std::filesystem::path folder, uint64_t mostBytes)
      : folder(std::move(folder)), mostBytes(mostBytes) {}

  void trim() const;

  std::filesystem::path folder;
  uint64_t mostBytes;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_MODULECACHE_H
