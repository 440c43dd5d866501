# A tool's own reply, plus the lines that an agent would then read at its first hits.
_target_: runner.adapters.renderers.reads.Reads
hits: null   # How many hits are read. null reads the first, and any other definition of the same name.
lines: null   # The most lines read at a hit. null reads to the tool's end line, or else the block's end.
