// Catching one Ctrl-C, for the command.
//
// Thread: the main thread. The handler runs as a signal handler does, or on Windows on a thread of its own.
#ifndef TYCHO_BASE_CTRL_C_H
#define TYCHO_BASE_CTRL_C_H

// Calls `handler` at the next Ctrl-C. The one after does what it would have done, which usually ends the process.
void ctrl_c_catch_once(void (*handler)(void));

// Once this returns, the handler is not running and will not be called.
void ctrl_c_release(void);

#endif
