/* Where the runtime meets a GPU. In a build for the CPU alone, these do nothing. */
#ifndef MSC_DEVICE_H
#define MSC_DEVICE_H

#include "session.h"

#ifdef MSC_CUDA
msc_status msc_device_open(msc_session *, msc_error *);
void msc_device_close(msc_session *);
int32_t msc_device_run(msc_session *, msc_entry);
/* Gives up the mirror of a block that has one. */
void msc_device_drop(msc_session *, msc_block *);
/* Between calls: brings the block's own data up to date, for the host to read or `write`. True if it has raised. */
bool msc_device_bring_home(msc_session *, msc_block *, bool write);
/* Fills the fields that count the GPU's work. */
void msc_device_statistics(const msc_session *, msc_statistics *);
/* Moves `array`, which lies in `block`, to the device. Any thread may release its owner while the context is open. */
msc_status msc_device_take_array(msc_session *, msc_block *, msc_array *);
void msc_device_release_owner(void *owner);
#else
static inline msc_status msc_device_open(msc_session *session, msc_error *error) {
    return (void)session, (void)error, MSC_OK;
}
static inline void msc_device_close(msc_session *session) { (void)session; }
static inline int32_t msc_device_run(msc_session *session, msc_entry entry) { return entry(&session->context); }
static inline void msc_device_drop(msc_session *session, msc_block *block) { (void)session, (void)block; }
static inline bool msc_device_bring_home(msc_session *session, msc_block *block, bool write) {
    return (void)session, (void)block, (void)write, false;
}
static inline void msc_device_statistics(const msc_session *session, msc_statistics *statistics) {
    (void)session, *statistics = (msc_statistics){0};
}
static inline msc_status msc_device_take_array(msc_session *session, msc_block *block, msc_array *array) {
    return (void)session, (void)block, (void)array, MSC_INVALID_ARGUMENT;
}
static inline void msc_device_release_owner(void *owner) { (void)owner; }
#endif

#endif
