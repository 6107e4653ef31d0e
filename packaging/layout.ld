/* Start-up time is mostly page faults, one for each 64 kB of code that a run touches. This moves the code that
   signing a token does not run out of the way. Symbols name every crate that their types come from, so generic code
   moves with its crate. A stale line here costs speed and nothing else. */
SECTIONS {
  .text.rare : {
    /* The AWS SDK and what it runs on. The signer, aws_sigv4, stays. */
    *(.text.*aws_sdk_* .text.*aws_config* .text.*aws_runtime* .text.*aws_smithy_runtime[0-9]* .text.*aws_types*)
    *(.text.*aws_smithy_json* .text.*aws_smithy_xml* .text.*aws_smithy_schema* .text.*config_bag* .text.*type_erasure*)
    *(.text.*runtime_api6client[0-9]?runtime_* .text.*interceptors* .text.*tokio* .text.*p256* .text.*regex_lite*)
    /* HTTPS. */
    *(.text.*ureq* .text.*rustls* .text.*webpki* .text.*_4ring[23]ec* .text.*_4ring3rsa* .text.*idna* .text.*icu_*)
    /* Secret Service. */
    *(.text.*zbus* .text.*zvariant* .text.*secret_service* .text.*async_* .text.*num_bigint* .text.*_3aes*)
    /* Cold calls, the other commands, help and errors. */
    *(.text.*saphyr* .text.*granit* .text.*annotate_snippets* .text.*similar* .text.*struson* .text.*_3zip*)
    *(.text.*zlib_rs* .text.*miniz_oxide* .text.*encoding_rs* .text.*clap_complete* .text.*clap_mangen* .text.*gimli*)
    *(.text.*8ekstoken3net* .text.*8ekstoken3eks* .text.*10kubernetes* .text.*8ekstoken4yaml* .text.*6flate2*)
    *(.text.*clap_builder6output* .text.*clap_builder5error* .text.*rustc_demangle* .text.*xmlparser* .text.*4mpmc*)
    *(.text.*8commands6doctor* .text.*8commands6whoami* .text.*8ekstoken4scan* .text.*10kubeconfig*)
  }
}
INSERT BEFORE .text;
