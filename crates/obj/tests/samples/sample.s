// One of each thing that the linker reads.
.section .text.function, "axG", @progbits, function, comdat
.weak function
.hidden function
function:
.cfi_startproc
    s_add_u32 s4, s4, .Ltext@rel32@lo+4
    s_add_u32 s4, s4, shared@gotpcrel32@lo+4
.cfi_endproc
.text
.globl kernel
kernel:
    s_branch function
.section .rodata.str1.1, "aMS", @progbits, 1
.Ltext: .asciz "text"
.data
.quad kernel
.comm shared, 8, 8
.section .debug_info, "", @progbits
.quad function
.fill 200
