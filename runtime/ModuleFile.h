// Writes and reads module files (`.swm`). docs/module-format.md gives the layout.
// These functions throw nothing but std::bad_alloc.

#ifndef STEPWELL_RUNTIME_MODULEFILE_H
#define STEPWELL_RUNTIME_MODULEFILE_H

#include "runtime/Abi.h"
#include "runtime/Packing.h"
#include "stepwell/runtime.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

inline constexpr uint32_t kModuleFormatVersion = 1;

/// A variant's constants start at a multiple of this in the file, and of at least 64 in memory.
inline constexpr size_t kConstantsAlignment = 4096;

/// A last function of this name is hidden from callers, and runs once before any other.
inline constexpr std::string_view kInitializerName = "sw.initializer";

struct Dimension {
  /// A size, or `SW_DYNAMIC`.
  int64_t size = SW_DYNAMIC;
  /// For a dynamic size: its name, shared by the sizes of this function that must agree. The
  /// runtime refuses arguments that give one name two values. Empty means no name.
  std::string symbol;
  /// For a dynamic size: a value to try the function with, or `SW_DYNAMIC` for none.
  int64_t suggestedSize = SW_DYNAMIC;

  bool operator==(const Dimension &) const = default;
};

/// An argument or a result.
struct ValueSignature {
  /// May be empty.
  std::string name;
  sw_element_type elementType = SW_TYPE_NONE;
  /// `f32` as opposed to `tensor<f32>`. A scalar has no dimensions.
  bool isScalar = false;
  std::vector<Dimension> dimensions;

  bool operator==(const ValueSignature &) const = default;
};

struct FunctionSignature {
  std::string name;
  std::vector<ValueSignature> arguments;
  std::vector<ValueSignature> results;
  /// Whether it asks for `HostTable::globals`, or has `reads` or `writes`.
  bool usesGlobals = false;
  /// The globals of dynamic shape that its last arguments are, and that its last results replace.
  /// Global n starts as result n of the initializer.
  std::vector<int64_t> reads;
  std::vector<int64_t> writes;

  bool operator==(const FunctionSignature &) const = default;
};

/// A tensor that is known only at load: a parameter, or a result of the initializer.
struct LateConstant {
  static constexpr int64_t kNone = -1;

  bool isParameter() const { return result == kNone; }
  bool isGlobal() const { return globalsOffset != kNone; }

  int64_t result = kNone;
  std::string scope;
  std::string key;
  sw_element_type elementType = SW_TYPE_NONE;
  std::vector<int64_t> shape;
  Packing packing;
  /// Whether only the initializer reads it.
  bool isTransient = false;
  /// Where each context's globals get a copy of it.
  int64_t globalsOffset = kNone;

  bool operator==(const LateConstant &) const = default;
};

/// The code and data for one target. It does not own the bytes that it views.
struct ModuleVariant {
  /// Such as "cpu:x86-64-v3".
  std::string target;
  /// The kind of device that runs the kernels.
  std::string device = "cpu";
  /// The architecture of `object`, as runtime/CpuFeatures.h spells it.
  std::string architecture;
  /// Names from runtime/CpuFeatures.h.
  std::vector<std::string> features;
  /// An ELF shared object that exports the two symbols of runtime/Abi.h.
  std::string_view object;
  std::string_view constants;
  /// Each context's globals start as these bytes, and then so many zeros.
  std::string_view globals;
  uint64_t zeroedGlobalsBytes = 0;
  /// Segments 1 and up of `HostTable::constants`.
  std::vector<LateConstant> lateConstants;

  bool operator==(const ModuleVariant &) const = default;
};

struct ModuleDescription {
  uint32_t abiVersion = abi::kVersion;
  /// In the order of `abi::kFunctionsSymbol`.
  std::vector<FunctionSignature> functions;
  std::vector<ModuleVariant> variants;

  bool operator==(const ModuleDescription &) const = default;
};

/// A blob that is written straight into the file, because weights run to gigabytes.
struct UnwrittenBlob {
  size_t bytes = 0;
  /// Its target starts as zeros.
  std::function<void(char *target)> write;
};

/// The bytes of a module file. Equal blobs are stored once. If `constants` is not empty, it stands
/// for those of each variant, and blobs there are equal if they are one object.
std::string writeModule(const ModuleDescription &description,
                        std::span<const UnwrittenBlob *const> constants = {});

struct ModuleReadResult {
  /// Empty on failure. Its blobs are views of the bytes that were read.
  std::optional<ModuleDescription> description;
  /// On failure, `SW_INVALID_MODULE` or `SW_UNSUPPORTED`, and the cause.
  sw_code code = SW_OK;
  std::string error;
};

/// Checks and parses a module file. Safe on any bytes; runs none of them.
ModuleReadResult readModule(std::string_view bytes);

/// Whether `bytes` begin as a module does, even one cut to its first byte. False if there are none.
bool looksLikeModule(std::string_view bytes);

/// Makes the header's size and checksum fit the bytes; does nothing if the header is cut.
/// `writeModule` ends with it, and tests and fuzzers use it to reach the checks behind those two.
void sealModule(std::span<char> bytes);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_MODULEFILE_H
