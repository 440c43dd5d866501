# Given a commit's subject or a pull request's title, find the files and lines that it changed.
_target_: runner.tasks.commits.Commits
size: 300   # How many of the newest commits to ask about.
max_files: 3   # Commits that change more files than this are left out.
snapshot: oldest   # oldest asks all on the code from before the oldest commit. each asks each on its parent.
keep_generated: false   # true also asks about generated, minified and vendored files.
keep_vague: false   # true also asks titles that nobody could answer, such as "Fix CI".
