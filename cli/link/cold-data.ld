/* Large data that a start does not read. cli/build.rs says why it is set apart. */
SECTIONS { .rodata.cold : {
    *(.rodata.*pinion_builtins*CODE*)
    */libonig_sys-*(.rodata*)
    */libpinion_authoring-*(.rodata..Lanon*)
    */libpinion_http-*(.rodata..Lanon*)
    */libtwo_face-*(.rodata*)
} } INSERT AFTER .eh_frame;
