// What callers pass to the C API: arguments, outputs and options, good and bad.

#include "test/runtime/Support.h"

#include <cstring>

namespace stepwell::test {
namespace {

using Arguments = RuntimeTest;

abi::Status doNothing(const abi::HostTable &, abi::Call *, const uint64_t *) { return 0; }

TEST_F(Arguments, DevicesAreListedAndOpenedByName) {
  EXPECT_STREQ(sw_device_at(0)->name, "cpu");
  EXPECT_EQ(sw_device_threads(device.get()), 3U);
  sw_device *other = device.get();
  EXPECT_TRUE(fails(sw_device_open("cpu://1", nullptr, &other), SW_NOT_FOUND, "device 'cpu'"));
  EXPECT_EQ(other, nullptr);
  sw_device_options options{sizeof options, SW_MAX_THREADS + 1};
  EXPECT_TRUE(fails(sw_device_open("cpu", &options, &other), SW_INVALID_ARGUMENT, "limit is 1024"));
}

TEST_F(Arguments, StatisticsOfTheFirstHeaderAreNotOverrun) {
  sw_call_statistics statistics{.struct_size = offsetof(sw_call_statistics, device_nanoseconds),
                                .device_nanoseconds = 77};
  sw_call_options options{.struct_size = sizeof options, .statistics = &statistics};
  ASSERT_TRUE(succeeds(Matmul(2, 3, 4).call(context.get(), &options)));
  EXPECT_EQ(statistics.operations, 48U);
  EXPECT_EQ(statistics.device_nanoseconds, 77U);
}

TEST_F(Arguments, ResultsComeWithTheirShapeAndStatistics) {
  Matmul matmul(7, 5, 9);
  sw_call_statistics statistics{sizeof statistics};
  sw_call_options options{.struct_size = sizeof options, .statistics = &statistics};
  ASSERT_TRUE(succeeds(matmul.call(context.get(), &options)));
  EXPECT_EQ(matmul.result, matmul.expected);
  EXPECT_EQ(matmul.resultShape[0], 7);
  EXPECT_EQ(matmul.resultShape[1], 5);
  EXPECT_EQ(matmul.output.size, 140U);
  EXPECT_EQ(statistics.operations, 2U * 7 * 5 * 9);
  EXPECT_EQ(statistics.dispatches, 1U);
  EXPECT_EQ(statistics.peak_bytes, 0U);

  matmul.output.allocate = true;
  ASSERT_TRUE(succeeds(matmul.call(context.get(), &options)));
  BufferHandle buffer(matmul.output.buffer);
  auto *data = static_cast<float *>(sw_buffer_data(buffer.get()));
  EXPECT_EQ(std::vector(data, data + 35), matmul.expected);
  EXPECT_EQ(statistics.peak_bytes, 140U);
}

TEST_F(Arguments, SizesMayBeZero) {
  EXPECT_TRUE(Matmul(0, 4, 5).isRightOn(context.get()));
  EXPECT_TRUE(Matmul(3, 0, 5).isRightOn(context.get()));
  EXPECT_TRUE(Matmul(3, 4, 0).isRightOn(context.get()));
}

TEST_F(Arguments, WrongCountsListTheSignature) {
  Matmul matmul(2, 3, 4);
  EXPECT_TRUE(
      fails(sw_call(context.get(), kMatmul, matmul.inputs, 1, &matmul.output, 1, nullptr),
            SW_INVALID_ARGUMENT,
            "@matmul takes 2 arguments (tensor<?x?xf32>, tensor<?x?xf32>), but was given 1"));
  EXPECT_TRUE(fails(sw_call(context.get(), kMatmul, matmul.inputs, 2, nullptr, 0, nullptr),
                    SW_INVALID_ARGUMENT, "returns 1 result (tensor<?x?xf32>), but was given 0"));
  EXPECT_TRUE(fails(sw_call(context.get(), 2, nullptr, 0, nullptr, 0, nullptr), SW_NOT_FOUND));
}

TEST_F(Arguments, AWrongArgumentNamesBothSides) {
  auto expectRefusal = [&](std::string_view text, const std::function<void(Matmul &)> &spoil) {
    Matmul matmul(2, 3, 4);
    spoil(matmul);
    EXPECT_TRUE(fails(matmul.call(context.get()), SW_INVALID_ARGUMENT, text)) << text;
  };
  expectRefusal("argument 1 ('rhs') of @matmul must be tensor<?x?xf32>, but was given "
                "tensor<4x3xi32>",
                [](Matmul &m) { m.inputs[1].element_type = SW_TYPE_I32; });
  expectRefusal("given tensor<2xf32>", [](Matmul &m) { m.inputs[0].rank = 1; });
  expectRefusal("given tensor<-1x4xf32>", [](Matmul &m) { m.lhsShape[0] = -1; });
  expectRefusal("unknown type 0", [](Matmul &m) { m.inputs[0].element_type = SW_TYPE_NONE; });
  expectRefusal("needs 32 bytes, but was given 31", [](Matmul &m) { m.inputs[0].size = 31; });
  expectRefusal("but was given NULL", [](Matmul &m) { m.inputs[0].data = nullptr; });
  expectRefusal("shape is NULL", [](Matmul &m) { m.inputs[0].shape = nullptr; });
  expectRefusal("sw_input.struct_size is 0", [](Matmul &m) { m.inputs[1].struct_size = 0; });
  expectRefusal("dimension 1 of argument 0 (tensor<2x4xf32>) is 4, but dimension 0 of argument 1 "
                "(tensor<3x3xf32>) is 3",
                [](Matmul &m) { m.rhsShape[0] = 3; });
  EXPECT_TRUE(Matmul(2, 3, 4).isRightOn(context.get()));
}

TEST_F(Arguments, StaticSizesMustMatchAndSignlessMatchesEitherSign) {
  auto pass = [&](sw_element_type parameter, sw_element_type argument, int64_t size = 2) {
    int64_t data[3] = {};
    sw_input input{sizeof input, argument, 1, &size, data, sizeof data};
    return Program(device.get(), {"f", {tensor(parameter, {2})}}, doNothing).call({&input, 1});
  };
  EXPECT_TRUE(succeeds(pass(SW_TYPE_I8, SW_TYPE_UI8)));
  EXPECT_TRUE(succeeds(pass(SW_TYPE_SI16, SW_TYPE_I16)));
  EXPECT_TRUE(succeeds(pass(SW_TYPE_INDEX, SW_TYPE_SI64)));
  EXPECT_TRUE(fails(pass(SW_TYPE_UI8, SW_TYPE_SI8), SW_INVALID_ARGUMENT));
  EXPECT_TRUE(fails(pass(SW_TYPE_I8, SW_TYPE_I16), SW_INVALID_ARGUMENT));
  EXPECT_TRUE(fails(pass(SW_TYPE_I8, SW_TYPE_I1), SW_INVALID_ARGUMENT));
  EXPECT_TRUE(fails(pass(SW_TYPE_F16, SW_TYPE_BF16), SW_INVALID_ARGUMENT));
  EXPECT_TRUE(fails(pass(SW_TYPE_I8, SW_TYPE_I8, 3), SW_INVALID_ARGUMENT,
                    "must be tensor<2xi8>, but was given tensor<3xi8>"));
}

TEST_F(Arguments, HugeSizesAreRefusedWithTheirNumbers) {
  Matmul matmul(0, 0, 0);
  matmul.output.allocate = true;
  matmul.lhsShape[0] = matmul.rhsShape[1] = 4000000000;
  EXPECT_TRUE(fails(matmul.call(context.get()), SW_OUT_OF_MEMORY,
                    "4000000000x4000000000 elements of 4 bytes overflows"));
  matmul.lhsShape[0] = matmul.rhsShape[1] = 100000000;
  EXPECT_TRUE(fails(matmul.call(context.get()), SW_OUT_OF_MEMORY,
                    "tensor<100000000x100000000xf32>: cannot allocate 40000000000000000 bytes"));
  EXPECT_EQ(matmul.output.buffer, nullptr);
}

TEST_F(Arguments, ASmallOutputLearnsWhatItNeeds) {
  Matmul matmul(2, 3, 4);
  matmul.output.capacity = 23;
  EXPECT_TRUE(fails(matmul.call(context.get()), SW_OUTPUT_TOO_SMALL,
                    "tensor<2x3xf32> and needs 24 bytes, but its output holds 23"));
  EXPECT_EQ(matmul.output.size, 24U);
  EXPECT_EQ(matmul.resultShape[1], 3);
}

TEST_F(Arguments, AnOutputMayOverlapAnInput) {
  for (size_t shift : {0, 5, 72}) {
    Matmul matmul(6, 6, 6);
    std::vector<float> memory(108);
    std::ranges::copy(matmul.rhs, &memory[shift ? 36 : 0]);
    matmul.inputs[1].data = &memory[shift ? 36 : 0];
    matmul.output.data = &memory[shift];
    ASSERT_TRUE(succeeds(matmul.call(context.get())));
    EXPECT_TRUE(std::ranges::equal(std::span(memory).subspan(shift, 36), matmul.expected));
  }
}

// UndefinedBehaviorSanitizer stops the kernel if it is handed these pointers as they are.
TEST_F(Arguments, MemoryMayBeMisaligned) {
  Matmul matmul(4, 4, 4);
  alignas(4) char memory[131];
  std::memcpy(memory + 1, matmul.lhs.data(), 64);
  matmul.inputs[0].data = memory + 1;
  matmul.output.data = memory + 67;
  ASSERT_TRUE(succeeds(matmul.call(context.get())));
  std::memcpy(matmul.result.data(), memory + 67, 64);
  EXPECT_EQ(matmul.result, matmul.expected);
}

TEST_F(Arguments, OverlappingOutputsAreRefusedBeforeTheFunctionRuns) {
  Program program(device.get(), {"f", {}, {tensor(SW_TYPE_I32, {2}), scalar(SW_TYPE_I32)}},
                  [](auto &&...) { return 7; });
  int32_t memory[2];
  sw_output outputs[] = {outputTo(memory), outputTo(memory[1])};
  EXPECT_TRUE(fails(program.call({}, outputs), SW_INVALID_ARGUMENT,
                    "result 1 of @f overlaps that for result 0"));
}

TEST_F(Arguments, ScalarsTravelInTheLowBitsOfAWord) {
  Program program(device.get(),
                  {"f", {scalar(SW_TYPE_I16)}, {scalar(SW_TYPE_I16), scalar(SW_TYPE_I1)}},
                  [](auto &table, auto *call, auto *arguments) {
                    table.scalarResult(call, 0, arguments[0] * 3);
                    table.scalarResult(call, 1, ~uint64_t{0});
                    return 0;
                  });
  int16_t numbers[] = {-7, 0, 99};
  uint8_t flag = 0;
  sw_input input{sizeof input, SW_TYPE_I16, 0, nullptr, numbers, 2};
  sw_output outputs[] = {outputTo(numbers[1]), outputTo(flag)};
  ASSERT_TRUE(succeeds(program.call({&input, 1}, outputs)));
  EXPECT_EQ(numbers[1], -21);
  EXPECT_EQ(numbers[2], 99);
  EXPECT_EQ(flag, 1);
  input.element_type = SW_TYPE_F16;
  EXPECT_TRUE(fails(program.call({&input, 1}, outputs), SW_INVALID_ARGUMENT,
                    "must be i16, but was given f16"));
}

TEST_F(Arguments, StructsFromALaterHeaderWorkUnlessTheyAskForMore) {
  struct LaterInput {
    sw_input known;
    uint64_t added;
  };
  Matmul matmul(2, 3, 4);
  LaterInput inputs[] = {{matmul.inputs[0]}, {matmul.inputs[1]}};
  inputs[0].known.struct_size = inputs[1].known.struct_size = sizeof(LaterInput);
  auto call = [&] {
    return sw_call(context.get(), kMatmul, &inputs[0].known, 2, &matmul.output, 1, nullptr);
  };
  ASSERT_TRUE(succeeds(call()));
  EXPECT_EQ(matmul.result, matmul.expected);
  inputs[1].added = 1;
  EXPECT_TRUE(fails(call(), SW_UNSUPPORTED, "newer"));
}

TEST_F(Arguments, NullIsAnErrorAndNotACrash) {
  sw_module *loaded = nullptr;
  sw_context *created = nullptr;
  sw_buffer *buffer = nullptr;
  for (sw_status status :
       {sw_device_open("cpu", nullptr, nullptr),
        sw_module_load_file(device.get(), nullptr, &loaded),
        sw_module_load_memory(device.get(), nullptr, 8, &loaded),
        sw_context_create(nullptr, &created), sw_buffer_allocate(nullptr, 1, &buffer),
        sw_call(nullptr, 0, nullptr, 0, nullptr, 0, nullptr),
        sw_call(context.get(), kMatmul, nullptr, 2, nullptr, 0, nullptr)})
    EXPECT_TRUE(fails(status, SW_INVALID_ARGUMENT, "is NULL"));
}

} // namespace
} // namespace stepwell::test
