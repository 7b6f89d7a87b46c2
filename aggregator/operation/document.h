// An operation's document: a pure function of its state and the priorities.
#pragma once

#include "aggregator/operation/winners.h"
#include "common/json.h"

typedef struct {
    const char *organization_id;
    const char *operation_id;
} OperationKey;

typedef enum {
    DOCUMENT_PLAIN,
    DOCUMENT_WITH_CLAIMS, // as it is stored: with `claims`, and `other_accounts` if it has any
    DOCUMENT_OF_FORMAT_1, // the same, but its claims repeat every text and remember no accounts
} DocumentForm;

// The form in which a generation of that format stores its documents.
DocumentForm document_stored_form(int64_t format);

// Appends one line of JSON, without the line end. `state` is not NULL. Returns how many of
// its bytes are the plain form's, without the closing brace.
size_t document_write(GString *out, OperationKey key, const State *state,
                      const Priorities *priorities, DocumentForm form);

// The same for a generation's stored document. The attributes whose keys are members of `declared`
// are repeated in a member of that name, which is the one that the engine indexes.
size_t document_write_declared(GString *out, OperationKey key, const State *state,
                               const Priorities *priorities, DocumentForm form,
                               json_object *declared);

// Appends the JSON that the claim's value has in a document. The claim has a value.
void document_write_value(GString *out, const Claim *claim);
