// A state as text: the `claims` of a document, and the body of a Redis entry.
// docs/formats.md describes the format. Every released version must stay readable.
#pragma once

#include "aggregator/operation/winners.h"
#include "common/json.h"

// `state` is not NULL. It is written in the earliest version that can hold it.
void claims_encode(GString *out, const State *state);

// The same for the document that has these winners. It points at their texts, and repeats none.
void claims_encode_beside(GString *out, const Winners *winners);

// NULL if the text is damaged, or of a version that this release does not know.
State *claims_decode(const char *text, size_t size);

// The same for a stored document, which may be NULL. NULL too if a text was altered that its claims
// point at.
State *claims_of_document(json_object *document);

// Whether a later release wrote the document, which must then not be written over.
bool claims_are_later_version(json_object *document);
