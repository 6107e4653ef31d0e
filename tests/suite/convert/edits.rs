//! Each file in `tests/fixtures/edits/before` becomes its namesake in `after`. Its first line is a
//! comment with the options. `SNAPSHOTS=overwrite` rewrites `after`.

use snapbox::data::DataFormat;
use snapbox::{Assert, Data};

use super::{fixture, names_in};
use crate::rig::Rig;

/// Converts a text twice, and gives the result, which the second run must not change.
fn converted(rig: &Rig, name: &str, text: &str) -> String {
    let (_, options) = text.lines().next().unwrap().split_once("convert").unwrap();
    let path = format!("{name}.d/{name}");
    rig.write(&path, text);
    let command = format!("terraform convert {name}.d {options}");
    rig.run(&command).ok().lacks("left alone");
    let once = rig.read(&path);
    rig.run(&command).ok().lacks("left alone");
    assert_eq!(rig.read(&path), once, "a second run changed {name}");
    once
}

#[test]
fn each_text_changes_as_expected_in_any_line_ending() {
    let rig = Rig::new();
    let names = names_in("edits/before");
    assert!(!names.is_empty());
    for name in names {
        let before = std::fs::read_to_string(fixture("edits/before").join(&name)).unwrap();
        let after = converted(&rig, &name, &before);
        let path = fixture("edits/after").join(&name);
        let expected = Data::read_from(&path, Some(DataFormat::Text)).raw();
        Assert::new().action_env("SNAPSHOTS").eq(&after, expected);

        let from_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(
            converted(&rig, &name, &from_windows(&before)),
            from_windows(&after)
        );
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_texts_are_formatted_before_and_after() {
    let mut rig = Rig::new();
    rig.set("CHECKPOINT_DISABLE", "1");
    let folder = fixture("edits");
    rig.tool(
        "terraform",
        &format!("fmt -check -diff -recursive {folder:?}"),
    )
    .ok();
}
