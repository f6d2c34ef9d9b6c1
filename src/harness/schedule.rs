//! The line that has cron or systemd start a team's discovery runs. autoknit installs nothing itself.

const MINUTES_AN_HOUR: u64 = 60;

/// A schedule's interval, parsed.
#[derive(Debug, PartialEq)]
pub enum Timing {
    Minutes(u64),
    Cron(String),
}

impl Timing {
    pub fn parse(interval: &str) -> Result<Self, String> {
        let text = interval.trim().to_lowercase();
        let named =
            [("hourly", "0 * * * *"), ("nightly", "0 3 * * *"), ("daily", "0 3 * * *"), ("weekly", "0 3 * * 1")];
        let named = named.iter().find(|(name, _)| *name == text.trim_start_matches('@'));
        let fields: Vec<&str> = text.split_whitespace().collect();
        let is_field = |field: &&str| field.chars().all(|c| c.is_ascii_alphanumeric() || "*/,-".contains(c));
        let is_cron =
            fields.len() == 5 && fields.iter().all(is_field) && !fields[..3].concat().contains(char::is_alphabetic);
        let minutes =
            [('m', 1), ('h', MINUTES_AN_HOUR), ('d', 24 * MINUTES_AN_HOUR)].into_iter().find_map(|(unit, minutes)| {
                Some(
                    u64::from(text.strip_suffix(unit)?.trim().parse::<u16>().ok().filter(|count| *count > 0)?)
                        * minutes,
                )
            });
        (named.map(|(_, cron)| Self::Cron((*cron).into())))
            .or(is_cron.then(|| Self::Cron(fields.join(" "))))
            .or(minutes.map(Self::Minutes))
            .ok_or(format!(
                "the interval `{interval}` must be like 30m, 6h, 1d, hourly, nightly or weekly, or five cron fields"
            ))
    }

    /// `command` is quoted for a shell. The second value says whether the line is for a crontab.
    pub fn line(&self, persists: bool, unit: &str, command: &str) -> (String, bool) {
        let cron = |times: &str| (format!("{times} {}", command.replace('%', "\\%")), true);
        let hours = |minutes: u64| minutes.is_multiple_of(MINUTES_AN_HOUR).then_some(minutes / MINUTES_AN_HOUR);
        match *self {
            Self::Cron(ref times) => cron(times),
            Self::Minutes(minutes) => match hours(minutes) {
                None if persists && MINUTES_AN_HOUR.is_multiple_of(minutes) => cron(&format!("*/{minutes} * * * *")),
                Some(24) if persists => cron("0 3 * * *"),
                Some(hours) if persists && 24_u64.is_multiple_of(hours) => cron(&format!("0 */{hours} * * *")),
                // Cron cannot count across hours and days, and a transient timer ends with the session.
                _ => {
                    let timer = format!("--on-active={minutes}min --on-unit-active={minutes}min");
                    (format!("systemd-run --user --unit=autoknit-{unit} {timer} {}", command.replace('$', "$$")), false)
                }
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_gives_a_line_that_keeps_it_and_nothing_else_gets_into_the_line() {
        let line = |interval, persists| Timing::parse(interval).map(|timing| timing.line(persists, "t", "go 5%").0);
        for (interval, start) in [
            ("30m", "*/30 * * * *"),
            ("6H", "0 */6 * * *"),
            ("1d", "0 3 * * *"),
            ("Nightly", "0 3 * * *"),
            ("5  4 * * mon", "5 4 * * mon"),
        ] {
            assert_eq!(line(interval, true), Ok(format!("{start} go 5\\%")));
        }
        for (interval, persists, minutes) in
            [("45m", true, 45), ("90m", true, 90), ("2d", true, 2880), ("30m", false, 30)]
        {
            assert!(line(interval, persists).unwrap().ends_with(&format!("--on-unit-active={minutes}min go 5%")));
        }
        for interval in ["0m", "soon", "* * * * * rm", "* * * * *;x", "run it every single day", "m"] {
            assert!(line(interval, true).is_err(), "{interval}");
        }
    }
}
