//! `select`: waiting for descriptors with `select`, `poll` and `epoll`.

use std::cell::Cell;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::runtime::error::reserve;
use libc::{FD_SETSIZE, epoll_event, pollfd};

use crate::arguments::{Bits, File, Unsigned};
use crate::call::{blocking, check, os_error, succeed};
use crate::constants::{self, Constants};
use crate::sys::{files, polling};
use crate::timeout::{self, Deadline, MILLISECOND, SECOND};

pub const MODULE: NativeModule = NativeModule { name: "select", doc: "Waiting for descriptors to be ready.", init };

const CONSTANTS: Constants = constants! {
    PIPE_BUF POLLIN POLLPRI POLLOUT POLLERR POLLHUP POLLNVAL POLLRDNORM POLLRDBAND POLLWRNORM POLLWRBAND POLLMSG = 0x400
    POLLRDHUP EPOLLIN EPOLLOUT EPOLLPRI EPOLLERR EPOLLHUP EPOLLRDHUP EPOLLET = (libc::EPOLLET as u32) EPOLLONESHOT
    EPOLLEXCLUSIVE EPOLLRDNORM EPOLLRDBAND EPOLLWRNORM EPOLLWRBAND EPOLLMSG EPOLLWAKEUP EPOLL_CLOEXEC
};

/// Reading, urgent data and writing, which both `poll` and `epoll` spell so.
const USUAL_EVENTS: u16 = 7;

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add_class::<Epoll>()?;
    module.add("error", exc::OSError)?;
    constants::add(module, CONSTANTS)
}

/// A timeout that `poll` can take; a negative one is none.
fn deadline(timeout: Option<&Object>, unit: i64) -> PyResult<Deadline> {
    let Some(timeout) = timeout else { return Ok(Deadline::after(None)) };
    let Some(nanoseconds) = timeout::nanoseconds(timeout, unit).catching(exc::TypeError)? else {
        raise!(TypeError, "timeout must be an integer or None");
    };
    if i32::try_from(nanoseconds / MILLISECOND).is_err() {
        raise!(OverflowError, "timeout is too large");
    }
    Ok(Deadline::after(u64::try_from(nanoseconds).ok().map(Duration::from_nanos)))
}

fn watch_list(files: &Object) -> PyResult<Vec<(Obj, usize)>> {
    let mut watched = Vec::new();
    files.for_each_item(|file| {
        let fd = file.extract::<File>()?.0 as usize;
        if fd >= FD_SETSIZE {
            raise!(ValueError, "filedescriptor out of range in select()");
        }
        if watched.len() == FD_SETSIZE {
            raise!(ValueError, "too many file descriptors in select()");
        }
        watched.push((file, fd));
        Ok(())
    })?;
    Ok(watched)
}

#[pyfunctions]
impl Functions {
    /// Wait until some of the files are ready, and return three lists of those that are.
    #[sig(rlist, wlist, xlist, timeout=None, /)]
    fn select(rlist: &Object, wlist: &Object, xlist: &Object, timeout: Option<&Object>) -> PyResult<Ref<Tuple>> {
        let convert = |timeout| match timeout::duration(timeout, SECOND).catching(exc::TypeError)? {
            None => raise!(TypeError, "timeout must be a float or None"),
            Some(None) => raise!(ValueError, "timeout must be non-negative"),
            Some(Some(timeout)) => Ok(timeout),
        };
        let deadline = Deadline::after(timeout.map(convert).transpose()?);
        let lists = [watch_list(rlist)?, watch_list(wlist)?, watch_list(xlist)?];
        let (mut wanted, mut limit) = ([polling::DescriptorSet::default(); 3], 0);
        for (set, list) in wanted.iter_mut().zip(&lists) {
            for &(_, fd) in list {
                set[fd / 64] |= 1 << (fd % 64);
                limit = limit.max(fd + 1);
            }
        }
        // A call that fails leaves the sets as they were.
        blocking(|| polling::select(limit, &mut wanted, deadline.left()))?;
        Ok(Tuple::collect(wanted.iter().zip(lists).map(|(set, list)| {
            let ready = list.into_iter().filter(|(_, fd)| set[fd / 64] >> (fd % 64) & 1 == 1);
            ready.map(|(file, _)| file).collect::<Vec<_>>()
        })))
    }

    /// Return an object that watches the descriptors registered with it.
    fn poll() -> Ref<Poll> {
        PollFields { watched: Dict::new(), is_running: Cell::new(false) }.alloc()
    }
}

#[pyclass(name = "select.poll")]
pub struct Poll {
    /// The events for each descriptor, in the order of registration.
    watched: Ref<Dict>,
    is_running: Cell<bool>,
}

#[pymethods]
impl Poll {
    /// Watch a descriptor.
    fn register(&self, fd: File, eventmask: Option<Unsigned<u16>>) -> PyResult<()> {
        self.watched.set(&fd.0.into_py(), &eventmask.map_or(USUAL_EVENTS, |mask| mask.0).into_py())
    }

    /// Change what a descriptor is watched for.
    fn modify(&self, fd: File, eventmask: Unsigned<u16>) -> PyResult<()> {
        if !self.watched.contains(&fd.0.into_py())? {
            return Err(os_error(libc::ENOENT, None));
        }
        self.register(fd, Some(eventmask))
    }

    /// Stop watching a descriptor.
    fn unregister(&self, fd: File) -> PyResult<()> {
        self.watched.del_item(&fd.0.into_py())
    }

    /// Wait for some milliseconds at most, and return each ready descriptor with its events.
    #[sig(timeout=None, /)]
    fn poll(&self, timeout: Option<&Object>) -> PyResult<Vec<(i32, u16)>> {
        let deadline = deadline(timeout, MILLISECOND)?;
        let entry = |(fd, events): (Obj, Obj)| {
            Ok(pollfd { fd: fd.extract()?, events: events.extract::<u16>()? as i16, revents: 0 })
        };
        let mut watched: Vec<pollfd> = self.watched.iter().map(entry).collect::<PyResult<_>>()?;
        if self.is_running.replace(true) {
            raise!(RuntimeError, "concurrent poll() invocation");
        }
        let outcome = blocking(|| polling::poll(&mut watched, deadline.milliseconds()));
        self.is_running.set(false);
        outcome?;
        Ok(watched.iter().filter(|entry| entry.revents != 0).map(|entry| (entry.fd, entry.revents as u16)).collect())
    }
}

/// A set of descriptors that the kernel watches.
#[pyclass(name = "select.epoll", doc)]
struct Epoll {
    fd: Cell<Option<i32>>,
}

impl Drop for Epoll {
    fn drop(&mut self) {
        self.close();
    }
}

impl Epoll {
    fn change(&self, operation: i32, fd: File, events: u32) -> PyResult<()> {
        succeed(polling::epoll_ctl(self.fileno()?, operation, fd.0, &mut epoll_event { events, u64: fd.0 as u64 }))
    }
}

#[pymethods]
impl Epoll {
    #[sig(sizehint=-1, flags=0)]
    fn __new__(class: &Type, sizehint: i32, flags: i32) -> PyResult<Ref<Epoll>> {
        if sizehint != -1 && sizehint <= 0 {
            raise!(ValueError, "negative sizehint");
        }
        if flags & !libc::EPOLL_CLOEXEC != 0 {
            raise!(OSError, "invalid flags");
        }
        Epoll::fromfd(class, check(polling::epoll_create1(libc::EPOLL_CLOEXEC))?)
    }

    /// Take over an existing epoll descriptor.
    #[classmethod]
    fn fromfd(class: &Type, fd: i32) -> PyResult<Ref<Epoll>> {
        if fd < 0 {
            return Err(os_error(libc::EBADF, None));
        }
        EpollFields { fd: Cell::new(Some(fd)) }.alloc_as(class)
    }

    /// Return the set's own descriptor.
    fn fileno(&self) -> PyResult<i32> {
        self.fd.get().ok_or_else(|| error!(ValueError, "I/O operation on closed epoll object"))
    }

    /// Close the set's own descriptor.
    fn close(&self) {
        self.fd.take().map(|fd| files::close(fd));
    }

    #[getter]
    fn closed(&self) -> bool {
        self.fd.get().is_none()
    }

    /// Watch a descriptor.
    #[sig(fd, eventmask=_)]
    fn register(&self, fd: File, eventmask: Option<Bits>) -> PyResult<()> {
        self.change(libc::EPOLL_CTL_ADD, fd, eventmask.map_or(USUAL_EVENTS.into(), |mask| mask.0 as u32))
    }

    /// Change what a descriptor is watched for.
    #[sig(fd, eventmask)]
    fn modify(&self, fd: File, eventmask: Bits) -> PyResult<()> {
        self.change(libc::EPOLL_CTL_MOD, fd, eventmask.0 as u32)
    }

    /// Stop watching a descriptor.
    #[sig(fd)]
    fn unregister(&self, fd: File) -> PyResult<()> {
        self.change(libc::EPOLL_CTL_DEL, fd, 0)
    }

    /// Wait for some seconds at most, and return each ready descriptor with its events.
    #[sig(timeout=None, maxevents=-1)]
    fn poll(&self, timeout: Option<&Object>, maxevents: i32) -> PyResult<Vec<(i32, u32)>> {
        let (fd, deadline, mut events) = (self.fileno()?, deadline(timeout, SECOND)?, Vec::new());
        let most = match maxevents {
            -1 => FD_SETSIZE as i32 - 1,
            1.. => maxevents,
            _ => raise!(ValueError, "maxevents must be greater than 0, got {maxevents}"),
        };
        reserve(&mut events, most as usize)?;
        blocking(|| polling::epoll_wait(fd, &mut events, most, deadline.milliseconds()))?;
        Ok(events.iter().map(|event| (event.u64 as i32, event.events)).collect())
    }

    fn __enter__(&self) -> PyResult<&Epoll> {
        self.fileno().map(|_| self)
    }

    #[sig(*args)]
    fn __exit__(&self, _args: &[&Object]) {
        self.close();
    }
}
