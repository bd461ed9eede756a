// The machine code that programs call in place of the driver, dlsym, dlvsym and dlopen.
//
// Each stub asks C++ code what to do, and then jumps to the real function with every register and
// stack argument as it was. So no signature needs to be known, and the real function sees its
// real caller, which dlsym and dlopen depend on.

#include "layer/entry/entry_layout.hpp"

#if defined(__x86_64__)

.macro DRIVER_STUB
  .balign CAPGRAPH_STUB_BYTES
  // UCX hooks a function by moving its first 13 bytes elsewhere, and can move few instructions.
  .rept 3
    movl $index, %eax
  .endr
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
  movl %eax, %edi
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
  movq (%rsp), %rcx
  subq $24, %rsp
  .cfi_adjust_cfa_offset 24
  movq %rdi, (%rsp)
  movq %rsi, 8(%rsp)
  movq %rdx, 16(%rsp)
  call \router
  movq (%rsp), %rdi
  movq 8(%rsp), %rsi
  movq 16(%rsp), %rdx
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
  ENTER 48
  stp x0, x1, [sp, #16]
  str x2, [sp, #32]
  mov x3, x30
  bl \router
  mov x16, x0
  ldp x0, x1, [sp, #16]
  ldr x2, [sp, #32]
  LEAVE 48
  br x16
.endm

#else
#error "The layer is written for x86-64 and ARM64."
#endif

// The router gets three arguments and the caller, and returns the function to jump to.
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

  .text
  ROUTED dlsym, capgraph_route_dlsym
  ROUTED dlopen, capgraph_route_dlopen
  ROUTED capgraph_libc_dlsym, capgraph_route_libc_dlsym
  ROUTED capgraph_libc_dlvsym, capgraph_route_libc_dlvsym
  .hidden capgraph_libc_dlsym, capgraph_libc_dlvsym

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
  .rept CAPGRAPH_STUB_COUNT
    DRIVER_STUB
    .set index, index + 1
  .endr
  .cfi_endproc

  .section .note.GNU-stack, "", %progbits
