cled_layer(base SOURCES files.cc percent.cc utf8.cc USES fmt::fmt LINKS PkgConfig::utf8proc)
