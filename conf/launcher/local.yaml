# Cells run on this machine, `jobs` at a time.
