.ifndef GUARD
GUARD = 1
.include "defs.inc"
.endif