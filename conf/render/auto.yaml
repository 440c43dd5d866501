# A tool's own reply, plus the lines it points to if it gives only locations. Takes the settings of reads.
defaults:
  - reads
  - _self_
_target_: runner.adapters.renderers.auto.Auto
