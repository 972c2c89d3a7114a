//! Sending and receiving messages that have several parts and control records.
//!
//! A record is a `cmsghdr` (its length as a `usize`, then its level and type) and data, padded to a whole word.

use std::io::{IoSlice, IoSliceMut};

use krait_object::prelude::*;
use krait_object::runtime::error::reserve;
use libc::{POLLIN, POLLOUT};

use super::Socket;
use crate::call::{audit, room_for};
use crate::sys::sockets::{self, Address, Envelope};

const WORD: usize = size_of::<usize>();
const HEADER: usize = size_of::<libc::cmsghdr>();
const LONGEST_CONTROL: usize = i32::MAX as usize;

fn items(iterable: &Object, what: &str) -> PyResult<Ref<Tuple>> {
    if !iterable.is_iterable() {
        raise!(TypeError, "{what} must be an iterable");
    }
    iterable.to_tuple()
}

fn encode_records(records: &Object) -> PyResult<Vec<u8>> {
    let mut control = Vec::new();
    for record in items(records, "sendmsg() argument 2")?.iter() {
        let fields = record.to_tuple()?;
        let [level, kind, data] = fields.as_slice() else {
            raise!(TypeError, "[sendmsg ancillary data items]() argument must be 3-item sequence");
        };
        let (level, kind, data): (i32, i32, Buffer) = (level.extract()?, kind.extract()?, data.extract()?);
        reserve(&mut control, HEADER + data.len() + WORD)?;
        control.extend((HEADER + data.len()).to_ne_bytes());
        control.extend([level, kind].map(i32::to_ne_bytes).as_flattened());
        control.extend_from_slice(&data);
        control.resize(control.len().next_multiple_of(WORD), 0);
    }
    Ok(control)
}

/// Take a record's level, type and data from the front of `control`.
fn next_record<'a>(control: &mut &'a [u8]) -> Option<(i32, i32, &'a [u8])> {
    let (length, rest) = control.split_first_chunk()?;
    let (level, rest) = rest.split_first_chunk()?;
    let (kind, rest) = rest.split_first_chunk()?;
    let length = usize::from_ne_bytes(*length).checked_sub(HEADER)?.min(rest.len());
    *control = rest.get(length.next_multiple_of(WORD)..).unwrap_or_default();
    Some((i32::from_ne_bytes(*level), i32::from_ne_bytes(*kind), &rest[..length]))
}

fn zeros(size: usize) -> PyResult<Vec<u8>> {
    let mut buffer = room_for(size)?;
    buffer.resize(size, 0);
    Ok(buffer)
}

impl Socket {
    /// The count of bytes, the records, the flags and the sender.
    fn receive_message(
        &self,
        parts: &mut [IoSliceMut],
        room: isize,
        flags: i32,
    ) -> PyResult<(usize, Obj, i32, Address)> {
        let Ok(room @ ..=LONGEST_CONTROL) = usize::try_from(room) else {
            raise!(ValueError, "invalid ancillary data buffer length");
        };
        let mut envelope = Envelope { sender: Address::blank(), control: zeros(room)?, flags: 0 };
        let count =
            self.when_ready(POLLIN, self.deadline(), |fd| sockets::receive_message(fd, parts, flags, &mut envelope))?;
        let mut control = envelope.control.as_slice();
        let records: Vec<_> = std::iter::from_fn(|| next_record(&mut control)).collect();
        Ok((count.unsigned_abs(), records.into_py(), envelope.flags, envelope.sender))
    }
}

#[pymethods(part = messages)]
impl Socket {
    /// Send buffers and (level, type, data) records as one message, and return how many bytes were taken.
    #[sig(buffers, ancdata=_, flags=0, address=None, /)]
    fn sendmsg(
        &self,
        buffers: &Object,
        ancdata: Option<&Object>,
        flags: i32,
        address: Option<&Object>,
    ) -> PyResult<isize> {
        let receiver = address.map(|address| self.parse_address(address, "sendmsg")).transpose()?;
        audit("socket.sendmsg", (self, address))?;
        let buffers = items(buffers, "sendmsg() argument 1")?;
        let buffers: Vec<Buffer> = buffers.iter().map(Object::extract).collect::<PyResult<_>>()?;
        let control = ancdata.map_or(Ok(Vec::new()), encode_records)?;
        let parts: Vec<_> = buffers.iter().map(|buffer| IoSlice::new(buffer)).collect();
        self.when_ready(POLLOUT, self.deadline(), |fd| {
            sockets::send_message(fd, &parts, &control, flags, receiver.as_ref())
        })
    }

    /// Receive a message as (data, ancdata, msg_flags, address).
    #[sig(bufsize, ancbufsize=0, flags=0, /)]
    fn recvmsg(&self, bufsize: isize, ancbufsize: isize, flags: i32) -> PyResult<(Ref<Bytes>, Obj, i32, Address)> {
        let Ok(size) = usize::try_from(bufsize) else { raise!(ValueError, "negative buffer size in recvmsg()") };
        let mut data = zeros(size)?;
        let (count, records, flags, sender) =
            self.receive_message(&mut [IoSliceMut::new(&mut data)], ancbufsize, flags)?;
        Ok((Bytes::new(&data[..count.min(size)]), records, flags, sender))
    }

    /// Receive a message into buffers, and return (nbytes, ancdata, msg_flags, address).
    #[sig(buffers, ancbufsize=0, flags=0, /)]
    fn recvmsg_into(&self, buffers: &Object, ancbufsize: isize, flags: i32) -> PyResult<(usize, Obj, i32, Address)> {
        let buffers = items(buffers, "recvmsg_into() argument 1")?;
        let mut buffers: Vec<BufferMut> = buffers.iter().map(Object::extract).collect::<PyResult<_>>()?;
        let mut parts: Vec<_> = buffers.iter_mut().map(|buffer| IoSliceMut::new(buffer)).collect();
        self.receive_message(&mut parts, ancbufsize, flags)
    }
}

fn record_size(length: isize, alignment: usize, caller: &str) -> PyResult<usize> {
    let longest = LONGEST_CONTROL - HEADER - if alignment == 1 { 0 } else { alignment };
    let length = usize::try_from(length).ok().filter(|&length| length <= longest);
    length
        .map(|length| HEADER + length.next_multiple_of(alignment))
        .ok_or_else(|| error!(OverflowError, "{caller}() argument out of range"))
}

#[pyfunctions]
impl Functions {
    /// Give the size of a control record that has that much data.
    #[name("CMSG_LEN")]
    fn record_length(length: isize) -> PyResult<usize> {
        record_size(length, 1, "CMSG_LEN")
    }

    /// As CMSG_LEN, with the padding that follows the record.
    #[name("CMSG_SPACE")]
    fn record_space(length: isize) -> PyResult<usize> {
        record_size(length, WORD, "CMSG_SPACE")
    }
}
