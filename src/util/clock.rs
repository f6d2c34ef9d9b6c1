//! Time limits that stand still while the machine, or this process, is suspended.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// The most that a suspension takes from a limit.
const TICK: Duration = Duration::from_millis(250);

/// Counts ticks and reads no clock, since some clocks run on during a suspension.
pub async fn sleep_awake(mut left: Duration) {
    while !left.is_zero() {
        let tick = left.min(TICK);
        tokio::time::sleep(tick).await;
        left -= tick;
    }
}

/// `None` when the limit is reached first.
pub async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        outcome = work => Some(outcome),
        () = sleep_awake(limit) => None,
    }
}

/// A time in milliseconds since 1970 as the user's clock shows it, with the date unless it is today's.
pub fn time_of_day(ms: u64) -> String {
    let local = |time: Timestamp| time.to_zoned_datetime(TimeZone::system());
    let time = local(Timestamp::from_millisecond(ms as i64).unwrap_or(Timestamp::MAX));
    time.strftime(if time.date() == local(Timestamp::now()).date() { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}
