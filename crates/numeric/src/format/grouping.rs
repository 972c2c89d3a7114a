//! Separators between groups of digits.

use crate::Result;

/// The numeric conventions of a locale, as `localeconv` gives them.
#[derive(Clone, Copy, Debug)]
pub struct Locale<'a> {
    pub decimal_point: &'a str,
    pub separator: &'a str,
    /// Group sizes from the right. The last one repeats; 127 or more ends the grouping.
    pub grouping: &'a [u8],
}

impl Locale<'_> {
    /// The C locale, which does not group.
    pub const C: Locale<'static> = Locale { decimal_point: ".", separator: "", grouping: &[] };

    fn group_size(&self, index: usize) -> usize {
        match self.grouping.get(index).or(self.grouping.last()) {
            Some(&size @ 1..127) => size.into(),
            _ => usize::MAX,
        }
    }

    /// Appends `digits` in groups, with leading zeros until the result is at least `width` characters long.
    pub(super) fn write_grouped(&self, out: &mut String, digits: &str, width: usize) -> Result<()> {
        let separator_width = self.separator.chars().count();
        let most = width.max(digits.len()).saturating_add(1).saturating_mul(1 + self.separator.len());
        out.try_reserve(most)?;

        // Count the groups from the right; only the leftmost may be short.
        let (mut groups, mut unplaced, mut unfilled) = (0, digits.len(), width);
        let mut places = 0;
        let leading = loop {
            let size = self.group_size(groups).min(unplaced.max(unfilled).max(1));
            places += size;
            unplaced = unplaced.saturating_sub(size);
            unfilled = unfilled.saturating_sub(size);
            if unplaced == 0 && unfilled == 0 {
                break size;
            }
            unfilled = unfilled.saturating_sub(separator_width);
            groups += 1;
        };

        let mut padded = std::iter::repeat_n('0', places - digits.len()).chain(digits.chars());
        out.extend(padded.by_ref().take(leading));
        for index in (0..groups).rev() {
            out.push_str(self.separator);
            out.extend(padded.by_ref().take(self.group_size(index)));
        }
        Ok(())
    }
}
