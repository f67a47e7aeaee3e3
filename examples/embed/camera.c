/* Runs a model on a camera's frame where it lies: V4L2 exports the frame as a dma-buf, Arm's driver imports
 * that, and the plan takes it for its input. The camera must give grey pictures of the plan's size.
 *
 *     clconvc compile edges.seg -D H=480 -D W=640 --target mali-g610 -o edges.plan
 *     cc camera.c $(pkg-config --cflags --libs clconvrt) -lOpenCL -o camera
 *     ./camera edges.plan /dev/video0
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>
#include <clconvrt.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>

/* It needs <time.h> first. */
#include <linux/videodev2.h>

enum { FRAMES = 30 };

static clconvrt_error error;

static void require(int holds, const char *otherwise)
{
    if (!holds) {
        fprintf(stderr, "camera: %s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

/* Returns the dma-buf of the camera's first buffer. */
static int export_frame(int camera, const clconvrt_tensor *picture)
{
    require(picture->type == CLCONVRT_U8 && picture->rank == 2, "the plan must take a grey picture of bytes");
    struct v4l2_pix_format wanted = {(__u32)picture->dims[1], (__u32)picture->dims[0], V4L2_PIX_FMT_GREY};
    struct v4l2_format format = {V4L2_BUF_TYPE_VIDEO_CAPTURE, {.pix = wanted}};
    const struct v4l2_pix_format *given = &format.fmt.pix;
    require(!ioctl(camera, VIDIOC_S_FMT, &format) && given->pixelformat == wanted.pixelformat &&
                given->height == wanted.height && given->width == wanted.width &&
                given->bytesperline == wanted.width,
            "the camera gives no grey picture of the plan's size without gaps between its rows");
    struct v4l2_requestbuffers request = {1, V4L2_BUF_TYPE_VIDEO_CAPTURE, V4L2_MEMORY_MMAP};
    struct v4l2_exportbuffer export = {V4L2_BUF_TYPE_VIDEO_CAPTURE, .flags = O_RDWR};
    require(!ioctl(camera, VIDIOC_REQBUFS, &request) && !ioctl(camera, VIDIOC_EXPBUF, &export),
            "the camera exports no dma-buf");
    return export.fd;
}

static cl_mem import_frame(cl_platform_id platform, cl_context context, int frame, size_t bytes)
{
    void *address = clGetExtensionFunctionAddressForPlatform(platform, "clImportMemoryARM");
    require(address != NULL, "the driver lacks cl_arm_import_memory");
    __typeof__(clImportMemoryARM) *import;
    memcpy(&import, &address, sizeof import);
    const cl_import_properties_arm properties[] = {CL_IMPORT_TYPE_ARM, CL_IMPORT_TYPE_DMA_BUF_ARM, 0};
    cl_mem memory = import(context, CL_MEM_READ_ONLY, properties, &frame, bytes, NULL);
    require(memory != NULL, "the driver cannot import the dma-buf");
    return memory;
}

/* The camera gets the buffer back only after the run that reads it. */
static void run_on_frames(int camera, clconvrt_instance *instance)
{
    struct v4l2_buffer buffer = {.type = V4L2_BUF_TYPE_VIDEO_CAPTURE, .memory = V4L2_MEMORY_MMAP};
    for (int frame = 0; frame < FRAMES; frame++) {
        require(!ioctl(camera, VIDIOC_QBUF, &buffer) &&
                    (frame || !ioctl(camera, VIDIOC_STREAMON, &buffer.type)) &&
                    !ioctl(camera, VIDIOC_DQBUF, &buffer),
                "the camera gives no frame");
        const void *strength = NULL;
        require(!clconvrt_enqueue(instance, &error) && !clconvrt_map_output(instance, 0, &strength, &error),
                error.message);
        printf("frame %d: %g in the corner\n", frame, *(const float *)strength);
    }
}

int main(int argc, char **argv)
{
    require(argc == 3, "expected a plan and a camera");
    clconvrt_plan *plan;
    require(!clconvrt_plan_load_file(argv[1], &plan, &error), error.message);
    const clconvrt_tensor *picture = &clconvrt_plan_describe(plan)->inputs[0];
    int camera = open(argv[2], O_RDWR);
    require(camera >= 0, "cannot open the camera");
    int frame = export_frame(camera, picture);

    cl_platform_id platform;
    cl_device_id id = NULL;
    require(!clGetPlatformIDs(1, &platform, NULL) &&
                !clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &id, NULL),
            "there is no GPU");
    cl_context context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
    clconvrt_device *device;
    clconvrt_instance *instance = NULL;
    require(!clconvrt_device_adopt(context, id, &device, &error) &&
                !clconvrt_instance_create(plan, device, NULL, &instance, &error),
            error.message);
    cl_mem input = import_frame(platform, context, frame, clconvrt_tensor_bytes(picture));
    require(!clconvrt_bind_input(instance, 0, input, &error), error.message);
    run_on_frames(camera, instance);
    return EXIT_SUCCESS;
}
