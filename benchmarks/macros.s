// Tiles of a matrix product in the style of hand-written libraries: macros, repetitions and
// conditions make nearly all of the code. It is for timing, and computes nothing of use.

.macro allocate counter:req, name:req, count=1, alignment=1
  .if \counter % \alignment
    .set \counter, \counter + \alignment - \counter % \alignment
  .endif
  .set \name, \counter
  .set \counter, \counter + \count
.endm

.macro assert condition:req
  .if !(\condition)
    .error "assertion failed"
  .endif
.endm

.macro wait loads=63, shared=15
  assert (\loads < 64)
  s_waitcnt vmcnt(\loads) lgkmcnt(\shared)
.endm

.macro load base:req, count:req, start=0
  .set .Ldone, 0
  .rept \count / 4
    buffer_load_dwordx4 v[\base + .Ldone:\base + .Ldone + 3], v[address], s[buffer:buffer + 3], 0 offen offset:(\start + 4 * .Ldone) % 4096
    .set .Ldone, .Ldone + 4
  .endr
.endm

.macro multiply_add sum:req, left:req, right:req, first=0
  .if \first
    v_mul_f32 v[\sum], v[\left], v[\right]
  .elseif .amdgcn.gfx_generation_number >= 10
    v_fmac_f32 v[\sum], v[\left], v[\right]
  .else
    v_fma_f32 v[\sum], v[\left], v[\right], v[\sum]
  .endif
.endm

.macro tile step:req
  load a, size, \step * 32
  load b, size, \step * 64
  wait loads=0
  .set row, 0
  .rept size
    .irp column, 0, 1, 2, 3, 4, 5, 6, 7
      multiply_add c + row * size + \column, a + row, b + \column, first=(\step == 0)
    .endr
    .set row, row + 1
  .endr
  s_sub_u32 s[remaining], s[remaining], 1
  s_cbranch_scc1 .Lskip\@
  v_add_u32 v[address], 4 * size, v[address]
.Lskip\@:
.endm

.ifndef tiles
  .set tiles, 500
.endif
.set size, 8
.set vgprs, 0
.set sgprs, 0
allocate vgprs, address
allocate vgprs, a, size, 4
allocate vgprs, b, size, 4
allocate vgprs, c, size * size
allocate sgprs, remaining
allocate sgprs, buffer, 4, 4

product:
.set step, 0
.rept tiles
  tile step
  .set step, step + 1
.endr
  s_endpgm
