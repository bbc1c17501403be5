/* What prec writes of a machine's state that this machine cannot show. */
#include "base/cursor.h"
#include "record/existing.h"
#include "tests/support/unit.h"

static void modules_are_mapped_by_address(void **state)
{
    (void)state;
    char list[] = "later 20480 0 - Live 0xffffffffc0002000\n"
                  "hidden 4096 0 - Live 0x0000000000000000\n"
                  "earlier 20480 1 later, Live 0xffffffffc0000000 (O)\n";
    AUTO_FREE struct text records = {0};
    assert_succeeds(existing_add_modules(&records, list));
    const char *names[] = {"[earlier]", "[later]"};
    struct cursor rest = cursor_over(records.data, records.size, false);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cursor_take(&rest, 6);
        struct cursor body = cursor_split(&rest, cursor_u16(&rest) - 8U);
        cursor_take(&body, 8);
        assert_int_equal(cursor_u64(&body), UINT64_C(0xffffffffc0000000) + 0x2000 * i);
        assert_int_equal(cursor_u64(&body), 20480);
        cursor_take(&body, 40);
        assert_string_equal(cursor_string(&body), names[i]);
    }
    assert_int_equal(rest.left, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(modules_are_mapped_by_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
