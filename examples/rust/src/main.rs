//! The time in any zone, and date arithmetic that knows daylight saving.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit, ZonedDateTime};
use openclaw_sdk::{Context, Error, Host, Plugin, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Config {
    zone: Option<String>,
}

/// Tell the date and time, now or at another moment, in any time zone.
#[derive(Deserialize, JsonSchema)]
struct TimeAt {
    /// Such as `2027-03-14`, `2027-03-14T09:00Z` or `2027-03-14T09:00[Europe/Paris]`. By default, now.
    time: Option<String>,
    /// A span to add first, such as `3 weeks`, `1 day 2 hours` or `90 minutes ago`.
    add: Option<String>,
    /// The IANA time zone of the answer, such as `Asia/Tokyo`.
    zone: Option<String>,
}

/// Tell how long it is from one moment to another.
#[derive(Deserialize, JsonSchema)]
struct TimeBetween {
    /// Such as `2027-03-14` or `2027-03-14T09:00[Europe/Paris]`. By default, now.
    from: Option<String>,
    /// In the same form. By default, now.
    to: Option<String>,
}

#[derive(Serialize)]
struct Moment {
    time: String,
    weekday: String,
    unix: i64,
}

#[derive(Serialize)]
struct Distance {
    span: String,
    days: i64,
    seconds: i64,
}

fn main() {
    Plugin::configured(home_zone)
        .tool(Tool::new("time_at", time_at).annotation("readOnlyHint", true))
        .tool(Tool::new("time_between", time_between).annotation("readOnlyHint", true))
        .run()
}

async fn home_zone(config: Config, _: Host) -> Result<TimeZone> {
    config.zone.map_or_else(|| Ok(TimeZone::system()), |name| zone(&name))
}

async fn time_at(args: TimeAt, cx: Context<TimeZone>) -> Result<Moment> {
    let mut time = moment(args.time, cx.state())?;
    if let Some(span) = args.add {
        time = time.checked_add(span.parse::<Span>()?)?;
    }
    if let Some(name) = args.zone {
        time = time.with_time_zone(zone(&name)?);
    }
    let weekday = format!("{:?}", time.weekday());
    Ok(Moment { time: format!("{time:.0}"), weekday, unix: time.timestamp().as_second() })
}

async fn time_between(args: TimeBetween, cx: Context<TimeZone>) -> Result<Distance> {
    let from = moment(args.from, cx.state())?;
    let to = moment(args.to, cx.state())?.with_time_zone(from.time_zone().clone());
    Ok(Distance {
        span: format!("{:#}", from.until((Unit::Year, &to))?),
        days: from.until((Unit::Day, &to))?.get_days().into(),
        seconds: from.duration_until(&to).as_secs(),
    })
}

fn zone(name: &str) -> Result<TimeZone> {
    TimeZone::get(name)
        .map_err(|error| Error::from(error).with_hint("use an IANA name, such as Europe/Paris"))
}

/// A time that names no zone or offset is in `home`.
fn moment(text: Option<String>, home: &TimeZone) -> Result<ZonedDateTime> {
    Ok(match text {
        None => Timestamp::from_second(Timestamp::now().as_second())?.to_zoned_datetime(home.clone()),
        Some(text) if text.contains('[') => text.parse()?,
        Some(text) => match text.parse::<Timestamp>() {
            Ok(instant) => instant.to_zoned_datetime(home.clone()),
            Err(_) => text.parse::<DateTime>()?.to_zoned_datetime(home.clone())?,
        },
    })
}
