//! The names of hosts, services, protocols and network interfaces.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;

use libc::{addrinfo, hostent};

use super::sockets::Address;
use super::{Text, Zeroed, copy_text, copy_texts, until_nul};

mod c {
    use super::{Text, c_char, c_void, hostent};

    // SAFETY: the signatures are C's.
    unsafe extern "C" {
        pub fn inet_pton(family: i32, text: Text, packed: *mut u8) -> i32;
        pub fn inet_ntop(family: i32, packed: *const u8, text: *mut u8, room: u32) -> *const c_char;
        pub fn gethostbyname_r(
            name: Text,
            entry: *mut hostent,
            strings: *mut c_char,
            room: usize,
            found: *mut *mut hostent,
            error: *mut i32,
        ) -> i32;
        pub fn gethostbyaddr_r(
            packed: *const c_void,
            size: u32,
            family: i32,
            entry: *mut hostent,
            strings: *mut c_char,
            room: usize,
            found: *mut *mut hostent,
            error: *mut i32,
        ) -> i32;
    }
}

// SAFETY: the signatures are C's, and no pointer is kept.
unsafe extern "C" {
    pub safe fn inet_aton(text: Text, packed: &mut u32) -> i32;
    pub safe fn if_nametoindex(name: Text) -> u32;
}

/// The four or sixteen bytes of an address in standard notation.
pub fn pack(family: i32, text: Text) -> Option<Vec<u8>> {
    let mut packed = vec![0; if family == libc::AF_INET { 4 } else { 16 }];
    // SAFETY: there is room for an address of that family.
    (unsafe { c::inet_pton(family, text, packed.as_mut_ptr()) } == 1).then_some(packed)
}

/// The standard notation of an IPv6 address, which Rust's differs from where an IPv4 address is embedded.
pub fn spell_ipv6(packed: [u8; 16]) -> String {
    let mut text = [0; 46];
    // SAFETY: the arrays' own sizes.
    unsafe { c::inet_ntop(libc::AF_INET6, packed.as_ptr(), text.as_mut_ptr(), text.len() as u32) };
    String::from_utf8_lossy(until_nul(&text)).into_owned()
}

fn nullable(text: Option<Text>) -> *const c_char {
    text.map_or(std::ptr::null(), Text::as_ptr)
}

/// One way to reach a service.
pub struct Endpoint {
    /// The family, type and protocol of the socket.
    pub socket: [i32; 3],
    pub canonical_name: Vec<u8>,
    pub address: Address,
}

/// `getaddrinfo`; the error is an `EAI_` code.
pub fn endpoints(
    host: Option<Text>,
    service: Option<Text>,
    socket: [i32; 3],
    flags: i32,
) -> Result<Vec<Endpoint>, i32> {
    let (mut hints, mut first, mut endpoints) = (addrinfo::zeroed(), null_mut(), Vec::new());
    [hints.ai_family, hints.ai_socktype, hints.ai_protocol] = socket;
    hints.ai_flags = flags;
    // SAFETY: on success the library gives a well-formed list, which is copied and then freed.
    unsafe {
        match libc::getaddrinfo(nullable(host), nullable(service), &hints, &mut first) {
            0 => {}
            code => return Err(code),
        }
        for entry in std::iter::successors(first.as_ref(), |entry| entry.ai_next.as_ref()) {
            let address = std::slice::from_raw_parts(entry.ai_addr.cast::<u8>(), entry.ai_addrlen as usize);
            endpoints.push(Endpoint {
                socket: [entry.ai_family, entry.ai_socktype, entry.ai_protocol],
                canonical_name: copy_text(entry.ai_canonname).unwrap_or_default(),
                address: Address::new(entry.ai_family, &[&address[2..]]),
            });
        }
        libc::freeaddrinfo(first);
    }
    Ok(endpoints)
}

/// `getnameinfo`: the host and the service, or an `EAI_` code.
pub fn names(address: &Address, flags: i32) -> Result<[Vec<u8>; 2], i32> {
    const ROOM: u32 = libc::NI_MAXHOST;
    let mut names = [[0; ROOM as usize]; 2];
    let [host, service] = names.each_mut().map(|name| name.as_mut_ptr().cast());
    // SAFETY: each comes with its own size.
    match unsafe { libc::getnameinfo(address.as_ptr(), address.size(), host, ROOM, service, ROOM, flags) } {
        0 => Ok(names.map(|name| until_nul(&name).to_vec())),
        code => Err(code),
    }
}

pub fn describe_address_error(code: i32) -> Vec<u8> {
    // SAFETY: any code has a description.
    unsafe { copy_text(libc::gai_strerror(code)) }.unwrap_or_default()
}

pub fn describe_host_error(code: i32) -> Vec<u8> {
    // SAFETY: any code has a description.
    unsafe { copy_text(libc::hstrerror(code)) }.unwrap_or_default()
}

pub struct Host {
    pub name: Vec<u8>,
    pub aliases: Vec<Vec<u8>>,
    pub packed_addresses: Vec<Vec<u8>>,
}

/// Call a reentrant look-up with ever more room for its strings. The error is an `h_errno`.
fn host(find: impl Fn(*mut hostent, *mut c_char, usize, *mut *mut hostent, *mut i32) -> i32) -> Result<Host, i32> {
    let (mut entry, mut found, mut strings, mut error) = (hostent::zeroed(), null_mut(), vec![0; 4096], 0);
    while find(&mut entry, strings.as_mut_ptr(), strings.len(), &mut found, &mut error) == libc::ERANGE {
        strings.resize(strings.len() * 2, 0);
    }
    if found.is_null() {
        return Err(error);
    }
    // SAFETY: the library has filled the entry, whose lists end with a null, and `strings` is still there.
    unsafe {
        let addresses = (0..).map(|index| entry.h_addr_list.add(index).read_unaligned());
        let copy = |packed: *mut c_char| std::slice::from_raw_parts(packed.cast(), entry.h_length as usize).to_vec();
        Ok(Host {
            name: copy_text(entry.h_name).unwrap_or_default(),
            aliases: if entry.h_aliases.is_null() { Vec::new() } else { copy_texts(entry.h_aliases) },
            packed_addresses: addresses.take_while(|packed| !packed.is_null()).map(copy).collect(),
        })
    }
}

pub fn host_by_name(name: Text) -> Result<Host, i32> {
    // SAFETY: `host` passes valid places.
    host(|entry, strings, room, found, error| unsafe { c::gethostbyname_r(name, entry, strings, room, found, error) })
}

pub fn host_by_address(family: i32, packed: &[u8]) -> Result<Host, i32> {
    // SAFETY: the slice's own length, and `host` passes valid places.
    host(|entry, strings, room, found, error| unsafe {
        c::gethostbyaddr_r(packed.as_ptr().cast(), packed.len() as u32, family, entry, strings, room, found, error)
    })
}

/// The caller holds the global lock, as for the next two: the library has one entry for all threads.
pub fn service_port(name: Text, protocol: Option<Text>) -> Option<u16> {
    // SAFETY: the result is null or an entry, which is read at once.
    let entry = unsafe { libc::getservbyname(name.as_ptr(), nullable(protocol)).as_ref() }?;
    Some(u16::from_be(entry.s_port as u16))
}

pub fn service_name(port: u16, protocol: Option<Text>) -> Option<Vec<u8>> {
    // SAFETY: the result is null or an entry, which is read at once.
    unsafe { copy_text(libc::getservbyport(port.to_be().into(), nullable(protocol)).as_ref()?.s_name) }
}

pub fn protocol_number(name: Text) -> Option<i32> {
    // SAFETY: the result is null or an entry, which is read at once.
    Some(unsafe { libc::getprotobyname(name.as_ptr()).as_ref() }?.p_proto)
}

pub fn host_name(name: &mut [u8]) -> i32 {
    // SAFETY: the slice's own length.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len()) }
}

pub fn set_host_name(name: &[u8]) -> i32 {
    // SAFETY: the slice's own length.
    unsafe { libc::sethostname(name.as_ptr().cast(), name.len()) }
}

pub fn interface_name(index: u32) -> Option<Vec<u8>> {
    let mut name = [0; libc::IF_NAMESIZE];
    // SAFETY: there is room for any name, and the result is null or that name.
    unsafe { copy_text(libc::if_indextoname(index, name.as_mut_ptr())) }
}

/// Each interface's index and name.
pub fn interfaces() -> Option<Vec<(u32, Vec<u8>)>> {
    // SAFETY: the array ends with an entry whose name is null; it is copied and then freed.
    unsafe {
        let first = std::ptr::NonNull::new(libc::if_nameindex())?;
        let entries = (0..).map(|index| first.add(index).as_ref());
        let copies = entries.map_while(|entry| Some((entry.if_index, copy_text(entry.if_name)?))).collect();
        libc::if_freenameindex(first.as_ptr());
        Some(copies)
    }
}
