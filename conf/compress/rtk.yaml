# rtk's filters for shell output, through `rtk pipe`.
_target_: runner.adapters.compress.outside.rtk.Rtk
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
program: null   # The path of rtk. null reads CTXBENCH_RTK, and then looks on the PATH.
timeout: 20   # Seconds allowed for one result. Keep it under timeout.query.
about:
  install: cargo install --git https://github.com/rtk-ai/rtk --tag v0.49.0
  licence: Apache-2.0
  pinned: 0.49.0
  deviation: >-
    Unverified. This adapter was written from rtk's source, and has run only with a stand-in. `rtk pipe` has
    fewer filters than rtk's hook, which also changes a command's options.
env: {RTK_TELEMETRY_DISABLED: 1, DO_NOT_TRACK: 1}
