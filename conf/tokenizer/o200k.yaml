# tiktoken's o200k_base.
_target_: runner.metering.tiktoken_counter.Tiktoken
encoding: o200k_base
