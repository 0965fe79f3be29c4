//! The templates that `status` and `prune` list, as a table or as JSON.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tabwriter::TabWriter;

use super::account;
use holdfast_core::problem::{Problem, count};
use holdfast_core::retention::prune::{
    Candidate, Failure, KeepReason, Outcome, Pruning, Regret, Spared,
};
use holdfast_core::retention::survey::{Ownership, Row, State};
use holdfast_core::retention::{Holder, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

pub fn status(rows: &[Row], format: Format) -> Result<String> {
    render(&rows.iter().map(|row| (row, None)).collect::<Vec<_>>(), format)
}

pub fn prune(pruning: &Pruning, format: Format) -> Result<String> {
    render(
        &pruning
            .candidates()
            .map(|candidate| (&candidate.row, Some(candidate)))
            .collect::<Vec<_>>(),
        format,
    )
}

pub fn prune_summary(pruning: &Pruning, confirm: bool) -> String {
    let with =
        |wanted: fn(&Outcome) -> bool| pruning.candidates().filter(|c| wanted(&c.outcome)).count();
    let going = with(|outcome| matches!(outcome, Outcome::WouldDelete | Outcome::Deleted));
    let failed = with(|outcome| matches!(outcome, Outcome::Failed(_)));
    let (objects, left) = (count(going, "object"), with(|_| true) - going - failed);
    match (confirm, going, failed) {
        (false, 0, _) => format!("Nothing to delete; {left} left.\n"),
        (false, ..) => {
            format!("Would delete {objects} and leave {left}. Rerun with --confirm to do it.\n")
        }
        (true, _, 0) => format!("Deleted {objects}; {left} left.\n"),
        (true, ..) => {
            let what = format!("deleted {objects} and left {left}, but failed on {failed}");
            Problem::refusal(what, "see each one's reason, and rerun").report()
        }
    }
}

/// Empty unless something is missing.
pub fn restore_hint(rows: &[Row]) -> String {
    match rows.iter().filter(|row| row.state == State::Missing).count() {
        0 => String::new(),
        missing => format!(
            "warning: {} missing; `helm holdfast restore --confirm` brings back what a release's history has\n",
            count(missing, "object")
        ),
    }
}

fn state_name(state: State) -> &'static str {
    match state {
        State::Current => "current",
        State::Held => "held",
        State::Unused => "unused",
        State::Missing => "missing",
    }
}

fn action_name(outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::WouldDelete => "would-delete",
        Outcome::Deleted => "deleted",
        Outcome::Left | Outcome::Spared(_) => "left",
        Outcome::Failed(_) => "failed",
        Outcome::Restored(_) => "restored",
    }
}

/// Why `prune` did what it did.
pub fn reason(Candidate { row, reasons, outcome }: &Candidate) -> String {
    const CURE: &str = "apply the backup, or run `helm holdfast restore --confirm`";
    let of_state = || match row.state {
        State::Current => "the chart renders it".to_owned(),
        State::Held => account::why(&row.verdict),
        State::Missing => "it is not there".to_owned(),
        State::Unused if reasons.is_empty() => "nothing references it".to_owned(),
        State::Unused => reasons.iter().map(KeepReason::to_string).collect::<Vec<_>>().join("; "),
    };
    let why = |regret: &Regret| match regret {
        Regret::Needed => of_state(),
        Regret::LastLookFailed => "the last look failed".to_owned(),
    };
    match outcome {
        Outcome::WouldDelete | Outcome::Deleted | Outcome::Left => of_state(),
        Outcome::Spared(Spared::GoneAlready) => "it is gone already".to_owned(),
        Outcome::Spared(Spared::Changed) => {
            "it changed during the run; the next run decides".to_owned()
        }
        Outcome::Spared(Spared::Interrupted) => "the run was interrupted".to_owned(),
        Outcome::Spared(Spared::StillNamed) => "a template that stays references it".to_owned(),
        Outcome::Restored(regret) => why(regret),
        Outcome::Failed(Failure::NotDeleted { error }) => error.clone(),
        Outcome::Failed(Failure::NotRestored { regret, error }) => {
            format!("deleted, then {}, but {error}; {CURE}", why(regret))
        }
        Outcome::Failed(Failure::Terminating { regret }) => {
            format!("{}, but it is terminating; once it is gone, {CURE}", why(regret))
        }
    }
}

fn notes(row: &Row) -> Vec<String> {
    let terminating = row.live.as_ref().filter(|live| live.terminating);
    let of_ownership = match &row.ownership {
        Ownership::Busy(_) => Some("an operation is under way".to_owned()),
        Ownership::NoRecord(_) | Ownership::RecordUnseen(_) => Some("no release record".to_owned()),
        _ => None,
    };
    [
        terminating.map(|live| format!("terminating, finalizers: {}", live.finalizers.join(","))),
        row.kept.then(|| "keep".to_owned()),
        matches!(row.verdict, Verdict::Unsure(_)).then(|| account::why(&row.verdict)),
        of_ownership,
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn json((row, candidate): &(&Row, Option<&Candidate>)) -> Value {
    let holder = |Holder { id, replicas, terminating, .. }: &Holder| json!({"kind": id.kind.kind, "namespace": id.namespace, "name": id.name, "replicas": replicas, "terminating": terminating});
    let live = row.live.as_ref();
    let mut json = json!({
        "kind": row.id.kind.kind,
        "group": row.id.kind.group,
        "namespace": row.id.namespace,
        "name": row.id.name,
        "release": row.release.as_ref().map(|release| &release.name),
        "releaseNamespace": row.release.as_ref().map(|release| &release.namespace),
        "state": state_name(row.state),
        "heldBy": row.verdict.holders().iter().map(holder).collect::<Vec<_>>(),
        "created": live.and_then(|live| live.created).map(|time| time.to_string()),
        "keep": row.kept,
        "terminating": live.is_some_and(|live| live.terminating),
        "finalizers": live.map_or(&[][..], |live| &live.finalizers),
        "notes": notes(row),
    });
    if let Some(candidate) = candidate {
        json["action"] = action_name(&candidate.outcome).into();
        json["reason"] = reason(candidate).into();
    }
    json
}

fn render(rows: &[(&Row, Option<&Candidate>)], format: Format) -> Result<String> {
    match format {
        Format::Json => {
            Ok(format!("{:#}\n", json!({"templates": rows.iter().map(json).collect::<Vec<_>>()})))
        }
        Format::Table if rows.is_empty() => Ok(String::new()),
        Format::Table => table(rows),
    }
}

fn table(rows: &[(&Row, Option<&Candidate>)]) -> Result<String> {
    let now = Timestamp::now();
    let pruning = rows.iter().any(|(_, candidate)| candidate.is_some());
    let last_columns = if pruning { "ACTION\tREASON" } else { "HELD BY\tNOTES" };
    let mut table = TabWriter::new(Vec::new()).padding(3);
    writeln!(table, "NAMESPACE\tKIND\tNAME\tRELEASE\tSTATE\tAGE\t{last_columns}")?;
    for (row, candidate) in rows {
        let (this, that) = match candidate {
            Some(candidate) => (action_name(&candidate.outcome).to_owned(), reason(candidate)),
            None => (account::holders(row.verdict.holders()), notes(row).join("; ")),
        };
        let release = row.release.as_ref().map(|release| release.name.clone()).unwrap_or_default();
        let age =
            row.live.as_ref().and_then(|live| live.age(now)).map(short_age).unwrap_or_default();
        let cells = [
            &row.id.namespace,
            &row.id.kind.kind,
            &row.id.name,
            &release,
            state_name(row.state),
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
