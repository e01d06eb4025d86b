cled_layer(report
  SOURCES
    chart.cc episodes.cc examples.cc json.cc judged.cc markup.cc page.cc style.cc survey.cc
    timeline.cc words.cc
  USES cled_detector cled_logs LINKS cled_health)
cled_embed(style.cc src/report page.css)
