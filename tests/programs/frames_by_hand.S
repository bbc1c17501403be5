/* What a compiler may write under -fomit-frame-pointer. frames.h says what each function does. */
#define BEGIN(name) .globl name; .type name, %function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

    .text
#ifdef __x86_64__
BEGIN(keeps_no_frame)
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    call *%rdi
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
END(keeps_no_frame)

BEGIN(borrows_frame_pointer)
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsi, %rbp
1:  dec %rdx
    jg 1b
    call *%rdi
    pop %rbp
    .cfi_def_cfa_offset 8
    ret
END(borrows_frame_pointer)
#else
BEGIN(keeps_no_frame)
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    blr x0
    ldr x30, [sp], 16
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
END(keeps_no_frame)

BEGIN(borrows_frame_pointer)
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, x1
1:  subs x2, x2, 1
    b.gt 1b
    blr x0
    ldp x29, x30, [sp], 16
    .cfi_restore x29
    .cfi_restore x30
    .cfi_def_cfa_offset 0
    ret
END(borrows_frame_pointer)
#endif

    .section .note.GNU-stack, "", %progbits
