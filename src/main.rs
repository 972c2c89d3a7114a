//! The `krait` command.

fn main() {
    std::process::exit(krait::run_command_line(std::env::args_os().collect()));
}
