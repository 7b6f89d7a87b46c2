// What a generation has on record of where its events come from and how they are read.
//
// A replay or a repair that read other topics than the daemons, or read them otherwise, would drop
// payments. So they compare their settings with this record first.
#pragma once

#include "common/settings.h"
#include "indexer/generation.h"

// Records the input settings. Returns whether they were others.
bool charter_record_input(Generation *generation, const Settings *settings);

// Marks where the topics that are new to the generation begin, and adds them to its list.
bool charter_enrol_topics(Generation *generation, const Settings *settings, bool *changed,
                          GError **error);

// An ERROR_USAGE if the settings' topics or input are not the generation's, or its daemons have
// read a topic that it does not list.
bool charter_check(const Generation *live, const Settings *settings, GError **error);

// Gives a new generation that is to be a copy of `live` the record of what that holds.
void charter_inherit(Generation *next, const Generation *live);

// Gives a generation that is to follow `live` the settings' topics and input. `live` may be NULL.
void charter_pass_on(Generation *next, const Generation *live, const Settings *settings);
