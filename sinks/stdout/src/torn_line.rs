//! Takes away the part of a line that a killed process or a full disk left at the end of a file, where the next line would join it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

const LINE_START: &[u8] = b"{\"before\":";
const BLOCK: u64 = 64 << 10;

pub(crate) fn remove(output: &mut File) -> io::Result<()> {
    // The shell opens the output for writing only. Where it cannot be opened again, it stays as it is.
    let Ok(file) = File::open(format!("/proc/self/fd/{}", output.as_raw_fd())) else { return Ok(()) };
    let length = file.metadata()?.len();
    let start = last_line_start(&file, length)?;
    let mut head = vec![0; LINE_START.len().min((length - start) as usize)];
    file.read_exact_at(&mut head, start)?;
    // Anything else was written by someone else.
    if start < length && LINE_START.starts_with(&head) {
        output.set_len(start)?;
        output.seek(SeekFrom::End(0))?;
    }
    Ok(())
}

fn last_line_start(file: &File, mut end: u64) -> io::Result<u64> {
    while end > 0 {
        let start = end.saturating_sub(BLOCK);
        let mut block = vec![0; (end - start) as usize];
        file.read_exact_at(&mut block, start)?;
        if let Some(newline) = block.iter().rposition(|&byte| byte == b'\n') {
            return Ok(start + newline as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    #[test]
    fn removes_only_an_unfinished_line_of_ours() {
        let long = format!("whole\n{{\"before\":\"{}", "x".repeat(200_000));
        for (text, expected) in
            [("", ""), ("a\n", "a\n"), ("a\nheader", "a\nheader"), ("{\"be", ""), (&long, "whole\n")]
        {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, text).unwrap();
            remove(&mut File::options().append(true).open(&file).unwrap()).unwrap();
            assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
        }
    }
}
