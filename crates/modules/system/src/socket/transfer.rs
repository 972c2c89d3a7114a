//! Sending and receiving plain data.

use krait_object::prelude::*;
use krait_object::runtime::hooks::check_signals;
use libc::{POLLIN, POLLOUT};

use super::Socket;
use crate::call::{audit, room_for};
use crate::sys::sockets::{self, Address};
use crate::timeout::Deadline;

fn size(given: isize, caller: &str) -> PyResult<usize> {
    given.try_into().map_err(|_| error!(ValueError, "negative buffersize in {caller}"))
}

/// The first `wanted` bytes of a buffer, or all of it for zero.
fn front(buffer: &mut [u8], wanted: usize) -> Option<&mut [u8]> {
    if wanted == 0 { Some(buffer) } else { buffer.get_mut(..wanted) }
}

impl Socket {
    fn receive(&self, size: usize, flags: i32) -> PyResult<(Ref<Bytes>, Address)> {
        let (mut data, mut sender) = (room_for(size)?, Address::blank());
        self.when_ready(POLLIN, self.deadline(), |fd| sockets::receive_more(fd, &mut data, flags, &mut sender))?;
        Ok((Bytes::new(&data), sender))
    }

    fn receive_into(&self, buffer: &mut [u8], flags: i32) -> PyResult<(isize, Address)> {
        let mut sender = Address::blank();
        Ok((self.when_ready(POLLIN, self.deadline(), |fd| sockets::receive(fd, buffer, flags, &mut sender))?, sender))
    }

    fn transmit(&self, data: &[u8], flags: i32, to: Option<&Address>, deadline: Option<Deadline>) -> PyResult<usize> {
        self.when_ready(POLLOUT, deadline, |fd| sockets::send(fd, data, flags, to)).map(isize::unsigned_abs)
    }
}

#[pymethods(part = transfer)]
impl Socket {
    /// Receive at most that many bytes; none means that the peer has finished.
    #[sig(buffersize, flags=0, /)]
    fn recv(&self, buffersize: isize, flags: i32) -> PyResult<Ref<Bytes>> {
        match size(buffersize, "recv")? {
            0 => Ok(Bytes::new(&[])),
            size => Ok(self.receive(size, flags)?.0),
        }
    }

    /// As recv, and return the sender's address too.
    #[sig(buffersize, flags=0, /)]
    fn recvfrom(&self, buffersize: isize, flags: i32) -> PyResult<(Ref<Bytes>, Address)> {
        self.receive(size(buffersize, "recvfrom")?, flags)
    }

    /// Receive into a buffer, and return the count.
    #[sig(buffer, nbytes = 0, flags = 0)]
    fn recv_into(&self, mut buffer: BufferMut, nbytes: isize, flags: i32) -> PyResult<isize> {
        match front(&mut buffer, size(nbytes, "recv_into")?) {
            None => raise!(ValueError, "buffer too small for requested bytes"),
            Some([]) => Ok(0),
            Some(room) => Ok(self.receive_into(room, flags)?.0),
        }
    }

    /// As recv_into, and return the sender's address too.
    #[sig(buffer, nbytes = 0, flags = 0)]
    fn recvfrom_into(&self, mut buffer: BufferMut, nbytes: isize, flags: i32) -> PyResult<(isize, Address)> {
        match front(&mut buffer, size(nbytes, "recvfrom_into")?) {
            None => raise!(ValueError, "nbytes is greater than the length of the buffer"),
            Some(room) => self.receive_into(room, flags),
        }
    }

    /// Send bytes, and return how many were taken.
    #[sig(data, flags=0, /)]
    fn send(&self, data: Buffer, flags: i32) -> PyResult<usize> {
        self.transmit(&data, flags, None, self.deadline())
    }

    /// Send all of the bytes; the timeout is for the whole.
    #[sig(data, flags=0, /)]
    fn sendall(&self, data: Buffer, flags: i32) -> PyResult<()> {
        let (mut rest, deadline) = (&*data, self.deadline());
        loop {
            rest = &rest[self.transmit(rest, flags, None, deadline)?..];
            // A signal that cuts a send short gives no error.
            check_signals()?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Send bytes, with optional flags, to an address, and return how many were taken.
    #[sig(*args)]
    fn sendto(&self, args: &[&Object]) -> PyResult<usize> {
        let (data, flags, address): (Buffer, i32, _) = match *args {
            [data, address] => (data.extract()?, 0, address),
            [data, flags, address] => (data.extract()?, flags.extract()?, address),
            _ => raise!(TypeError, "sendto() takes 2 or 3 arguments ({} given)", args.len()),
        };
        let receiver = self.parse_address(address, "sendto")?;
        audit("socket.sendto", (self, address))?;
        self.transmit(&data, flags, Some(&receiver), self.deadline())
    }
}
