//! How long to wait for a service that fails, and when to give up on it.

use std::time::Duration;

use indicatif::HumanDuration;

use crate::agent::Outage;
use crate::config::Runtime;
use crate::journal::now_ms;
use crate::util::clock::time_of_day;
use crate::util::text::thousands;

const LONGEST_DELAY: Duration = Duration::from_secs(120);
/// An address that has never answered is more likely mistyped than down.
const PATIENCE_WITH_A_STRANGER: Duration = Duration::from_secs(180);
/// Replies that break off are paid for, so waiting for a whole one is not free.
const MAX_LOST_TOKENS: u64 = 150_000;

/// Since the service last gave a whole reply.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
    waited: Duration,
    pub lost_tokens: u64,
}

impl Backoff {
    /// The time until the next try, or why there is none.
    pub fn next_delay(&mut self, outage: &Outage, runtime: &Runtime, has_answered: bool) -> Result<Duration, String> {
        let doubled = runtime.retry_delay_ms.get().saturating_mul(1 << self.failures.min(30));
        let longest = LONGEST_DELAY.max(Duration::from_millis(runtime.retry_delay_ms.get()));
        let own_delay = Duration::from_millis(doubled).min(longest);
        let left = Duration::from_secs(runtime.max_wait_s).saturating_sub(self.waited);
        let (reason, waited) = (&outage.reason, HumanDuration(self.waited));
        let delay = match outage.retry_after {
            _ if self.lost_tokens > MAX_LOST_TOKENS => {
                let lost = thousands(self.lost_tokens);
                return Err(format!("{reason}. Its replies keep breaking off, and have cost about {lost} tokens"));
            }
            _ if outage.is_unreachable && !has_answered && self.waited >= PATIENCE_WITH_A_STRANGER => {
                return Err(format!("{reason}. It has not answered once in {waited}, so check its address"));
            }
            Some(asked) if asked > left => {
                let until = time_of_day(now_ms().saturating_add(asked.as_millis() as u64));
                return Err(format!("{reason}. It says to wait until {until}, which is more than runtime.max_wait_s"));
            }
            // A service that keeps saying "at once" is not to be hammered.
            Some(asked) if self.failures >= 5 => asked.max(own_delay.min(left)),
            Some(asked) => asked,
            None if left.is_zero() => {
                return Err(format!("{reason}. It still fails after runtime.max_wait_s, {waited}"));
            }
            None => own_delay.min(left),
        };
        (self.failures, self.waited) = (self.failures + 1, self.waited + delay);
        Ok(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that are waited in all, by default, before giving up.
    fn patience(outage: &Outage, has_answered: bool) -> u64 {
        let mut backoff = Backoff::default();
        let delays = std::iter::from_fn(|| backoff.next_delay(outage, &Runtime::default(), has_answered).ok());
        delays.sum::<Duration>().as_secs()
    }

    #[test]
    fn it_waits_for_hours_except_for_an_address_that_never_answered() {
        let (busy, unreachable) = (Outage::default(), Outage { is_unreachable: true, ..Outage::default() });
        assert_eq!([patience(&busy, false), patience(&unreachable, true)], [12 * 3600; 2]);
        assert_eq!(patience(&unreachable, false), 244);
        let until = |hours: u64| Outage { retry_after: Some(Duration::from_secs(hours * 3600)), ..Outage::default() };
        assert_eq!([patience(&until(5), true), patience(&until(72), true)], [10 * 3600, 0]);
    }
}
