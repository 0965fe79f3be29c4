//! What becomes of a release's objects when a new manifest takes the place of its old ones.

mod account;
mod aftermath;
mod change;
mod clean_up;
mod head_start;
mod held;
mod manifests;
mod refusals;
mod rollback;
mod served_versions;
mod uninstall;

use std::fmt;

pub use account::{Account, Lingering};
pub use aftermath::{Aftermath, Loss, Outcome, restore_command};
pub use change::{Change, Plan};
pub use clean_up::{CleanUp, Fate};
pub use head_start::HeadStart;
pub use manifests::{Annotated, Deployed, Proposed};
pub use refusals::VersionChange;
pub use rollback::{Amendment, Rollback, RollbackPlan};
pub use served_versions::ServedVersions;
pub use uninstall::{Stay, Teardown, Uninstall};

use super::{ReleaseId, Weight};
use crate::refs::Kinds;
use crate::release::History;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Install,
    Upgrade,
    Rollback,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Install => "install",
            Self::Upgrade => "upgrade",
            Self::Rollback => "rollback",
        })
    }
}

/// Whether a render has the chart's Secrets. Helm 3's `--hide-secret` takes them out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrets {
    Shown,
    Hidden,
}

/// Which release is changed, and on what terms.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub kinds: &'a Kinds,
    pub release: &'a ReleaseId,
    pub operation: Operation,
    pub allow_drop_all: bool,
    pub hold_all: bool,
    pub secrets: Secrets,
    /// Where to look for needed objects that are missing; `None` leaves them missing.
    pub heal_from: Option<&'a History>,
    /// The flags that take kubectl, and Helm, to the cluster; for messages.
    pub kubectl_flags: &'a str,
    pub helm_flags: &'a str,
}

impl Context<'_> {
    /// `--hold-all` is the way past a broken cluster: the stored documents are enough for it.
    fn weight(&self, usual: Weight, deployed: &Deployed) -> Weight {
        if self.hold_all && deployed.records().is_some() { Weight::BestEffort } else { usual }
    }
}
