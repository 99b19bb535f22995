.if 0
