// Runs each test in a child process, one at a time. `--filter PATTERN` picks by "suite/name". See criterion.h.
#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

typedef enum { UNFINISHED, PASSED, SKIPPED, FAILED, OUTCOME_COUNT } Outcome;

// Shared with the child, so that a test which exits early does not pass.
typedef struct Progress {
    Outcome outcome;
    atomic_bool has_failed;
} Progress;

const TestCase *criterion_current_test;
static TestCase *first_test, **next_test = &first_test;
static Progress *progress;

void runner_add(TestCase *test) {
    *next_test = test;
    next_test = &test->next;
}

static const TestCase *find_suite(const TestCase *test) {
    static const TestCase plain;
    for (const TestCase *other = first_test; other != NULL; other = other->next) {
        if (other->run == NULL && strcmp(other->suite, test->suite) == 0) return other;
    }
    return &plain;
}

void runner_fail(const char *file, int line, const char *check, const char *format, ...) {
    progress->has_failed = true;
    printf("%s:%d: %s:", file, line, check);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static _Noreturn void finish(Outcome outcome) {
    const TestCase *test = criterion_current_test, *suite = find_suite(test);
    if (test->fini != NULL) test->fini();
    if (suite->fini != NULL) suite->fini();
    progress->outcome = outcome;
    exit(EXIT_SUCCESS);
}

void runner_stop(void) {
    _exit(EXIT_FAILURE);
}

void runner_skip(void) {
    finish(SKIPPED);
}

// A pipe, as in Criterion. Tycho prints no report into what may be a host's own file.
static int captured[2];

void cr_redirect_stderr(void) {
    cr_assert(pipe2(captured, O_NONBLOCK) == 0 && dup2(captured[1], STDERR_FILENO) >= 0);
}

const char *runner_read_stderr(void) {
    static char text[4096];
    static size_t length;
    ssize_t count = read(captured[0], text + length, sizeof text - 1 - length);
    if (count > 0) length += (size_t)count;
    return text;
}

static _Noreturn void run_in_child(const TestCase *test) {
    const TestCase *suite = find_suite(test);
    criterion_current_test = test;
    alarm(test->timeout != 0 ? test->timeout : suite->timeout);
    if (suite->init != NULL) suite->init();
    if (test->init != NULL) test->init();
    test->run();
    finish(PASSED);
}

static Outcome run_test(const TestCase *test) {
    *progress = (Progress){UNFINISHED, false};
    pid_t child = fork();
    if (child == 0) run_in_child(test);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || progress->has_failed) return FAILED;
    if (test->signal != 0) return WIFSIGNALED(status) && WTERMSIG(status) == test->signal ? PASSED : FAILED;
    if (WIFSIGNALED(status)) printf("%s\n", strsignal(WTERMSIG(status)));
    return status == 0 && progress->outcome != UNFINISHED ? progress->outcome : FAILED;
}

int main(int count, char **arguments) {
    const char *filter = "*";
    for (int index = 1; index + 1 < count; index++) {
        if (strcmp(arguments[index], "--filter") == 0) filter = arguments[index + 1];
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (progress == MAP_FAILED) return EXIT_FAILURE;
    unsigned totals[OUTCOME_COUNT] = {0};
    for (const TestCase *test = first_test; test != NULL; test = test->next) {
        if (test->run == NULL) continue;
        char name[256];
        snprintf(name, sizeof name, "%s/%s", test->suite, test->name);
        if (fnmatch(filter, name, 0) != 0) continue;
        Outcome outcome = run_test(test);
        if (outcome == FAILED) printf("FAILED: %s\n", name);
        totals[outcome]++;
    }
    printf("%u passed, %u failed, %u skipped\n", totals[PASSED], totals[FAILED], totals[SKIPPED]);
    return totals[FAILED] == 0 && totals[PASSED] > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
