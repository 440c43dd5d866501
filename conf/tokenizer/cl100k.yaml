# tiktoken's cl100k_base.
_target_: runner.models.tokenizers.tiktoken_counter.Tiktoken
encoding: cl100k_base   # tiktoken's name for the vocabulary.
