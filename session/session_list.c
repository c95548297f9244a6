// See session_list.h.
#include "session/session_list.h"

static Mutex lock;
static _Atomic(Session *) first_session;
static uint32_t next_number;
static atomic_int unlocked_visitor_count;

void session_list_add(Session *session) {
    mutex_lock(&lock);
    session->number = next_number++;
    session->next = first_session;
    first_session = session;
    mutex_unlock(&lock);
}

void session_list_remove(Session *session) {
    mutex_lock(&lock);
    _Atomic(Session *) *link = &first_session;
    while (*link != session) link = &(*link)->next;
    *link = session->next;
    // A visitor may have reached the session before it left.
    while (atomic_load(&unlocked_visitor_count) > 0) os_thread_yield();
    mutex_unlock(&lock);
}

// `previous` may have left the list, so the search goes by number.
Session *session_list_next(Session *previous) {
    mutex_lock(&lock);
    Session *session = first_session;
    while (session != NULL && previous != NULL && session->number >= previous->number) session = session->next;
    if (session != NULL) session_retain(session);
    mutex_unlock(&lock);
    if (previous != NULL) session_release(previous);
    return session;
}

void session_list_visit_unlocked(void (*visit)(Session *session)) {
    atomic_fetch_add(&unlocked_visitor_count, 1);
    for (Session *session = first_session; session != NULL; session = session->next) visit(session);
    atomic_fetch_sub(&unlocked_visitor_count, 1);
}

void session_list_lock(void) {
    mutex_lock(&lock);
    for (Session *session = first_session; session != NULL; session = session->next) mutex_lock(&session->lock);
}

void session_list_reset_in_child(void) {
    atomic_store(&unlocked_visitor_count, 0);
}

void session_list_unlock(void) {
    for (Session *session = first_session; session != NULL; session = session->next) mutex_unlock(&session->lock);
    mutex_unlock(&lock);
}
