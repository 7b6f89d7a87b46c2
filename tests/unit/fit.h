// Whether a document fits the files of schemas/.
#pragma once

#include "common/json.h"

// Knows the JSON Schema keywords that the document's schema uses, and aborts on any other.
bool fit_schema(json_object *schema, json_object *value);

// Whether a strict mapping has a field of the right type for each member.
bool fit_mapping(json_object *mapping, json_object *value);
