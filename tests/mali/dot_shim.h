/* OpenCL C. Makes a driver seem to have the one dot product that SHIM names, which it computes by the
 * extension's specification. */
static inline int shim_dot(char4 a, char4 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

#if SHIM == 0
#define __opencl_c_integer_dot_product_input_4x8bit 1
#undef dot
#define dot shim_dot
#elif SHIM == 1
#define cl_arm_integer_dot_product_accumulate_int8 1
#define arm_dot_acc(a, b, sum) (shim_dot(a, b) + (sum))
#else
#define cl_arm_integer_dot_product_int8 1
#define arm_dot shim_dot
#endif

/* The portable branch declares this name, and so no longer builds. */
#define total !
