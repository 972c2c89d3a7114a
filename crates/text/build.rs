//! Builds the two-stage table that gives each code point's Unicode properties, as Python defines them.

use std::collections::HashMap;
use std::fmt::Write;
use std::hash::Hash;
use std::ops::RangeInclusive;

use icu_casemap::CaseMapper;
use icu_casemap::options::{LeadingAdjustment, TitlecaseOptions};
use icu_properties::props::{self, BinaryProperty, EnumeratedProperty, NamedEnumeratedProperty};
use icu_properties::{CodePointMapData, CodePointSetData};

#[path = "src/unicode/record.rs"]
mod record;

use record::{BLOCK_BITS, EXPANDED, Record, flag};

const CODE_POINTS: usize = 0x11_0000;

/// Numbers distinct values in the order in which they first appear.
struct Pool<T> {
    values: Vec<T>,
    indices: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn new() -> Self {
        Self { values: Vec::new(), indices: HashMap::new() }
    }

    fn index(&mut self, value: T) -> usize {
        *self.indices.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

struct Database {
    records: Vec<Record>,
    names: Pool<&'static str>,
    expansions: Pool<[u32; 3]>,
    numeric_values: Vec<(u32, f64)>,
}

impl Database {
    fn update(&mut self, range: RangeInclusive<u32>, change: impl FnMut(&mut Record)) {
        self.records[*range.start() as usize..=*range.end() as usize].iter_mut().for_each(change);
    }

    fn add_flag<P: BinaryProperty>(&mut self, bit: u16) {
        for range in CodePointSetData::new::<P>().iter_ranges() {
            self.update(range, |record| record.flags |= bit);
        }
    }

    /// Calls `apply` for each record with the short name of its value of `P`, and that name's index.
    fn add_named<P: EnumeratedProperty + NamedEnumeratedProperty>(&mut self, apply: fn(&mut Record, &str, u8)) {
        for run in CodePointMapData::<P>::new().iter_ranges() {
            let name = run.value.short_name();
            let index = self.names.index(name).try_into().unwrap();
            self.update(run.range, |record| apply(record, name, index));
        }
    }

    fn add_properties(&mut self) {
        self.add_named::<props::GeneralCategory>(|record, name, index| {
            record.category = index;
            record.flags = match name.as_bytes() {
                b"Cn" => 0,
                b"Zs" => flag::ASSIGNED | flag::SPACE,
                b"Lt" => flag::ASSIGNED | flag::PRINTABLE | flag::ALPHA | flag::TITLE,
                [b'L', _] => flag::ASSIGNED | flag::PRINTABLE | flag::ALPHA,
                [b'C' | b'Z', _] => flag::ASSIGNED,
                _ => flag::ASSIGNED | flag::PRINTABLE,
            };
        });
        self.records[usize::from(b' ')].flags |= flag::PRINTABLE;
        self.add_named::<props::BidiClass>(|record, name, index| {
            if record.flags & flag::ASSIGNED != 0 {
                record.bidirectional = index;
            }
            if matches!(name.as_bytes(), b"WS" | b"B" | b"S") {
                record.flags |= flag::SPACE;
            }
        });
        self.add_named::<props::EastAsianWidth>(|record, _, index| record.east_asian_width = index);
        self.add_flag::<props::Lowercase>(flag::LOWER);
        self.add_flag::<props::Uppercase>(flag::UPPER);
        self.add_flag::<props::CaseIgnorable>(flag::CASE_IGNORABLE);
        self.add_flag::<props::XidStart>(flag::XID_START);
        self.add_flag::<props::XidContinue>(flag::XID_CONTINUE);
        self.add_flag::<props::BidiMirrored>(flag::MIRRORED);
    }

    fn add_case_mappings(&mut self) {
        let (mapper, root) = (CaseMapper::new(), "und".parse().unwrap());
        let mut options = TitlecaseOptions::default();
        options.leading_adjustment = Some(LeadingAdjustment::None);
        for code in CodePointSetData::new::<props::ChangesWhenCasemapped>().iter_ranges().flatten() {
            let text = char::from_u32(code).unwrap().to_string();
            let mappings = [
                mapper.lowercase_to_string(&text, &root),
                mapper.uppercase_to_string(&text, &root),
                mapper.titlecase_segment_with_only_case_data_to_string(&text, &root, options),
                mapper.fold_string(&text),
            ];
            self.records[code as usize].cases = mappings.map(|mapped| {
                let mut codes = mapped.chars().map(u32::from);
                match std::array::from_fn(|_| codes.next().unwrap_or(0)) {
                    [single, 0, 0] => single as i32 - code as i32,
                    several => EXPANDED + self.expansions.index(several) as i32,
                }
            });
        }
    }

    fn add_numeric_values(&mut self) {
        for line in include_str!("data/numeric.txt").lines().skip(1) {
            let [first, last, kind, value] = line.split(';').collect::<Vec<_>>()[..] else { panic!("bad line {line}") };
            let [first, last] = [first, last].map(|hex| u32::from_str_radix(hex, 16).unwrap());
            let (top, bottom) = value.split_once('/').unwrap_or((value, "1"));
            let start = top.parse::<f64>().unwrap() / bottom.parse::<f64>().unwrap();
            for code in first..=last {
                let (record, value) = (&mut self.records[code as usize], start + f64::from(code - first));
                record.flags |= match kind {
                    "decimal" => flag::NUMERIC | flag::DIGIT | flag::DECIMAL,
                    "digit" => flag::NUMERIC | flag::DIGIT,
                    _ => flag::NUMERIC,
                };
                if kind == "numeric" {
                    self.numeric_values.push((code, value));
                } else {
                    record.digit = value as u8;
                }
            }
        }
    }

    fn to_source(&self) -> String {
        let (mut records, mut blocks) = (Pool::new(), Pool::new());
        let mut indices = Vec::new();
        for run in self.records.chunk_by(|a, b| a == b) {
            indices.resize(indices.len() + run.len(), records.index(run[0]));
        }
        let block_of: Vec<_> = indices.chunks(1 << BLOCK_BITS).map(|block| blocks.index(block)).collect();
        let latin1: Vec<_> = self.records[..256].iter().map(|record| record.flags).collect();
        let mut source = String::new();
        declare(&mut source, "LATIN1_FLAGS", "u16", &latin1);
        declare(&mut source, "BLOCK_OF", "u16", &block_of);
        declare(&mut source, "RECORD_OF", "u16", &blocks.values.concat());
        declare(&mut source, "RECORDS", "Record", &records.values);
        declare(&mut source, "VALUE_NAMES", "&str", &self.names.values);
        declare(&mut source, "EXPANSIONS", "[u32; 3]", &self.expansions.values);
        declare(&mut source, "NUMERIC_VALUES", "(u32, f64)", &self.numeric_values);
        source
    }
}

fn declare(source: &mut String, name: &str, element: &str, values: &[impl std::fmt::Debug]) {
    writeln!(source, "static {name}: [{element}; {}] = {values:?};", values.len()).unwrap();
}

fn main() {
    let mut database = Database {
        records: vec![Record::default(); CODE_POINTS],
        names: Pool::new(),
        expansions: Pool::new(),
        numeric_values: Vec::new(),
    };
    // Name 0 is the bidirectional class of unassigned code points.
    database.names.index("");
    database.add_properties();
    database.add_case_mappings();
    database.add_numeric_values();
    let folder = std::env::var("OUT_DIR").unwrap();
    std::fs::write(format!("{folder}/tables.rs"), database.to_source()).unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}
