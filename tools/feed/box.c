#include "tools/feed/box.h"

#include "aggregator/operation/money.h"

#include <string.h>

enum { MOST_CHARACTERS = 500, MOST_TERMS = 32 };

#define SPACE "[\\s\\x{A0}\\x{202F}]"
#define SIGN "[$€£¥₽₸₴]"
#define CURRENCY                                                                                      \
    "(?:" SIGN "|(?:руб(?:ль|ля|лей)?|р|доллар(?:а|ов)?|евро|dollars?|euros?" \
    "|rub|rur|usd|eur|gbp|cad|chf|cny|jpy|kzt)\\.?)"

// The next term. The first that fits counts, and what lies between terms is dropped.
static const char term_pattern[] =
    // All of the text is a long number that was typed in parts, as accounts are.
    "^" SPACE "*(?<parts>(?:[0-9][ -]?){8,}[0-9])" SPACE "*$"
    // An amount, with a sign or a currency that says no more than that it is one.
    "|[-+−]?(?:" SIGN SPACE "?)?"
    "(?<amount>(?:[0-9]{1,3}(?:(?:" SPACE "|['’.,])[0-9]{3})+|[0-9]+)(?:[.,][0-9]+|[-=][0-9]{2})?)"
    "(?:" SPACE "?" CURRENCY ")?(?=[.,;)]?(?:" SPACE "|$)|[,;][^0-9])"
    // Anything else, up to a space or a comma that does not lie within a number.
    "|(?:[^\\s\\x{A0}\\x{202F},;]|(?<=[0-9]),(?=[0-9]))+";

static bool matches(const char *pattern, const char *text) {
    return g_regex_match_simple(pattern, text, 0, 0);
}

static char *without(const char *pattern, const char *text) {
    g_auto(GStrv) rest = g_regex_split_simple(pattern, text, 0, 0);
    return g_strjoinv("", rest);
}

static void add_amount(Number *number, const char *text) {
    if (!money_parse(text, &number->amounts[number->amount_count]))
        number->amount_count++;
}

static void read_amounts(Number *number, const char *text) {
    g_autofree char *plain = without(SPACE "|['’]", text);
    // Payment orders write 1500-00 or 1500=00.
    if (matches("^[0-9]+[-=][0-9]{2}$", plain))
        g_strdelimit(plain, "-=", '.');
    if (matches("^[1-9][0-9]{0,2}[.,][0-9]{3}$", plain)) { // thousands or decimals: try both
        g_autofree char *thousands = without("[.,]", plain);
        add_amount(number, thousands);
        g_strdelimit(plain, ",", '.');
    }
    add_amount(number, plain);
}

static void require_number(Query *query, const char *text, bool in_parts) {
    g_auto(GStrv) pieces = g_regex_split_simple(SPACE "+", text, 0, 0);
    g_autofree char *joined = in_parts ? without("[ -]", text) : NULL;
    Number number = {.pieces = (const char *const *)pieces, .joined = joined};
    if (matches("^[0-9]", text))
        read_amounts(&number, text);
    query_require_number(query, &number);
}

// Returns whether the term holds anything to search for.
static bool require_term(Query *query, const GMatchInfo *match, const char *text) {
    g_autofree char *parts = g_match_info_fetch_named(match, "parts");
    g_autofree char *amount = g_match_info_fetch_named(match, "amount");
    g_autofree char *term = g_match_info_fetch(match, 0);
    int end = 0;
    g_match_info_fetch_pos(match, 0, NULL, &end);
    if (parts && *parts)
        require_number(query, parts, true);
    else if (amount && *amount)
        require_number(query, amount, false);
    else if (strpbrk(term, "0123456789"))
        require_number(query, term, false);
    else if (matches("\\p{L}", term))
        query_require_word(query, term, !matches("[\\p{L}0-9]", text + end));
    else
        return false;
    return true;
}

bool box_apply(Query *query, const char *text, GError **error) {
    if (!g_utf8_validate(text, -1, NULL))
        return error_set(error, ERROR_USAGE, "the search text is not UTF-8");
    if (g_utf8_strlen(text, -1) > MOST_CHARACTERS)
        return error_set(error, ERROR_USAGE, "the search text is longer than %d characters",
                         MOST_CHARACTERS);
    g_autoptr(GRegex) terms = g_regex_new(term_pattern, G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int count = 0;
    for (g_regex_match(terms, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        count += require_term(query, match, text);
    if (count == 0 && matches("\\S", text))
        query_require_nothing(query);
    return count <= MOST_TERMS ||
           error_set(error, ERROR_USAGE, "the search text has more than %d words", MOST_TERMS);
}
