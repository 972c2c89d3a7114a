//! `_locale`: the C library's conventions for a language and a country.

use krait_object::prelude::*;
use libc::{LC_CTYPE, LC_MESSAGES};

use crate::call::{ErrorClass, last_error};
use crate::constants::{self, Constants};
use crate::path::OsText;
use crate::sys::locale;

pub const MODULE: NativeModule = NativeModule { name: "_locale", doc: "The C library's locales.", init };

static ERROR: ErrorClass = ErrorClass::new("locale.Error", exc::Exception);

const CATEGORIES: Constants = constants! {
    LC_CTYPE LC_TIME LC_COLLATE LC_MONETARY LC_MESSAGES LC_NUMERIC LC_ALL CHAR_MAX = (libc::c_char::MAX)
};

const ITEMS: Constants = constants! {
    DAY_1 DAY_2 DAY_3 DAY_4 DAY_5 DAY_6 DAY_7 ABDAY_1 ABDAY_2 ABDAY_3 ABDAY_4 ABDAY_5 ABDAY_6 ABDAY_7 MON_1 MON_2 MON_3
    MON_4 MON_5 MON_6 MON_7 MON_8 MON_9 MON_10 MON_11 MON_12 ABMON_1 ABMON_2 ABMON_3 ABMON_4 ABMON_5 ABMON_6 ABMON_7
    ABMON_8 ABMON_9 ABMON_10 ABMON_11 ABMON_12 RADIXCHAR THOUSEP CRNCYSTR D_T_FMT D_FMT T_FMT AM_STR PM_STR CODESET
    T_FMT_AMPM ERA ERA_D_FMT ERA_D_T_FMT ERA_T_FMT ALT_DIGITS YESEXPR NOEXPR _DATE_FMT = 131180
};

#[derive(Clone, Copy)]
enum Form {
    Text,
    Grouping,
    Number,
}

/// What `localeconv` tells, by the items that hold it. The monetary ones are numbered in this order.
const NUMERIC: &[(&str, Form)] =
    &[("decimal_point", Form::Text), ("thousands_sep", Form::Text), ("grouping", Form::Grouping)];
const MONETARY: &[(&str, Form)] = &[
    ("int_curr_symbol", Form::Text),
    ("currency_symbol", Form::Text),
    ("mon_decimal_point", Form::Text),
    ("mon_thousands_sep", Form::Text),
    ("mon_grouping", Form::Grouping),
    ("positive_sign", Form::Text),
    ("negative_sign", Form::Text),
    ("int_frac_digits", Form::Number),
    ("frac_digits", Form::Number),
    ("p_cs_precedes", Form::Number),
    ("p_sep_by_space", Form::Number),
    ("n_cs_precedes", Form::Number),
    ("n_sep_by_space", Form::Number),
    ("p_sign_posn", Form::Number),
    ("n_sign_posn", Form::Number),
];

/// An item's number is its category's, shifted by this, plus its place there.
const CATEGORY_SHIFT: i32 = 16;

fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add("Error", ERROR.get()?)?;
    constants::add(module, CATEGORIES)?;
    constants::add(module, ITEMS)
}

pub fn encoding() -> Ref<Str> {
    Str::from_os(&locale::information(libc::CODESET))
}

fn decode(text: &[u8]) -> Ref<Str> {
    locale::widen(text).map_or_else(|| Str::from_os(text), |wide| Str::from_units(&wide))
}

/// Decode text that belongs to a category, whose locale may have another encoding than `LC_CTYPE`'s.
fn decode_in(category: i32, text: &[u8]) -> PyResult<Ref<Str>> {
    if text.is_ascii() {
        return Ok(Str::from_os(text));
    }
    let [usual, own] = [LC_CTYPE, category].map(|category| locale::set(category, None).unwrap_or_default());
    let (usual, own) = (OsText::new(usual)?, OsText::new(own)?);
    locale::set(LC_CTYPE, Some(own.text()));
    let decoded = decode(text);
    locale::set(LC_CTYPE, Some(usual.text()));
    Ok(decoded)
}

fn convention(category: i32, place: i32, form: Form) -> PyResult<Obj> {
    let value = locale::information(category << CATEGORY_SHIFT | place);
    // The C library marks what is unspecified with either of these.
    let number = |byte: u8| if matches!(byte, 0x7f | 0xff) { i32::from(libc::c_char::MAX) } else { byte.into() };
    Ok(match form {
        Form::Text => decode_in(category, &value)?.into_obj(),
        Form::Number => number(value.first().copied().unwrap_or(0)).into_py(),
        Form::Grouping => {
            let mut sizes: Vec<i32> = value.into_iter().map(number).chain([0]).collect();
            let last = sizes.iter().position(|&size| size == 0 || size == number(0xff)).unwrap_or(0);
            sizes.truncate(if last == 0 { 0 } else { last + 1 });
            sizes.into_py()
        }
    })
}

fn wide(text: &Str) -> PyResult<Vec<u32>> {
    let codes: Vec<u32> = text.chars().collect();
    if codes.contains(&0) { raise!(ValueError, "embedded null character") } else { Ok(codes) }
}

fn optional(text: &Object) -> PyResult<Option<OsText>> {
    if text.is_none() { Ok(None) } else { OsText::new(text.extract::<&str>()?).map(Some) }
}

#[pyfunctions]
impl Functions {
    /// Return the locale of a category, after setting it if one is given.
    #[sig(category, locale=None, /)]
    fn setlocale(category: i32, name: Option<&str>) -> PyResult<Ref<Str>> {
        let name = name.map(OsText::new).transpose()?;
        let failure = if name.is_some() { "unsupported locale setting" } else { "locale query failed" };
        let current = locale::set(category, name.as_ref().map(OsText::text));
        current.map(|name| decode(&name)).ok_or_else(|| ERROR.raise(&[&Str::new(failure)]))
    }

    /// Return the conventions for numbers and money.
    fn localeconv() -> PyResult<Ref<Dict>> {
        let conventions = Dict::new();
        for (category, items) in [(libc::LC_MONETARY, MONETARY), (libc::LC_NUMERIC, NUMERIC)] {
            for (place, &(name, form)) in (0..).zip(items) {
                conventions.set_str(name, convention(category, place, form)?)?;
            }
        }
        Ok(conventions)
    }

    /// Return one fact about the locale.
    fn nl_langinfo(key: i32) -> PyResult<Ref<Str>> {
        let text = match key {
            libc::ALT_DIGITS => locale::information_list(key, 100).join(&b';'),
            libc::ERA => locale::information_list(key, locale::era_count()).join(&b';'),
            _ if ITEMS.iter().any(|&(_, item)| item == key.into()) => locale::information(key),
            _ => raise!(ValueError, "unsupported langinfo constant"),
        };
        decode_in(key >> CATEGORY_SHIFT, &text)
    }

    /// Return the locale's encoding.
    fn getencoding() -> Ref<Str> {
        encoding()
    }

    /// Compare two strings in the locale's order.
    fn strcoll(os1: &Str, os2: &Str) -> PyResult<i32> {
        Ok(locale::collate(&wide(os1)?, &wide(os2)?))
    }

    /// Return a key that sorts in the locale's order.
    fn strxfrm(string: &Str) -> PyResult<Ref<Str>> {
        let key = locale::collation_key(&wide(string)?);
        if let Some(code) = key.iter().find(|&&code| code > char::MAX.into()) {
            raise!(ValueError, "character U+{code:x} is not in range [U+0000; U+10ffff]");
        }
        Ok(Str::from_units(&key))
    }

    /// Translate a message.
    fn gettext(msg: &str) -> PyResult<Ref<Str>> {
        Functions::dcgettext(none(), msg, LC_MESSAGES)
    }

    /// Translate a message of a domain.
    fn dgettext(domain: &Object, msg: &str) -> PyResult<Ref<Str>> {
        Functions::dcgettext(domain, msg, LC_MESSAGES)
    }

    /// Translate a message of a domain and a category.
    fn dcgettext(domain: &Object, msg: &str, category: i32) -> PyResult<Ref<Str>> {
        let (domain, message) = (optional(domain)?, OsText::new(msg)?);
        Ok(decode(&locale::translate(domain.as_ref().map(OsText::text), message.text(), category).unwrap_or_default()))
    }

    /// Choose the default domain of messages, and return it.
    fn textdomain(domain: &Object) -> PyResult<Ref<Str>> {
        Ok(decode(&locale::set_domain(optional(domain)?.as_ref().map(OsText::text)).ok_or_else(last_error)?))
    }

    /// Say where a domain's translations are, and return that directory.
    fn bindtextdomain(domain: &str, dir: &Object) -> PyResult<Ref<Str>> {
        if domain.is_empty() {
            raise!(ValueError, "domain must be a non-empty string");
        }
        let directory: Option<OsText> = if dir.is_none() { None } else { Some(dir.extract()?) };
        let bound = locale::bind_directory(OsText::new(domain)?.text(), directory.as_ref().map(OsText::text));
        Ok(decode(&bound.ok_or_else(last_error)?))
    }

    /// Choose the encoding of a domain's translations, and return it.
    fn bind_textdomain_codeset(domain: &str, codeset: &Object) -> PyResult<Option<Ref<Str>>> {
        let bound = locale::bind_codeset(OsText::new(domain)?.text(), optional(codeset)?.as_ref().map(OsText::text));
        Ok(bound.map(|name| decode(&name)))
    }
}
