# Your own program, which reads a result on standard input and writes the shorter text.
_target_: runner.adapters.compress.command.Command
kinds: null   # Compress only these kinds of tool result, such as [test, run]. null compresses all.
command: null   # The program, as a list of words or one string. No shell runs it.
timeout: 20   # Seconds allowed for one result. Keep it under timeout.query.
env: {}   # Environment variables to set for the program.
pass_env: []   # The names of your environment variables that it may see.
