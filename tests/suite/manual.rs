//! The manual's links, and the man pages and completions that the binary writes.

use crate::rig::Rig;

#[test]
fn every_link_in_the_manual_leads_to_a_page_and_a_heading() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = std::fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|page| page.unwrap().path())
        .chain([root.join("README.md")]);
    for page in pages {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in text
            .split("](")
            .skip(1)
            .map(|rest| rest.split(')').next().unwrap())
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            let target = std::fs::read_to_string(target)
                .unwrap_or_else(|_| panic!("{}: {link}", page.display()));
            let slug = |heading: &str| {
                heading
                    .trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(['`', ',', ':', '\''], "")
            };
            assert!(
                anchor.is_empty()
                    || target
                        .lines()
                        .any(|line| line.starts_with('#') && slug(line) == anchor),
                "{}: {link}",
                page.display()
            );
        }
    }
}

#[test]
fn completions_and_man_pages_cover_the_options() {
    let rig = Rig::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        rig.run(&format!("completions {shell}"))
            .ok()
            .stdout_has("plan-role");
    }
    rig.run("man-pages man").ok();
    assert!(rig.read("man/ekstoken-token.1").contains("plan\\-role"));
}
