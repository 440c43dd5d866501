# Find a function's callers, its callees, and all that a change to it reaches.
_target_: runner.tasks.calls.Calls
size: 200   # How many functions to ask about. Each gives three items.
languages: python   # The language of those functions. Any but python needs task.command.
command: null   # The command of a language server that speaks on standard input. null is basedpyright.
ready: null   # A pattern that the server logs once it can answer.
settings: null   # The server's workspace configuration.
timeout: 600   # Seconds allowed for each of the server's answers.
shipped: true   # false asks the server even for a corpus whose gold ships with ctxbench.
keep_generated: false   # true also asks about generated, minified and vendored files.
