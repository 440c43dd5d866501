# An estimate of one token for every four characters. Needs no download.
_target_: runner.models.tokenizers.tokenizer.Chars4
