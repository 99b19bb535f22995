.long 1
.end
.long 2
