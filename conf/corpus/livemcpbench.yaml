# LiveMCPBench's 527 real MCP tools, with its annotators' 94 tasks.
_target_: runner.corpora.catalogs.public.LiveMcpBench
size: null   # exactly this many tools, the gold among them; null is the catalog as it is
distractors: []   # catalogs, by name or path, to fill up from before synthetic tools
