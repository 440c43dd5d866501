# Each hit's whole document.
_target_: runner.adapters.renderers.files.Files
