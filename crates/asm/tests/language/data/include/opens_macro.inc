.macro half
.long 1
