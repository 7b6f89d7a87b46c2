#include "aggregator/change.h"

#include "common/json.h"

Record *change_wrap(const ChangeOrigin *origin, const char *id, Revision revision, Bytes members) {
    g_autoptr(GString) value = g_string_sized_new(members.size + 200);
    json_write_member(g_string_append(value, "{\"schema\":1"), "generation", origin->generation);
    json_write_integer(g_string_append(value, ",\"era\":"), origin->era);
    json_write_integer(g_string_append(value, ",\"primary_term\":"), revision.term);
    json_write_integer(g_string_append(value, ",\"seq_no\":"), revision.sequence);
    g_string_append_len(g_string_append(value, ",\"document\":"), members.data,
                        (gssize)members.size);
    g_string_append(value, "}}");
    return record_copy(&(Record){
        .topic = origin->topic, .key = bytes_of_string(id), .value = {value->str, value->len}});
}
