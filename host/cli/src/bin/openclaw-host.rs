//! A second name for `openclaw`, for machines on which upstream OpenClaw has the first.

use std::os::unix::process::CommandExt;
use std::process::Command;

fn main() -> std::io::Result<()> {
    let openclaw = std::env::current_exe()?.with_file_name("openclaw");
    Err(Command::new(openclaw).arg0("openclaw-host").args(std::env::args_os().skip(1)).exec())
}
