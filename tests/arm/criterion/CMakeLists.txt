# Stands in for Criterion in a cross build.
add_library(criterion_stand_in STATIC runner.c)
tycho_configure_target(criterion_stand_in)
target_include_directories(criterion_stand_in SYSTEM PUBLIC ..)
add_library(Criterion::Criterion ALIAS criterion_stand_in)
