# Add, rename, move and delete functions, and time how soon the arm follows.
_target_: runner.tasks.freshness.Freshness
edits: 50   # How many edits are made.
deadline: 5   # Seconds allowed from an edit to a right answer.
keep_generated: false   # true also asks about generated, minified and vendored files.
