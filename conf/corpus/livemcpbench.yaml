# LiveMCPBench's 527 real MCP tools, with its annotators' 94 tasks.
_target_: runner.corpora.catalogs.public.LiveMcpBench
size: null   # Ask on a catalog of exactly this many tools, up to 10,000. null leaves the catalog as it is.
distractors: []   # Catalogs, by name or path, that fill up one that is too small. Synthetic tools come next.
