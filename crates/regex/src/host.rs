//! What a running match asks of the interpreter.

/// The locale methods serve `re.LOCALE`, and default to the C locale.
pub trait Host {
    /// Called now and then during a long match, to run signal handlers. `true` abandons the match.
    fn interrupted(&self) -> bool;

    /// C's `tolower`.
    fn locale_lower(&self, byte: u8) -> u8 {
        byte.to_ascii_lowercase()
    }

    /// C's `toupper`.
    fn locale_upper(&self, byte: u8) -> u8 {
        byte.to_ascii_uppercase()
    }

    /// C's `isalnum`.
    fn locale_is_alphanumeric(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric()
    }
}

/// A host in the C locale that never interrupts.
pub struct PlainHost;

impl Host for PlainHost {
    fn interrupted(&self) -> bool {
        false
    }
}
