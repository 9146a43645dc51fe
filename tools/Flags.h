// Every flag of every command.

#ifndef STEPWELL_TOOLS_FLAGS_H
#define STEPWELL_TOOLS_FLAGS_H

#include "tools/CommandLine.h"

#include <string>
#include <vector>

namespace stepwell::tools {

inline constexpr Flag kTargetFlag{"--target", "T", "Compile for T (default: the device's)"};
inline constexpr Flag kOutputFileFlag{"-o", "OUT", "Where to write; - is standard output"};
inline constexpr Flag kCompileToFlag{"--compile-to", "PHASE", "Stop after PHASE and write MLIR"};
inline constexpr Flag kCompileFromFlag{"--compile-from", "PHASE", "Resume after PHASE"};
inline constexpr Flag kEmitFlag{"--emit", "KIND",
                                "Write llvm, asm, object, spirv or aie, not a module"};

inline constexpr Flag kTuningFlag{"--tuning", "FILE",
                                  "Use the schedules that `tune` has found; repeatable"};

inline constexpr Flag kModuleFlag{"--module", "FILE", "Another way to give FILE"};
inline constexpr Flag kDeviceFlag{"--device", "D", "Run on D (default: cpu, or the target's)"};
inline constexpr Flag kThreadsFlag{"--threads", "N", "Use N threads (default: every usable CPU)"};
inline constexpr Flag kParametersFlag{"--parameters", "[SCOPE=]FILE",
                                      "Weights in a .safetensors file; repeatable"};
inline constexpr Flag kListDevicesFlag{"--list_devices", "", "List the devices and stop"};

inline constexpr Flag kFunctionFlag{"--function", "F",
                                    "The function to call, if there are several"};
inline constexpr Flag kInputFlag{"--input", "[NAME=]V", "One for each argument"};
inline constexpr Flag kPushConstantsFlag{"--push_constants", "A,B,...",
                                         "The 32-bit words that a dispatch takes"};
inline constexpr Flag kOutputFlag{"--output", "O", "One for each result: @FILE, +FILE, - or empty"};
inline constexpr Flag kMaxElementsFlag{"--output_max_element_count", "N",
                                       "Print N elements of a tensor (default: 1024)"};
inline constexpr Flag kExpectedOutputFlag{"--expected_output", "V",
                                          "One for each result: a value, or (ignored)"};
inline constexpr Flag kF16ThresholdFlag{"--expected_f16_threshold", "X",
                                        "Absolute tolerance for f16 (default: 0.001)"};
inline constexpr Flag kBf16ThresholdFlag{"--expected_bf16_threshold", "X",
                                         "Absolute tolerance for bf16 (default: 0.01)"};
inline constexpr Flag kF32ThresholdFlag{"--expected_f32_threshold", "X",
                                        "Absolute tolerance for f32 (default: 0.0001)"};
inline constexpr Flag kF64ThresholdFlag{"--expected_f64_threshold", "X",
                                        "Absolute tolerance for f64 (default: 0.0001)"};
inline constexpr Flag kRelativeToleranceFlag{"--expected_rtol", "X",
                                             "Relative tolerance (default: 1e-5)"};
inline constexpr Flag kEqualityModeFlag{"--equality_mode", "MODE",
                                        "approximate (default), or exact for equal bytes"};

inline constexpr Flag kExpectFailureFlag{"--expect_failure", "", "Succeed only if a test fails"};
inline constexpr Flag kDimFlag{"--dim", "NAME=N", "The size of a dynamic dimension; repeatable"};
inline constexpr Flag kCacheFlag{"--cache", "",
                                 "Reuse and keep modules as `run` does, and list no features"};
inline constexpr Flag kJsonFlag{"--json", "", "Print one JSON object and nothing else"};
inline constexpr Flag kStepLimitFlag{"--step_limit", "N",
                                     "Stop the interpreter after N ops (default: 1000000000)"};
inline constexpr Flag kStatsFlag{"--stats", "FILE", "Write the simulator's counters, as JSON"};
inline constexpr Flag kGridFlag{"--grid", "X[,Y[,Z]]",
                                "The workgroups of a 'gpu.func' that nothing launches"};
inline constexpr Flag kBlockFlag{"--block", "X[,Y[,Z]]", "The threads in each of those workgroups"};
inline constexpr Flag kProfileFlag{"--profile", "", "Also time each kernel, against its roofline"};
inline constexpr Flag kTraceFlag{"--trace", "FILE", "Write a timeline, for Perfetto"};
inline constexpr Flag kBudgetFlag{"--budget", "SECONDS", "Search for about so long (default: 60)"};
inline constexpr Flag kScheduleSeedFlag{"--schedule-seed", "N",
                                        "Shuffle the NPU's timing, to expose races"};
inline constexpr Flag kTimingOnlyFlag{"--timing-only", "",
                                      "Estimate the NPU's cycles, and compute no values"};
inline constexpr Flag kKernelsFlag{"--kernels", "FILE",
                                   "Bodies for the functions that a design only declares"};
inline constexpr Flag kFullQueueFlag{"--full-queue", "MODE",
                                     "drop or wait, when a design pushes to a full task queue"};
inline constexpr const Flag *kNpuFlags[] = {&kTraceFlag, &kScheduleSeedFlag, &kTimingOnlyFlag,
                                            &kKernelsFlag, &kFullQueueFlag};
inline constexpr Flag kReproducerFlag{"--reproducer", "OUT",
                                      "Write the culprit's input, for stepwell-opt"};

/// `own`, and then the flags of a command that loads files onto a device.
std::vector<const Flag *> withLoadingFlags(std::vector<const Flag *> own);
/// `own`, and then the flags of a command that calls one function.
std::vector<const Flag *> withCallingFlags(std::vector<const Flag *> own);
/// `own`, and then `--stats` and the flags of the NPU simulator.
std::vector<const Flag *> withSimulatorFlags(std::vector<const Flag *> own);

/// The files named with and without `--module`. Throws if there is none.
std::vector<std::string> allFiles(const Arguments &arguments);
/// Throws unless exactly one is named.
std::string singleFile(const Arguments &arguments);

/// The scope and the file of each `--parameters`.
std::vector<std::pair<std::string, std::string>> parameterFiles(const Arguments &arguments);

/// Splits a value of `--dim`.
std::pair<std::string, int64_t> parseDim(const std::string &dim);
/// For a command in which `--dim` can only pin the sizes of an ONNX model.
void refuseDimsUnlessPinned(const Arguments &arguments, bool arePinned);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_FLAGS_H
