layer(support tests/support operation)

if(OPFEED_TESTS)
  pkg_check_modules(cunit REQUIRED IMPORTED_TARGET cunit)
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
  add_executable(unit-tests ${unit_sources})
  target_compile_definitions(unit-tests PRIVATE CHECKOUT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(unit-tests PRIVATE support aggregator PkgConfig::cunit)
endif()
