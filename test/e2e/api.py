"""The runtime's C API through ctypes, for tests that make several calls on one context."""

import ctypes as c

import numpy as np

DTYPES = {1: np.bool_, 2: np.int8, 4: np.int32, 5: np.int64, 15: np.float16, 17: np.float32}
SIZES = c.POINTER(c.c_int64)


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Value = struct(name=c.c_char_p, type=c.c_char_p, element=c.c_int, scalar=c.c_bool, rank=c.c_size_t)
Values = c.POINTER(c.POINTER(Value))
Function = struct(
    name=c.c_char_p, inputs=c.c_size_t, arguments=Values, outputs=c.c_size_t, results=Values
)
Input = struct(
    own=c.c_size_t, element=c.c_int, rank=c.c_size_t, shape=SIZES, data=c.c_void_p, size=c.c_size_t
)
Output = struct(
    own=c.c_size_t,
    data=c.c_void_p,
    capacity=c.c_size_t,
    allocate=c.c_bool,
    shape=SIZES,
    size=c.c_size_t,
    buffer=c.c_void_p,
)
Statistics = struct(
    own=c.c_size_t,
    operations=c.c_uint64,
    dispatches=c.c_uint64,
    peak=c.c_uint64,
    temporary=c.c_uint64,
)
Options = struct(own=c.c_size_t, cancellation=c.c_void_p, statistics=c.POINTER(Statistics))


class CallError(Exception):
    pass


class Runtime:
    def __init__(self, bin_dir):
        self.library = c.CDLL(str(bin_dir.parent / "lib" / "libstepwell_runtime.so"))
        self.library.sw_status_message.restype = c.c_char_p
        self.library.sw_module_function_at.restype = c.POINTER(Function)
        self.library.sw_buffer_data.restype = c.c_void_p
        self.device = self.create("sw_device_open", b"cpu", None)

    def check(self, name, *arguments):
        function = getattr(self.library, name)
        function.restype = c.c_void_p
        if status := function(*arguments):
            raise CallError(self.library.sw_status_message(c.c_void_p(status)).decode())

    def create(self, name, *arguments):
        handle = c.c_void_p()
        self.check(name, *arguments, c.byref(handle))
        return handle

    def load(self, path):
        return Module(self, self.create("sw_module_load_file", self.device, bytes(path)))


class Module:
    def __init__(self, runtime, handle):
        self.runtime, self.handle = runtime, handle
        self.functions = {}
        while info := runtime.library.sw_module_function_at(handle, len(self.functions)):
            self.functions[info[0].name.decode()] = len(self.functions), info[0]

    def add_parameters(self, scope, path):
        self.runtime.check("sw_module_add_parameters", self.handle, scope.encode(), bytes(path))

    def context(self):
        return Context(self, self.runtime.create("sw_context_create", self.handle))


class Context:
    def __init__(self, module, handle):
        self.module, self.handle = module, handle
        # Of the last call.
        self.statistics = Statistics(c.sizeof(Statistics))

    def __call__(self, name, *arrays):
        """Gives the function's one result, or else the list of them."""
        runtime = self.module.runtime
        index, info = self.module.functions[name]
        numbers = {np.dtype(dtype): number for number, dtype in DTYPES.items()}
        inputs = (Input * len(arrays))()
        for slot, a in enumerate(arrays):
            shape = (c.c_int64 * a.ndim)(*a.shape)
            inputs[slot] = c.sizeof(Input), numbers[a.dtype], a.ndim, shape, a.ctypes.data, a.nbytes
        results = [result[0] for result in info.results[: info.outputs]]
        outputs = (Output * len(results))()
        for slot, result in enumerate(results):
            outputs[slot] = c.sizeof(Output), None, 0, True, (c.c_int64 * result.rank)()
        options = Options(c.sizeof(Options), None, c.pointer(self.statistics))
        counts = c.c_size_t(len(inputs)), c.c_size_t(len(outputs))
        arguments = c.c_size_t(index), inputs, counts[0], outputs, counts[1], c.byref(options)
        runtime.check("sw_call", self.handle, *arguments)

        values = []
        for result, output in zip(results, outputs, strict=True):
            buffer = c.c_void_p(output.buffer)
            data = c.string_at(runtime.library.sw_buffer_data(buffer), output.size)
            runtime.library.sw_buffer_release(buffer)
            shape = output.shape[: result.rank]
            values.append(np.frombuffer(data, DTYPES[result.element]).reshape(shape))
        return values[0] if len(values) == 1 else values
