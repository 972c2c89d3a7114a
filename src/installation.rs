//! Where this interpreter is: its executable, its prefix, its virtual environment and its library.

use std::path::{Path, PathBuf};
use std::{env, io};

use krait_vm::config::Config;

/// The executable as it was started, which may be a link inside a virtual environment.
fn started_as(program: &Path) -> Option<PathBuf> {
    let on_path =
        || env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file());
    let path = if program.components().count() > 1 { program.to_owned() } else { on_path()? };
    std::path::absolute(path).ok().filter(|path| path.is_file())
}

/// Fill in the configuration's paths, after those from `PYTHONPATH`.
pub fn describe(config: &mut Config) -> io::Result<()> {
    let real = env::current_exe()?;
    config.executable =
        config.original_argv.first().and_then(|program| started_as(program.as_ref())).unwrap_or_else(|| real.clone());
    config.base_prefix = real.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned();
    let environment = config.executable.ancestors().skip(1).take(2).find(|folder| folder.join("pyvenv.cfg").is_file());
    config.prefix = environment.unwrap_or(&config.base_prefix).to_owned();
    config.base_executable = if environment.is_some() { real } else { config.executable.clone() };
    config.library = krait_library::locate(&config.base_prefix)?;
    config.search_path.push(config.library.clone());
    Ok(())
}
