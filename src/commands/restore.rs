//! `restore`: the documents of a release's missing templates, from its history.

use anyhow::Result;

use super::survey::{Query, Surveyor};
use crate::report::{self, templates::State};
use holdfast_core::problem::{Exit, Problem};
use holdfast_core::retention::{ReleaseId, rebuild};

pub async fn run(query: &Query<'_>, release: &ReleaseId) -> Result<Exit> {
    let mut surveyor = Surveyor::new(query);
    let survey = surveyor.survey(&[]).await?;
    let history = survey.releases.get(release).map(|found| &found.history).ok_or_else(|| {
        let help = "check HELM_DRIVER, or say where the records are with --storage-namespace";
        Problem::failure(format!("cannot find the records of release {release}"), help)
    })?;
    let missing: Vec<_> = survey.rows.iter().filter(|row| row.state == State::Missing).collect();
    if missing.is_empty() {
        report::tell(&format!("No template of release {release} is missing.\n"));
        return Ok(Exit::Fine);
    }

    let revisions = surveyor.releases.whole_history(history).await?;
    let mut exit = Exit::Fine;
    for row in missing {
        let mut stored =
            revisions.iter().flat_map(|contents| &contents.entries).map(|entry| &entry.object);
        let Some(object) = stored.find(|object| object.id == row.id) else {
            let what = format!(
                "{} is missing, and no revision in the history of {release} has it",
                row.id
            );
            let help = "make it again from the chart and values of its day, with `helm template`";
            report::tell(&Problem::refusal(what, help).report());
            exit = Exit::Refused;
            continue;
        };
        if survey.catalog.complete
            && survey.catalog.get(&row.id.kind).is_none_or(|r| !r.serves(object.api_version()))
        {
            let version = object.api_version();
            report::tell(&format!(
                "warning: {version} is no longer served; convert {} before you apply it\n",
                row.id
            ));
        }
        report::print(&rebuild::as_applied(object.clone(), release).text()?)?;
    }
    Ok(exit)
}
