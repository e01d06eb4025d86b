cled_layer(page SOURCES axis.cc chart.cc markup.cc style.cc USES cled_base)
cled_embed(style.cc src/page page.css)
cled_optimise_lightly(cled_page)
