//! The databases of users and groups.

use std::ffi::c_char;
use std::ptr::null_mut;

use libc::{group, passwd};

use super::{Text, Zeroed, copy_text, copy_texts};

pub struct User {
    pub name: Option<Vec<u8>>,
    pub password: Option<Vec<u8>>,
    pub id: u32,
    pub group: u32,
    /// The full name, the home directory and the shell.
    pub details: [Option<Vec<u8>>; 3],
}

pub struct Group {
    pub name: Option<Vec<u8>>,
    pub password: Option<Vec<u8>>,
    pub id: u32,
    pub members: Vec<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub enum Key<'a> {
    Id(u32),
    Name(Text<'a>),
}

/// Call a reentrant look-up with ever more room for its strings, and `copy` what it finds.
fn look_up<C: Zeroed, T>(
    find: impl Fn(*mut C, *mut c_char, usize, *mut *mut C) -> i32,
    copy: unsafe fn(&C) -> T,
) -> Option<T> {
    let (mut entry, mut found, mut strings) = (C::zeroed(), null_mut(), vec![0; 1024]);
    while find(&mut entry, strings.as_mut_ptr(), strings.len(), &mut found) == libc::ERANGE {
        strings.resize(strings.len() * 2, 0);
    }
    // SAFETY: the library has filled the entry, and `strings` is still there.
    (!found.is_null()).then(|| unsafe { copy(&entry) })
}

impl User {
    /// # Safety
    /// The library must have filled the entry.
    unsafe fn copy(entry: &passwd) -> User {
        let texts = [entry.pw_name, entry.pw_passwd, entry.pw_gecos, entry.pw_dir, entry.pw_shell];
        // SAFETY: the caller's promise.
        let [name, password, details @ ..] = texts.map(|text| unsafe { copy_text(text) });
        User { name, password, id: entry.pw_uid, group: entry.pw_gid, details }
    }

    pub fn find(key: Key) -> Option<User> {
        // SAFETY: `look_up` passes valid places.
        let find = |entry, room, size, found| unsafe {
            match key {
                Key::Id(id) => libc::getpwuid_r(id, entry, room, size, found),
                Key::Name(name) => libc::getpwnam_r(name.as_ptr(), entry, room, size, found),
            }
        };
        look_up(find, User::copy)
    }

    /// Needs the global lock, since the library has one cursor.
    pub fn all() -> Vec<User> {
        // SAFETY: each entry is copied before the next is asked for.
        unsafe {
            libc::setpwent();
            let users = std::iter::from_fn(|| libc::getpwent().as_ref().map(|entry| User::copy(entry))).collect();
            libc::endpwent();
            users
        }
    }
}

impl Group {
    /// # Safety
    /// The library must have filled the entry.
    unsafe fn copy(entry: &group) -> Group {
        // SAFETY: the caller's promise.
        let (name, password, members) =
            unsafe { (copy_text(entry.gr_name), copy_text(entry.gr_passwd), copy_texts(entry.gr_mem)) };
        Group { name, password, id: entry.gr_gid, members }
    }

    pub fn find(key: Key) -> Option<Group> {
        // SAFETY: `look_up` passes valid places.
        let find = |entry, room, size, found| unsafe {
            match key {
                Key::Id(id) => libc::getgrgid_r(id, entry, room, size, found),
                Key::Name(name) => libc::getgrnam_r(name.as_ptr(), entry, room, size, found),
            }
        };
        look_up(find, Group::copy)
    }

    /// Needs the global lock, since the library has one cursor.
    pub fn all() -> Vec<Group> {
        // SAFETY: each entry is copied before the next is asked for.
        unsafe {
            libc::setgrent();
            let groups = std::iter::from_fn(|| libc::getgrent().as_ref().map(|entry| Group::copy(entry))).collect();
            libc::endgrent();
            groups
        }
    }
}
