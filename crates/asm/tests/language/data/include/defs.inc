.set FROM_INCLUDE, 7
.macro included a
  .long \a
.endm
s_nop 1
