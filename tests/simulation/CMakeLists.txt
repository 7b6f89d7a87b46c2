file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(simulated OBJECT ${sources})
target_link_libraries(simulated PUBLIC support replay)
target_compile_definitions(simulated PRIVATE MAPPING="${CMAKE_CURRENT_SOURCE_DIR}/statement.lua")
add_executable(simulation)
target_link_libraries(simulation PRIVATE simulated)

# plant(NAME FILE SOUND BROKEN): the simulation, on a copy of one source file with a bug in it.
# The checker must catch each. The linker prefers the copy to the file in its library.
function(plant name file sound broken)
  set(original ${PROJECT_SOURCE_DIR}/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
  file(READ ${original} before)
  string(REPLACE "${sound}" "${broken}" after "${before}")
  if(after STREQUAL before)
    message(FATAL_ERROR "${file} no longer has the place for the planted bug ${name}")
  endif()
  file(CONFIGURE OUTPUT ${name}.c CONTENT "@after@" @ONLY)
  add_executable(planted-${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  target_link_libraries(planted-${name} PRIVATE simulated)
endfunction()

plant(offset-stored-early aggregator/pipeline/pipeline.c
  "GQueue carried =" "pending->carried = pending->records.length; GQueue carried =")
plant(change-not-awaited aggregator/pipeline/pipeline.c
  "carried, receipt);" "(GQueue)G_QUEUE_INIT, receipt); finish_all(carried);")
plant(unconditional-write indexer/documents/bulk.c
  "if (expected.term) {" "if (false) {")
plant(sequence-without-claims aggregator/pipeline/pending.c
  "reset_state(pending, merged);" "")
plant(no-merge-on-conflict aggregator/pipeline/pipeline.c
  "pending_adopt(pending, stored," "pending_adopt(pending, NULL,")
plant(ends-read-before-the-freeze tools/replay/switch.c
  "case STEP_AIM:\n    case STEP_AIM_AGAIN:" "case STEP_AIM_AGAIN: return true; case STEP_AIM:")
plant(removal-that-need-not-exist indexer/generation/aliases.c
  [[must_exist", tree_new_boolean(true)]] [[must_exist", tree_new_boolean(false)]])
plant(replicas-not-awaited tools/replay/switch.c
  "refresh(port->context, done," "refresh(port->context, &(bool){false},")
plant(finished-with-its-first-part aggregator/pipeline/offset_tracker.c
  "Split *split = record->split;"
  "Split *split = record->split; Record *all = split ? split->record : record; if (all->tracker) g_queue_unlink(&all->tracker->unfinished, &all->unfinished); all->tracker = NULL;")
plant(receipt-before-the-change aggregator/pipeline/pipeline.c
  "outbox_add_change("
  "receipt_file(receipt_new(pipeline->cache, pending, (CacheEntry){sent.state, revision, request->seal})); outbox_add_change(")
plant(any-seal-believed aggregator/pipeline/cache.c
  "entry.seal == seal" "entry.seal")
plant(seal-not-confirmed aggregator/pipeline/pipeline.c
  "Seal before = pipeline->seal;" "Seal before = find_seal(pipeline, live);")
plant(spooled-without-a-pin aggregator/pipeline/spool.c
  "tracker == whole->tracker" "tracker || whole->tracker")
