# An estimate: characters / 4. Needs no download.
_target_: runner.metering.tokenizer.Chars4
