//! Reading /proc. Any process may vanish at any moment, so a failed read is an absence, not an error.

use std::fs::{self, DirEntry, File};
use std::io::Read;

/// The entries of a folder whose names are numbers: processes, threads or descriptors.
pub fn numbered_entries(folder: &str) -> impl Iterator<Item = (i32, DirEntry)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry)))
}

pub fn numbered(folder: &str) -> Vec<i32> {
    numbered_entries(folder).map(|(number, _)| number).collect()
}

/// Reads one of the small files that the kernel hands over whole. A process chooses its own name,
/// which therefore need not be UTF-8.
pub fn read(path: &str) -> Option<String> {
    let mut buffer = [0; 8192];
    let length = File::open(path).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
}

/// The pid that the kernel handed out last.
pub fn last_pid() -> Option<i32> {
    read("/proc/loadavg")?.split_whitespace().last()?.parse().ok()
}

pub struct Stat {
    pub is_zombie: bool,
    pub parent: i32,
    pub group: i32,
    /// CPU time, in clock ticks, of the children that the process has reaped.
    pub reaped_ticks: u64,
}

pub fn stat(pid: i32) -> Option<Stat> {
    let text = read(&format!("/proc/{pid}/stat"))?;
    // The name comes before these fields, and may hold spaces and brackets.
    let fields: Vec<&str> = text.rsplit_once(')')?.1.split_ascii_whitespace().take(15).collect();
    let number = |index: usize| fields.get(index)?.parse::<u64>().ok();
    Some(Stat {
        is_zombie: *fields.first()? == "Z",
        parent: number(1)? as i32,
        group: number(2)? as i32,
        reaped_ticks: number(13)? + number(14)?,
    })
}

/// The value, in bytes, of a line such as `RssAnon:   12 kB`.
pub fn bytes_of(text: &str, label: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(value.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
