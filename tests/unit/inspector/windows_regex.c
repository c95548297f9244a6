// Windows' own regular expressions are plain C, so here they are compared with the C library's.
#define regex_compile windows_regex_compile
#define regex_matches windows_regex_matches
#define regex_free windows_regex_free
#include "inspector/devtools/debugger/windows/regex.c"

#include <criterion/criterion.h>
#include <regex.h>

static size_t draw(size_t count) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % count;
}

#define DRAW(choices) (choices)[draw(sizeof(choices) / sizeof *(choices))]

// glibc is wrong about anchors in a group that repeats, so those stay outside groups.
static void add_pattern(char *pattern, int depth) {
    static const char *const atoms[] = {"a", "b", ".", "\\.", "[ab]", "[^a]", "[a-c]", "[[.-.]b]", "[a-]", "[[.].]]"};
    static const char *const repeats[] = {"", "", "", "*", "+", "?"};
    if (depth == 0 && draw(3) == 0) strcat(pattern, "^");
    for (size_t count = draw(4); count > 0; count--) {
        if (depth < 2 && draw(4) == 0) {
            strcat(pattern, "(");
            add_pattern(pattern, depth + 1);
            strcat(pattern, ")");
        } else {
            strcat(pattern, DRAW(atoms));
        }
        strcat(pattern, DRAW(repeats));
    }
    if (depth == 0 && draw(3) == 0) strcat(pattern, "$");
    if (strlen(pattern) < 100 && draw(4) == 0) add_pattern(strcat(pattern, "|"), depth);
}

Test(windows_regex, matches_what_regexec_matches) {
    size_t difference_count = 0, match_count = 0;
    for (int round = 0; round < 2000; round++) {
        char pattern[1024] = "";
        add_pattern(pattern, 0);
        regex_t expected;
        Regex *regex;
        cr_assert(regcomp(&expected, pattern, REG_EXTENDED | REG_NOSUB) == 0 && regex_compile(pattern, &regex) == 0,
                  "%s", pattern);
        for (int trial = 0; trial < 20; trial++) {
            char text[8] = "";
            for (size_t length = draw(sizeof text); length > 0; length--) text[length - 1] = "aabbc.-]"[draw(8)];
            bool matches = regex_matches(regex, text);
            match_count += matches;
            difference_count += matches != (regexec(&expected, text, 0, NULL, 0) == 0);
        }
        cr_assert_eq(difference_count, 0, "%s", pattern);
        regfree(&expected);
        regex_free(regex);
    }
    cr_expect(match_count > 4000 && match_count < 36000);
}

Test(windows_regex, refuses_what_is_not_a_pattern) {
    const char *patterns[] = {"(", "a)", "[a", "[^", "[b-a]", "[[.a", "[[.ab.]]", "*a", "a|+", "a\\", "a{2}"};
    for (size_t index = 0; index < sizeof patterns / sizeof *patterns; index++) {
        Regex *regex;
        cr_expect_eq(regex_compile(patterns[index], &regex), EINVAL, "%s", patterns[index]);
    }
}
