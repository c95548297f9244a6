// The host's stdout and stderr, which descriptor_borrow knows by these numbers on every system. Each defines these.
//
// Thread: any.
#ifndef TYCHO_BASE_STANDARD_STREAMS_H
#define TYCHO_BASE_STANDARD_STREAMS_H

#include "base/descriptor.h"

enum { STANDARD_OUTPUT = 1, STANDARD_ERROR = 2 };

// Writing in pieces of this size lets even a slow reader of a pipe show as progress.
enum { STREAM_PIECE_BYTES = 4096 };

// Whether the file that is now at stderr, in place of an earlier one, was plainly put there for messages.
bool standard_error_is_for_messages(const Descriptor *errors);

// Flushes stdio's stdout if stderr leads to the same file, so that what is written there next comes after it.
void standard_output_flush_if_shared(void);

// Whether the stream is a terminal that obeys control codes. It may switch them on, so it is for our own commands.
bool standard_stream_takes_control_codes(int number);

// For our own commands: writes UTF-8 to the stream, without changing its line breaks. Returns 0 or an errno value,
// which is EPIPE if its reader has gone. The command gets no signal for that.
int standard_stream_write(int number, const char *bytes, size_t length);

#endif
