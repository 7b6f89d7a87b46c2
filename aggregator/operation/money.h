// Amounts as whole ten-thousandths of a currency unit ("scaled"). Never floating point.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { MONEY_DECIMALS = 4, MONEY_SCALE = 10000 };
#define MONEY_SCALED_LIMIT INT64_C(1000000000000000000) // amounts lie below this

// Wide enough for the sum of every amount that an index can hold.
__extension__ typedef unsigned __int128 MoneySum;

// Reads `1234.5`, `1 234,50`, `1,234.50` or `1.0E7`. Returns NULL, or why the text is refused.
const char *money_parse(const char *text, int64_t *scaled);

// Copies three ASCII letters into `currency` in upper case. False for any other text.
bool money_read_currency(const char *text, char currency[4]);

// Appends the currency's usual decimals, and more only where they are not zero.
void money_write(GString *out, MoneySum scaled, const char *currency);
