/* Links a program where a kernel would be, to stand in for vmlinux. */
ENTRY(main)
SECTIONS {
    . = 0xffffffff81000000;
    .text : { _text = .; _stext = .; *(.text*) _etext = .; }
    .notes : { *(.note.gnu.build-id) }
    . = ALIGN(0x10000);
    .bss : { *(.bss*) }
}
