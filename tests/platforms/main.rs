//! The builds for other systems, driven from Linux: Windows under Wine, and Arm under qemu-user.
//! `tests/platforms/run` builds them and runs these tests.
#![cfg(target_os = "linux")]
#![allow(
    dead_code,
    unused_imports,
    reason = "the suite uses the rest of the rig"
)]

#[path = "../rig/mod.rs"]
mod rig;
#[path = "../simulator/mod.rs"]
mod simulator;

mod guard;
mod kubeconfig;
mod machine;
mod signing;
mod windows;

/// Makes a test of each function, and gives it a machine that runs the build.
macro_rules! tests {
    ($build:ident: $($module:ident::$name:ident),+) => {$(
        #[test]
        #[ignore = "needs another system's build: run tests/platforms/run"]
        fn $name() {
            use crate::machine::{Build, Machine};
            crate::$module::$name(Machine::new(Build::$build));
        }
    )+};
}

macro_rules! tests_of_every_build {
    ($build:ident) => {
        tests!($build:
            signing::exported_keys_sign_with_no_call,
            signing::a_role_is_assumed_over_https,
            signing::parallel_callers_share_one_cached_session,
            signing::the_aws_files_and_the_cache_are_in_the_home_folder,
            signing::a_helper_script_gives_the_keys,
            guard::a_plan_role_gets_no_token_in_an_apply,
            guard::the_phase_chooses_the_role,
            guard::a_refusal_stops_the_helm_provider,
            guard::other_providers_get_the_reason_in_a_reply,
            kubeconfig::convert_and_revert_keep_the_files_form,
            kubeconfig::anothers_lock_is_awaited_and_never_removed,
            kubeconfig::parallel_edits_are_all_kept
        );
    };
}

mod emulated_arm {
    tests_of_every_build!(Arm);
}

mod under_wine {
    tests_of_every_build!(Windows);
    tests!(Windows:
        windows::credential_manager_holds_the_key_to_the_entries,
        windows::the_aws_files_are_under_userprofile_whatever_home_is,
        windows::the_default_kubeconfig_is_where_kubectl_looks,
        windows::kubeconfig_lists_its_files_with_semicolons,
        windows::exec_gives_a_command_its_identity_and_passes_on_its_exit_code,
        windows::a_cmd_helper_is_found_on_the_path,
        windows::mfa_process_may_be_written_for_cmd
    );
}
