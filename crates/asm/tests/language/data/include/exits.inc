.long 1
.exitm
.long 2
