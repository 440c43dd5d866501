# @package _global_
# A control: grep's text, spoiled by the trick in `render.trick`. It must never win.
defaults:
  - override /retriever: grep
  - override /render: cheat
