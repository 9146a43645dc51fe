// RUN: stepwell-opt %s --input-unwrap-executables --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s
// What is printed parses again.
// RUN: stepwell-opt %s --split-input-file | stepwell-opt --split-input-file

#layout = #hal.pipeline.layout<constants = 2, bindings = [#hal.pipeline.binding<storage_buffer>]>

// CHECK-LABEL: func.func private @helper
// CHECK-LABEL: func.func @entry
//       CHECK:   scf.for %[[ID:.+]] = %c0{{.*}} to %c5
//       CHECK:     hal.interface.constant.load layout(<constants = 2>)
//       CHECK:     call @helper(%[[ID]])
//   CHECK-NOT: @entry
hal.executable private @executable {
  hal.executable.variant public @first target(<"llvm-cpu", "elf">) {
    hal.executable.export public @entry ordinal(0) layout(#layout)
        count(%device: !hal.device) -> (index, index, index) {
      %c1 = arith.constant 1 : index
      %c5 = arith.constant 5 : index
      hal.return %c1, %c5, %c1 : index, index, index
    }
    builtin.module {
      func.func @helper(%i: index) { return }
      func.func @entry() {
        %id = hal.interface.workgroup.id[1] : index
        call @helper(%id) : (index) -> ()
        return
      }
    }
  }
  hal.executable.variant public @second target(<"rocm", "hsaco">) {
    hal.executable.export public @entry ordinal(0) layout(#layout)
    builtin.module { func.func @entry() { return } }
  }
}

// -----

hal.executable.source public @source {
  hal.executable.export public @no_grid ordinal(0) layout(#hal.pipeline.layout<bindings = []>)
  builtin.module {
    func.func @no_grid() {
      // expected-error @+1 {{does not say how many workgroups there are}}
      %id = hal.interface.workgroup.id[0] : index
      %x = arith.addi %id, %id : index
      return
    }
  }
}

// -----

// expected-error @+1 {{holds no module}}
hal.executable public @binary_only {
  hal.executable.variant public @v target(<"cuda", "ptx">) objects([#hal.executable.object<{}>]) {
  }
}

// -----

func.func @launches_nothing() {
  // expected-error @+1 {{no executable exports @missing::@entry}}
  flow.dispatch @missing::@entry() : () -> ()
  return
}
