//! The thread on which machine code is generated while the program goes on.

use std::sync::mpsc::{Receiver, Sender, channel};

use krait_object::runtime::pending;
use memmap2::Mmap;

use super::Backend;
use crate::ir::Graph;

pub struct Worker {
    jobs: Sender<Graph>,
    /// One for each job, in order.
    pub results: Receiver<Option<Mmap>>,
}

impl Worker {
    /// `None` if the system has no thread to give.
    pub fn start() -> Option<Worker> {
        let ((jobs, queue), (done, results)) = (channel::<Graph>(), channel());
        let work = move || {
            let mut backend = Backend::new();
            for graph in queue {
                if done.send(backend.as_mut().and_then(|backend| backend.compile(&graph))).is_ok() {
                    pending::request(pending::MACHINE_CODE);
                }
            }
        };
        let spawned = with_signals_blocked(|| std::thread::Builder::new().name("krait-jit".to_owned()).spawn(work));
        spawned.ok().map(|_| Worker { jobs, results })
    }

    /// False if the thread has gone.
    pub fn submit(&self, graph: Graph) -> bool {
        self.jobs.send(graph).is_ok()
    }
}

/// A thread inherits its creator's mask, and signals must go to threads that run Python.
fn with_signals_blocked<T>(create: impl FnOnce() -> T) -> T {
    // SAFETY: the sets are initialised before they are read.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let created = create();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        created
    }
}
