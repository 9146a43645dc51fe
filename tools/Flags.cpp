// The groups of flags that commands share.

#include "tools/Flags.h"

#include "tools/Error.h"

#include <unistd.h>

namespace stepwell::tools {

std::vector<const Flag *> withLoadingFlags(std::vector<const Flag *> own) {
  own.insert(own.end(), {&kParametersFlag, &kDeviceFlag, &kThreadsFlag, &kStepLimitFlag,
                         &kListDevicesFlag, &kModuleFlag, &kTargetFlag, &kTuningFlag, &kMlirFlags});
  return own;
}

std::vector<const Flag *> withCallingFlags(std::vector<const Flag *> own) {
  own.insert(own.end(),
             {&kFunctionFlag, &kInputFlag, &kPushConstantsFlag, &kOutputFlag, &kMaxElementsFlag,
              &kExpectedOutputFlag, &kF16ThresholdFlag, &kBf16ThresholdFlag, &kF32ThresholdFlag,
              &kF64ThresholdFlag, &kRelativeToleranceFlag, &kEqualityModeFlag});
  return withLoadingFlags(std::move(own));
}

std::vector<const Flag *> withSimulatorFlags(std::vector<const Flag *> own) {
  own.push_back(&kStatsFlag);
  own.insert(own.end(), std::begin(kNpuFlags), std::end(kNpuFlags));
  return own;
}

std::vector<std::string> allFiles(const Arguments &arguments) {
  std::vector<std::string> files = arguments.all(kModuleFlag);
  files.insert(files.end(), arguments.files.begin(), arguments.files.end());
  if (files.empty())
    throw Error("no FILE was given; name one, or - for standard input");
  return files;
}

std::string singleFile(const Arguments &arguments) {
  std::vector<std::string> files = allFiles(arguments);
  if (files.size() > 1)
    throw Error("this command takes one FILE, but got both " + quote(files[0]) + " and " +
                quote(files[1]));
  return files.front();
}

std::vector<std::pair<std::string, std::string>> parameterFiles(const Arguments &arguments) {
  std::vector<std::pair<std::string, std::string>> files;
  for (const std::string &value : arguments.all(kParametersFlag)) {
    // A path may hold an = too.
    size_t equals = access(value.c_str(), F_OK) == 0 ? std::string::npos : value.find('=');
    std::string file = value.substr(equals + 1);
    if (file.empty())
      throw Error("--parameters needs [SCOPE=]FILE");
    files.emplace_back(equals == std::string::npos ? "" : value.substr(0, equals), file);
  }
  return files;
}

std::pair<std::string, int64_t> parseDim(const std::string &dim) {
  size_t equals = dim.rfind('=');
  if (equals == std::string::npos)
    throw Error("--dim takes NAME=N, but got " + quote(dim));
  std::string name = dim.substr(0, equals);
  return {name, parseInteger(dim.substr(equals + 1), 0, INT64_MAX, "--dim=" + name)};
}

void refuseDimsUnlessPinned(const Arguments &arguments, bool arePinned) {
  if (!arePinned && arguments.last(kDimFlag))
    throw Error("here --dim pins the named sizes of an ONNX model, but this file is none");
}

} // namespace stepwell::tools
