//! What Linux says of a process's memory.

use std::path::Path;

/// A field of a file in `/proc`, such as `VmHWM:`. It is 0 if the process has gone.
pub fn megabytes(file: impl AsRef<Path>, field: &str) -> f64 {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let kilobytes = text.lines().find_map(|line| line.strip_prefix(field)?.trim_end_matches("kB").trim().parse().ok());
    kilobytes.unwrap_or(0.0) * 1024.0 / 1e6
}
