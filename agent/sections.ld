/* A page fault maps the neighboring pages too, so what a healthy JVM with default options never uses is kept together.
   The linker takes an inline function from the first archive that has it, so C++ code is selected by its mangled name. */
SECTIONS {
  .text.optional : {
    *libssl.a:*(.text .text.*)
    *libcrypto.a:*(.text .text.*)
    *libpcre2-8.a:*(.text .text.*)
    *(.text.unlikely .text.unlikely.*)
    *(.text.*4YAML* .text._ZNSt*Mbean* .text.*8jvmwatch4heap* .text.*HprofWriter* .text.*LiveGraph*)
    *_mbeans.a:*(.text._ZN8jvmwatch* .text._ZNK8jvmwatch*)
  }
}
INSERT AFTER .text;

SECTIONS {
  .rodata.optional : {
    *libssl.a:*(.rodata .rodata.*)
    *libcrypto.a:*(.rodata .rodata.*)
    *libpcre2-8.a:*(.rodata .rodata.*)
    *_html.a:*(.rodata .rodata.*)
  }
}
INSERT AFTER .rodata;
