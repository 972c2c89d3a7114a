//! `pwd` and `grp`: the databases of users and groups.

use krait_object::prelude::*;
use krait_object::types::struct_sequence::StructSequence;

use crate::arguments::{Gid, Id, Uid};
use crate::path::OsText;
use crate::sys::accounts::{Group, Key, User};

pub const USERS: NativeModule = NativeModule {
    name: "pwd",
    doc: "The database of users.",
    init: |module| module.add_functions(Users::FUNCTIONS).and_then(|()| module.add("struct_passwd", USER.class()?)),
};

pub const GROUPS: NativeModule = NativeModule {
    name: "grp",
    doc: "The database of groups.",
    init: |module| module.add_functions(Groups::FUNCTIONS).and_then(|()| module.add("struct_group", GROUP.class()?)),
};

static USER: StructSequence = StructSequence::new(
    c"pwd.struct_passwd",
    c"A user's entry.",
    &["pw_name", "pw_passwd", "pw_uid", "pw_gid", "pw_gecos", "pw_dir", "pw_shell"],
);

static GROUP: StructSequence =
    StructSequence::new(c"grp.struct_group", c"A group's entry.", &["gr_name", "gr_passwd", "gr_gid", "gr_mem"]);

fn text(field: Option<Vec<u8>>) -> Obj {
    field.map(|field| Str::from_os(&field)).into_py()
}

fn user_record(user: User) -> PyResult<Ref<Tuple>> {
    let ids = [Id::<false>(user.id).into_py(), Id::<true>(user.group).into_py()];
    USER.make([text(user.name), text(user.password)].into_iter().chain(ids).chain(user.details.map(text)))
}

fn group_record(group: Group) -> PyResult<Ref<Tuple>> {
    let members = List::collect(group.members.iter().map(|name| Str::from_os(name)));
    GROUP.make([text(group.name), text(group.password), Id::<true>(group.id).into_py(), members.into_obj()])
}

#[pyfunctions]
impl Users {
    /// Return the entry of the user with this id.
    fn getpwuid(uidobj: &Object) -> PyResult<Ref<Tuple>> {
        let Some(id) = uidobj.extract::<Uid>().catching(exc::OverflowError)? else {
            raise!(KeyError, "getpwuid(): uid not found");
        };
        let Some(user) = without_gil(|| User::find(Key::Id(id.0))) else {
            raise!(KeyError, "getpwuid(): uid not found: {}", id.into_py().str()?);
        };
        user_record(user)
    }

    /// Return the entry of the user with this name.
    fn getpwnam(name: &Str) -> PyResult<Ref<Tuple>> {
        let key: OsText = name.extract()?;
        let Some(user) = without_gil(|| User::find(Key::Name(key.text()))) else {
            raise!(KeyError, "getpwnam(): name not found: {}", name.repr()?);
        };
        user_record(user)
    }

    /// Return every user's entry.
    fn getpwall() -> PyResult<Vec<Ref<Tuple>>> {
        User::all().into_iter().map(user_record).collect()
    }
}

#[pyfunctions]
impl Groups {
    /// Return the entry of the group with this id.
    #[sig(id)]
    fn getgrgid(id: Gid) -> PyResult<Ref<Tuple>> {
        let Some(group) = without_gil(|| Group::find(Key::Id(id.0))) else {
            raise!(KeyError, "getgrgid(): gid not found: {}", id.into_py().str()?);
        };
        group_record(group)
    }

    /// Return the entry of the group with this name.
    #[sig(name)]
    fn getgrnam(name: &Str) -> PyResult<Ref<Tuple>> {
        let key: OsText = name.extract()?;
        let Some(group) = without_gil(|| Group::find(Key::Name(key.text()))) else {
            raise!(KeyError, "getgrnam(): name not found: {}", name.repr()?);
        };
        group_record(group)
    }

    /// Return every group's entry.
    fn getgrall() -> PyResult<Vec<Ref<Tuple>>> {
        Group::all().into_iter().map(group_record).collect()
    }
}
