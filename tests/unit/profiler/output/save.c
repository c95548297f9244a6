// Saving a file whole or not at all. Each test runs in a process and an empty folder of its own.
#include "profiler/output/save.h"

#include <criterion/criterion.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/tycho-save-XXXXXX";

static void enter_folder(void) {
    cr_assert(mkdtemp(folder) != NULL && chdir(folder) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(save, .init = enter_folder, .fini = remove_folder);

static void write_text(Sink *sink, const void *text) {
    sink_text(sink, text);
}

static const char *read_file(const char *path) {
    static char text[64];
    int descriptor = open(path, O_RDONLY | O_NONBLOCK);
    ssize_t length = read(descriptor, text, sizeof text - 1);
    close(descriptor);
    text[length < 0 ? 0 : length] = '\0';
    return text;
}

static int count_files(const char *path) {
    int count = -2;
    DIR *listing = opendir(path);
    cr_assert_not_null(listing);
    while (readdir(listing) != NULL) count++;
    closedir(listing);
    return count;
}

Test(save, makes_folders_and_expands_the_pid) {
    char path[64];
    snprintf(path, sizeof path, "a/%d/p.%d.txt", getpid(), getpid());
    cr_assert_eq(save_file("a/${pid}/p.${pid}.txt", write_text, "hello"), 0);
    cr_expect_str_eq(read_file(path), "hello");
}

Test(save, a_full_disk_leaves_the_older_file_and_nothing_else) {
    cr_assert_eq(save_file("p", write_text, "old"), 0);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max});
    int error = save_file("p", write_text, "more than four bytes");
    setrlimit(RLIMIT_FSIZE, &before);

    cr_expect_eq(error, EFBIG);
    cr_expect_str_eq(save_last_error(), "cannot write 'p': File too large");
    cr_expect_str_eq(read_file("p"), "old");
    cr_expect_eq(count_files("."), 1);
}

Test(save, a_check_names_the_cause_and_leaves_no_file) {
    cr_expect_eq(save_check_path("new/p"), 0);
    cr_expect_eq(count_files("new"), 0);
    cr_expect_eq(save_check_path("new"), EISDIR);
    cr_expect_eq(save_check_path(""), ENOENT);
    cr_assert_eq(save_file("file", write_text, ""), 0);
    cr_expect_eq(save_check_path("file/deeper/p"), ENOTDIR);
    cr_expect_eq(errno, ENOTDIR);
    cr_expect_str_eq(save_last_error(), "cannot write 'file/deeper/p': Not a directory");
}

Test(save, a_path_that_is_too_long_is_refused) {
    static char path[2 * SAVE_PATH_BYTES];
    memset(path, 'a', sizeof path - 1);
    cr_expect_eq(save_file(path, write_text, ""), ENAMETOOLONG);
    cr_expect_not_null(strstr(save_last_error(), "aaa...': File name too long"));
}

Test(save, a_link_stays_a_link_and_a_pipe_a_pipe) {
    struct stat status;
    cr_assert(save_file("target", write_text, "old") == 0 && symlink("target", "link") == 0);
    cr_assert_eq(save_file("link", write_text, "new"), 0);
    cr_expect_str_eq(read_file("target"), "new");

    cr_assert_eq(mkfifo("pipe", 0600), 0);
    int reader = open("pipe", O_RDONLY | O_NONBLOCK);
    cr_assert_eq(save_file("pipe", write_text, "piped"), 0);
    cr_expect_str_eq(read_file("pipe"), "piped");
    cr_expect(lstat("pipe", &status) == 0 && S_ISFIFO(status.st_mode));
    close(reader);
}

Test(save, extensions_match_in_either_case) {
    cr_expect(save_has_extension("a/b.SVG", ".svg"));
    cr_expect_not(save_has_extension("a.svg/b", ".svg"));
    cr_expect_not(save_has_extension("svg", ".svg"));
}
