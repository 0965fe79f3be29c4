//! The short account of what an upgrade or a rollback holds and drops.

use anstyle::Style;
use anyhow::Result;

use super::diff;
use holdfast_core::problem::count;
use holdfast_core::retention::changes::Change;
use holdfast_core::retention::plan::{Account, Lingering};
use holdfast_core::retention::{Holder, Verdict};

/// How many holders a line names.
const NAMED_HOLDERS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tense {
    Done,
    /// A dry run.
    Planned,
    /// Helm failed, so what was to go may still be there.
    Failed,
}

/// With at most `limit` objects listed under each verb.
pub fn text(account: &Account, tense: Tense, limit: usize) -> String {
    let (held, dropped) = (account.held.len(), account.dropped.len());
    let (summary, [rename, hold, drop]) = match tense {
        Tense::Done => {
            (format!("held {held}, dropped {dropped}"), ["renamed", "held   ", "dropped"])
        }
        Tense::Planned => {
            (format!("would hold {held} and drop {dropped}"), ["rename ", "hold   ", "drop   "])
        }
        Tense::Failed => (
            format!("held {held}; Helm failed, and was to drop {dropped}"),
            ["renamed", "held   ", "to drop"],
        ),
    };
    let restore = if tense == Tense::Done { "restored" } else { "restore" };
    let hold = |id| if account.restored.contains(id) { restore } else { hold };
    let left = |(id, why): &(_, Lingering)| match why {
        Lingering::Pinned => {
            format!("left    {id}: the guard has pinned it, and deletes it in turn")
        }
        Lingering::Kept => format!("left    {id}: it is marked keep"),
        Lingering::NotDeleted => {
            format!("left    {id}: Helm did not delete it; `helm holdfast prune` will")
        }
    };
    let sections: [Vec<String>; 5] = [
        account.renamed.iter().map(|(id, name)| format!("{rename} {id} to {name}")).collect(),
        account
            .held
            .iter()
            .map(|(id, verdict)| format!("{} {id}: {}", hold(id), why(verdict)))
            .collect(),
        account.dropped.iter().map(|id| format!("{drop} {id}")).collect(),
        account.left.iter().map(left).collect(),
        account.notes.iter().map(|note| format!("warning: {note}")).collect(),
    ];
    let mut text = format!("holdfast: {summary}\n");
    for lines in sections {
        text.extend(lines.iter().take(limit).map(|line| format!("  {line}\n")));
        if lines.len() > limit {
            text += &format!("  and {} more\n", lines.len() - limit);
        }
    }
    text
}

/// What `diff` prints.
pub fn preview(account: &Account) -> Result<String> {
    let (changes, bold) = (account.changes.clone().unwrap_or_default(), Style::new().bold());
    let mut text: String = changes.created.iter().map(|id| format!("create  {id}\n")).collect();
    let lines = self::text(account, Tense::Planned, usize::MAX);
    text.extend(lines.lines().skip(1).map(|line| format!("{}\n", line.trim_start())));
    for rollout in &changes.rollouts {
        text += &format!("\n{bold}{} would roll{bold:#}\n", rollout.pool);
        for change in &rollout.changes {
            if change.from != change.to {
                text += &format!("  {} -> {}\n", change.from, change.to);
            }
            text += &explain(change)?;
        }
    }
    for change in &changes.in_place {
        let warning = "would change under the same name, which is rejected or rolls no node; see --hash-names";
        text += &format!("\n{bold}{}{bold:#} {warning}\n{}", change.to, explain(change)?);
    }
    Ok(format!(
        "{text}{}{} to create, {} to hold, {} to drop; {} would roll\n",
        if text.is_empty() { "" } else { "\n" },
        changes.created.len(),
        account.held.len(),
        account.dropped.len(),
        count(changes.rollouts.len(), "pool"),
    ))
}

fn explain(change: &Change) -> Result<String> {
    Ok(match &change.specs {
        None => "    the release does not render both, so they cannot be compared\n".to_owned(),
        Some((before, after)) if before == after => {
            "    same spec: only the name changes\n".to_owned()
        }
        Some((before, after)) => {
            diff::coloured(&holdfast_core::manifest::diff::between(before, after)?, "    ")
        }
    })
}

/// Why an object is held.
pub fn why(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Unsure(doubt) => doubt.to_string(),
        _ => format!("needed by {}", holders(verdict.holders())),
    }
}

pub fn holders(holders: &[Holder]) -> String {
    let describe = |holder: &Holder| {
        let replicas = holder.replicas.map(|replicas| count(replicas as usize, "replica"));
        let details: Vec<_> =
            replicas.into_iter().chain(holder.terminating.then(|| "terminating".into())).collect();
        if details.is_empty() {
            holder.id.to_string()
        } else {
            format!("{} ({})", holder.id, details.join(", "))
        }
    };
    let named = holders.iter().take(NAMED_HOLDERS).map(describe).collect::<Vec<_>>().join(", ");
    match holders.len().saturating_sub(NAMED_HOLDERS) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
