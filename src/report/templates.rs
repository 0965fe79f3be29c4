//! The templates that `status` and `prune` list, as a table or as JSON.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tabwriter::TabWriter;

use super::account;
use holdfast_core::manifest::ObjectId;
use holdfast_core::retention::prunable::{KeepReason, Ownership};
use holdfast_core::retention::{Holder, Live, ReleaseId, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Current,
    Held,
    Unused,
    Missing,
}

/// What `prune` did with a template.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    WouldDelete,
    Deleted,
    Left,
    /// Left, for a reason that showed only as it was about to go.
    Spared(String),
    Failed(String),
    /// Deleted, and then made again.
    Restored(String),
}

#[derive(Clone, Debug)]
pub struct Row {
    pub id: ObjectId,
    pub release: Option<ReleaseId>,
    pub live: Option<Live>,
    pub state: State,
    pub verdict: Verdict,
    pub ownership: Ownership,
    pub bars: Vec<KeepReason>,
    pub action: Option<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

impl Row {
    pub fn of(
        live: &Live,
        release: Option<ReleaseId>,
        ownership: Ownership,
        bars: Vec<KeepReason>,
    ) -> Self {
        Self {
            live: Some(live.clone()),
            ownership,
            bars,
            ..Self::missing(live.id.clone(), release)
        }
    }

    pub fn missing(id: ObjectId, release: Option<ReleaseId>) -> Self {
        let (state, verdict, ownership) = (State::Missing, Verdict::Unused, Ownership::Unclaimed);
        Self { id, release, live: None, state, verdict, ownership, bars: Vec::new(), action: None }
    }

    pub fn is_prunable(&self) -> bool {
        self.state == State::Unused && self.bars.is_empty()
    }

    fn state_name(&self) -> &'static str {
        match self.state {
            State::Current => "current",
            State::Held => "held",
            State::Unused => "unused",
            State::Missing => "missing",
        }
    }

    fn action_name(&self) -> Option<&'static str> {
        Some(match self.action.as_ref()? {
            Action::WouldDelete => "would-delete",
            Action::Deleted => "deleted",
            Action::Left | Action::Spared(_) => "left",
            Action::Failed(_) => "failed",
            Action::Restored(_) => "restored",
        })
    }

    /// Why `prune` did what it did.
    pub fn reason(&self) -> String {
        match (&self.action, self.state) {
            (Some(Action::Spared(why) | Action::Failed(why) | Action::Restored(why)), _) => {
                why.clone()
            }
            (_, State::Current) => "the chart renders it".to_owned(),
            (_, State::Held) => account::why(&self.verdict),
            (_, State::Missing) => "it is not there".to_owned(),
            _ if self.bars.is_empty() => "nothing references it".to_owned(),
            _ => self.bars.iter().map(KeepReason::to_string).collect::<Vec<_>>().join("; "),
        }
    }

    fn notes(&self) -> Vec<String> {
        let terminating = self.live.as_ref().filter(|live| live.terminating);
        let of_ownership = match &self.ownership {
            Ownership::Busy(_) => Some("an operation is under way".to_owned()),
            Ownership::NoRecord(_) => Some("no release record".to_owned()),
            _ => None,
        };
        [
            terminating
                .map(|live| format!("terminating, finalizers: {}", live.finalizers.join(","))),
            self.live.as_ref().is_some_and(Live::is_kept).then(|| "keep".to_owned()),
            matches!(self.verdict, Verdict::Unsure(_)).then(|| account::why(&self.verdict)),
            of_ownership,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    fn json(&self) -> Value {
        let holder = |holder: &Holder| {
            let Holder { id, replicas, terminating } = holder;
            json!({"kind": id.kind.kind, "namespace": id.namespace, "name": id.name, "replicas": replicas, "terminating": terminating})
        };
        let live = self.live.as_ref();
        let mut row = json!({
            "kind": self.id.kind.kind,
            "group": self.id.kind.group,
            "namespace": self.id.namespace,
            "name": self.id.name,
            "release": self.release.as_ref().map(|release| &release.name),
            "releaseNamespace": self.release.as_ref().map(|release| &release.namespace),
            "state": self.state_name(),
            "heldBy": self.verdict.holders().iter().map(holder).collect::<Vec<_>>(),
            "created": live.and_then(|live| live.created).map(|time| time.to_string()),
            "keep": live.is_some_and(Live::is_kept),
            "terminating": live.is_some_and(|live| live.terminating),
            "finalizers": live.map_or(&[][..], |live| &live.finalizers),
            "notes": self.notes(),
        });
        if let Some(action) = self.action_name() {
            row["action"] = action.into();
            row["reason"] = self.reason().into();
        }
        row
    }
}

pub fn render(rows: &[Row], format: Format) -> Result<String> {
    match format {
        Format::Json => Ok(format!(
            "{:#}\n",
            json!({"templates": rows.iter().map(Row::json).collect::<Vec<_>>()})
        )),
        Format::Table if rows.is_empty() => Ok(String::new()),
        Format::Table => table(rows),
    }
}

fn table(rows: &[Row]) -> Result<String> {
    let now = Timestamp::now();
    let pruning = rows.iter().any(|row| row.action.is_some());
    let last_columns = if pruning { "ACTION\tREASON" } else { "HELD BY\tNOTES" };
    let mut table = TabWriter::new(Vec::new()).padding(3);
    writeln!(table, "NAMESPACE\tKIND\tNAME\tRELEASE\tSTATE\tAGE\t{last_columns}")?;
    for row in rows {
        let (this, that) = match row.action_name() {
            Some(action) => (action.to_owned(), row.reason()),
            None => (account::holders(row.verdict.holders()), row.notes().join("; ")),
        };
        let release = row.release.as_ref().map(|release| release.name.clone()).unwrap_or_default();
        let age =
            row.live.as_ref().and_then(|live| live.age(now)).map(short_age).unwrap_or_default();
        let cells = [
            &row.id.namespace,
            &row.id.kind.kind,
            &row.id.name,
            &release,
            row.state_name(),
            &age,
            &this,
        ];
        let cell = |text: &str| if text.is_empty() { "<none>".to_owned() } else { one_line(text) };
        writeln!(table, "{}\t{}", cells.map(cell).join("\t"), one_line(&that))?;
    }
    let text = String::from_utf8(table.into_inner()?)?;
    Ok(text.lines().map(|line| format!("{}\n", line.trim_end())).collect())
}

fn one_line(text: &str) -> String {
    text.split(char::is_control).map(str::trim).collect::<Vec<_>>().join(" ")
}

/// In one unit, as kubectl mostly has it.
fn short_age(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7_200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3_600),
        seconds => format!("{}d", seconds / 86_400),
    }
}
