//! The manual's links and JSON fields, and the man pages and completions that the binary writes.

use std::fs;
use std::path::{Path, PathBuf};

use crate::rig::Rig;

/// The files with this extension that are directly in a folder of the checkout.
fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = fs::read_dir(folder).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

/// A page without its code blocks, in which `#` starts no heading.
fn prose(page: &Path) -> Option<String> {
    let text = fs::read_to_string(page).ok()?;
    Some(text.split("```").step_by(2).collect())
}

fn anchor_of(heading: &str) -> String {
    let title = heading.trim_start_matches(['#', ' ']).to_lowercase();
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    title.replace(' ', "-").replace(is_dropped, "")
}

fn resolves(link: &str, page: &Path) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    let Some(text) = prose(&target) else {
        return false;
    };
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    anchor.is_empty() || headings.any(|heading| anchor_of(heading) == anchor)
}

#[test]
fn every_link_in_the_manual_leads_to_a_page_and_a_heading() {
    let mut broken = Vec::new();
    for page in [files("", "md"), files("docs", "md")].concat() {
        for rest in prose(&page).unwrap().split("](").skip(1) {
            let link = rest.split_once(')').unwrap().0;
            if !link.starts_with("https://") && !resolves(link, &page) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn every_json_field_in_the_transcripts_is_listed_under_its_command() {
    let reference = include_str!("../../docs/commands.md");
    let cache = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/cache.txt");
    let mut commands = vec![("cache list", vec![cache])];
    let check = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/transcripts/check/json.txt");
    commands.push(("terraform check", vec![check]));
    for command in ["doctor", "inspect", "scan", "whoami"] {
        let folder = format!("tests/transcripts/{command}");
        commands.push((command, files(&folder, "txt")));
    }
    for (command, transcripts) in commands {
        let mut sections = reference.split("\n### ");
        let section = sections.find(|text| text.starts_with(command)).unwrap();
        let mut fields = 0;
        for transcript in transcripts {
            for line in fs::read_to_string(transcript).unwrap().lines() {
                if let Some(quoted) = line.trim_start().strip_prefix('"')
                    && let Some((field, _)) = quoted.split_once("\": ")
                {
                    let is_listed = section.contains(&format!("`{field}`"));
                    assert!(is_listed, "{command}: {field}");
                    fields += 1;
                }
            }
        }
        assert!(fields > 0, "{command}");
    }
}

#[test]
fn each_shell_has_a_completion_script_and_man_pages_cover_the_options() {
    let rig = Rig::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        rig.run(&format!("completions {shell}"))
            .ok()
            .stdout_has("EKSTOKEN_COMPLETE");
    }
    rig.run("man-pages man").ok();
    assert!(rig.read("man/ekstoken-token.1").contains("plan\\-role"));
}
