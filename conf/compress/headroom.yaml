# headroom's library, with its profile for coding agents.
_target_: runner.adapters.compress.outside.library.Headroom
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
python: null   # The Python that has headroom installed. null reads CTXBENCH_HEADROOM_PYTHON.
profile: coding   # headroom's profile. coding, the default of its proxy, protects file reads.
about:
  install: python3 -m venv headroom && headroom/bin/pip install "headroom-ai[code]==0.42.0" && export CTXBENCH_HEADROOM_PYTHON=$PWD/headroom/bin/python
  licence: Apache-2.0
  pinned: 0.42.0
  deviation: >-
    Its Kompress model for plain text is off, and it sees one result at a time, without the user's request or
    its tool for retrieving what it dropped. Its proxy may remove more.
env: {HEADROOM_OFFLINE: 1, HEADROOM_TELEMETRY: "off", HEADROOM_STATELESS: "true", HEADROOM_CCR_BACKEND: memory, DO_NOT_TRACK: 1}
