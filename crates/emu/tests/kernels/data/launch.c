// Reports what a launch gives a kernel. record.sh compiles it into compiled/.

#define GLOBAL __attribute__((address_space(1)))
#define LOCAL __attribute__((address_space(3)))
#define CONSTANT __attribute__((address_space(4)))
#define B(name) __builtin_amdgcn_##name()

static __attribute__((noinline)) unsigned triple(unsigned value) { return 3 * value; }

// The loader fills in the function's address, and the host the number.
__attribute__((visibility("protected"))) unsigned (*function)(unsigned) = triple;
__attribute__((visibility("protected"))) unsigned variable;

__attribute__((amdgpu_kernel, visibility("protected"))) void
launch(GLOBAL unsigned *out, unsigned short small, float divisor, LOCAL unsigned *shared) {
  CONSTANT unsigned short *packet = (CONSTANT unsigned short *)B(dispatch_ptr);
  CONSTANT unsigned *counts = (CONSTANT unsigned *)B(implicitarg_ptr);
  unsigned item = B(workitem_id_x) + packet[2] * (B(workitem_id_y) + packet[3] * B(workitem_id_z));
  unsigned group = B(workgroup_id_x) + counts[0] * (B(workgroup_id_y) + counts[1] * B(workgroup_id_z));
  unsigned items = packet[2] * packet[3] * packet[4];

  volatile unsigned private[4];
  private[item % 4] = group * items + item;
  shared[item] = function(private[item % 4]) + small + variable;
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  B(s_barrier);
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
  ((GLOBAL float *)out)[group * items + item] = shared[items - 1 - item] / divisor;
}
