# The lines read at a tool's first hits, and its own reply: both are paid for.
_target_: runner.adapters.renderers.reads.Reads
hits: 1
lines: 40
