#include "indexer/clause.h"

void clause_write(GString *out, const char *pattern, const char *text) {
    json_write_comma(out);
    for (; *pattern; pattern++)
        if (*pattern == '$')
            json_write_string(out, text);
        else
            g_string_append_c(out, *pattern == '\'' ? '"' : *pattern);
}

// `words` gives each word both as it was written and as its stem, in the index and in a query.
#define MATCH(kind, analyzer, options)                                                             \
    "{'" kind "':{'search_text':{'query':$,'analyzer':'" analyzer "'" options "}}}"
#define EVERY ",'operator':'and'"

// Other organizations' words share the shard, so the usual 50 nearest could all be theirs.
#define FUZZY(lengths, kept)                                                                       \
    EVERY ",'fuzziness':'AUTO:" lengths "','prefix_length':" kept                                  \
          ",'fuzzy_rewrite':'constant_score'"

#define TWO_SLIPS G_STRINGIFY(CLAUSE_LETTERS_FOR_TWO_SLIPS)

void clause_word(GString *out, const char *word) {
    clause_write(out, MATCH("match", "words", EVERY), word);
}

void clause_word_start(GString *out, const char *word) {
    clause_write(out, MATCH("match_bool_prefix", "words_as_typed", EVERY), word);
}

void clause_word_misspelt(GString *out, const char *word) {
    clause_write(out, MATCH("match", "words_as_typed", FUZZY("4,99", "1")), word);
    clause_write(out, MATCH("match", "stems", FUZZY("5,99", "1")), word);
    // A short word with another first letter is usually another word.
    clause_write(out, MATCH("match", "words_as_typed", FUZZY("6,99", "0")), word);
}

void clause_word_mangled(GString *out, const char *word) {
    clause_write(out, MATCH("match", "words_as_typed", FUZZY(TWO_SLIPS "," TWO_SLIPS, "1")), word);
}

void clause_number(GString *out, const char *number) {
    clause_write(out, MATCH("match_phrase", "words", ""), number);
}

void clause_amount(GString *out, const char *scaled) {
    clause_write(out, "{'term':{'amount.scaled':$}},{'term':{'original_amount.scaled':$}}", scaled);
}

void clause_counterparty(GString *out, const char *text) {
    clause_open_any(out);
    clause_write(out, "{'term':{'counterparty.tax_id':$}},{'term':{'counterparty.account':$}}",
                 text);
    clause_write(out, "{'match':{'search_counterparty':{'query':$,'analyzer':'words'" EVERY "}}}",
                 text);
    clause_close(out);
}

void clause_open_any(GString *out) {
    clause_write(out, "{'bool':{'should':[", NULL);
}

void clause_open_all(GString *out) {
    clause_write(out, "{'bool':{'filter':[", NULL);
}

void clause_close(GString *out) {
    g_string_append(out, "]}}");
}
