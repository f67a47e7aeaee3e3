/* A child process that talks to the OpenCL driver, so that a crash or a hang there costs only its own work.
 */
#ifndef LIB_TUNE_WORKER_H
#define LIB_TUNE_WORKER_H

#include "ir/text.h"

#include <sys/types.h>

/* In the child, `pid` is 0 and `socket` leads to the parent. */
struct worker {
    pid_t pid;
    int socket;
};

/* The parent keeps waiting for as long as this returns true. It is asked ten times a second. */
struct patience {
    bool (*lasts)(void *data);
    void *data;
};

/* What is left of a message that was received. */
struct message {
    struct context *cx;
    const char *at;
    size_t size;
};

struct reply {
    enum { REPLY_MESSAGE, REPLY_FAILED, REPLY_ABANDONED } kind; /* but for a message, the worker is gone */
    struct message message;
    enum fault fault;
    const char *cause;
};

typedef void worker_task(struct context *cx, struct worker *parent, void *argument);

/* The child has a copy of all memory, so nothing that the task changes or leaks reaches the parent. */
struct worker start_worker(struct context *cx, worker_task *task, void *argument);
/* Ends it, if it has not ended. */
void stop_worker(struct worker *worker);

/* Sending to a process that is gone does nothing; the next `receive` tells. */
void send_message(const struct worker *worker, struct text message);
struct reply receive(struct context *cx, struct worker *worker, struct patience patience);

#define PUT(text, value) text_append(text, &(value), sizeof(value))
void put_string(struct text *text, const char *string);
#define TAKE(message, value) take_bytes(message, &(value), sizeof(value))
void take_bytes(struct message *message, void *bytes, size_t size);
const char *take_string(struct message *message);

double seconds_now(void);

#endif
