# Price your agent's logs again with a compressor or a history policy. No model is called.
_target_: runner.tasks.replay.Replay
path: ???   # An agent's log, a folder of logs, or a list of either.
reader: null   # A Python file with a reader for your own log format.
overhead: null   # The tokens of system prompt and schemas that a log omits. null infers them from its usage.
logged_breaks: true   # true keeps the cache misses that the log shows. false shows the bill without them.
priced_as: null   # The model whose prices and cache rules apply. null is the one that the log names.
cache_min: null   # The shortest prompt, in tokens, that the simulated cache keeps. null is the provider's.
cache_expiry: logged   # Seconds for which the cache lasts, such as 3600. logged follows the log. null is for ever.
