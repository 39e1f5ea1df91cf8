//! Usage: gimli-lines DEBUG_FILE <ADDRESSES. Prints each address's frames as llvm-symbolizer does.

use std::io::{stdin, stdout, BufRead, BufWriter, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::fs::File::open(std::env::args().nth(1).ok_or("no file")?)?;
    let bytes = unsafe { memmap2::Mmap::map(&file)? };
    let context = addr2line::Context::new(&addr2line::object::File::parse(&*bytes)?)?;
    let mut out = BufWriter::new(stdout().lock());
    for line in stdin().lock().lines() {
        let mut frames = context.find_frames(u64::from_str_radix(&line?[2..], 16)?)?;
        let mut count = 0;
        while let Some(frame) = frames.next()? {
            let name = frame.function.as_ref().map(|name| name.demangle()).transpose()?;
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            let name = name.unwrap_or("??".into());
            writeln!(out, "{}\n{}:{}:0", name, file.unwrap_or("??"), line.unwrap_or(0))?;
            count += 1;
        }
        writeln!(out, "{}", if count == 0 { "??\n??:0:0\n" } else { "" })?;
    }
    Ok(())
}
