//! `diff`.

use crate::support::release::Release;
use crate::support::{Helm, RunExt};

crate::on_both_helms!(diff_explains_the_upgrade_and_changes_nothing);

fn diff_explains_the_upgrade_and_changes_nothing(helm: Helm) {
    let release = Release::new(helm).with("machinePool=true").installed();
    release.upgrade("--set size=b").ok();
    release.drain();
    let (unused, in_use) = (release.template_of_size("a"), release.template_of_size("b"));
    let everything = || (release.templates(), release.objects(&["Secret", "MachineDeployment"]));
    let before = everything();

    let diff = |words: &str| release.on_chart("holdfast diff", words).run();
    (diff("--set size=c,boot=again --debug").ok())
        .says(&format!("hold    DemoMachineTemplate/{in_use}"))
        .says(&format!("drop    DemoMachineTemplate/{unused}"))
        .says("MachineDeployment/pool-md0 would roll")
        .says("MachinePool/pool-mp would roll")
        .says("-      size: b\n    +      size: c")
        .says("3 to create, 4 to hold, 1 to drop; 2 pools would roll")
        .never_says("top-secret")
        .never_says("\x1b[");
    diff("--set size=b").ok().says("0 pools would roll");
    diff("--set pools=null,machinePool=false").stops(1, "would drop every template");
    release
        .on_chart("holdfast diff", "--set size=c")
        .env("CLICOLOR_FORCE", "1")
        .run()
        .ok()
        .says("\x1b[32m+");
    assert_eq!(everything(), before);
}
