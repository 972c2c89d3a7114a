//! Waiting for descriptors to be ready.

use std::time::Duration;

use libc::{epoll_event, pollfd};

use super::clock;

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn epoll_create1(flags: i32) -> i32;
    pub safe fn epoll_ctl(epoll: i32, operation: i32, fd: i32, event: &mut epoll_event) -> i32;
}

/// One bit for each descriptor, as in C's `fd_set`.
pub type DescriptorSet = [u64; libc::FD_SETSIZE / 64];

pub fn select(limit: usize, sets: &mut [DescriptorSet; 3], timeout: Option<Duration>) -> i32 {
    let [read, write, exceptional] = sets.each_mut().map(|set| set.as_mut_ptr().cast());
    let (limit, timeout) = (limit.min(libc::FD_SETSIZE) as i32, timeout.map(clock::timespec));
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: each set has a bit for every descriptor below the limit.
    unsafe { libc::pselect(limit, read, write, exceptional, timeout, std::ptr::null()) }
}

pub fn poll(watched: &mut [pollfd], milliseconds: i32) -> i32 {
    // SAFETY: the slice's own length.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as u64, milliseconds) }
}

/// Fill the empty `events` with at most `most`.
pub fn epoll_wait(epoll: i32, events: &mut Vec<epoll_event>, most: i32, milliseconds: i32) -> i32 {
    let most = most.min(events.capacity().try_into().unwrap_or(i32::MAX));
    // SAFETY: the call returns how many events it wrote, within the vector's room.
    unsafe {
        let count = libc::epoll_wait(epoll, events.as_mut_ptr(), most, milliseconds);
        events.set_len(count.max(0) as usize);
        count
    }
}
