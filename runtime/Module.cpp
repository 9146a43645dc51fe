// Reads a module, chooses one of its variants and loads that.

#include "runtime/Module.h"

#include "runtime/HostCpu.h"
#include "runtime/Text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

namespace stepwell {
namespace {

/// Empty if the variant can run.
std::string findObstacle(const ModuleVariant &variant, const Device &device) {
  if (variant.device != device.kind())
    return "is for the device '" + variant.device + "', not '" + std::string(device.kind()) + "'";
  if (variant.architecture != kHostArchitecture)
    return "is for " + variant.architecture + ", but this machine is " +
           std::string(kHostArchitecture);
  std::string lacking = device.findLacking(variant.features);
  return lacking.empty() ? "" : "needs " + lacking;
}

/// For what cannot be mapped, such as a pipe. Stops early on what is no module: it may never end.
Status readStream(const FileDescriptor &file, std::string &bytes) {
  std::vector<char> chunk(size_t{64} << 10);
  while (bytes.empty() || looksLikeModule(bytes)) {
    ssize_t count = read(file.get(), chunk.data(), chunk.size());
    if (count == 0)
      break;
    if (count > 0)
      bytes.append(chunk.data(), count);
    else if (errno != EINTR)
      return Status::fromErrno(errno, "cannot read it");
  }
  return {};
}

} // namespace

Status chooseVariant(std::span<const ModuleVariant> variants, const Device &device,
                     size_t &chosen) {
  const ModuleVariant *best = nullptr;
  std::vector<std::string> obstacles;
  for (const ModuleVariant &variant : variants) {
    if (std::string obstacle = findObstacle(variant, device); !obstacle.empty())
      obstacles.push_back(variant.target + " " + obstacle);
    else if (!best || device.rank(variant.features) > device.rank(best->features))
      best = &variant;
  }
  if (!best)
    return {SW_UNSUPPORTED, "no variant of the module can run here: " + join(obstacles, "; ")};
  chosen = best - variants.data();
  return {};
}

Status Module::loadFile(Device *device, const char *path) {
  FileDescriptor opened(open(path, O_RDONLY | O_CLOEXEC));
  struct stat facts{};
  if (!opened.isOpen() || fstat(opened.get(), &facts) != 0)
    return Status::fromErrno(errno, "cannot open it");
  auto size = static_cast<size_t>(facts.st_size);
  if (S_ISREG(facts.st_mode) && size > 0)
    file = mapFile(opened, size);
  if (file)
    return loadBytes(device, {reinterpret_cast<const char *>(file.get()), size});
  std::string bytes;
  STEPWELL_TRY(readStream(opened, bytes));
  return loadBytes(device, bytes);
}

Status Module::loadBytes(Device *device, std::string_view bytes) {
  ModuleReadResult read = readModule(bytes);
  if (!read.description)
    return {read.code, std::move(read.error)};
  for (FunctionSignature &function : read.description->functions)
    describe(std::move(function));
  for (const ModuleVariant &variant : read.description->variants)
    describe(variant);
  if (!device)
    return {};
  size_t chosen = 0;
  STEPWELL_TRY(chooseVariant(read.description->variants, *device, chosen));
  variants[chosen].info.is_loaded = true;
  return loadVariant(*device, read.description->variants[chosen]);
}

void Module::describe(FunctionSignature function) {
  signatures.push_back(std::make_unique<Signature>(function));
  if (function.name == kInitializerName)
    return;
  function.arguments.resize(function.arguments.size() - function.reads.size());
  function.results.resize(function.results.size() - function.writes.size());
  exports.push_back({std::make_unique<Signature>(function), function.reads, function.writes});
}

void Module::describe(const ModuleVariant &variant) {
  auto &[info, stored, features] = variants.emplace_back();
  stored = {variant.target, variant.device, variant.architecture, variant.features};
  for (const std::string &feature : stored.features)
    features.push_back(feature.c_str());
  info = {.target = stored.target.c_str(),
          .device = stored.device.c_str(),
          .architecture = stored.architecture.c_str(),
          .feature_count = features.size(),
          .features = features.data()};
}

Status Module::loadVariant(Device &device, const ModuleVariant &variant) {
  STEPWELL_TRY(hostCode.load(variant.object));
  functions = static_cast<const abi::Function *>(hostCode.symbol(abi::kFunctionsSymbol));
  if (!functions)
    return {SW_INVALID_MODULE, "the module's machine code has no table of functions"};
  STEPWELL_TRY(device.load(variant, hostCode, kernels));
  return weights.load(device, variant, /*isMapped=*/file != nullptr);
}

Status Module::findFunction(std::string_view name, size_t &index) const {
  std::vector<std::string> known;
  for (const ExportedFunction &function : exports) {
    if (function.signature->info().name == name) {
      index = known.size();
      return {};
    }
    known.emplace_back(function.signature->info().name);
  }
  return {SW_NOT_FOUND, "unknown function '" + std::string(name) + "'; the module has" +
                            (known.empty() ? " none" : ": " + join(known))};
}

} // namespace stepwell
