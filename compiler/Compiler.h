// The compiler as a library. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_COMPILER_COMPILER_H
#define STEPWELL_COMPILER_COMPILER_H

#include "compiler/TuningFile.h"

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

/// Each field is a flag's value as the user wrote it; empty means that it was not given.
struct CompileOptions {
  /// `--target`: one variant each. None means this machine's CPU.
  std::vector<std::string> targets;
  /// `--compile-from`: the phase that the source has already been through.
  std::string from;
  /// `--compile-to`: the phase after which to stop and give MLIR text.
  std::string to;
  /// `--emit`: what to give in place of a module.
  std::string emit;
  /// `--dim`: the named sizes of an ONNX model that are to be static.
  std::map<std::string, int64_t> pinned;
  /// `--tuning`.
  Tuning tuning;
  /// Whether to fill `CompileResult::kernels`.
  bool listsKernels = false;
  /// If set, it is told the name of each step that starts, from any thread.
  std::function<void(std::string_view step)> onStep;
};

struct CompiledVariant {
  std::string target;
  /// What a device must have to run it, beyond the baseline of its kind.
  std::vector<std::string> features;
};

struct TunableKernel {
  std::string name;
  TuningKey key;
  std::string schedule;
  /// Schedules that fit it and differ a little from that, the most promising first.
  std::vector<std::string> neighbours;
};

struct CompileResult {
  bool succeeded = false;
  /// The bytes of a module file, or what `to` or `emit` asked for.
  std::string output;
  /// Errors and notes, ready to print, each line ended. On failure there is one error.
  std::string diagnostics;
  /// Filled when `output` is a module.
  std::vector<CompiledVariant> variants;
  std::vector<TunableKernel> kernels;
};

/// Compiles MLIR text or bytecode, which must be followed by a NUL. `sourceName` is what
/// diagnostics call it. If LLVM itself runs out of memory or threads, which it cannot recover from,
/// the process prints that and exits with 1.
CompileResult compile(std::string_view source, const std::string &sourceName,
                      const CompileOptions &options);

/// 32 hex digits that stand for all that decides the module of such a `compile`: the source and any
/// external data, the options, what the targets mean on this machine, and this very build of the
/// compiler. Empty if one of those cannot be had.
std::string fingerprint(std::string_view source, const std::string &sourceName,
                        const CompileOptions &options);

bool isOnnxModel(std::string_view source);

/// Applies MLIR's own `--mlir-*` flags (IR printing, timing, threading) to this process. Call it
/// at most once, before `compile`. Returns an error message, or an empty string.
std::string applyMlirFlags(const std::vector<std::string> &flags);

struct TargetSummary {
  /// A value for `--target`.
  std::string name;
  std::string description;
};

std::vector<TargetSummary> listTargets();

/// Such as "LLVM 22.1.8".
std::string backendVersion();

} // namespace stepwell

#endif // STEPWELL_COMPILER_COMPILER_H
