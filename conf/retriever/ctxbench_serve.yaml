# A built-in arm behind `ctxbench serve`, charged as any other MCP server is.
settings:
  arm: graph   # The built-in arm to serve.
about:
  licence: MIT
  version_command: ["{python}", -P, -m, runner, serve, --version, "arm=${retriever.settings.arm}"]
pass_env: [HF_HOME]   # without it a neural arm downloads its model for every cell
server:
  # The tool's copy holds just the corpus, so every file in it is wanted.
  command: ["{python}", -P, -m, runner, serve, --benchmark, "arm=${retriever.settings.arm}", "k=${k}",
            "budget=${budget}", timeout.query=null, corpus=local, "corpus.path={root}", "corpus.include=*"]
ready: {timeout: 600}   # its first call waits for the index
update: auto            # each call looks for edits
capabilities:
  search:
    - {call: search, arguments: {query: "{query}"}}
  callers:
    - {call: related, arguments: {path: "{path}", name: "{qualified}", relation: callers}}
  callees:
    - {call: related, arguments: {path: "{path}", name: "{qualified}", relation: callees}}
  impact:
    - {call: related, arguments: {path: "{path}", name: "{qualified}", relation: impact}}
extract:
  - {in: _meta, json: "$['ctxbench/hits'][*]", path: document, start: start, end: end, name: symbol}
  # A simulated agent sees only the text.
  - regex: '^(?P<path>[^\s:][^:\n]*):(?P<start>\d+)-(?P<end>\d+)$'
empty_if: [{regex: '\Ano matches\Z'}]
unsupported_if: [{regex: "\\Aunknown tool 'related'"}]
