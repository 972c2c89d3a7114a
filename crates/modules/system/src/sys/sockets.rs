//! Sockets, and their addresses as plain bytes.

use std::io::{IoSlice, IoSliceMut};

use libc::{msghdr, sockaddr};

use super::Zeroed;
use super::files::append;

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn socket(family: i32, kind: i32, protocol: i32) -> i32;
    pub safe fn socketpair(family: i32, kind: i32, protocol: i32, ends: &mut [i32; 2]) -> i32;
    pub safe fn listen(fd: i32, backlog: i32) -> i32;
    pub safe fn shutdown(fd: i32, how: i32) -> i32;
}

const ROOM: usize = size_of::<libc::sockaddr_storage>();

/// A `sockaddr` of any family. Its length may exceed its room after a call that had to cut it short.
#[repr(C, align(8))]
pub struct Address {
    storage: [u8; ROOM],
    length: u32,
}

impl Address {
    /// Room for a call to fill in.
    pub fn blank() -> Address {
        Address { storage: [0; ROOM], length: ROOM as u32 }
    }

    /// The family's number, followed by `fields` for as far as there is room.
    pub fn new(family: i32, fields: &[&[u8]]) -> Address {
        let (mut address, family) = (Address { storage: [0; ROOM], length: 0 }, (family as u16).to_ne_bytes());
        for (place, &byte) in address.storage.iter_mut().zip(family.iter().chain(fields.iter().copied().flatten())) {
            *place = byte;
            address.length += 1;
        }
        address
    }

    pub fn family(&self) -> Option<i32> {
        (self.length >= 2).then(|| u16::from_ne_bytes(self.field(0)).into())
    }

    pub fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.storage[offset + index])
    }

    /// All that follows the family's number.
    pub fn body(&self) -> &[u8] {
        &self.storage[2..(self.size() as usize).max(2)]
    }

    pub(super) fn size(&self) -> u32 {
        self.length.min(ROOM as u32)
    }

    pub(super) fn as_ptr(&self) -> *const sockaddr {
        self.storage.as_ptr().cast()
    }

    fn as_output(&mut self) -> (*mut sockaddr, *mut u32) {
        self.length = ROOM as u32;
        (self.storage.as_mut_ptr().cast(), &raw mut self.length)
    }
}

fn as_input(address: Option<&Address>) -> (*const sockaddr, u32) {
    address.map_or((std::ptr::null(), 0), |address| (address.as_ptr(), address.size()))
}

pub fn bind(fd: i32, address: &Address) -> i32 {
    // SAFETY: the address's own size.
    unsafe { libc::bind(fd, address.as_ptr(), address.size()) }
}

pub fn connect(fd: i32, address: &Address) -> i32 {
    // SAFETY: the address's own size.
    unsafe { libc::connect(fd, address.as_ptr(), address.size()) }
}

pub fn accept(fd: i32, peer: &mut Address) -> i32 {
    let (place, size) = peer.as_output();
    // SAFETY: the address's own room.
    unsafe { libc::accept4(fd, place, size, libc::SOCK_CLOEXEC) }
}

pub fn own_address(fd: i32, address: &mut Address) -> i32 {
    let (place, size) = address.as_output();
    // SAFETY: the address's own room.
    unsafe { libc::getsockname(fd, place, size) }
}

pub fn peer_address(fd: i32, address: &mut Address) -> i32 {
    let (place, size) = address.as_output();
    // SAFETY: the address's own room.
    unsafe { libc::getpeername(fd, place, size) }
}

/// Fill `value`, and cut it to the option's size.
pub fn option(fd: i32, level: i32, name: i32, value: &mut Vec<u8>) -> i32 {
    let mut size = value.len() as u32;
    // SAFETY: the vector's own length.
    let status = unsafe { libc::getsockopt(fd, level, name, value.as_mut_ptr().cast(), &mut size) };
    value.truncate(size as usize);
    status
}

pub fn set_option(fd: i32, level: i32, name: i32, value: &[u8]) -> i32 {
    // SAFETY: no more than the slice's own length.
    unsafe { libc::setsockopt(fd, level, name, value.as_ptr().cast(), value.len() as u32) }
}

/// Set an option that has a size but no value.
pub fn set_null_option(fd: i32, level: i32, name: i32, size: u32) -> i32 {
    // SAFETY: the kernel refuses to read from a null.
    unsafe { libc::setsockopt(fd, level, name, std::ptr::null(), size) }
}

pub fn send(fd: i32, data: &[u8], flags: i32, receiver: Option<&Address>) -> isize {
    let (address, size) = as_input(receiver);
    // SAFETY: each comes with its own size.
    unsafe { libc::sendto(fd, data.as_ptr().cast(), data.len(), flags, address, size) }
}

pub fn receive(fd: i32, buffer: &mut [u8], flags: i32, sender: &mut Address) -> isize {
    let (address, size) = sender.as_output();
    // SAFETY: each comes with its own room.
    unsafe { libc::recvfrom(fd, buffer.as_mut_ptr().cast(), buffer.len(), flags, address, size) }
}

/// Receive into the spare room of the empty `buffer`.
pub fn receive_more(fd: i32, buffer: &mut Vec<u8>, flags: i32, sender: &mut Address) -> isize {
    if flags & libc::MSG_TRUNC != 0 {
        // With this flag TCP counts bytes that it does not write.
        buffer.resize(buffer.capacity(), 0);
        let count = receive(fd, buffer, flags, sender);
        buffer.truncate(count.max(0) as usize);
        return count;
    }
    let (address, size) = sender.as_output();
    // SAFETY: the call returns how much it wrote, and the address comes with its own room.
    unsafe { append(buffer, |place, room| libc::recvfrom(fd, place, room, flags, address, size)) }
}

pub fn send_message(fd: i32, parts: &[IoSlice], control: &[u8], flags: i32, receiver: Option<&Address>) -> isize {
    let (address, size) = as_input(receiver);
    let mut message = msghdr::zeroed();
    (message.msg_name, message.msg_namelen) = (address.cast_mut().cast(), size);
    (message.msg_iov, message.msg_iovlen) = (parts.as_ptr().cast_mut().cast(), parts.len());
    (message.msg_control, message.msg_controllen) = (control.as_ptr().cast_mut().cast(), control.len());
    // SAFETY: an `IoSlice` is an `iovec`, and each pointer comes with its own size and is only read.
    unsafe { libc::sendmsg(fd, &message, flags) }
}

/// What comes with a message's data.
pub struct Envelope {
    pub sender: Address,
    /// Room for the control records, then the records.
    pub control: Vec<u8>,
    pub flags: i32,
}

pub fn receive_message(fd: i32, parts: &mut [IoSliceMut], flags: i32, envelope: &mut Envelope) -> isize {
    let mut message = msghdr::zeroed();
    (message.msg_name, message.msg_namelen) = (envelope.sender.as_output().0.cast(), ROOM as u32);
    (message.msg_iov, message.msg_iovlen) = (parts.as_mut_ptr().cast(), parts.len());
    (message.msg_control, message.msg_controllen) = (envelope.control.as_mut_ptr().cast(), envelope.control.len());
    // SAFETY: an `IoSliceMut` is an `iovec`, and each pointer comes with its own room.
    let count = unsafe { libc::recvmsg(fd, &mut message, flags) };
    if count >= 0 {
        (envelope.sender.length, envelope.flags) = (message.msg_namelen, message.msg_flags);
        envelope.control.truncate(message.msg_controllen);
    }
    count
}
