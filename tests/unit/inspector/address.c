// Addresses as the flags give them. Nothing here opens a socket.
#include "inspector/inspector.h"

#include <criterion/criterion.h>

static Address parse(const char *text, bool is_for_pprof) {
    Address address;
    cr_assert_null(inspector_read_address(text, is_for_pprof, &address), "%s", text);
    return address;
}

Test(address, what_is_left_out_is_loopback_and_the_usual_port) {
    const char *const cases[][2] = {
        {"", "127.0.0.1:9229"},      {"0", "127.0.0.1:0"}, {":80", "127.0.0.1:80"},
        {"[::1]", "[::1]:9229"},     {"[::]:7", "[::]:7"}, {"localhost:65535", "127.0.0.1:65535"},
        {"0.0.0.0", "0.0.0.0:9229"},
    };
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        Address address = parse(cases[index][0], false);
        cr_expect(strcmp(address_format(&address).text, cases[index][1]) == 0, "%s", cases[index][0]);
    }
    Address pprof = parse("", true);
    cr_expect(strcmp(address_format(&pprof).text, "127.0.0.1:6060") == 0);
}

Test(address, malformed_ones_are_refused) {
    const char *const cases[] = {"65536", "-1", "127.0.0.1:", "127.0.0.1:x", "::1",
                                 "[::1",  "[",  "[]:1",       "1.2.3",       "unix:"};
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        cr_expect_not_null(inspector_read_address(cases[index], true, &(Address){0}), "%s", cases[index]);
    }
}

Test(address, only_loopback_and_files_are_private) {
    const char *const cases[] = {"127.0.0.1", "127.9.9.9", "[::1]", "unix:a", "0.0.0.0", "[::]", "192.0.2.1"};
    for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
        Address address = parse(cases[index], true);
        cr_expect_eq(address_is_private(&address), index < 4, "%s", cases[index]);
    }
}
