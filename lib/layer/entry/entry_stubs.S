// The machine code that programs call in place of the driver, dlsym and dlopen.
//
// Each stub asks C++ code what to do, and then jumps to the real function with every register and
// stack argument as it was. So no signature needs to be known, and the real function sees its
// real caller, which dlsym and dlopen depend on.

#include "layer/entry/entry_layout.hpp"

#if defined(__x86_64__)

.macro DRIVER_STUB
  .balign CAPGRAPH_STUB_BYTES
  endbr64
  movl $index, %r11d
  jmp dispatch
.endm

.macro DISPATCH
  subq $184, %rsp
  .cfi_adjust_cfa_offset 184
  .set at, 0
  .irp register, rdi, rsi, rdx, rcx, r8, r9
    movq %\register, at(%rsp)
    .set at, at + 8
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps %xmm\n, 48 + 16 * \n(%rsp)
  .endr
  movl %r11d, %edi
  movq %rsp, %rsi
  leaq 192(%rsp), %rdx
  movq 184(%rsp), %rcx
  call capgraph_dispatch
  movq %rax, %r11
  movl %edx, %eax
  .set at, 0
  .irp register, rdi, rsi, rdx, rcx, r8, r9
    movq at(%rsp), %\register
    .set at, at + 8
  .endr
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movaps 48 + 16 * \n(%rsp), %xmm\n
  .endr
  addq $184, %rsp
  .cfi_adjust_cfa_offset -184
  testq %r11, %r11
  jz 1f
  jmp *%r11
1:
  ret
.endm

.macro ROUTE router
  endbr64
  movq (%rsp), %rdx
  subq $24, %rsp
  .cfi_adjust_cfa_offset 24
  movq %rdi, (%rsp)
  movq %rsi, 8(%rsp)
  call \router
  movq (%rsp), %rdi
  movq 8(%rsp), %rsi
  addq $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
.endm

#elif defined(__aarch64__)

.macro DRIVER_STUB
  .balign CAPGRAPH_STUB_BYTES
  hint #34  // bti c
  mov w17, #index
  b dispatch
.endm

.macro ENTER bytes
  stp x29, x30, [sp, #-\bytes]!
  .cfi_adjust_cfa_offset \bytes
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
.endm

.macro LEAVE bytes
  ldp x29, x30, [sp], #\bytes
  .cfi_adjust_cfa_offset -\bytes
  .cfi_restore x29
  .cfi_restore x30
.endm

.macro EACH_ARGUMENT_PAIR move
  \move x0, x1, [sp, #16]
  \move x2, x3, [sp, #32]
  \move x4, x5, [sp, #48]
  \move x6, x7, [sp, #64]
  \move q0, q1, [sp, #80]
  \move q2, q3, [sp, #112]
  \move q4, q5, [sp, #144]
  \move q6, q7, [sp, #176]
.endm

.macro DISPATCH
  ENTER 208
  EACH_ARGUMENT_PAIR stp
  mov w0, w17
  add x1, sp, #16
  add x2, sp, #208
  mov x3, x30
  bl capgraph_dispatch
  mov x16, x0
  mov w17, w1
  EACH_ARGUMENT_PAIR ldp
  LEAVE 208
  cbz x16, 1f
  br x16
1:
  mov w0, w17
  ret
.endm

.macro ROUTE router
  hint #34  // bti c
  ENTER 32
  stp x0, x1, [sp, #16]
  mov x2, x30
  bl \router
  mov x16, x0
  ldp x0, x1, [sp, #16]
  LEAVE 32
  br x16
.endm

#else
#error "The layer is written for x86-64 and ARM64."
#endif

.macro ROUTED name, router
  .globl \name
  .type \name, %function
  .balign 16
\name:
  .cfi_startproc
  ROUTE \router
  .cfi_endproc
  .size \name, . - \name
.endm

// With one @, the name is bound at run time but is invisible to the static linker and to dlsym. So
// a program that names libcuda still gets it under --as-needed, and a probe for a driver that isn't
// loaded still fails.
.macro EXPORTED name
  .balign CAPGRAPH_STUB_BYTES
  .globl capgraph_stub_\name
  .type capgraph_stub_\name, %function
  .symver capgraph_stub_\name, \name@CAPGRAPH_DRIVER
capgraph_stub_\name:
  DRIVER_STUB
  .size capgraph_stub_\name, . - capgraph_stub_\name
  .set index, index + 1
.endm

// Each line of the list has two stubs, even if the function has no per-thread twin.
.macro EXPORTED_PAIR name, twin
  EXPORTED \name
  .ifb \twin
    DRIVER_STUB
    .set index, index + 1
  .else
    EXPORTED \name\twin
  .endif
.endm

  .text
  ROUTED dlsym, capgraph_route_dlsym
  ROUTED dlopen, capgraph_route_dlopen

  .type dispatch, %function
  .balign 16
dispatch:
  .cfi_startproc
  DISPATCH
  .cfi_endproc
  .size dispatch, . - dispatch

  .globl capgraph_entry_stubs
  .hidden capgraph_entry_stubs
  .balign CAPGRAPH_STUB_BYTES
capgraph_entry_stubs:
  .cfi_startproc
  .set index, 0
#define PLAIN(name, suffix, version, twin, rule) EXPORTED_PAIR name##suffix, twin
#define TYPED(name, suffix, version, twin, rule) EXPORTED_PAIR name##suffix, twin
#include "layer/driver/functions.inc"
  .rept CAPGRAPH_STUB_COUNT - index
    DRIVER_STUB
    .set index, index + 1
  .endr
  .cfi_endproc

  .section .note.GNU-stack, "", %progbits
