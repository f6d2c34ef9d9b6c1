//! Lists the processes that this one has started, however far down.

use std::collections::{HashMap, HashSet};

/// A running process, and what it uses.
pub struct Process {
    pub id: i32,
    parent: i32,
    pub threads: u64,
    /// Pages that it shares with others count in full.
    pub resident_bytes: u64,
}

/// Finds the processes that a command has started.
#[derive(Default)]
pub struct Descendants {
    /// Processes that are known to be others'. They stay so, and need not be read again.
    strangers: HashSet<i32>,
}

impl Descendants {
    /// Parents come before their children.
    pub fn list(&mut self) -> Vec<Process> {
        let own_id = std::process::id() as i32;
        let all = if cfg!(target_os = "linux") { self.read_proc() } else { ask_ps() };
        let mut by_parent: HashMap<i32, Vec<Process>> = HashMap::new();
        for process in all.into_iter().filter(|process| process.id != own_id) {
            by_parent.entry(process.parent).or_default().push(process);
        }
        let own = take_below(&mut by_parent, vec![own_id]);
        // One whose parent has just ended is in neither list, and is read again next time.
        let roots = self.strangers.iter().copied().chain([0]).collect();
        self.strangers.extend(take_below(&mut by_parent, roots).iter().map(|process| process.id));
        own
    }

    fn read_proc(&mut self) -> Vec<Process> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids: HashSet<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        self.strangers.retain(|id| ids.contains(id));
        ids.difference(&self.strangers).filter_map(|id| read_stat(*id)).collect()
    }
}

fn take_below(by_parent: &mut HashMap<i32, Vec<Process>>, mut parents: Vec<i32>) -> Vec<Process> {
    let mut found = Vec::new();
    while let Some(parent) = parents.pop() {
        for child in by_parent.remove(&parent).unwrap_or_default() {
            parents.push(child.id);
            found.push(child);
        }
    }
    found
}

/// The fields are numbered as in proc_pid_stat(5).
fn read_stat(id: i32) -> Option<Process> {
    let stat = std::fs::read(format!("/proc/{id}/stat")).ok()?;
    let after_name = String::from_utf8_lossy(stat.rsplit(|&byte| byte == b')').next()?);
    let field = |number: usize| after_name.split_whitespace().nth(number - 3)?.parse::<u64>().ok();
    // SAFETY: it only returns a number.
    let page_bytes = unsafe { nix::libc::sysconf(nix::libc::_SC_PAGESIZE) } as u64;
    Some(Process { id, parent: field(4)? as i32, threads: field(20)?, resident_bytes: field(24)? * page_bytes })
}

fn ask_ps() -> Vec<Process> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss="]).stdout(std::process::Stdio::piped());
    let Ok(ps) = ps.spawn() else { return Vec::new() };
    let (itself, table) = (ps.id() as i32, ps.wait_with_output().map(|output| output.stdout).unwrap_or_default());
    let read = |line: &str| {
        let numbers: Vec<u64> = line.split_whitespace().flat_map(str::parse).collect();
        let [id, parent, kilobytes] = numbers[..] else { return None };
        Some(Process { id: id as i32, parent: parent as i32, threads: 1, resident_bytes: kilobytes * 1024 })
    };
    String::from_utf8_lossy(&table).lines().filter_map(read).filter(|process| process.id != itself).collect()
}

impl Process {
    /// Its share of the memory that no file on disk backs. This takes longer to learn than what is resident.
    pub fn own_bytes(&self) -> u64 {
        let Ok(totals) = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id)) else {
            return self.resident_bytes;
        };
        let kilobytes = |name: &str| {
            let value = totals.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse::<u64>().ok()
        };
        ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"].into_iter().filter_map(kilobytes).sum::<u64>() * 1024
    }
}
