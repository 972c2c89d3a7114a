//! `str.translate` and `str.maketrans`.

use krait_text::Unit;

use crate::prelude::*;
use crate::with_units;

/// What a table makes of a character.
#[derive(Clone)]
enum Image {
    Character(u32),
    Text(Ref<Str>),
    Nothing,
}

fn look_up(table: &Object, code: u32) -> PyResult<Image> {
    let Some(image) = table.get_item_opt(&code.into_py()).catching(exc::LookupError)?.flatten() else {
        return Ok(Image::Character(code));
    };
    if image.is_a::<Int>() {
        let code @ 0..0x11_0000 = image.to_clamped_isize()? else {
            raise!(ValueError, "character mapping must be in range(0x110000)");
        };
        return Ok(Image::Character(code as u32));
    }
    match image.downcast::<Str>() {
        Some(text) => Ok(Image::Text(text.to_ref())),
        None if image.is_none() => Ok(Image::Nothing),
        None => raise!(TypeError, "character mapping must return integer, None or str"),
    }
}

pub(super) fn apply(text: &Str, table: &Object) -> PyResult<Ref<Str>> {
    let mut out = StrBuilder::new();
    let mut ascii: [Option<Image>; 128] = [const { None }; 128];
    let mut push = |image: &Image| match image {
        Image::Character(code) => out.push_char(*code),
        Image::Text(text) => out.push_str(text),
        Image::Nothing => {}
    };
    with_units!(text.units(), |units| for unit in units {
        match ascii.get_mut(unit.code() as usize) {
            Some(Some(known)) => push(known),
            Some(unknown) => push(unknown.insert(look_up(table, unit.code())?)),
            None => push(&look_up(table, unit.code())?),
        }
    });
    out.finish()
}

pub(super) fn table_from_dict(source: &Object) -> PyResult<Ref<Dict>> {
    let Some(source) = source.downcast_exact::<Dict>() else {
        raise!(TypeError, "if you give only one argument to maketrans it must be a dict");
    };
    let table = Dict::new();
    for (key, image) in source.iter() {
        match key.downcast::<Str>() {
            Some(text) if text.len() == 1 => table.set(&text.char_at(0).into_py(), &image)?,
            Some(_) => raise!(ValueError, "string keys in translate table must be of length 1"),
            None if key.is_a::<Int>() => table.set(&key, &image)?,
            None => raise!(TypeError, "keys in translate table must be strings or integers"),
        }
    }
    Ok(table)
}

pub(super) fn table_from_strings(from: &Object, to: &Str, deleted: Option<&Str>) -> PyResult<Ref<Dict>> {
    let Some(from) = from.downcast::<Str>() else {
        raise!(TypeError, "first maketrans argument must be a string if there is a second argument");
    };
    if from.len() != to.len() {
        raise!(ValueError, "the first two maketrans arguments must have equal length");
    }
    let table = Dict::new();
    for (from, to) in from.chars().zip(to.chars()) {
        table.set(&from.into_py(), &to.into_py())?;
    }
    for code in deleted.into_iter().flat_map(Str::chars) {
        table.set(&code.into_py(), none())?;
    }
    Ok(table)
}
