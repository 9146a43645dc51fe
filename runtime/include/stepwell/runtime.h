// Stepwell's runtime: loads compiled modules and calls their functions. See docs/c-api.md.
//
// Rules that hold for every function here, unless it says otherwise:
//  - Any thread may call it, and many may at once on the same handles.
//  - It does not wait for other calls, and keeps no pointer that it was given.
//  - On failure it sets its `out_` handle to NULL and changes nothing else.
//  - A handle is released once, and not while another thread is using it. Handles keep alive what
//    they were made from, so they can be released in any order. Releasing NULL does nothing.
//
// Later releases append fields to structs and values to enums. A struct that the caller fills is
// zeroed first and has `struct_size` set to its `sizeof`; zero is every field's default.
//
// After fork(), the child can go on using every handle, and thread pools restart by themselves.
// Calls that other threads were making do not continue in the child. A context whose globals such
// a call was using refuses, in the child, every function that uses globals. Once a process has
// started a GPU's driver, its child can only release what was made from that driver's devices.

#ifndef STEPWELL_RUNTIME_H
#define STEPWELL_RUNTIME_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SW_API __attribute__((visibility("default")))

/// The runtime's release, such as "0.1.0". The string is static.
SW_API const char *sw_version(void);

//===--- Status -------------------------------------------------------------------------------===//

/// NULL is success. Anything else is an error that the caller owns and releases.
typedef struct sw_error *sw_status;

typedef enum sw_code {
  SW_OK = 0,
  /// The caller's arguments are wrong: a count, a type, a shape, a NULL.
  SW_INVALID_ARGUMENT = 1,
  /// No such file, device, function or parameter.
  SW_NOT_FOUND = 2,
  /// The bytes are not a module, or are cut or damaged.
  SW_INVALID_MODULE = 3,
  /// The module is from a newer release, or needs what this device lacks.
  SW_UNSUPPORTED = 4,
  /// A size overflows, or there is not enough memory.
  SW_OUT_OF_MEMORY = 5,
  /// A result does not fit in the caller's buffer.
  SW_OUTPUT_TOO_SMALL = 6,
  /// The program stopped itself, for example on dynamic sizes that disagree.
  SW_PROGRAM_ERROR = 7,
  /// The function ran to its end, but `check` ops failed. The message has a line for each.
  SW_CHECK_FAILED = 8,
  SW_CANCELLED = 9,
  /// The operating system refused something.
  SW_SYSTEM_ERROR = 10,
  /// A parameter file is damaged or of another kind, or holds a weight with the wrong type.
  SW_INVALID_PARAMETERS = 11,
  /// A GPU has faulted or was reset. Release the device and all made from it, and open it again;
  /// for CUDA and HIP, in a new process.
  SW_DEVICE_LOST = 12,
} sw_code;

/// `SW_OK` for NULL.
SW_API sw_code sw_status_code(sw_status status);
/// Lives as long as `status`, and has no final newline. Empty for NULL.
SW_API const char *sw_status_message(sw_status status);
SW_API void sw_status_release(sw_status status);

//===--- Types --------------------------------------------------------------------------------===//

/// The numbers are stored in modules and never change.
typedef enum sw_element_type {
  SW_TYPE_NONE = 0,
  /// One byte each, holding 0 or 1.
  SW_TYPE_I1 = 1,
  SW_TYPE_I8 = 2,
  SW_TYPE_I16 = 3,
  SW_TYPE_I32 = 4,
  SW_TYPE_I64 = 5,
  SW_TYPE_SI8 = 6,
  SW_TYPE_SI16 = 7,
  SW_TYPE_SI32 = 8,
  SW_TYPE_SI64 = 9,
  SW_TYPE_UI8 = 10,
  SW_TYPE_UI16 = 11,
  SW_TYPE_UI32 = 12,
  SW_TYPE_UI64 = 13,
  /// Eight bytes, signless.
  SW_TYPE_INDEX = 14,
  SW_TYPE_F16 = 15,
  SW_TYPE_BF16 = 16,
  SW_TYPE_F32 = 17,
  SW_TYPE_F64 = 18,
  SW_TYPE_F8E3M4 = 19,
  SW_TYPE_F8E4M3 = 20,
  SW_TYPE_F8E4M3FN = 21,
  SW_TYPE_F8E4M3FNUZ = 22,
  SW_TYPE_F8E4M3B11FNUZ = 23,
  SW_TYPE_F8E5M2 = 24,
  SW_TYPE_F8E5M2FNUZ = 25,
  SW_TYPE_F8E8M0FNU = 26,
  /// These two take the low bits of a byte each.
  SW_TYPE_F6E2M3FN = 27,
  SW_TYPE_F6E3M2FN = 28,
  /// Packed, as i4 is.
  SW_TYPE_F4E2M1FN = 29,
  /// The real part, then the imaginary part.
  SW_TYPE_COMPLEX_F32 = 30,
  SW_TYPE_COMPLEX_F64 = 31,
  /// For an integer that has no name above, add its width, below 64: ui4 is `SW_TYPE_UIN + 4`.
  /// Widths 1, 2 and 4 are packed: they fill each byte from its low bits up, with no gap between
  /// rows. Any other takes the low bits of 1, 2, 4 or 8 bytes, and the bits above it mean nothing.
  SW_TYPE_IN = 0x100,
  SW_TYPE_SIN = 0x200,
  SW_TYPE_UIN = 0x300,
  /// Not a type: it lets the enum hold the numbers that later releases add.
  SW_TYPE_MAX_ENUM = 0x7fffffff,
} sw_element_type;

/// MLIR's spelling, such as "bf16", as a static string. NULL for a number that is not a type.
SW_API const char *sw_element_type_name(sw_element_type type);
/// The bits that one element takes in a tensor. Zero for a number that is not a type.
SW_API size_t sw_element_type_bits(sw_element_type type);

/// In a signature, a size that each call chooses.
#define SW_DYNAMIC ((int64_t)-1)

/// An argument or a result in a function's signature. Its module owns it.
typedef struct sw_value_info {
  /// Empty if the program gives it none.
  const char *name;
  /// MLIR's spelling, such as "tensor<?x8xf32>" or "i32".
  const char *type;
  sw_element_type element_type;
  /// Tells `f32` from `tensor<f32>`. Both have rank 0, and both are passed in the same way.
  bool is_scalar;
  size_t rank;
  /// `rank` sizes, each of which may be `SW_DYNAMIC`.
  const int64_t *shape;
  /// `rank` names. Dynamic sizes of one function that must agree have the same name. A name is
  /// empty for a static size, and for a result's size that is not one of the arguments'.
  const char *const *symbols;
  /// `rank` sizes to try the function with: the static size, or for a dynamic one what the program
  /// suggests, or `SW_DYNAMIC` if it suggests nothing.
  const int64_t *suggested_shape;
} sw_value_info;

/// Its module owns it.
typedef struct sw_function_info {
  const char *name;
  size_t argument_count;
  const sw_value_info *const *arguments;
  size_t result_count;
  const sw_value_info *const *results;
  /// If set, calls on one context take turns with those of other functions that have it set.
  bool uses_globals;
} sw_function_info;

//===--- Devices ------------------------------------------------------------------------------===//

/// An open device, with its threads and its cache of memory. Modules share both.
typedef struct sw_device sw_device;

/// The runtime owns it, until the process ends.
typedef struct sw_device_info {
  /// What `sw_device_open` takes, such as "cpu", "vulkan://0" or "cuda://1".
  const char *name;
  /// One line for people.
  const char *description;
} sw_device_info;

/// This machine's device number `index`, or NULL past the last. The CPU is the first; asking for
/// any other loads the system's Vulkan, CUDA and HIP drivers.
SW_API const sw_device_info *sw_device_at(size_t index);

#define SW_MAX_THREADS 1024

typedef struct sw_device_options {
  size_t struct_size;
  /// How many threads work on one call, the caller's included; at most `SW_MAX_THREADS`. Zero
  /// means one for each CPU that the affinity mask and the cgroup's quota allow.
  size_t threads;
} sw_device_options;

/// "vulkan" means "vulkan://0". `options` may be NULL. The caller releases `*out_device`. The CPU's
/// threads inherit this thread's affinity; if the system refuses to start some, calls run on the
/// rest. A GPU ignores `threads`.
SW_API sw_status sw_device_open(const char *name, const sw_device_options *options,
                                sw_device **out_device);
/// The thread count that `sw_device_open` settled on.
SW_API size_t sw_device_threads(const sw_device *device);
/// The last release of a device or of anything made from it waits for its idle threads to exit.
SW_API void sw_device_release(sw_device *device);

//===--- Buffers ------------------------------------------------------------------------------===//

/// Host memory from a device's cache: aligned to 64 bytes, and on huge pages if it is large.
typedef struct sw_buffer sw_buffer;

/// The contents are undefined. The caller releases `*out_buffer`.
SW_API sw_status sw_buffer_allocate(sw_device *device, size_t bytes, sw_buffer **out_buffer);
/// Not NULL, even for zero bytes. Lives as long as `buffer`.
SW_API void *sw_buffer_data(const sw_buffer *buffer);
SW_API void sw_buffer_release(sw_buffer *buffer);

//===--- Modules ------------------------------------------------------------------------------===//

/// A loaded `.swm` file. It holds machine code: trust it as you would a shared library.
typedef struct sw_module sw_module;

/// Checks the file and loads the best variant that `device` can run; blocks while it reads. The
/// constants stay mapped from the file, so replace it by renaming, never by writing over it.
/// With a NULL `device` no code is loaded: the module can be listed, but not called.
/// The caller releases `*out_module`.
SW_API sw_status sw_module_load_file(sw_device *device, const char *path, sw_module **out_module);
/// As `sw_module_load_file`, but copies what it needs: `bytes` can be freed once it returns.
SW_API sw_status sw_module_load_memory(sw_device *device, const void *bytes, size_t size,
                                       sw_module **out_module);
/// Offers the tensors of a `.safetensors` file as the module's parameters in `scope`, which is ""
/// or NULL for the unnamed scope. Give each shard in turn, before the module's first context. The
/// file stays mapped, so replace it by renaming, never by writing over it.
SW_API sw_status sw_module_add_parameters(sw_module *module, const char *scope, const char *path);
SW_API void sw_module_release(sw_module *module);

/// Function number `index`, or NULL past the last.
SW_API const sw_function_info *sw_module_function_at(const sw_module *module, size_t index);
/// Gives the number of the function called `name`. The error lists those that there are.
SW_API sw_status sw_module_find_function(const sw_module *module, const char *name,
                                         size_t *out_index);

/// The code for one target. Its module owns it.
typedef struct sw_variant_info {
  /// Such as "cpu:x86-64-v3".
  const char *target;
  /// The kind of device: "cpu", "vulkan", "cuda" or "hip".
  const char *device;
  /// "x86_64" or "aarch64".
  const char *architecture;
  /// What the CPU must have beyond its architecture's baseline, in LLVM's spelling; or what the
  /// GPU must have or be, such as "int64", "threads=256", "sm_80" and "gfx942".
  size_t feature_count;
  const char *const *features;
  /// Whether this is the variant that calls run.
  bool is_loaded;
} sw_variant_info;

/// Variant number `index`, or NULL past the last.
SW_API const sw_variant_info *sw_module_variant_at(const sw_module *module, size_t index);

//===--- Contexts and calls -------------------------------------------------------------------===//

/// A module, with a copy of its globals that lasts from call to call.
typedef struct sw_context sw_context;

/// The globals start at their initial values. The caller releases `*out_context`.
/// A module's first context also finds its parameters, packs them and runs its initializer; others
/// wait for that, and share the results. If it fails, the next one tries again.
SW_API sw_status sw_context_create(sw_module *module, sw_context **out_context);
SW_API void sw_context_release(sw_context *context);

/// A flag that stops the calls that were given it.
typedef struct sw_cancellation sw_cancellation;

/// The caller releases `*out_cancellation`, once those calls have returned.
SW_API sw_status sw_cancellation_create(sw_cancellation **out_cancellation);
/// Makes those calls, running and future, return `SW_CANCELLED` in place of starting their next
/// kernel. It cannot be undone. Safe in a signal handler.
SW_API void sw_cancellation_request(sw_cancellation *cancellation);
SW_API void sw_cancellation_release(sw_cancellation *cancellation);

/// An argument: dense, row-major, in the host's byte order. A scalar is passed with rank 0.
typedef struct sw_input {
  size_t struct_size;
  /// The parameter's type. For integers of one width, signless matches signed and unsigned.
  sw_element_type element_type;
  size_t rank;
  const int64_t *shape;
  /// Never written. It is copied first if it is not aligned to its element type. It may be NULL if
  /// there are no elements.
  const void *data;
  /// The bytes at `data`: at least what the shape needs.
  size_t size;
} sw_input;

/// Where a result goes. A scalar is stored as a tensor of rank 0 would be.
typedef struct sw_output {
  size_t struct_size;
  /// The caller's memory, and the bytes that it can hold. It may be misaligned or overlap inputs,
  /// at the cost of a copy. Two results that overlap are an error.
  void *data;
  size_t capacity;
  /// If set, `data` and `capacity` are ignored and the result comes back in `buffer`.
  bool allocate;
  /// NULL, or room for as many sizes as the result's rank, which the call fills.
  int64_t *shape;
  /// Set by the call: the bytes in the result.
  size_t size;
  /// Set by the call: after success with `allocate`, a buffer that the caller releases; else NULL.
  sw_buffer *buffer;
} sw_output;

/// What one call did.
typedef struct sw_call_statistics {
  size_t struct_size;
  /// Arithmetic operations in its kernels; a multiply-add is two.
  uint64_t operations;
  uint64_t dispatches;
  /// The most memory that it held at once: temporaries, the kernels' scratch and the results that
  /// the runtime allocated. The caller's own buffers, constants and globals are not counted.
  uint64_t peak_bytes;
  /// The most that temporaries alone held at once.
  uint64_t temporary_bytes;
  /// The time that a GPU spent on its kernels and copies, by the GPU's own clock: moving arguments
  /// and results is left out. Zero on the CPU.
  uint64_t device_nanoseconds;
} sw_call_statistics;

typedef struct sw_call_options {
  size_t struct_size;
  /// May be NULL.
  const sw_cancellation *cancellation;
  /// May be NULL. Filled whether or not the call succeeds.
  sw_call_statistics *statistics;
} sw_call_options;

/// Calls function number `function` and blocks until its results are complete; the calling thread
/// does part of the work. Many threads may call on one context at once. `options` may be NULL.
///
/// A failure leaves no buffer to release and the context usable. The outputs' memory is then
/// undefined, and the globals keep what was written to them before it, but for those of dynamic
/// shape, which stay as they were. After `SW_OUTPUT_TOO_SMALL`, `size` and `shape` of the output at
/// fault say what it needs.
SW_API sw_status sw_call(sw_context *context, size_t function, const sw_input *inputs,
                         size_t input_count, sw_output *outputs, size_t output_count,
                         const sw_call_options *options);

#ifdef __cplusplus
} // extern "C"
#endif

// NOLINTEND(modernize-*,readability-identifier-naming)

#endif // STEPWELL_RUNTIME_H
