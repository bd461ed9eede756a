// The fat binary of transfer_kernels.cu. Compiling PTX as a program runs would take over 100 ms.

  .section .rodata
  .balign 16
  .globl capgraph_transfer_image
  .hidden capgraph_transfer_image
capgraph_transfer_image:
  .incbin CAPGRAPH_IMAGE

  .section .note.GNU-stack, "", %progbits
