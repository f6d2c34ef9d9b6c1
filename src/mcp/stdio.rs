//! Standard input and output as one stream. Tokio's own stdin would keep the runtime from ending while a read waits.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

/// The server's end of its client's pipes.
pub struct Stdio {
    pub stream: tokio::net::UnixStream,
    /// The client has closed standard input.
    pub hung_up: CancellationToken,
    /// All that was written to the stream is on standard output, and the stream is closed.
    pub printed: oneshot::Receiver<()>,
}

impl Stdio {
    pub fn join() -> io::Result<Self> {
        let (ours, requests) = UnixStream::pair()?;
        let (replies, hung_up, (done, printed)) = (requests.try_clone()?, CancellationToken::new(), oneshot::channel());
        let input_ends = hung_up.clone();
        std::thread::spawn(move || {
            let _ = copy_lines(io::stdin().lock(), &requests);
            input_ends.cancel();
            requests.shutdown(Shutdown::Write)
        });
        std::thread::spawn(move || {
            let _ = copy_lines(BufReader::new(&replies), io::stdout());
            // With nobody to read them, further replies must fail and not wait.
            let _ = replies.shutdown(Shutdown::Both);
            done.send(())
        });
        ours.set_nonblocking(true)?;
        Ok(Self { stream: tokio::net::UnixStream::from_std(ours)?, hung_up, printed })
    }
}

fn copy_lines(from: impl BufRead, mut to: impl Write) -> io::Result<()> {
    from.split(b'\n').try_for_each(|line| to.write_all(&[line?, vec![b'\n']].concat()))
}
