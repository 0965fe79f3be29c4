//! The faults of the rules that have only one or two.

use super::{Copies, Fault, Planting, VALUE, added, edited, everywhere, suffixed};
use crate::render::Render;
use crate::subject::Original;
use holdfast_core::manifest::Object;
use holdfast_lint::RuleId::{
    DanglingSecretRef, DropsAllTemplates, ReadonlyRootfsWrite, RenderFailed, StaleSecretName,
    TemplatesNeverPruned, UnorderedTeardown, UnstableTemplateName,
};

const SECRET: &str = "planted-files-1";

pub fn faults() -> Vec<Fault> {
    // `shows` is given the chart's own render, then the copy's.
    let fault =
        |rule, name, plant: fn(&Original) -> Vec<Planting>, shows: fn(&Render, &Render) -> bool| {
            Fault::new(rule, name, plant, move |chart: &Original, copies: &Copies| {
                chart.render(copies.broken, &[]).is_some_and(|render| shows(&chart.render, &render))
            })
        };
    vec![
        fault(UnstableTemplateName, "The name has the revision", with_revision, is_renamed),
        fault(UnstableTemplateName, "The name has unsorted keys", with_keys, is_renamed),
        fault(
            StaleSecretName,
            "A node's file changes",
            |chart| with_secret(chart, SECRET),
            has_file,
        ),
        fault(DanglingSecretRef, "Its Secret is renamed", other_secret, has_file),
        fault(DropsAllTemplates, "Every template is dropped", no_templates, has_lost_templates),
        fault(TemplatesNeverPruned, "A template is kept", kept, keeps_more),
        fault(UnorderedTeardown, "The infrastructure is not kept", not_kept, keeps_less),
        fault(ReadonlyRootfsWrite, "A script redirects to a read-only root", redirect, has_writer),
        fault(ReadonlyRootfsWrite, "It copies there", copy, has_writer),
        Fault::new(
            RenderFailed,
            "A template reads a missing map",
            |_| vec![Planting::of([added("{{ .Values.planted.a.b }}")])],
            |chart, copies| chart.render(copies.broken, &[]).is_none(),
        ),
    ]
}

fn with_revision(chart: &Original) -> Vec<Planting> {
    suffixed(chart, "-r{{ $.Release.Revision }}")
}

fn with_keys(chart: &Original) -> Vec<Planting> {
    suffixed(chart, "-{{ keys (dict `a` 1 `b` 2) | join `` }}")
}

fn is_renamed(old: &Render, new: &Render) -> bool {
    new.templates().any(|own: &Object| old.templates().all(|known| known.id != own.id))
}

fn with_secret(chart: &Original, name: &str) -> Vec<Planting> {
    let secret = format!(
        "apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  motd: {{{{ {VALUE} | default `hello` }}}}\n"
    );
    let file = format!("  planted: [{{contentFrom: {{secret: {{name: {SECRET}, key: motd}}}}}}]");
    let mut plantings = edited(chart, |site| site.append(site.spec, &file));
    plantings.iter_mut().for_each(|planting| planting.files.extend([added(&secret)]));
    plantings
}

fn other_secret(chart: &Original) -> Vec<Planting> {
    with_secret(chart, "planted-files-2")
}

/// A template names the Secret, and the chart's is in that template's namespace.
fn has_file(_: &Render, new: &Render) -> bool {
    let secret = new.objects.iter().find(|object| object.id.name.starts_with("planted-files-"));
    new.templates().any(|template| {
        template.body.to_string().contains(SECRET)
            && secret.is_some_and(|secret| secret.id.namespace == template.id.namespace)
    })
}

fn no_templates(chart: &Original) -> Vec<Planting> {
    let is_template =
        |line: &str| line.starts_with("kind:") && line.trim_end().ends_with("Template");
    everywhere(chart, |text| {
        let lines = text.lines().map(|line| if is_template(line) { "kind: Planted" } else { line });
        lines.flat_map(|line| [line, "\n"]).collect()
    })
}

fn has_lost_templates(old: &Render, new: &Render) -> bool {
    old.templates().next().is_some() && new.templates().next().is_none()
}

fn kept(chart: &Original) -> Vec<Planting> {
    let keep = "    helm.sh/resource-policy: keep";
    edited(chart, |site| match site.metadata("  annotations:") {
        Some(at) => site.append(at, keep),
        None => site.append(site.name, &format!("  annotations:\n{keep}")),
    })
}

fn keeps_more(old: &Render, new: &Render) -> bool {
    let count = |render: &Render| render.templates().filter(|one| one.is_kept()).count();
    count(new) > count(old)
}

fn not_kept(chart: &Original) -> Vec<Planting> {
    everywhere(chart, |text| text.replace("helm.sh/resource-policy", "planted"))
}

fn keeps_less(old: &Render, new: &Render) -> bool {
    old.keeps_infrastructure() && !new.keeps_infrastructure()
}

fn redirect(chart: &Original) -> Vec<Planting> {
    writer(chart, "date > /planted/now")
}

fn copy(chart: &Original) -> Vec<Planting> {
    writer(chart, "d=/planted; cd $d && cp /etc/hosts .")
}

/// One more container, ahead of the chart's own.
fn writer(chart: &Original, script: &str) -> Vec<Planting> {
    let planting = |(path, text): (&String, &String)| {
        let (before, after) = text.split_once(" containers:\n")?;
        let (indent, _) =
            after.lines().find(|line| line.trim_start().starts_with("- "))?.split_once('-')?;
        let container = format!(
            "{indent}- name: planted\n{indent}  securityContext: {{readOnlyRootFilesystem: true}}\n{indent}  command: [sh, -ec, '{script}']\n"
        );
        Some(Planting::of([(path.clone(), format!("{before} containers:\n{container}{after}"))]))
    };
    chart.templates.iter().filter_map(planting).collect()
}

fn has_writer(_: &Render, new: &Render) -> bool {
    let workloads = ["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "Pod"];
    new.mentions(|kind| workloads.contains(&kind), "/planted")
}
