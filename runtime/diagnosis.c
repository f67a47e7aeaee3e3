#include "runtime/diagnosis.h"

#include "runtime/error.h"
#include "runtime/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* An .icd file holds the name of a driver's library. */
static void diagnose_registration(const char *path, clconvrt_error *error)
{
    size_t size = 0;
    char *text = read_regular_file(path, &size);
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%.*s", text && size < PATH_MAX ? (int)size : 0, text ? text : "");
    free(text);
    library[strcspn(library, "\r\n")] = '\0';
    add_to_error(error, "\n    %s: %s", path,
                 !*library                                 ? "it names no library"
                 : dlopen(library, RTLD_LAZY | RTLD_LOCAL) ? "its driver loads, and offers no platform"
                                                           : dlerror());
}

void diagnose_loader(clconvrt_error *error)
{
    const char *place = variable("OCL_ICD_VENDORS") ? variable("OCL_ICD_VENDORS") : "/etc/OpenCL/vendors";
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, strstr(place, ".icd") ? "%s" : "%s/*.icd", place);
    glob_t found;
    if (glob(pattern, 0, NULL, &found)) {
        add_to_error(error, "\n    no driver is registered in %s", place);
        return;
    }
    for (size_t i = 0; i < found.gl_pathc; i++)
        diagnose_registration(found.gl_pathv[i], error);
    globfree(&found);
}

/* PoCL has tried to make the folder by now, and offers no device without it. */
static void diagnose_pocl_cache(clconvrt_error *error)
{
    char folder[PATH_MAX];
    if (variable("POCL_CACHE_DIR"))
        snprintf(folder, sizeof folder, "%s/", variable("POCL_CACHE_DIR"));
    else if (variable("XDG_CACHE_HOME"))
        snprintf(folder, sizeof folder, "%s/pocl/", variable("XDG_CACHE_HOME"));
    else
        snprintf(folder, sizeof folder, variable("HOME") ? "%s/.cache/pocl/" : "%s/pocl/",
                 variable("HOME") ? variable("HOME") : "/tmp");
    if (access(folder, W_OK))
        add_to_error(error,
                     ": it cannot use its cache folder %s (%s). Set POCL_CACHE_DIR to one that it can write",
                     folder, strerror(errno));
}

void diagnose_platform(const char *name, int code, clconvrt_error *error)
{
    add_to_error(error, "\n  %s is installed, and offers none (OpenCL error %d)", name, code);
    if (!strcmp(name, POCL_PLATFORM))
        diagnose_pocl_cache(error);
}
