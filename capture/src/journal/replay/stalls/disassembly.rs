//! Instructions as text, from NVIDIA's disassembler if it is installed.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use foldhash::HashMap;

const PROGRAM: &str = "nvdisasm";
const POLL: Duration = Duration::from_millis(10);

pub struct Disassembler(PathBuf);

impl Disassembler {
    pub fn find() -> Option<Self> {
        let path = env::var_os("PATH").unwrap_or_default();
        let toolkits = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(env::var_os).map(PathBuf::from);
        let toolkits = toolkits.chain(["/usr/local/cuda".into(), "/opt/cuda".into()]);
        let folders = env::split_paths(&path).chain(toolkits.map(|toolkit| toolkit.join("bin")));
        folders.map(|folder| folder.join(PROGRAM)).find(|program| program.is_absolute() && program.is_file()).map(Self)
    }

    /// Those of the function with this index among the cubin's symbols, by offset. `None` if it takes past `deadline`.
    pub fn instructions(&self, cubin: &Path, symbol: usize, deadline: Instant) -> Option<HashMap<u64, String>> {
        let mut printed = tempfile::tempfile().ok()?;
        let mut command = Command::new(&self.0);
        command.args(["--print-code", "--no-dataflow", "--cuda-function-index", &symbol.to_string()]);
        command.arg(std::path::absolute(cubin).ok()?).stdin(Stdio::null()).stderr(Stdio::null());
        let mut child = command.stdout(printed.try_clone().ok()?).spawn().ok()?;
        while child.try_wait().ok()?.is_none() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        child.kill().ok();
        child.wait().ok().filter(|status| status.success())?;
        let mut text = String::new();
        printed.rewind().and_then(|()| printed.read_to_string(&mut text)).ok()?;
        Some(text.lines().filter_map(instruction).collect())
    }
}

fn instruction(line: &str) -> Option<(u64, String)> {
    let (offset, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
    let (text, _) = rest.split_once(';')?;
    Some((u64::from_str_radix(offset, 16).ok()?, Vec::from_iter(text.split_whitespace()).join(" ")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_instructions_are_read() {
        let line = "        /*01a0*/              @!P0  LDG.E R0, desc[UR4][R2.64] ;";
        assert_eq!(super::instruction(line), Some((0x1a0, "@!P0 LDG.E R0, desc[UR4][R2.64]".into())));
        assert_eq!([".L_x_0:", "\t.align\t128", "/*0000*/ .byte 0x04"].map(super::instruction), [None, None, None]);
    }
}
