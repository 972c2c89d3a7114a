//! Where the embedded library differs from the `Lib/` that it comes from.

/// Files and folders that are left out.
pub const DROPPED: &[&str] =
    &["README.md", "_pycodecs.py", "_dummy_os.py", "_dummy_thread.py", "dummy_threading.py", "test"];

/// Replace the text from `from` up to, but not including, `until`; or to the end of the file if that is empty.
pub struct Correction {
    pub file: &'static str,
    pub from: &'static str,
    pub until: &'static str,
    pub with: &'static str,
}

const LIBRARY_PATHS: &str = "return _expand_vars(scheme, vars) | ({'stdlib': sys._stdlib_dir} if vars is None else {})";

pub const CORRECTIONS: &[Correction] = &[
    // Krait's build variables are one module, and its library need not be under the prefix.
    Correction { file: "sysconfig/__init__.py", from: "f'_sysconfigdata_", until: ",\n", with: "'_krait_sysconfig'" },
    Correction {
        file: "sysconfig/__init__.py",
        from: "return _expand_vars(scheme, vars)",
        until: "\n    else:",
        with: LIBRARY_PATHS,
    },
    // The rest undo edits that the dependency made for its own interpreter.
    Correction { file: "sysconfig/__init__.py", from: "'RustPython'", until: "\n", with: "'Python'" },
    Correction { file: "site.py", from: "'RustPython'", until: "\n", with: "'Python'" },
    Correction { file: "site.py", from: "    # XXX: RUSTPYTHON\n", until: "    return", with: "" },
    Correction { file: "site.py", from: "lib/rustpython", until: "{", with: "lib/python" },
    Correction { file: "json/decoder.py", from: "    # RUSTPYTHON SPECIFIC", until: "    # Note that", with: "" },
    Correction { file: "_compat_pickle.py", from: "# NOTE: RUSTPYTHON", until: "for excname in", with: "" },
    Correction { file: "unittest/__init__.py", from: "\n\n\n# XXX: RUSTPYTHON", until: "", with: "" },
    Correction { file: "io.py", from: "open_code, BytesIO", until: ",", with: "open_code, FileIO, BytesIO" },
    Correction { file: "io.py", from: "# XXX: RUSTPYTHON; FileIO", until: "\n\n", with: "" },
    Correction { file: "io.py", from: "if FileIO is not None:", until: "RawIOBase.register", with: "" },
    Correction {
        file: "platform.py",
        from: "\n        # XXX: RUSTPYTHON",
        until: "name = 'CPython'",
        with: "        ",
    },
];

impl Correction {
    /// `None` if the text no longer has what this corrects.
    pub fn apply(&self, text: &str) -> Option<String> {
        let (before, rest) = text.split_once(self.from)?;
        let after = if self.until.is_empty() { "" } else { &rest[rest.find(self.until)?..] };
        Some([before, self.with, after].concat())
    }
}
