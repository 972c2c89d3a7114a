//! `termios`: a terminal's modes.

use krait_object::prelude::*;
use libc::{ICANON, NCCS, VMIN, VTIME, termios, winsize};

use crate::arguments::{File, each};
use crate::call::{ErrorClass, Status};
use crate::constants::{self, Constants};
use crate::sys::{Zeroed, terminal};

pub const MODULE: NativeModule = NativeModule { name: "termios", doc: "Control of terminals.", init };

static ERROR: ErrorClass = ErrorClass::new("termios.error", exc::Exception);

const CONSTANTS: Constants = constants! {
    B0 B50 B75 B110 B134 B150 B200 B300 B600 B1200 B1800 B2400 B4800 B9600 B19200 B38400 B57600 B115200 B230400 B460800
    B500000 B576000 B921600 B1000000 B1152000 B1500000 B2000000 B2500000 B3000000 B3500000 B4000000 CBAUDEX TCSANOW
    TCSADRAIN TCSAFLUSH TCIFLUSH TCOFLUSH TCIOFLUSH TCOOFF TCOON TCIOFF TCION IGNBRK BRKINT IGNPAR PARMRK INPCK ISTRIP
    INLCR IGNCR ICRNL IUCLC IXON IXANY IXOFF IMAXBEL IUTF8 OPOST OLCUC ONLCR OCRNL ONOCR ONLRET OFILL OFDEL NLDLY CRDLY
    TABDLY BSDLY VTDLY FFDLY NL0 NL1 CR0 CR1 CR2 CR3 TAB0 TAB1 TAB2 TAB3 XTABS BS0 BS1 VT0 VT1 FF0 FF1 CSIZE CSTOPB
    CREAD PARENB PARODD HUPCL CLOCAL CIBAUD CRTSCTS CS5 CS6 CS7 CS8 ISIG ICANON XCASE ECHO ECHOE ECHOK ECHONL ECHOCTL
    ECHOPRT ECHOKE FLUSHO NOFLSH TOSTOP PENDIN IEXTEN EXTPROC VINTR VQUIT VERASE VKILL VEOF VTIME VMIN VSWTC VSWTCH = 7
    VSTART VSTOP VSUSP VEOL VREPRINT VDISCARD VWERASE VLNEXT VEOL2 CBAUD CDSUSP = 25 CEOF = 4 CEOL = 0 CEOT = 4
    CERASE = 127 CFLUSH = 15 CINTR = 3 CKILL = 21 CLNEXT = 22 CQUIT = 28 CRPRNT = 18 CSTART = 17 CSTOP = 19 CSUSP = 26
    CWERASE = 23 EXTA EXTB FIOASYNC FIOCLEX FIONBIO FIONCLEX FIONREAD IOCSIZE_MASK = 1073676288 IOCSIZE_SHIFT = 16
    NCC = 8 NCCS N_MOUSE = 2 N_PPP = 3 N_SLIP = 1 N_STRIP = 4 N_TTY = 0 TCFLSH TCGETA TCGETS TCSBRK TCSBRKP TCSETA
    TCSETAF TCSETAW TCSETS TCSETSF TCSETSW TCXONC TIOCCONS TIOCEXCL TIOCGETD TIOCGICOUNT TIOCGLCKTRMIOS TIOCGPGRP
    TIOCGSERIAL TIOCGSOFTCAR TIOCGWINSZ TIOCINQ TIOCLINUX TIOCMBIC TIOCMBIS TIOCMGET TIOCMIWAIT TIOCMSET TIOCM_CAR
    TIOCM_CD TIOCM_CTS TIOCM_DSR TIOCM_DTR TIOCM_LE TIOCM_RI TIOCM_RNG TIOCM_RTS TIOCM_SR TIOCM_ST TIOCNOTTY TIOCNXCL
    TIOCOUTQ TIOCPKT TIOCPKT_DATA = 0 TIOCPKT_DOSTOP = 32 TIOCPKT_FLUSHREAD = 1 TIOCPKT_FLUSHWRITE = 2
    TIOCPKT_NOSTOP = 16 TIOCPKT_START = 8 TIOCPKT_STOP = 4 TIOCSCTTY TIOCSERCONFIG TIOCSERGETLSR TIOCSERGETMULTI
    TIOCSERGSTRUCT TIOCSERGWILD TIOCSERSETMULTI TIOCSERSWILD TIOCSER_TEMT = 1 TIOCSETD TIOCSLCKTRMIOS TIOCSPGRP
    TIOCSSERIAL TIOCSSOFTCAR TIOCSTI TIOCSWINSZ _POSIX_VDISABLE
};

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add("error", ERROR.get()?)?;
    constants::add(module, CONSTANTS)
}

fn ask(call: impl FnOnce() -> i32 + Send) -> PyResult<()> {
    without_gil(|| call().or_errno()).map(drop).map_err(|code| ERROR.raise_errno(code))
}

fn mode_of(fd: File) -> PyResult<termios> {
    let mut mode = termios::zeroed();
    ask(|| terminal::tcgetattr(fd.0, &mut mode)).map(|()| mode)
}

fn size_of(fd: File) -> PyResult<winsize> {
    let mut size = winsize::zeroed();
    ask(|| terminal::get_size(fd.0, &mut size)).map(|()| size)
}

fn list_items(list: &Object, length: usize) -> Option<Vec<Obj>> {
    list.downcast::<List>().filter(|list| list.len() == length).map(|list| list.items().collect())
}

fn control_character(given: &Object) -> PyResult<u8> {
    match given.downcast().map(Bytes::as_slice) {
        Some(&[byte]) => Ok(byte),
        None if given.is_a::<Int>() => Ok(given.extract::<i64>()? as u8),
        _ => raise!(TypeError, "tcsetattr: elements of attributes must be characters or integers"),
    }
}

#[pyfunctions]
impl Functions {
    /// Return a terminal's flags, speeds and control characters.
    fn tcgetattr(fd: File) -> PyResult<Vec<Obj>> {
        let mode = mode_of(fd)?;
        let character = |(index, &byte): (usize, &u8)| match index {
            VMIN | VTIME if mode.c_lflag & ICANON == 0 => byte.into_py(),
            _ => Bytes::new(&[byte]).into_obj(),
        };
        let characters = List::collect(mode.c_cc.iter().enumerate().map(character));
        let (input, output) = (terminal::cfgetispeed(&mode), terminal::cfgetospeed(&mode));
        let numbers = [mode.c_iflag, mode.c_oflag, mode.c_cflag, mode.c_lflag, input, output];
        Ok(numbers.into_iter().map(u32::into_py).chain([characters.into_obj()]).collect())
    }

    /// Set a terminal's flags, speeds and control characters.
    fn tcsetattr(fd: File, when: i32, attributes: &Object) -> PyResult<()> {
        let Some(items) = list_items(attributes, 7) else {
            raise!(TypeError, "tcsetattr, arg 3: must be 7 element list");
        };
        let (mut mode, mut input, mut output) = (mode_of(fd)?, 0, 0);
        let numbers =
            [&mut mode.c_iflag, &mut mode.c_oflag, &mut mode.c_cflag, &mut mode.c_lflag, &mut input, &mut output];
        for (number, item) in numbers.into_iter().zip(&items) {
            *number = item.extract::<i64>()? as u32;
        }
        let Some(characters) = list_items(&items[6], NCCS) else {
            raise!(TypeError, "tcsetattr: attributes[6] must be {NCCS} element list");
        };
        for (character, given) in mode.c_cc.iter_mut().zip(characters) {
            *character = control_character(&given)?;
        }
        ask(|| terminal::cfsetispeed(&mut mode, input))?;
        ask(|| terminal::cfsetospeed(&mut mode, output))?;
        ask(|| terminal::tcsetattr(fd.0, when, &mode))
    }

    /// Send a break.
    fn tcsendbreak(fd: File, duration: i32) -> PyResult<()> {
        ask(|| terminal::tcsendbreak(fd.0, duration))
    }

    /// Wait until all output has been sent.
    fn tcdrain(fd: File) -> PyResult<()> {
        ask(|| terminal::tcdrain(fd.0))
    }

    /// Discard waiting input or output.
    fn tcflush(fd: File, queue: i32) -> PyResult<()> {
        ask(|| terminal::tcflush(fd.0, queue))
    }

    /// Suspend or resume input or output.
    fn tcflow(fd: File, action: i32) -> PyResult<()> {
        ask(|| terminal::tcflow(fd.0, action))
    }

    /// Return a terminal's rows and columns.
    fn tcgetwinsize(fd: File) -> PyResult<(u16, u16)> {
        size_of(fd).map(|size| (size.ws_row, size.ws_col))
    }

    /// Set a terminal's rows and columns.
    fn tcsetwinsize(fd: File, winsize: &Object) -> PyResult<()> {
        let sides = if winsize.is_sequence() { each::<u16>(winsize)? } else { Vec::new() };
        let [ws_row, ws_col] = sides[..] else { raise!(TypeError, "tcsetwinsize, arg 2: must be a two-item sequence") };
        let size = winsize { ws_row, ws_col, ..size_of(fd)? };
        ask(|| terminal::set_size(fd.0, &size))
    }
}
