//! Keeps a statically linked glibc from loading the machine's name-service modules.
//!
//! Modules such as mDNS, systemd's and SSSD's are built for the machine's own glibc, and can crash
//! a program that carries another. Files and DNS are built in, and are all that musl uses too.
#![allow(unsafe_code, reason = "no crate wraps this function of <nss.h>")]

#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
unsafe extern "C" {
    fn __nss_configure_lookup(
        database: *const std::ffi::c_char,
        services: *const std::ffi::c_char,
    ) -> std::ffi::c_int;
}

/// Call it before a look-up. It takes effect once, and reads `/etc/nsswitch.conf`, so it is not
/// done at start-up.
pub fn use_built_in_name_services() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(|| {
            for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
                // SAFETY: both are C strings that live for ever, and no look-up of ours starts
                // before this returns.
                unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
            }
        });
    }
}
