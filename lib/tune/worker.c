#include "lib/tune/worker.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICK_MS = 100, LARGEST_MESSAGE = 1 << 28 };

/* With a fault, the body is its text. */
struct header {
    enum fault fault;
    uint32_t size;
};

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void send_all(int socket, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL));
        if (sent < 0)
            return;
        done += (size_t)sent;
    }
}

static void send_framed(int socket, enum fault fault, const char *body, size_t size)
{
    send_all(socket, &(struct header){fault, (uint32_t)size}, sizeof(struct header));
    send_all(socket, body, size);
}

void send_message(const struct worker *worker, struct text message)
{
    send_framed(worker->socket, FAULT_NONE, message.bytes, message.size);
}

struct errand {
    worker_task *task;
    struct worker parent;
    void *argument;
};

static void run_errand(struct context *cx, void *argument)
{
    struct errand *errand = argument;
    errand->task(cx, &errand->parent, errand->argument);
}

static _Noreturn void be_worker(struct context *cx, struct errand errand, pid_t parent)
{
    /* The parent decides what an interrupt means, and takes its workers with it however it ends. */
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    /* What a driver prints must not mix with the application's results. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    if (getppid() == parent && context_run(cx, run_errand, &errand))
        send_framed(errand.parent.socket, cx->fault, cx->message, strlen(cx->message));
    _exit(0);
}

struct worker start_worker(struct context *cx, worker_task *task, void *argument)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
        fail(cx, FAULT_UNSUPPORTED, "cannot connect to a process for the search: %s", strerror(errno));
    pid_t parent = getpid();
    pid_t pid = fork();
    int cause = errno;
    close(sockets[pid == 0 ? 0 : 1]);
    if (pid == 0)
        be_worker(cx, (struct errand){task, {0, sockets[1]}, argument}, parent);
    if (pid > 0)
        return (struct worker){pid, sockets[0]};
    close(sockets[0]);
    fail(cx, FAULT_UNSUPPORTED, "cannot start a process for the search: %s", strerror(cause));
}

/* Returns how it ended, as `waitpid` gives it. */
static int reap(struct worker *worker)
{
    int status = 0;
    if (worker->pid > 0) {
        kill(worker->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
        close(worker->socket);
    }
    *worker = (struct worker){0, -1};
    return status;
}

void stop_worker(struct worker *worker)
{
    reap(worker);
}

static int receive_all(int socket, void *bytes, size_t size, struct patience patience)
{
    for (size_t done = 0; done < size;) {
        if (poll(&(struct pollfd){socket, POLLIN}, 1, TICK_MS) <= 0) {
            if (patience.lasts && !patience.lasts(patience.data))
                return REPLY_ABANDONED;
            continue;
        }
        ssize_t got = TEMP_FAILURE_RETRY(recv(socket, (char *)bytes + done, size - done, 0));
        if (got <= 0)
            return REPLY_FAILED;
        done += (size_t)got;
    }
    return REPLY_MESSAGE;
}

struct reply receive(struct context *cx, struct worker *worker, struct patience patience)
{
    struct header header = {0};
    struct reply reply = {receive_all(worker->socket, &header, sizeof header, patience), {cx}, FAULT_DEVICE};
    if (header.size > LARGEST_MESSAGE || header.fault > FAULT_BUG)
        reply.kind = REPLY_FAILED;
    if (reply.kind == REPLY_MESSAGE) {
        char *body = arena_alloc(cx, (size_t)header.size + 1, 1);
        reply.kind = receive_all(worker->socket, body, header.size, patience);
        reply.message = (struct message){cx, body, header.size};
    }
    if (reply.kind == REPLY_MESSAGE && !header.fault)
        return reply;
    int status = reap(worker);
    if (reply.kind == REPLY_MESSAGE)
        return (struct reply){REPLY_FAILED, {cx}, header.fault, reply.message.at};
    if (reply.kind == REPLY_ABANDONED)
        reply.cause = "it took too long";
    else if (WIFSIGNALED(status))
        reply.cause = format(cx, "its process crashed (%s)", strsignal(WTERMSIG(status)));
    else
        reply.cause = format(cx, "its process exited with status %d", WEXITSTATUS(status));
    return reply;
}

void put_string(struct text *text, const char *string)
{
    text_append(text, string, strlen(string) + 1);
}

static const char *take(struct message *message, size_t size)
{
    if (size > message->size)
        fail(message->cx, FAULT_BUG, "a message from a process of the search is cut short");
    message->at += size;
    message->size -= size;
    return message->at - size;
}

void take_bytes(struct message *message, void *bytes, size_t size)
{
    memcpy(bytes, take(message, size), size);
}

const char *take_string(struct message *message)
{
    return take(message, strnlen(message->at, message->size) + 1);
}
