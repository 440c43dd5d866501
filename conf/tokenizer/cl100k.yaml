# tiktoken's cl100k_base.
_target_: runner.metering.tiktoken_counter.Tiktoken
encoding: cl100k_base
