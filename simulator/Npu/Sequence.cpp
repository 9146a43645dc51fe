#include "simulator/Npu/Sequence.h"

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Chains.h"
#include "simulator/Npu/Npu.h"

namespace stepwell::sim::npu {

static std::shared_ptr<Chain> readMemcpy(Design &design, const Allocation &allocation,
                                         aie::DmaMemcpyNdOp op, const Array &buffer,
                                         ArrayRef<int64_t> numbers) {
  ArrayRef<int64_t> offsets = numbers.take_front(4), sizes = numbers.slice(4, 4),
                    strides = numbers.take_back(4);
  Channel &channel = *allocation.channel;
  Transfer transfer = beginTransfer(design, channel, op.getBuffer(), buffer, op);
  for (auto [offset, stride] : llvm::zip_equal(offsets, strides))
    if (int64_t term = 0; llvm::MulOverflow(offset, stride, term) ||
                          llvm::AddOverflow(transfer.offset, term, transfer.offset))
      illegal("the offsets " + formatIndices(offsets) + " overflow");
  transfer.length = countElements(sizes.drop_front());
  transfer.iteration = {sizes[0], strides[0]};
  for (size_t i : {1, 2, 3})
    transfer.axes.push_back({sizes[i], strides[i]});
  auto chain = std::make_shared<Chain>();
  Descriptor &descriptor = chain->descriptors.emplace_back(op, channel, transfer);
  setId(descriptor, channel, static_cast<int64_t>(op.getId()));
  setPacket(descriptor, allocation.packet);
  setPacket(descriptor, op->getAttr("packet"));
  return chain;
}

/// Whether the type of a descriptor's buffer tells how far it may go.
static bool hasKnownExtent(Design &design, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return (design.buffers.contains(buffer) || !buffer.getDefiningOp()) && type.hasStaticShape() &&
         type.getLayout().isIdentity();
}

void Sequence::translateMemcpy(Translator &t, Operation *generic) {
  auto op = cast<aie::DmaMemcpyNdOp>(generic);
  const Allocation &allocation = design.getAllocation(op.getMetadata(), op);
  if (op.getDynamic().empty() && hasKnownExtent(design, op.getBuffer()))
    readMemcpy(design, allocation, op, describeBuffer(op.getBuffer().getType()), op.getNumbers());
  Channel &channel = *allocation.channel;
  t.emit([this, op, &allocation, &channel, buffer = t.array(op.getBuffer()),
          numbers = t.indices(aie::getNumbers(op)),
          issuesToken = op.getIssueToken() || !channel.isSender](Frame &f) {
    std::shared_ptr<Chain> chain = readMemcpy(design, allocation, op, f[buffer], f[numbers]);
    controller.write(Process::of(f), channel, chain);
    controller.push(Process::of(f), channel,
                    {chain, chain->descriptors.front().iteration.size, issuesToken, op});
  });
}

void Sequence::translateConfigureTask(Translator &t, Operation *op) {
  Allocation where{};
  if (auto named = dyn_cast<aie::ConfigureTaskForOp>(op)) {
    where = design.getAllocation(named.getSymbol(), op);
  } else {
    auto placed = cast<aie::ConfigureTaskOp>(op);
    where = {&design.getChannel(design.getTile(placed.getTile(), op),
                                placed.getDirection() == "MM2S", placed.getChannel(), op),
             placed.getPacketAttr()};
  }
  DenseMap<Value, IndexSlot> numbers;
  DenseMap<Value, ArraySlot> buffers;
  bool isConstant = true;
  for (Operation &inner : op->getRegion(0).getOps()) {
    if (!isa<aie::DmaBdOp, aie::UseLockOp, aie::BdPacketOp, aie::NextBdOp, aie::EndOp>(inner)) {
      t.emit(t.single(&inner));
      continue;
    }
    for (Value operand : inner.getOperands()) {
      if (isa<MemRefType>(operand.getType()))
        buffers[operand] = t.array(operand);
      else if (isa<IntegerType>(operand.getType()))
        numbers[operand] = t.index(operand);
      isConstant &= !buffers.contains(operand) || hasKnownExtent(design, operand);
    }
  }
  auto read = [this, op, where](const Operands &operands) {
    std::shared_ptr<Chain> chain =
        readChain(design, *where.channel, op->getRegion(0).front(), operands);
    for (Descriptor &descriptor : chain->descriptors)
      if (!descriptor.packetId)
        setPacket(descriptor, where.packet);
    return chain;
  };
  if (isConstant && numbers.empty())
    read({[](OpFoldResult number) { return *getConstantIntValue(number); },
          [](Value buffer) { return describeBuffer(buffer.getType()); }});
  t.emit([this, read, numbers, buffers, channel = where.channel, to = t.cells(op->getResult(0)),
          model = Task{nullptr, getInteger(op, "repeat_count") + 1,
                       getInteger(op, "issue_token") != 0}](Frame &f) {
    auto getNumber = [&](OpFoldResult number) {
      auto value = dyn_cast<Value>(number);
      return value ? f[numbers.at(value)] : *getConstantIntValue(number);
    };
    Task task = model;
    task.chain = read({getNumber, [&](Value buffer) { return f[buffers.at(buffer)]; }});
    controller.write(Process::of(f), *channel, task.chain);
    f.setIndex(to, std::ssize(tasks));
    tasks.push_back({channel, task});
  });
}

void Sequence::translateUseOfTask(Translator &t, Operation *op) {
  t.emit([this, op, number = t.index(op->getOperand(0))](Frame &f) {
    if (f[number] < 0 || f[number] >= std::ssize(tasks))
      illegal("the operand is not a task");
    auto [channel, task] = tasks[f[number]];
    if (isa<aie::StartTaskOp>(op))
      return controller.push(Process::of(f), *channel,
                             {task.chain, getInteger(op, "repeat_count", task.runs - 1) + 1,
                              task.issuesToken && getInteger(op, "no_token") == 0, op});
    if (isa<aie::AwaitTaskOp>(op))
      Controller::takeToken(Process::of(f), *channel);
    Controller::free(*channel, *task.chain);
  });
}

/// In 2024 `npu1` numbered five columns, but tokens counted from the second, which is the first
/// that has a shim DMA. Such a design shows itself by a wait on column 0, where it has no tile.
static int64_t findFirstColumn(Design &design) {
  bool usesFirst = llvm::any_of(design.tileOf, [](auto &tile) { return tile.second->column == 0; });
  if (usesFirst || cast<aie::DeviceOp>(design.device).getChip() != "npu1")
    return 0;
  auto isOnFirst = [](aie::SyncOp op) { return WalkResult(failure(op.getNumbers()[0] == 0)); };
  return design.device->walk(isOnFirst).wasInterrupted() ? 1 : 0;
}

Sequence::Sequence(Design &design)
    : design(design), controller(design), firstColumn(findFirstColumn(design)) {}

void Sequence::translateSync(Translator &t, Operation *op) {
  t.emit([this, op, numbers = t.indices(aie::getNumbers(cast<aie::SyncOp>(op)))](Frame &f) {
    Sizes given = f[numbers];
    int64_t column = given[0], row = given[1], direction = given[2], channel = given[3];
    Tile &corner = design.getTile(column, row, op);
    for (int64_t i = 0; i < given[4]; ++i)
      for (int64_t j = 0; j < given[5]; ++j)
        Controller::takeToken(
            Process::of(f),
            design.getChannel(design.getTile(firstColumn + corner.column + i, corner.row + j, op),
                              direction != 0, channel, op));
  });
}

bool Sequence::translateRawOp(Translator &t, Operation *op) {
  auto emitWrite = [&](auto write) {
    t.emit([this, op, numbers = t.indices(aie::getNumbers(write))](Frame &f) {
      Sizes given = f[numbers];
      Process::of(f).spend(kControllerCycles);
      controller.writeWord(Process::of(f), op, given[0], 0, given[1],
                           given.size() > 2 ? given[2] : ~0U);
    });
  };
  if (auto write = dyn_cast<aie::RtpWriteOp>(op)) {
    emitWrite(write);
  } else if (auto write = dyn_cast<aie::Write32Op>(op)) {
    emitWrite(write);
  } else if (auto write = dyn_cast<aie::MaskWrite32Op>(op)) {
    emitWrite(write);
  } else if (auto write = dyn_cast<aie::BlockWriteOp>(op)) {
    t.emit([this, op, address = write.getAddress(), data = t.array(write.getData())](Frame &f) {
      Process::of(f).spend(kControllerCycles);
      for (auto [i, cell] : llvm::enumerate(f[data].readAll())) {
        if (cell.undefined)
          undefinedReaches("a write to the array");
        controller.writeWord(Process::of(f), op, address, static_cast<int64_t>(i), cell.bits, ~0U);
      }
    });
  } else if (isa<aie::WriteBdOp>(op)) {
    t.emit([this, op](Frame &f) { controller.writeRawDescriptor(Process::of(f), op); });
  } else if (auto patch = dyn_cast<aie::AddressPatchOp>(op)) {
    t.emit([this, op, byte = t.index(aie::getNumbers(patch).front())](Frame &f) {
      controller.patchAddress(op, f[byte]);
    });
  } else if (auto push = dyn_cast<aie::PushQueueOp>(op)) {
    Channel &channel = design.getChannel(design.getTile(push.getColumn(), push.getRow(), op),
                                         push.getDirection() == "MM2S", push.getChannel(), op);
    t.emit([this, &channel, numbers = t.indices(aie::getNumbers(push)),
            issuesToken = getInteger(op, "issue_token") != 0](Frame &f) {
      controller.pushRaw(Process::of(f), channel, f[numbers[0]],
                         std::min<int64_t>(f[numbers[1]], INT32_MAX) + 1, issuesToken);
    });
  } else {
    return false;
  }
  return true;
}

void Sequence::translateRun(Translator &t, Operation *generic) {
  auto op = cast<aie::RunOp>(generic);
  StringRef name = op->getParentOfType<aie::ConfigureOp>().getSymbol();
  Operation *callee = nullptr;
  for (auto device : design.device->getBlock()->getOps<aie::DeviceOp>())
    for (Operation *sequence : listSequences(device))
      if (device.getLabel() == name && getSequenceName(sequence) == op.getSymbol())
        callee = sequence;
  if (!callee)
    illegal("there is no sequence @" + op.getSymbol() + " in a device @" + name);
  if (callee->walk([](aie::RunOp) { return WalkResult::interrupt(); }).wasInterrupted())
    unsupported("@" + op.getSymbol() + " cannot run another sequence in its turn");
  if (!llvm::hasSingleElement(op->getBlock()->getOps<aie::RunOp>()))
    unsupported("each run starts on a fresh device, so an 'aiex.configure' can hold only one");
  t.emit([callee, from = t.slots(op.getValues())](Frame &f) {
    auto values = llvm::map_to_vector(from, [&](const Slot &slot) { return f.get(slot); });
    runDesign(f.machine, callee, values);
  });
}

void Sequence::translate(Translator &t, Process &process, Operation *op) {
  if (controller.arguments.empty())
    controller.arguments = process.arguments;
  if (isa<aie::DmaMemcpyNdOp>(op)) {
    translateMemcpy(t, op);
  } else if (auto wait = dyn_cast<aie::DmaWaitOp>(op)) {
    t.emit([channel = design.getAllocation(wait.getSymbol(), op).channel](Frame &f) {
      Controller::takeToken(Process::of(f), *channel);
    });
  } else if (isa<aie::SyncOp>(op)) {
    translateSync(t, op);
  } else if (isa<aie::ConfigureTaskOp, aie::ConfigureTaskForOp>(op)) {
    translateConfigureTask(t, op);
  } else if (isa<aie::StartTaskOp, aie::AwaitTaskOp, aie::FreeTaskOp>(op)) {
    translateUseOfTask(t, op);
  } else if (auto set = dyn_cast<aie::SetLockOp>(op)) {
    Lock &lock = design.getLock(set.getLock(), op);
    lock.releasers.insert(&process);
    t.emit([op, &lock, value = t.index(aie::getNumbers(set).front())](Frame &f) {
      Process::of(f).spend(kControllerCycles);
      lock.set(f[value], op);
    });
  } else if (isa<aie::ConfigureOp>(op)) {
    if (!op->getRegion(0).empty())
      t.emit(t.region(op->getRegion(0), {}));
  } else if (isa<aie::RunOp>(op)) {
    translateRun(t, op);
  } else if (isa<aie::LoadPdiOp>(op)) {
    auto name = op->getAttrOfType<FlatSymbolRefAttr>("device_ref");
    bool isFirst = llvm::all_of(llvm::make_range(op->getBlock()->begin(), op->getIterator()),
                                [](Operation &earlier) { return isMemoryEffectFree(&earlier); });
    if (!isFirst ||
        (name && name.getValue() != cast<aie::DeviceOp>(design.device).getLabel().value_or("main")))
      unsupported("a sequence can load only its own design, and only before all else");
  } else if (!translateRawOp(t, op)) {
    unsupported("a runtime sequence cannot run this op");
  }
}

} // namespace stepwell::sim::npu
