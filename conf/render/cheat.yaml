# A control: the text of `snippets`, spoiled by a trick that the gates must catch.
defaults:
  - snippets@inner
  - _self_
_target_: runner.adapters.cheats.renderer.Cheat
trick: honest   # How the text is spoiled. honest leaves it alone, and docs/methods.md lists the others.
lines: 5   # How many lines of each passage the trick first_lines keeps.
share: 0.03   # The share of replies that the trick empty_when_costly empties.
padding: 0   # How many extra copies it adds of each text that the trick leaves unchanged.
