# tiktoken's o200k_base.
_target_: runner.models.tokenizers.tiktoken_counter.Tiktoken
encoding: o200k_base   # tiktoken's name for the vocabulary.
