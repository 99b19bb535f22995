s_nop 1
// A comment.
s_nop 2
.long 0
