/* Watches an answer as it is generated, and stops at the alarm. */

#include <cled/cled.h>
#include <stdio.h>
#include <string.h>

static const char* next_token(int position) { return position == 0 ? "The meeting" : " has"; }

int main(void) {
  cled_options options = CLED_OPTIONS_INIT;
  options.prompt = "When is the meeting?";
  options.prompt_size = strlen(options.prompt);
  cled_detector* detector = cled_detector_builtin("default");
  cled_stream* stream = cled_stream_new(detector, &options);

  const cled_report* report = NULL;
  for (int position = 0; position < 200; ++position) {
    const char* token = next_token(position);
    report = cled_stream_feed(stream, token, strlen(token));
    if (report == NULL || report->corrupted) break;
  }
  if (report != NULL && !report->corrupted) report = cled_stream_finish(stream, NULL);

  const int failed = report == NULL;
  if (failed) {
    fprintf(stderr, "%s\n", cled_last_error());
  } else if (report->corrupted) {
    printf("%s after %zu bytes\n", report->reasons[0].kind, report->alarm_at);
  }
  cled_stream_free(stream);
  cled_detector_free(detector);
  return failed;
}
