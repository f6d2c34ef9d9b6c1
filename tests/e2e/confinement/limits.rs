//! The limits on memory, processes and folders in memory, each set low.

use super::machines::{self, running};
use crate::fixture::*;

#[test]
#[ignore = "needs bubblewrap"]
fn a_command_is_stopped_at_each_limit_and_told_which() {
    let hold = "python -c 'import time; held = b\"x\" * (150 << 20); time.sleep(100)'";
    for machine in machines::SANDBOXES {
        let task = running(&[
            &format!("{hold} & setsid {hold} & wait"),
            "for _ in $(seq 40); do (setsid sleep 100 &); done; sleep 100",
            // The file has no name, so that it goes with the command.
            "exec 3>/dev/shm/filler$RANDOM$$; rm $(readlink /proc/$$/fd/3); head -c 40M /dev/zero >&3 2>&-; sleep 100",
        ]);
        let task = task.settings("runtime: {max_memory_mb: 250, max_processes: 30, max_tmp_mb: 30}");
        let results = machine.results(&task);
        has(&results, "stopped the command at the limit of 250 MB of memory (runtime.max_memory_mb)");
        has(&results, "stopped the command at the limit of 30 processes or 480 threads (runtime.max_processes)");
        has(&results, "stopped the command at the limit of 30 MB in a folder in memory");
        wait_until(|| task.processes().is_empty());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn address_space_and_pages_that_processes_share_count_for_little() {
    let script = "import mmap, os, time\n\
        reserved, shared = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE, 0), b'x' * (100 << 20)\n\
        os.fork(); os.fork(); time.sleep(1); print('unharmed')";
    let task = running(&[&format!("python -c \"{script}\" | wc -l")]).settings("runtime: {max_memory_mb: 250}");
    has(&machines::BUBBLEWRAP.results(&task), "4\n[exit code 0]");
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_other_folder_in_memory_takes_a_file() {
    let task = running(&[
        "head -c 40M /dev/zero > /tmp/filler",
        "for folder in / /dev /usr/src $outside $outside/home; do touch $folder/new 2>&- && echo wrote $folder; done",
    ]);
    let results = machines::BUBBLEWRAP.results(&task.settings("runtime: {max_tmp_mb: 30}"));
    has(&results, "30 MB in a folder in memory, such as /tmp (runtime.max_tmp_mb)");
    lacks(&results, "wrote");
}

#[test]
fn a_test_that_meets_a_limit_fails_with_its_name() {
    let greedy =
        "def test_greedy():\n    import time\n    held = b'x' * (400 << 20)\n    assert time.sleep(50) or held\n";
    let task = Task::new(project([part("core").tests(|tests| tests + greedy)]));
    task.settings("runtime: {executor_max_rounds: 1, max_memory_mb: 250}").run("run").exits(3).says("max_memory_mb");
}
