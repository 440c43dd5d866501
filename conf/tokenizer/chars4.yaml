# An estimate: characters / 4. Needs no download.
_target_: runner.models.tokenizers.tokenizer.Chars4
