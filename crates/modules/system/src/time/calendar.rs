//! `struct_time`: moments on the calendar, their zones and their text.

use krait_object::prelude::*;
use krait_object::runtime::hooks::import_from;
use krait_object::types::struct_sequence::StructSequence;
use libc::tm;

use crate::call::{last_error, room_for};
use crate::path::{OsText, encode};
use crate::sys::{Zeroed, clock};
use crate::timeout;

const FIELDS: &[&str] = &[
    "tm_year",
    "tm_mon",
    "tm_mday",
    "tm_hour",
    "tm_min",
    "tm_sec",
    "tm_wday",
    "tm_yday",
    "tm_isdst",
    "tm_zone",
    "tm_gmtoff",
];

static STRUCT_TIME: StructSequence =
    StructSequence::new(c"time.struct_time", c"A date and a time of day.", FIELDS).visible(9);

pub fn init(module: &Module) -> PyResult<()> {
    module.add_functions(Functions::FUNCTIONS)?;
    module.add("struct_time", STRUCT_TIME.class()?)?;
    module.add("_STRUCT_TM_ITEMS", FIELDS.len())?;
    describe_zone(module)
}

/// Set `timezone` and its kin, from what the zone does this January and this July.
fn describe_zone(module: &Object) -> PyResult<()> {
    const YEAR: i64 = (365 * 24 + 6) * 3600;
    let january = now()? / YEAR * YEAR;
    let mut seasons = [broken_down(january, true)?, broken_down(january + YEAR / 2, true)?];
    seasons.sort_by_key(|(time, _)| time.tm_gmtoff);
    let [(winter, winter_name), (summer, summer_name)] = seasons;
    module.setattr(name!("timezone"), &(-winter.tm_gmtoff).into_py())?;
    module.setattr(name!("altzone"), &(-summer.tm_gmtoff).into_py())?;
    module.setattr(name!("daylight"), &i32::from(winter.tm_gmtoff != summer.tm_gmtoff).into_py())?;
    module.setattr(name!("tzname"), &(Str::from_os(&winter_name), Str::from_os(&summer_name)).into_py())
}

fn now() -> PyResult<i64> {
    Ok(super::read(libc::CLOCK_REALTIME)?.tv_sec)
}

fn broken_down(seconds: i64, is_local: bool) -> PyResult<(tm, Vec<u8>)> {
    clock::broken_down(seconds, is_local).ok_or_else(last_error)
}

fn at(seconds: Option<&Object>, is_local: bool) -> PyResult<(tm, Vec<u8>)> {
    broken_down(seconds.map_or_else(now, |seconds| Ok(timeout::moment(seconds)?.tv_sec))?, is_local)
}

fn struct_time((time, zone): (tm, Vec<u8>)) -> PyResult<Ref<Tuple>> {
    let tm { tm_mon, tm_mday, tm_hour, tm_min, tm_sec, tm_wday, tm_yday, tm_isdst, .. } = time;
    let middle = [tm_mon + 1, tm_mday, tm_hour, tm_min, tm_sec, (tm_wday + 6) % 7, tm_yday + 1, tm_isdst];
    let values = [(i64::from(time.tm_year) + 1900).into_py()].into_iter().chain(middle.map(IntoPy::into_py));
    STRUCT_TIME.make(values.chain([Str::from_os(&zone).into_obj(), time.tm_gmtoff.into_py()]))
}

/// C's form of a time tuple, and the zone's name if it has one.
fn parse(given: &Object, function: &str) -> PyResult<(tm, Option<OsText>)> {
    let Some(tuple) = given.downcast::<Tuple>() else { raise!(TypeError, "Tuple or struct_time argument required") };
    let numbers: Vec<i32> = tuple.iter().map(Object::extract).collect::<PyResult<_>>()?;
    let [year, month, tm_mday, tm_hour, tm_min, tm_sec, weekday, day_of_year, tm_isdst] = numbers[..] else {
        raise!(TypeError, "{function}(): illegal time tuple argument");
    };
    let tm_year = year.checked_sub(1900).ok_or_else(|| error!(OverflowError, "year out of range"))?;
    let (tm_mon, tm_wday, tm_yday) = (month.wrapping_sub(1), weekday.wrapping_add(1) % 7, day_of_year.wrapping_sub(1));
    let mut time = tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, tm_wday, tm_yday, tm_isdst, ..tm::zeroed() };
    if !given.class().is(STRUCT_TIME.class()?) {
        return Ok((time, None));
    }
    let (zone, offset) = (given.getattr(name!("tm_zone"))?, given.getattr(name!("tm_gmtoff"))?);
    time.tm_gmtoff = if offset.is_none() { 0 } else { offset.extract()? };
    Ok((time, if zone.is_none() { None } else { Some(OsText::new(encode(&zone)?)?) }))
}

/// A time tuple, or the present, with fields that can index the tables of names. A zero stands for the first.
fn printable(given: Option<&Object>, function: &str) -> PyResult<(tm, Option<OsText>)> {
    let Some(given) = given else {
        let (time, zone) = at(None, true)?;
        return Ok((time, Some(OsText::new(zone)?)));
    };
    let (mut time, zone) = parse(given, function)?;
    for (field, range, least, what) in [
        (&mut time.tm_mon, -1..=11, 0, "month"),
        (&mut time.tm_mday, 0..=31, 1, "day of month"),
        (&mut time.tm_hour, 0..=23, 0, "hour"),
        (&mut time.tm_min, 0..=59, 0, "minute"),
        (&mut time.tm_sec, 0..=61, 0, "seconds"),
        (&mut time.tm_wday, 0..=6, 0, "day of week"),
        (&mut time.tm_yday, -1..=365, 0, "day of year"),
    ] {
        if !range.contains(field) {
            raise!(ValueError, "{what} out of range");
        }
        *field = least.max(*field);
    }
    time.tm_isdst = time.tm_isdst.signum();
    Ok((time, zone))
}

fn classic_text(time: &tm) -> String {
    let weekday = &"SunMonTueWedThuFriSat"[time.tm_wday as usize * 3..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[time.tm_mon as usize * 3..][..3];
    let (tm { tm_mday, tm_hour, tm_min, tm_sec, .. }, year) = (time, i64::from(time.tm_year) + 1900);
    format!("{weekday} {month}{tm_mday:3} {tm_hour:02}:{tm_min:02}:{tm_sec:02} {year}")
}

fn expand(format: &OsText, time: &tm, zone: Option<&OsText>) -> PyResult<Ref<Str>> {
    // No text at all looks like a lack of room, so the search ends where no format could need more.
    let mut size = 256;
    loop {
        let mut buffer = room_for(size)?;
        buffer.resize(size, 0);
        let length = clock::strftime(&mut buffer, format.text(), time, zone.map(OsText::text));
        if length > 0 || size >= 1024.max(256 * format.bytes().len()) {
            return Ok(Str::from_os(&buffer[..length]));
        }
        size *= 2;
    }
}

#[pyfunctions]
impl Functions {
    /// Return a moment, or the present, in UTC.
    #[sig(seconds=None, /)]
    fn gmtime(seconds: Option<&Object>) -> PyResult<Ref<Tuple>> {
        struct_time(at(seconds, false)?)
    }

    /// Return a moment, or the present, in local time.
    #[sig(seconds=None, /)]
    fn localtime(seconds: Option<&Object>) -> PyResult<Ref<Tuple>> {
        struct_time(at(seconds, true)?)
    }

    /// Return the seconds since the epoch of a local time.
    fn mktime(tuple: &Object) -> PyResult<f64> {
        // A result of -1 may be a real moment, but only success fills in the weekday.
        let mut time = tm { tm_wday: -1, ..parse(tuple, "mktime")?.0 };
        let seconds = clock::mktime(&mut time);
        if time.tm_wday == -1 { raise!(OverflowError, "mktime argument out of range") } else { Ok(seconds as f64) }
    }

    /// Spell a time tuple as 'Sat Jun  6 16:26:11 1998'.
    fn asctime(tuple: Option<&Object>) -> PyResult<String> {
        Ok(classic_text(&printable(tuple, "asctime")?.0))
    }

    /// Spell a moment in local time, as asctime does.
    #[sig(seconds=None, /)]
    fn ctime(seconds: Option<&Object>) -> PyResult<String> {
        Ok(classic_text(&at(seconds, true)?.0))
    }

    /// Spell a time tuple, or the present, as the format says.
    fn strftime(format: &Str, tuple: Option<&Object>) -> PyResult<Ref<Str>> {
        let (time, zone) = printable(tuple, "strftime")?;
        // The C library sees only the runs of ASCII, so the rest comes through in any locale.
        let is_for_c = |code: &u32| (1..0x80).contains(code);
        let (mut text, mut rest) = (StrBuilder::new(), format.chars().peekable());
        while rest.peek().is_some() {
            let run: Vec<u8> = std::iter::from_fn(|| rest.next_if(is_for_c)).map(|code| code as u8).collect();
            text.push_str(&*expand(&OsText::new(run)?, &time, zone.as_ref())?);
            std::iter::from_fn(|| rest.next_if(|code| !is_for_c(code))).for_each(|code| text.push_char(code));
        }
        text.finish()
    }

    /// Read a time tuple from text in the given format.
    #[sig(*args)]
    fn strptime(args: &[&Object]) -> PyResult<Obj> {
        import_from("_strptime", "_strptime_time")?.call(args)
    }

    /// Take the local time zone from the environment again.
    fn tzset() -> PyResult<()> {
        clock::tzset();
        describe_zone(&*import("time")?)
    }
}
