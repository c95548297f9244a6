// Copying from memory that may be gone.
#include "base/os.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static MemoryReader reader;

static void open_reader(void) {
    cr_assert(memory_reader_open(&reader));
}

TestSuite(memory_reader, .init = open_reader);

Test(memory_reader, copies_more_than_a_pipe_holds) {
    static uint32_t original[1 << 19], copy[1 << 19];
    for (uint32_t index = 0; index < sizeof original / sizeof *original; index++) original[index] = index;
    cr_assert(memory_reader_copy(&reader, copy, original, sizeof original));
    cr_expect_arr_eq(copy, original, sizeof original);
}

Test(memory_reader, fails_on_unreadable_memory_and_still_works_afterwards) {
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page_bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(mprotect(pages + page_bytes, page_bytes, PROT_NONE), 0);
    char copy[8];
    cr_expect_not(memory_reader_copy(&reader, copy, NULL, sizeof copy));
    cr_expect_not(memory_reader_copy(&reader, copy, pages + page_bytes - 4, sizeof copy));
    cr_assert(memory_reader_copy(&reader, copy, "example", sizeof copy));
    cr_expect_str_eq(copy, "example");
}

Test(memory_reader, leaves_alone_a_descriptor_that_the_host_has_reused) {
    FILE *file = tmpfile();
    int read_end = reader.read_end.number, write_end = reader.write_end.number;
    cr_assert_eq(dup2(fileno(file), write_end), write_end);
    char copy[8];
    cr_expect_not(memory_reader_copy(&reader, copy, "example", sizeof copy));
    memory_reader_close(&reader);

    struct stat status;
    cr_assert_eq(fstat(write_end, &status), 0, "the host's descriptor was closed");
    cr_expect_eq(status.st_size, 0);
    cr_expect_eq(fcntl(read_end, F_GETFD), -1, "the reader's other end was left open");
    fclose(file);
}
