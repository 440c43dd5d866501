# lean-ctx's compression of shell output. It is given the recorded output, and runs no command.
_target_: runner.adapters.compress.outside.lean_ctx.LeanCtx
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
program: null   # The path of lean-ctx. null reads CTXBENCH_LEAN_CTX, and then looks on the PATH.
timeout: 20   # Seconds allowed for one result. Keep it under timeout.query.
about:
  install: pipx install thinkery-leanctx-engine==3.11.4
  licence: Apache-2.0
  pinned: 3.11.4
  deviation: >-
    Only its compression of shell output is measured. Its own read and search tools, and its cache of repeated
    reads, need the repository. Its notices on standard error, and its refusals of commands, are not charged.
env: {DO_NOT_TRACK: 1, LEAN_CTX_TELEMETRY: "off", LEAN_CTX_NO_UPDATE_CHECK: 1, LEAN_CTX_NO_DAEMON: 1}
