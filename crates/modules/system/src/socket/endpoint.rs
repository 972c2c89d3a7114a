//! The socket object: opening, connecting, options and closing.
//!
//! A socket that has a timeout is non-blocking to the system; [`Socket::when_ready`] does its waiting.

use std::cell::Cell;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::hooks::{check_signals, warn_at};
use libc::{POLLIN, POLLOUT, SOCK_CLOEXEC, SOCK_NONBLOCK, SOL_SOCKET, pollfd};

use super::address;
use crate::call::{Status, attempt, audit, check, os_error, succeed};
use crate::sys::sockets::{self, Address};
use crate::sys::{files, polling};
use crate::timeout::{self, Deadline, SECOND};

const CLOSED: i32 = -1;

static DEFAULT_TIMEOUT: Global<Cell<Option<Duration>>> = Global(Cell::new(None));

/// One end of a connection, or a place to send and receive datagrams.
#[pyclass(name = "_socket.socket", doc, subclassable, gc)]
pub struct Socket {
    #[untraced]
    fd: Cell<i32>,
    #[get]
    #[untraced]
    family: Cell<i32>,
    #[get("type")]
    #[untraced]
    kind: Cell<i32>,
    #[get("proto")]
    #[untraced]
    protocol: Cell<i32>,
    #[untraced]
    patience: Cell<Option<Duration>>,
}

fn parse_timeout(seconds: &Object) -> PyResult<Option<Duration>> {
    if seconds.is_none() {
        return Ok(None);
    }
    timeout::duration(seconds, SECOND)?.map(Some).ok_or_else(|| error!(ValueError, "Timeout value out of range"))
}

fn in_seconds(timeout: Option<Duration>) -> Option<f64> {
    timeout.map(|timeout| timeout.as_nanos() as f64 / 1e9)
}

fn close_descriptor(fd: i32) -> PyResult<()> {
    match without_gil(|| files::close(fd).or_errno()) {
        // The peer's reset is of no interest to one who is leaving.
        Ok(_) | Err(libc::ECONNRESET) => Ok(()),
        Err(code) => Err(os_error(code, None)),
    }
}

fn integer_option(fd: i32, level: i32, name: i32) -> PyResult<i32> {
    let mut value = vec![0; 4];
    succeed(sockets::option(fd, level, name, &mut value))?;
    Ok(i32::from_ne_bytes(std::array::from_fn(|index| value.get(index).copied().unwrap_or(0))))
}

fn timed_out() -> Raised {
    error!(TimeoutError, "timed out")
}

impl Socket {
    fn unopened() -> SocketFields {
        let [fd, family, kind, protocol] = [CLOSED, 0, 0, 0].map(Cell::new);
        SocketFields { fd, family, kind, protocol, patience: Cell::new(None) }
    }

    fn adopt(&self, fd: i32, family: i32, kind: i32, protocol: i32) -> PyResult<()> {
        self.fd.set(fd);
        self.family.set(family);
        self.kind.set(kind & !(SOCK_NONBLOCK | SOCK_CLOEXEC));
        self.protocol.set(protocol);
        self.patience.set(if kind & SOCK_NONBLOCK == 0 { DEFAULT_TIMEOUT.get() } else { Some(Duration::ZERO) });
        if self.patience.get().is_some() { succeed(files::set_blocking(fd, false)) } else { Ok(()) }
    }

    fn set_patience(&self, timeout: Option<Duration>) -> PyResult<()> {
        self.patience.set(timeout);
        succeed(files::set_blocking(self.fd.get(), timeout.is_none()))
    }

    pub(super) fn parse_address(&self, given: &Object, caller: &str) -> PyResult<Address> {
        address::parse(self.family.get(), given, caller)
    }

    /// When an operation that starts now must end, if the socket has a timeout.
    pub(super) fn deadline(&self) -> Option<Deadline> {
        self.patience.get().filter(|timeout| !timeout.is_zero()).map(|timeout| Deadline::after(Some(timeout)))
    }

    /// Whether the socket became ready in time. A closed one counts as ready, so that the next call reports it.
    fn wait(&self, events: i16, deadline: Deadline) -> PyResult<bool> {
        let mut watched = [pollfd { fd: self.fd.get(), events, revents: 0 }];
        while watched[0].fd != CLOSED {
            match attempt(|| polling::poll(&mut watched, deadline.milliseconds()))? {
                Ok(0) if deadline.has_passed() => return Ok(false),
                Ok(0) => {}
                Ok(_) => break,
                Err(code) => return Err(os_error(code, None)),
            }
        }
        Ok(true)
    }

    /// Make a call on the descriptor once it is ready for `events`.
    pub(super) fn when_ready<T: Status>(
        &self,
        events: i16,
        deadline: Option<Deadline>,
        mut call: impl FnMut(i32) -> T + Send,
    ) -> PyResult<T> {
        loop {
            if let Some(deadline) = deadline
                && !self.wait(events, deadline)?
            {
                return Err(timed_out());
            }
            // A signal's handler may have closed the socket since the last try.
            let fd = self.fd.get();
            match without_gil(|| call(fd).or_errno()) {
                Err(libc::EINTR) => check_signals()?,
                Err(libc::EAGAIN) if deadline.is_some_and(Deadline::has_passed) => return Err(timed_out()),
                Err(libc::EAGAIN) if deadline.is_some() => {}
                outcome => return outcome.map_err(|code| os_error(code, None)),
            }
        }
    }

    /// The error's number, zero for success, or `None` if time ran out.
    fn try_connect(&self, given: &Object, caller: &str) -> PyResult<Option<i32>> {
        let address = self.parse_address(given, caller)?;
        audit("socket.connect", (self, given))?;
        let (fd, deadline) = (self.fd.get(), self.deadline());
        match without_gil(|| sockets::connect(fd, &address).or_errno()) {
            // An interrupted connection goes on being made.
            Err(libc::EINTR) if self.getblocking() => check_signals()?,
            Err(libc::EINPROGRESS) if deadline.is_some() => {}
            outcome => return Ok(Some(outcome.err().unwrap_or(0))),
        }
        if !self.wait(POLLOUT, deadline.unwrap_or(Deadline::after(None)))? {
            return Ok(None);
        }
        let code = integer_option(self.fd.get(), SOL_SOCKET, libc::SO_ERROR)?;
        Ok(Some(if code == libc::EISCONN { 0 } else { code }))
    }

    fn address_by(&self, ask: fn(i32, &mut Address) -> i32) -> PyResult<Address> {
        let mut address = Address::blank();
        succeed(ask(self.fd.get(), &mut address)).map(|()| address)
    }
}

#[pymethods(with = [transfer, messages])]
impl Socket {
    #[sig(*args, **kwargs)]
    fn __new__(class: &Type, _args: &[&Object], _kwargs: Option<Ref<Dict>>) -> PyResult<Ref<Socket>> {
        Socket::unopened().alloc_as(class)
    }

    #[sig(family=-1, r#type=-1, proto=-1, fileno=None)]
    fn __init__(&self, family: i32, r#type: i32, proto: i32, fileno: Option<i32>) -> PyResult<()> {
        audit("socket.__new__", (self, family, r#type, proto))?;
        let Some(fd) = fileno else {
            let or = |given, usual| if given == -1 { usual } else { given };
            let (family, kind, protocol) = (or(family, libc::AF_INET), or(r#type, libc::SOCK_STREAM), or(proto, 0));
            return self.adopt(check(sockets::socket(family, kind | SOCK_CLOEXEC, protocol))?, family, kind, protocol);
        };
        if fd < 0 {
            raise!(ValueError, "negative file descriptor");
        }
        let or_actual =
            |given, name| integer_option(fd, SOL_SOCKET, name).map(|actual| if given == -1 { actual } else { given });
        let (family, kind) = (or_actual(family, libc::SO_DOMAIN)?, or_actual(r#type, libc::SO_TYPE)?);
        self.adopt(fd, family, kind, or_actual(proto, libc::SO_PROTOCOL)?)
    }

    fn __repr__(&self) -> String {
        let [fd, family, kind, protocol] = [&self.fd, &self.family, &self.kind, &self.protocol].map(Cell::get);
        format!("<socket object, fd={fd}, family={family}, type={kind}, proto={protocol}>")
    }

    fn __del__(&self) -> PyResult<()> {
        if self.fd.get() == CLOSED {
            return Ok(());
        }
        let warned =
            self.repr().and_then(|shown| warn_at(exc::ResourceWarning, &format!("unclosed {shown}"), 1, Some(self)));
        files::close(self.detach());
        warned
    }

    /// Close the socket.
    fn close(&self) -> PyResult<()> {
        match self.detach() {
            CLOSED => Ok(()),
            fd => close_descriptor(fd),
        }
    }

    /// Give up the descriptor without closing it, and return it.
    fn detach(&self) -> i32 {
        self.fd.replace(CLOSED)
    }

    /// Return the descriptor, or -1 once closed.
    fn fileno(&self) -> i32 {
        self.fd.get()
    }

    /// Take a local address.
    fn bind(&self, address: &Object) -> PyResult<()> {
        let parsed = self.parse_address(address, "bind")?;
        audit("socket.bind", (self, address))?;
        succeed(sockets::bind(self.fd.get(), &parsed))
    }

    /// Start to queue incoming connections.
    #[sig(backlog=128, /)]
    fn listen(&self, backlog: i32) -> PyResult<()> {
        succeed(sockets::listen(self.fd.get(), backlog.max(0)))
    }

    /// Wait for a connection, and return its descriptor and the peer's address.
    fn _accept(&self) -> PyResult<(i32, Address)> {
        let mut peer = Address::blank();
        Ok((self.when_ready(POLLIN, self.deadline(), |fd| sockets::accept(fd, &mut peer))?, peer))
    }

    /// Connect to an address.
    fn connect(&self, address: &Object) -> PyResult<()> {
        match self.try_connect(address, "connect")?.ok_or_else(timed_out)? {
            0 => Ok(()),
            code => Err(os_error(code, None)),
        }
    }

    /// Connect to an address, and return the error's number or zero.
    fn connect_ex(&self, address: &Object) -> PyResult<i32> {
        Ok(self.try_connect(address, "connect_ex")?.unwrap_or(libc::EAGAIN))
    }

    /// Stop reading, writing or both.
    fn shutdown(&self, how: i32) -> PyResult<()> {
        succeed(sockets::shutdown(self.fd.get(), how))
    }

    /// Return the local address.
    fn getsockname(&self) -> PyResult<Address> {
        self.address_by(sockets::own_address)
    }

    /// Return the peer's address.
    fn getpeername(&self) -> PyResult<Address> {
        self.address_by(sockets::peer_address)
    }

    /// Return an option as an integer, or as bytes if given their greatest length.
    #[sig(level, option, buffersize=0, /)]
    fn getsockopt(&self, level: i32, option: i32, buffersize: i32) -> PyResult<Obj> {
        let mut value = match buffersize {
            0 => return integer_option(self.fd.get(), level, option).map(i32::into_py),
            1..=1024 => vec![0; buffersize as usize],
            _ => raise!(OSError, "getsockopt buflen out of range"),
        };
        succeed(sockets::option(self.fd.get(), level, option, &mut value))?;
        Ok(value.as_slice().into_py())
    }

    /// Set an option to an integer, to bytes, or to None with a length.
    fn setsockopt(&self, level: i32, option: i32, value: &Object, optlen: Option<u32>) -> PyResult<()> {
        let set = |value: &[u8]| sockets::set_option(self.fd.get(), level, option, value);
        succeed(match optlen {
            Some(size) if value.is_none() => sockets::set_null_option(self.fd.get(), level, option, size),
            Some(_) => raise!(TypeError, "setsockopt() takes exactly 3 arguments (4 given)"),
            None if value.has_index() => set(&value.extract::<i32>()?.to_ne_bytes()),
            None => set(&value.extract::<Buffer>()?),
        })
    }

    /// Set how many seconds an operation may wait; None is for ever.
    fn settimeout(&self, timeout: &Object) -> PyResult<()> {
        self.set_patience(parse_timeout(timeout)?)
    }

    /// Return how many seconds an operation may wait.
    fn gettimeout(&self) -> Option<f64> {
        in_seconds(self.patience.get())
    }

    #[getter]
    fn timeout(&self) -> Option<f64> {
        self.gettimeout()
    }

    /// Let operations wait for ever, or not at all.
    fn setblocking(&self, flag: bool) -> PyResult<()> {
        self.set_patience((!flag).then_some(Duration::ZERO))
    }

    /// Tell whether operations may wait.
    fn getblocking(&self) -> bool {
        self.patience.get() != Some(Duration::ZERO)
    }
}

#[pyfunctions]
impl Functions {
    /// Return two sockets that are connected to each other.
    #[sig(family=1, r#type=1, proto=0, /)]
    fn socketpair(family: i32, r#type: i32, proto: i32) -> PyResult<(Ref<Socket>, Ref<Socket>)> {
        let mut ends = [CLOSED; 2];
        succeed(sockets::socketpair(family, r#type | SOCK_CLOEXEC, proto, &mut ends))?;
        let (first, second) = (Socket::unopened().alloc(), Socket::unopened().alloc());
        first.adopt(ends[0], family, r#type, proto)?;
        second.adopt(ends[1], family, r#type, proto)?;
        Ok((first, second))
    }

    /// Close a socket's descriptor.
    fn close(integer: i32) -> PyResult<()> {
        close_descriptor(integer)
    }

    /// Duplicate a socket's descriptor.
    fn dup(integer: i32) -> PyResult<i32> {
        check(files::duplicate(integer))
    }

    /// Return the timeout that new sockets get.
    fn getdefaulttimeout() -> Option<f64> {
        in_seconds(DEFAULT_TIMEOUT.get())
    }

    /// Set the timeout that new sockets get.
    fn setdefaulttimeout(timeout: &Object) -> PyResult<()> {
        parse_timeout(timeout).map(|timeout| DEFAULT_TIMEOUT.set(timeout))
    }
}
