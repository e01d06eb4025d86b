#pragma once

/* Marks what the shared library exports. */
#define CLED_API __attribute__((visibility("default")))
