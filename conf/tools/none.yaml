# The agent is handed its context and calls no tool.
