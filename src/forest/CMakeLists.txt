cled_layer(forest
  SOURCES bins.cc boost.cc boosted.cc fit_tree.cc floors.cc forest.cc grow.cc
  USES cled_base LINKS TBB::tbb)
