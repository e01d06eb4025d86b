cled_layer(report
  SOURCES
    chart.cc episodes.cc examples.cc json.cc judged.cc outages.cc page.cc survey.cc
    timeline.cc words.cc
  USES cled_detector cled_logs cled_page LINKS cled_health)
