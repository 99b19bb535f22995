s_nop 0
s_nap 0
